/* The low-rank operator: two thin products for each run of rows that share an adapter. */
#include "providers/cpu/cpu.h"

enum { BAND_ROWS = 24, TILE_PANELS = 16, TILE_FLOATS = BAND_ROWS * TILE_PANELS * HX_PANEL_ROWS };

_Static_assert((int)HX_LOW_RANK_GROUP == (int)HX_PANEL_ROWS, "a group of rows is a float panel as it lies");

typedef struct band {
    const hx_cpu_call *call;
    const hx_low_rank_attributes *sizes;
    const hx_low_rank_pair *pair;
    size_t first, rows;
} band;

static size_t padded(size_t rank) {
    return hx_round_up(rank, HX_PANEL_ROWS);
}

static void multiply(const band *at, const float *panels, hx_product product) {
    product.weights = (const uint8_t *)panels;
    product.panel_bytes = hx_panel_bytes(HX_F32, product.columns);
    product.rows = at->rows;
    at->call->cpu->kernels.weights[HX_F32].multiply(&product);
}

/* Fills `narrow`, [rows][padded rank]. */
static void project_down(const band *at, float *narrow) {
    const hx_tensor *x = hx_cpu_input(at->call, HX_LOW_RANK_INPUT);
    size_t rank = at->pair->rank, columns = at->sizes->columns;
    if (x->type == HX_F32) {
        multiply(at, at->pair->down,
                 (hx_product){.panels = hx_panel_count(rank),
                              .columns = columns,
                              .input = (const float *)x->data + at->first * columns,
                              .output = narrow});
        return;
    }
    for (size_t row = 0; row < at->rows; row++) {
        size_t token = (size_t)((const int32_t *)x->data)[at->first + row];
        for (size_t i = 0; i < rank; i++)
            narrow[row * padded(rank) + i] = at->pair->down[hx_low_rank_place(i, token, columns)];
    }
}

static void adapt_band(const band *at, float *scratch) {
    size_t rank = at->pair->rank, outputs = at->sizes->outputs;
    const float *products = (const float *)hx_cpu_input_data(at->call, HX_LOW_RANK_PRODUCT) + at->first * outputs;
    float *results = (float *)hx_cpu_output(at->call, 0)->data + at->first * outputs;
    if (!rank) {
        memcpy(results, products, at->rows * outputs * sizeof *results);
        return;
    }
    float *tile = scratch, *narrow = scratch + TILE_FLOATS;
    project_down(at, narrow);
    for (size_t first = 0, count; first < outputs; first += count) {
        count = HX_MIN((size_t)TILE_PANELS * HX_PANEL_ROWS, outputs - first);
        multiply(at, at->pair->up + first * rank,
                 (hx_product){.panels = hx_panel_count(count),
                              .columns = rank,
                              .input = narrow,
                              .input_stride = padded(rank),
                              .output = tile});
        for (size_t row = 0; row < at->rows; row++)
            at->call->cpu->kernels.add(products + row * outputs + first, tile + row * padded(count), count,
                                       results + row * outputs + first);
    }
}

typedef struct low_rank_job {
    const hx_cpu_call *call;
    size_t rows, tasks;
} low_rank_job;

static void adapt_rows(const void *context, size_t task, size_t thread) {
    const low_rank_job *job = context;
    const int32_t *adapters = hx_cpu_input_data(job->call, HX_LOW_RANK_ADAPTERS);
    band at = {job->call, &job->call->node->attributes.low_rank, .first = hx_part_start(job->rows, job->tasks, task)};
    for (size_t end = hx_part_start(job->rows, job->tasks, task + 1); at.first < end; at.first += at.rows) {
        at.pair = &at.sizes->pairs[adapters[at.first]];
        at.rows = 1;
        while (at.rows < HX_MIN(BAND_ROWS, end - at.first) && adapters[at.first + at.rows] == adapters[at.first])
            at.rows++;
        adapt_band(&at, hx_cpu_thread_scratch(job->call->cpu, thread));
    }
}

static hearth_error *adapt_all(const hx_cpu_call *call) {
    const hx_low_rank_attributes *sizes = &call->node->attributes.low_rank;
    low_rank_job job = {call, hx_rows(hx_cpu_output(call, 0)), 0};
    job.tasks = hx_cpu_light_tasks(call->cpu, job.rows, job.rows * (sizes->outputs + sizes->columns));
    HX_TRY(hx_cpu_reserve_scratch(call, 0, sizeof(float) * (TILE_FLOATS + BAND_ROWS * padded(sizes->most_rank))));
    hx_pool_run(call->cpu->pool, adapt_rows, &job, job.tasks);
    return NULL;
}

hearth_error *hx_cpu_low_rank(const hx_cpu_call *call) {
    return hx_cpu_with_scratch(call, adapt_all);
}
