#include "providers/cpu/tensor/operators.h"
#include "providers/cpu/ml/ml.h"

typedef struct row_job {
    const hx_cpu_call *call;
    hx_row_work work;
    size_t rows, tasks;
    uint8_t *scratch;
} row_job;

/* Tasks start at multiples of the lanes, so that only the last one has rows left over. */
static size_t first_row_of(const row_job *job, size_t task) {
    return HX_MIN(hx_round_up(hx_part_start(job->rows, job->tasks, task), HX_TREE_LANES), job->rows);
}

static void run_row_task(const void *context, size_t index, size_t thread) {
    const row_job *job = context;
    job->work.run(job->call, first_row_of(job, index), first_row_of(job, index + 1),
                  job->scratch + thread * job->work.scratch_size);
}

hearth_error *hx_cpu_work_on_rows(const hx_cpu_call *call, hx_row_work work) {
    enum { CACHE_LINE = 64, STEPS_PER_TASK = 32768, TASKS_PER_THREAD = 16 };
    row_job job = {.call = call, .work = work, .rows = hx_rows(hx_cpu_input(call, 0))};
    size_t rows_per_task = HX_MAX(STEPS_PER_TASK / (work.steps_per_row + 1), HX_TREE_LANES);
    size_t threads = job.rows < 2 * rows_per_task ? 1 : call->cpu->threads;
    job.tasks = threads == 1 ? 1 : HX_MIN(job.rows / rows_per_task, threads * TASKS_PER_THREAD);
    /* A spare line keeps the threads' parts apart. */
    job.work.scratch_size = hx_round_up(work.scratch_size, CACHE_LINE) + CACHE_LINE;
    job.scratch = hx_alloc(threads, job.work.scratch_size);
    if (!job.scratch)
        return hx_no_memory();
    if (threads == 1)
        run_row_task(&job, 0, 0);
    else
        hx_pool_run(call->cpu->pool, run_row_task, &job, job.tasks);
    hx_free(job.scratch);
    return NULL;
}

hx_cpu_operator *const hx_cpu_ml_operators[HX_OP_COUNT] = {
    [HX_OP_TREE_ENSEMBLE] = hx_cpu_tree_ensemble,     [HX_OP_LINEAR_MODEL] = hx_cpu_linear_model,
    [HX_OP_SUPPORT_VECTORS] = hx_cpu_support_vectors, [HX_OP_AS_ROWS] = hx_cpu_view,
    [HX_OP_NORMALIZE_ROWS] = hx_cpu_normalize_rows,   [HX_OP_DISTANCES] = hx_cpu_distances,
    [HX_OP_JOIN_FEATURES] = hx_cpu_join_features,     [HX_OP_LOOK_UP] = hx_cpu_look_up,
    [HX_OP_MARK_CATEGORY] = hx_cpu_mark_category,     [HX_OP_NORMALIZE_TEXT] = hx_cpu_normalize_text,
    [HX_OP_SPLIT_TEXT] = hx_cpu_split_text,           [HX_OP_COUNT_NGRAMS] = hx_cpu_count_ngrams,
};
