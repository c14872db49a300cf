/* Products of two tensors that both vary. With F32, each task packs a strip of the right matrix as the tuned kernels
 * want their weights. */
#include <string.h>

#include "providers/cpu/tensor/operators.h"

enum {
    BAND_ROWS = 256,
    STRIP_COLUMNS = 4 * HX_PANEL_ROWS,
    TILE_FLOATS = BAND_ROWS * STRIP_COLUMNS,
    PRODUCTS_PER_FLOAT = 8 /* that take as long as a light step on one */
};

static hx_matmul_sizes sizes_of(const hx_cpu_call *call) {
    hx_matmul_sizes sizes;
    hx_matmul_sizes_of(&hx_cpu_input(call, 0)->shape, &hx_cpu_input(call, 1)->shape, &sizes);
    if (hx_shape_count(&sizes.right_batch) == 1) { /* so all left matrices are one tall one */
        sizes.rows *= hx_shape_count(&sizes.batch);
        sizes.batch.rank = sizes.left_batch.rank = sizes.right_batch.rank = 0;
    }
    return sizes;
}

/* Which of an operand's matrices is broadcast to `place` in the batch. */
static size_t matrix_at(const hx_shape *batch, const hx_shape *own, size_t place) {
    size_t matrix = 0, step = 1;
    for (size_t back = 1; back <= own->rank; back++) {
        size_t size = own->dims[own->rank - back];
        matrix += place % size * step;
        step *= size;
        place /= batch->dims[batch->rank - back];
    }
    return matrix;
}

static hx_lane left_row(const hx_cpu_call *call, const hx_matmul_sizes *sizes, size_t place, size_t row) {
    size_t matrix = matrix_at(&sizes->batch, &sizes->left_batch, place);
    return hx_elements(hx_cpu_input(call, 0), (matrix * sizes->rows + row) * sizes->depth);
}

static hx_lane right_matrix(const hx_cpu_call *call, const hx_matmul_sizes *sizes, size_t place) {
    size_t matrix = matrix_at(&sizes->batch, &sizes->right_batch, place);
    return hx_elements(hx_cpu_input(call, 1), matrix * sizes->depth * sizes->columns);
}

typedef struct float_job {
    const hx_cpu_call *call;
    hx_matmul_sizes sizes;
    size_t bands, strips, tiles, tasks;
} float_job;

static void pack_strip(const float *strip, size_t columns, const hx_matmul_sizes *sizes, float *panels) {
    for (size_t first = 0; first < columns; first += HX_PANEL_ROWS)
        hx_pack_columns(HX_F32, strip + first, sizes->columns, HX_MIN(HX_PANEL_ROWS, columns - first), sizes->depth,
                        panels + first * sizes->depth);
}

static void multiply_tiles(const void *context, size_t task, size_t thread) {
    const float_job *job = context;
    const hx_matmul_sizes *sizes = &job->sizes;
    float *sums = job->tasks == 1 ? (void *)job->call->cpu->scratch : hx_cpu_thread_scratch(job->call->cpu, thread);
    float *panels = sums + TILE_FLOATS;
    size_t first = hx_part_start(job->tiles, job->tasks, task), end = hx_part_start(job->tiles, job->tasks, task + 1);
    for (size_t tile = first; tile < end; tile++) {
        size_t row = tile % job->bands * BAND_ROWS, column = tile / job->bands % job->strips * STRIP_COLUMNS;
        size_t place = tile / job->bands / job->strips, columns = HX_MIN(STRIP_COLUMNS, sizes->columns - column);
        if (tile == first || row == 0)
            pack_strip((const float *)right_matrix(job->call, sizes, place).data + column, columns, sizes, panels);
        hx_product product = {
            .weights = (const uint8_t *)panels,
            .panels = hx_panel_count(columns),
            .panel_bytes = hx_panel_bytes(HX_F32, sizes->depth),
            .columns = sizes->depth,
            .input = left_row(job->call, sizes, place, row).data,
            .rows = HX_MIN(BAND_ROWS, sizes->rows - row),
            .output = sums,
        };
        job->call->cpu->kernels.weights[HX_F32].multiply(&product);
        float *results = (float *)hx_cpu_output(job->call, 0)->data + (place * sizes->rows + row) * sizes->columns;
        for (size_t i = 0; i < product.rows; i++)
            memcpy(results + i * sizes->columns + column, sums + i * product.panels * HX_PANEL_ROWS,
                   columns * sizeof *sums);
    }
}

