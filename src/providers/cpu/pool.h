/* Runs the tasks of one job at a time on a fixed set of threads. Whoever is free takes the next task and the caller
 * waits only for tasks that were taken, so a thread that the system has not scheduled holds nobody up. */
#ifndef HX_PROVIDERS_CPU_POOL_H
#define HX_PROVIDERS_CPU_POOL_H

#include "base/error.h"

typedef struct hx_pool hx_pool;

/* `thread` is below the pool's count, and 0 for the caller. */
typedef void hx_task(const void *job, size_t index, size_t thread);

/* `threads` counts the caller. */
hearth_error *hx_pool_create(size_t threads, hx_pool **pool);
/* A caller that finds the pool busy with another's job runs all of its own tasks itself. */
void hx_pool_run(hx_pool *pool, hx_task *task, const void *job, size_t count);
/* Likewise, but each thread starts on its own run of the tasks, and only then helps the others. Jobs that cut their
 * data alike so find it in the cache of the thread that wrote it. */
void hx_pool_run_shares(hx_pool *pool, hx_task *task, const void *job, size_t count);
void hx_pool_free(hx_pool *pool);

/* Where part `index` starts when `total` items are cut into `parts` even parts. */
static inline size_t hx_part_start(size_t total, size_t parts, size_t index) {
    return (size_t)((uint64_t)total * index / parts);
}

#endif
