#include "providers/cpu/pool.h"

#include <fenv.h>
#include <stdatomic.h>

#include "base/memory.h"
#include "base/os/machine.h"
#include "base/os/thread.h"

/* Jobs follow each other within microseconds, far sooner than a sleeper wakes. So a waiting thread spins, offers its
 * core to others now and then, and sleeps only when the model has fallen idle. */
enum { SPINS_PER_YIELD = 512, CACHE_LINE = 64, MOST_SHARES = 64 };
static const double seconds_until_sleep = 0.002;

typedef struct worker {
    hx_pool *pool;
    hx_thread *thread;
    size_t index;
} worker;

struct hx_pool {
    /* The job is written before `untaken` and read only after taking a task, while it cannot change. */
    atomic_size_t untaken;
    hx_task *task;
    const void *job;
    size_t count;
    char apart[CACHE_LINE];
    atomic_size_t unfinished;
    char also_apart[CACHE_LINE];

    atomic_bool busy;
    atomic_size_t sleepers;
    atomic_bool stopping;
    hx_lock *lock;
    worker *workers;
    size_t worker_count;
};

static bool run_one_task(hx_pool *pool, size_t thread) {
    size_t untaken = atomic_load_explicit(&pool->untaken, memory_order_relaxed);
    while (untaken && !atomic_compare_exchange_weak(&pool->untaken, &untaken, untaken - 1)) {
    }
    if (!untaken)
        return false;
    pool->task(pool->job, pool->count - untaken, thread);
    atomic_fetch_sub(&pool->unfinished, 1);
    return true;
}

static bool is_wanted(hx_pool *pool) {
    return atomic_load(&pool->untaken) || atomic_load(&pool->stopping);
}

static void sleep_until_wanted(hx_pool *pool) {
    hx_lock_acquire(pool->lock);
    atomic_fetch_add(&pool->sleepers, 1);
    while (!is_wanted(pool))
        hx_lock_wait(pool->lock);
    atomic_fetch_sub(&pool->sleepers, 1);
    hx_lock_release(pool->lock);
}

static void wait_until_wanted(hx_pool *pool) {
    double deadline = 0;
    for (size_t spins = 1; !is_wanted(pool); spins++) {
        hx_spin_pause();
        if (spins % SPINS_PER_YIELD)
            continue;
        if (spins == SPINS_PER_YIELD)
            deadline = hx_seconds() + seconds_until_sleep;
        if (hx_seconds() < deadline) {
            hx_thread_yield();
        } else {
            sleep_until_wanted(pool);
            return;
        }
    }
}

static void work(void *argument) {
    const worker *self = argument;
    fesetenv(FE_DFL_ENV); /* not the host's rounding or flushing, which the thread inherited */
    while (!atomic_load(&self->pool->stopping))
        if (!run_one_task(self->pool, self->index))
            wait_until_wanted(self->pool);
}

static void wake_sleepers(hx_pool *pool) {
    if (!atomic_load(&pool->sleepers))
        return;
    hx_lock_acquire(pool->lock);
    hx_lock_wake_all(pool->lock);
    hx_lock_release(pool->lock);
}

void hx_pool_run(hx_pool *pool, hx_task *task, const void *job, size_t count) {
    if (count < 2 || !pool->worker_count || atomic_exchange(&pool->busy, true)) {
        for (size_t index = 0; index < count; index++)
            task(job, index, 0);
        return;
    }
    pool->task = task;
    pool->job = job;
    pool->count = count;
    atomic_store_explicit(&pool->unfinished, count, memory_order_relaxed);
    atomic_store(&pool->untaken, count);
    wake_sleepers(pool);
    while (run_one_task(pool, 0)) {
    }
    for (size_t spins = 1; atomic_load(&pool->unfinished); spins++)
        if (spins % SPINS_PER_YIELD)
            hx_spin_pause();
        else
            hx_thread_yield();
    atomic_store_explicit(&pool->busy, false, memory_order_release);
}

typedef struct share {
    _Alignas(CACHE_LINE) atomic_size_t next;
    size_t end;
} share;

typedef struct shared_job {
    hx_task *task;
    const void *job;
    share *shares;
    size_t count;
} shared_job;

static void drain_shares(const void *context, __attribute__((unused)) size_t index, size_t thread) {
    const shared_job *shared = context;
    for (size_t i = 0; i < shared->count; i++) {
        share *from = &shared->shares[(thread + i) % shared->count];
        for (size_t taken; (taken = atomic_fetch_add(&from->next, 1)) < from->end;)
            shared->task(shared->job, taken, thread);
    }
}

void hx_pool_run_shares(hx_pool *pool, hx_task *task, const void *job, size_t count) {
    share shares[MOST_SHARES];
    size_t threads = HX_MIN(pool->worker_count + 1, count);
    shared_job shared = {task, job, shares, HX_MIN(threads, MOST_SHARES)};
    for (size_t i = 0; i < shared.count; i++) {
        atomic_init(&shares[i].next, hx_part_start(count, shared.count, i));
        shares[i].end = hx_part_start(count, shared.count, i + 1);
    }
    hx_pool_run(pool, drain_shares, &shared, threads);
}

static hearth_error *start_workers(hx_pool *pool, size_t count) {
    pool->workers = hx_alloc(count, sizeof *pool->workers);
    if (!pool->workers)
        return hx_no_memory();
    HX_TRY(hx_lock_create(&pool->lock));
    for (; pool->worker_count < count; pool->worker_count++) {
        worker *next = &pool->workers[pool->worker_count];
        *next = (worker){.pool = pool, .index = pool->worker_count + 1};
        HX_TRY(hx_thread_start(work, next, &next->thread));
    }
    return NULL;
}

hearth_error *hx_pool_create(size_t threads, hx_pool **pool) {
    *pool = hx_alloc(1, sizeof **pool);
    hearth_error *error = *pool ? start_workers(*pool, threads - 1) : hx_no_memory();
    if (error) {
        hx_pool_free(*pool);
        *pool = NULL;
    }
    return error;
}

void hx_pool_free(hx_pool *pool) {
    if (!pool)
        return;
    atomic_store(&pool->stopping, true);
    wake_sleepers(pool);
    for (size_t i = 0; i < pool->worker_count; i++)
        hx_thread_join(pool->workers[i].thread);
    hx_lock_free(pool->lock);
    hx_free(pool->workers);
    hx_free(pool);
}