static hearth_error *multiply_floats(const hx_cpu_call *call) {
    float_job job = {call, .sizes = sizes_of(call)};
    job.bands = hx_divide_up(job.sizes.rows, BAND_ROWS);
    job.strips = hx_divide_up(job.sizes.columns, STRIP_COLUMNS);
    job.tiles = hx_shape_count(&job.sizes.batch) * job.strips * job.bands;
    size_t products = hx_shape_count(&hx_cpu_output(call, 0)->shape) * job.sizes.depth;
    job.tasks = hx_cpu_light_tasks(call->cpu, job.tiles, products / PRODUCTS_PER_FLOAT);
    size_t panels = hx_panel_count(HX_MIN(STRIP_COLUMNS, job.sizes.columns));
    size_t size = sizeof(float) * TILE_FLOATS + panels * hx_panel_bytes(HX_F32, job.sizes.depth);
    /* A lone task, such as the product of two long vectors, needs its panel once and not for each thread. */
    HX_TRY(job.tasks == 1 ? hx_cpu_reserve_scratch(call, size, 0) : hx_cpu_reserve_scratch(call, 0, size));
    hx_pool_run(call->cpu->pool, multiply_tiles, &job, job.tasks);
    return NULL;
}

static void add_multiple(hx_type type, void *sums, const void *factor, const void *values, size_t count) {
    if (type == HX_F64)
        for (size_t i = 0; i < count; i++)
            ((double *)sums)[i] += *(const double *)factor * ((const double *)values)[i];
    else
        for (size_t i = 0; i < count; i++)
            ((uint64_t *)sums)[i] += *(const uint64_t *)factor * ((const uint64_t *)values)[i];
}

/* One row of the result, for any other type. */
static void multiply_row(const hx_lines *lines, size_t line, void *spare) {
    const hx_matmul_sizes *sizes = lines->context;
    size_t place = line / sizes->rows, columns = sizes->columns;
    hx_lane right = right_matrix(lines->call, sizes, place);
    hx_type type = hx_type_is_real(right.type) ? HX_F64 : HX_I64;
    uint64_t *sums = memset(spare, 0, columns * sizeof *sums);
    const uint64_t *factors =
        hx_lane_read(left_row(lines->call, sizes, place, line % sizes->rows), sizes->depth, type, sums + 2 * columns);
    for (size_t i = 0; i < sizes->depth; i++)
        add_multiple(type, sums, &factors[i],
                     hx_lane_read(hx_lane_from(right, i * columns), columns, type, sums + columns), columns);
    hx_lane_write(hx_elements(hx_cpu_output(lines->call, 0), line * columns), columns, type, sums);
}

hearth_error *hx_cpu_matmul(const hx_cpu_call *call) {
    const hx_tensor *result = hx_cpu_output(call, 0);
    if (!hx_columns(hx_cpu_input(call, 0))) {
        memset(result->data, 0, hx_tensor_bytes(result));
        return NULL;
    }
    if (result->type == HX_F32)
        return hx_cpu_with_scratch(call, multiply_floats);
    hx_matmul_sizes sizes = sizes_of(call);
    hx_lines lines = {call, hx_shape_count(&sizes.batch) * sizes.rows, sizes.depth * sizes.columns, .context = &sizes};
    return hx_lines_run(&lines, 2 * sizes.columns + sizes.depth, multiply_row);
}
