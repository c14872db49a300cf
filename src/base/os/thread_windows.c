#include "base/os/thread.h"

#include <math.h>
#include <process.h>

#include "base/memory.h"
#include "base/os/win32.h"

struct hx_thread {
    HANDLE handle;
    void (*run)(void *);
    void *argument;
};

struct hx_lock {
    SRWLOCK mutex;
    CONDITION_VARIABLE condition;
};

static unsigned __stdcall run_thread(void *pointer) {
    const hx_thread *thread = pointer;
    thread->run(thread->argument);
    return 0;
}

hearth_error *hx_thread_start(void (*run)(void *), void *argument, hx_thread **thread) {
    *thread = NULL;
    hx_thread *started = hx_alloc(1, sizeof *started);
    if (!started)
        return hx_no_memory();
    *started = (hx_thread){.run = run, .argument = argument};
    uintptr_t handle =
        _beginthreadex(NULL, HX_THREAD_STACK_SIZE, run_thread, started, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    if (!handle) {
        hearth_error *error = hx_windows_error(GetLastError(), "start", "a thread");
        hx_free(started);
        return error;
    }
    started->handle = (HANDLE)handle; /* NOLINT(performance-no-int-to-ptr): the C library gives it so */
    *thread = started;
    return NULL;
}

void hx_thread_join(hx_thread *thread) {
    WaitForSingleObject(thread->handle, INFINITE);
    CloseHandle(thread->handle);
    hx_free(thread);
}

void hx_thread_give_way(void) {
    SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_LOWEST);
}

void hx_thread_yield(void) {
    SwitchToThread();
}

hearth_error *hx_lock_create(hx_lock **lock) {
    *lock = hx_alloc(1, sizeof **lock);
    if (!*lock)
        return hx_no_memory();
    InitializeSRWLock(&(*lock)->mutex);
    InitializeConditionVariable(&(*lock)->condition);
    return NULL;
}

void hx_lock_acquire(hx_lock *lock) {
    AcquireSRWLockExclusive(&lock->mutex);
}

void hx_lock_release(hx_lock *lock) {
    ReleaseSRWLockExclusive(&lock->mutex);
}

void hx_lock_wait(hx_lock *lock) {
    SleepConditionVariableSRW(&lock->condition, &lock->mutex, INFINITE, 0);
}

void hx_lock_wait_for(hx_lock *lock, double seconds) {
    DWORD milliseconds = (DWORD)fmin(fmax(ceil(1000 * seconds), 0), INFINITE - 1);
    SleepConditionVariableSRW(&lock->condition, &lock->mutex, milliseconds, 0);
}

void hx_lock_wake_all(hx_lock *lock) {
    WakeAllConditionVariable(&lock->condition);
}

void hx_lock_free(hx_lock *lock) {
    hx_free(lock);
}
