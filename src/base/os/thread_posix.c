#include "base/os/thread.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <time.h>
#ifdef __APPLE__
#include <pthread/qos.h>
#endif

#include "base/memory.h"
#include "base/os/posix.h"

struct hx_thread {
    pthread_t handle;
    void (*run)(void *);
    void *argument;
};

struct hx_lock {
    pthread_mutex_t mutex;
    pthread_cond_t condition;
};

static void *run_thread(void *pointer) {
    const hx_thread *thread = pointer;
    thread->run(thread->argument);
    return NULL;
}

/* A thread inherits its creator's mask. Faults stay unblocked, so that the host's crash handler sees them. */
static int start_without_signals(hx_thread *thread) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < HX_COUNT(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_attr_t settings;
    pthread_attr_init(&settings);
    pthread_attr_setstacksize(&settings, HX_THREAD_STACK_SIZE);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int code = pthread_create(&thread->handle, &settings, run_thread, thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&settings);
    return code;
}

hearth_error *hx_thread_start(void (*run)(void *), void *argument, hx_thread **thread) {
    *thread = NULL;
    hx_thread *started = hx_alloc(1, sizeof *started);
    if (!started)
        return hx_no_memory();
    started->run = run;
    started->argument = argument;
    int code = start_without_signals(started);
    if (code) {
        hx_free(started);
        return hx_system_error(code, "start", "a thread");
    }
    *thread = started;
    return NULL;
}

void hx_thread_join(hx_thread *thread) {
    pthread_join(thread->handle, NULL);
    hx_free(thread);
}

void hx_thread_give_way(void) {
#if defined(__linux__) /* elsewhere the whole process would */
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 10);
#elif defined(__APPLE__)
    pthread_set_qos_class_self_np(QOS_CLASS_UTILITY, 0);
#endif
}

void hx_thread_yield(void) {
    sched_yield();
}

/* Waits are timed by the steady clock, since the time of day may be set back. Apple's are relative instead. */
static bool init_condition(pthread_cond_t *condition) {
    pthread_condattr_t settings;
    if (pthread_condattr_init(&settings) != 0)
        return false;
#ifndef __APPLE__
    pthread_condattr_setclock(&settings, CLOCK_MONOTONIC);
#endif
    int code = pthread_cond_init(condition, &settings);
    pthread_condattr_destroy(&settings);
    return code == 0;
}

hearth_error *hx_lock_create(hx_lock **lock) {
    *lock = hx_alloc(1, sizeof **lock);
    if (!*lock)
        return hx_no_memory();
    **lock = (hx_lock){.mutex = PTHREAD_MUTEX_INITIALIZER};
    if (init_condition(&(*lock)->condition))
        return NULL;
    hx_free(*lock);
    *lock = NULL;
    return hx_no_memory();
}

void hx_lock_acquire(hx_lock *lock) {
    pthread_mutex_lock(&lock->mutex);
}

void hx_lock_release(hx_lock *lock) {
    pthread_mutex_unlock(&lock->mutex);
}

void hx_lock_wait(hx_lock *lock) {
    pthread_cond_wait(&lock->condition, &lock->mutex); /* NOLINT(bugprone-spuriously-wake-up-functions): callers loop */
}

void hx_lock_wait_for(hx_lock *lock, double seconds) {
    const int64_t second = 1000000000;
    int64_t end = (int64_t)(seconds * 1e9);
#ifdef __APPLE__
    pthread_cond_timedwait_relative_np(&lock->condition, &lock->mutex, &(struct timespec){end / second, end % second});
#else
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    end += (int64_t)now.tv_sec * second + now.tv_nsec;
    /* NOLINTNEXTLINE(bugprone-spuriously-wake-up-functions): callers loop */
    pthread_cond_timedwait(&lock->condition, &lock->mutex, &(struct timespec){end / second, end % second});
#endif
}

void hx_lock_wake_all(hx_lock *lock) {
    pthread_cond_broadcast(&lock->condition);
}

void hx_lock_free(hx_lock *lock) {
    if (!lock)
        return;
    pthread_cond_destroy(&lock->condition);
    pthread_mutex_destroy(&lock->mutex);
    hx_free(lock);
}
