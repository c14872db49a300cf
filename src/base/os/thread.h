#ifndef HX_BASE_OS_THREAD_H
#define HX_BASE_OS_THREAD_H

#include "base/error.h"

typedef struct hx_thread hx_thread;
/* A mutex with one condition to wait on. */
typedef struct hx_lock hx_lock;

/* As is usual on Linux. Other systems would give as little as 512 KiB. */
enum { HX_THREAD_STACK_SIZE = 8 << 20 };

/* The thread takes none of the host's asynchronous signals. */
hearth_error *hx_thread_start(void (*run)(void *), void *argument, hx_thread **thread);
/* Waits for its end and frees it. */
void hx_thread_join(hx_thread *thread);
void hx_thread_yield(void);
/* From now on the calling thread gets little of a core that others want, where the system can arrange that. */
void hx_thread_give_way(void);

hearth_error *hx_lock_create(hx_lock **lock);
void hx_lock_acquire(hx_lock *lock);
void hx_lock_release(hx_lock *lock);
/* Call it holding the lock. It may return unwoken. */
void hx_lock_wait(hx_lock *lock);
void hx_lock_wait_for(hx_lock *lock, double seconds);
void hx_lock_wake_all(hx_lock *lock);
/* Takes NULL. */
void hx_lock_free(hx_lock *lock);

/* Tells the core that this is a waiting loop. */
static inline void hx_spin_pause(void) {
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

#endif
