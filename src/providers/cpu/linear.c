/* The linear operator: round the input once, then share the panels of all its weights among the threads. Each task
 * multiplies into its own tile, and applies bias, gate and residual while that is in cache. */
#include "providers/cpu/cpu.h"

enum {
    BAND_ROWS = 256,        /* input rows that a task takes at once; whole groups */
    SHORT_BAND_ROWS = 120,  /* the same for weights that need no unpacking, so that their tiles are wider */
    AMPLE_BANDS = 8,        /* for each thread. Then none shares a band, and its input is read by one core */
    TILE_PANELS = 4,        /* with many rows: panels that share one read of the input */
    FEW_ROWS = 8,           /* up to here memory sets the pace, and long runs of weights read fastest */
    STREAM_BYTES = 2 << 20, /* with few rows: the weights of one task */
    TILE_FLOATS = BAND_ROWS * TILE_PANELS * HX_PANEL_ROWS
};

typedef struct matrix {
    const hx_weight_kernels *kernels;
    hx_input_form form;
    const uint8_t *panels;
    size_t panel_count, panel_bytes;
    size_t outputs;
    const float *bias;
    const hx_stored_matrix *bytes; /* NULL unless the weights are I8 or U8, and the input coded rows */
} matrix;

typedef struct linear_job {
    const hx_cpu_call *call;
    size_t rows, columns;
    matrix matrices[HX_LINEAR_MAX_WEIGHTS];
    uint8_t *inputs[HX_INPUT_FORM_COUNT]; /* NULL for a form that no matrix wants */
    size_t rounding_tasks;
    size_t panel_count; /* over all outputs */
    size_t band_rows, tasks_per_band;
} linear_job;

static size_t input_row_bytes(hx_input_form form, size_t columns) {
    return form == HX_INPUT_F32 ? columns * sizeof(float) : columns / HX_INPUT_BLOCK * hx_input_block_bytes(form);
}

static void round_rows(const void *context, size_t task, __attribute__((unused)) size_t thread) {
    const linear_job *job = context;
    size_t groups = hx_divide_up(job->rows, HX_INPUT_GROUP), blocks = job->columns / HX_INPUT_BLOCK;
    size_t end = HX_MIN(job->rows, HX_INPUT_GROUP * hx_part_start(groups, job->rounding_tasks, task + 1));
    for (size_t row = HX_INPUT_GROUP * hx_part_start(groups, job->rounding_tasks, task); row < end; row++) {
        const float *values = (const float *)job->inputs[HX_INPUT_F32] + row * job->columns;
        hx_input_row at = hx_input_row_at(row, job->rows, blocks);
        for (hx_input_form form = HX_INPUT_I8; form < HX_INPUT_FORM_COUNT; form++)
            if (job->inputs[form])
                job->call->cpu->kernels.round_input[form](
                    values, blocks, job->inputs[form] + at.first * hx_input_block_bytes(form), at.stride);
    }
}

/* Some rows of the output, at some panels. */
typedef struct tile {
    size_t first_row, rows;
    size_t first_panel, panels;
} tile;

static size_t tile_outputs(const matrix *weights, tile at) {
    return HX_MIN(at.panels * HX_PANEL_ROWS, weights->outputs - at.first_panel * HX_PANEL_ROWS);
}

static hx_integer_product integer_product(const linear_job *job, const matrix *weights, tile at, float *output) {
    const uint8_t *input = hx_cpu_input_data(job->call, HX_LINEAR_INPUT);
    return (hx_integer_product){
        .weights = weights->panels + at.first_panel * weights->panel_bytes,
        .panels = at.panels,
        .columns = job->columns,
        .scales = weights->bytes->row_scales + at.first_panel * HX_PANEL_ROWS,
        .zeros = weights->bytes->row_zeros + at.first_panel * HX_PANEL_ROWS,
        .input = input + at.first_row * hx_coded_row_bytes(job->columns),
        .rows = at.rows,
        .output = output,
    };
}

static void multiply_codes(const linear_job *job, const matrix *weights, tile at, float *sums) {
    hx_integer_product product = integer_product(job, weights, at, sums);
    job->call->cpu->kernels.multiply_integers(&product);
}

static void multiply_values(const linear_job *job, const matrix *weights, tile at, float *sums) {
    const hx_kernels *kernels = &job->call->cpu->kernels;
    hx_product product = {
        .weights = weights->panels + at.first_panel * weights->panel_bytes,
        .panels = at.panels,
        .panel_bytes = weights->panel_bytes,
        .columns = job->columns,
        .input = job->inputs[weights->form] + at.first_row * input_row_bytes(weights->form, job->columns),
        .rows = at.rows,
        .output = sums,
    };
    if (weights->form == weights->kernels->input && weights->kernels->multiply)
        weights->kernels->multiply(&product);
    else
        kernels->multiply_expanded(&product, weights->kernels->expand);
}

static void multiply_tile(const linear_job *job, const matrix *weights, tile at, float *sums) {
    const hx_kernels *kernels = &job->call->cpu->kernels;
    (weights->bytes ? multiply_codes : multiply_values)(job, weights, at, sums);
    for (size_t row = 0; weights->bias && row < at.rows; row++, sums += at.panels * HX_PANEL_ROWS)
        kernels->add(sums, weights->bias + at.first_panel * HX_PANEL_ROWS, tile_outputs(weights, at), sums);
}

/* Integer products are so quick that a copy of the tile would show. Their own stores hide behind the arithmetic. */
static void make_tile_in_place(const linear_job *job, size_t output, tile at) {
    const hx_kernels *kernels = &job->call->cpu->kernels;
    const matrix *weights = &job->matrices[output];
    const float *residual = hx_cpu_input_data(job->call, HX_LINEAR_RESIDUAL);
    float *results = hx_cpu_output(job->call, output)->data;
    hx_activation activation = job->call->node->attributes.linear.activation;
    size_t offset = at.first_row * weights->outputs + at.first_panel * HX_PANEL_ROWS, count = tile_outputs(weights, at);
    hx_integer_product product = integer_product(job, weights, at, results + offset);
    product.output_stride = weights->outputs;
    product.bias = weights->bias ? weights->bias + at.first_panel * HX_PANEL_ROWS : NULL;
    kernels->multiply_integers(&product);
    for (size_t row = 0; row < at.rows; row++, offset += weights->outputs) {
        if (activation)
            kernels->activate[activation](results + offset, NULL, count, results + offset);
        if (residual)
            kernels->add(results + offset, residual + offset, count, results + offset);
    }
}

static void make_tile(const linear_job *job, size_t output, tile at, float *sums) {
    const hx_kernels *kernels = &job->call->cpu->kernels;
    const matrix *weights = &job->matrices[output];
    const float *residual = hx_cpu_input_data(job->call, HX_LINEAR_RESIDUAL);
    float *results = hx_cpu_output(job->call, output)->data;
    hx_activation activation = job->call->node->attributes.linear.activation;
    bool gated = job->call->node->attributes.linear.gated;
    if (weights->bytes && !gated && tile_outputs(weights, at) == at.panels * HX_PANEL_ROWS) {
        make_tile_in_place(job, output, at);
        return;
    }
    multiply_tile(job, weights, at, sums);
    if (gated)
        multiply_tile(job, weights + 1, at, sums + TILE_FLOATS);
    size_t count = tile_outputs(weights, at);
    for (size_t row = at.first_row; row < at.first_row + at.rows; row++, sums += at.panels * HX_PANEL_ROWS) {
        size_t offset = row * weights->outputs + at.first_panel * HX_PANEL_ROWS;
        if (activation || gated || !residual)
            kernels->activate[activation](sums, gated ? sums + TILE_FLOATS : NULL, count,
                                          residual ? sums : results + offset);
        if (residual)
            kernels->add(sums, residual + offset, count, results + offset);
    }
}

static void multiply_panels(const void *context, size_t task, size_t thread) {
    const linear_job *job = context;
    size_t part = task % job->tasks_per_band, first_row = task / job->tasks_per_band * job->band_rows;
    size_t rows = HX_MIN(job->band_rows, job->rows - first_row), most_panels = TILE_FLOATS / HX_PANEL_ROWS / rows;
    size_t next = hx_part_start(job->panel_count, job->tasks_per_band, part);
    size_t end = hx_part_start(job->panel_count, job->tasks_per_band, part + 1);
    for (size_t output = 0, start = 0; next < end; start += job->matrices[output++].panel_count) {
        size_t stop = HX_MIN(end, start + job->matrices[output].panel_count);
        while (next < stop) {
            tile at = {first_row, rows, next - start, HX_MIN(most_panels, stop - next)};
            make_tile(job, output, at, hx_cpu_thread_scratch(job->call->cpu, thread));
            next += at.panels;
        }
    }
}

static matrix matrix_of(const hx_cpu_call *call, size_t index) {
    const hx_tensor *weight = hx_cpu_input(call, HX_LINEAR_WEIGHT + 2 * index);
    const hx_weight_kernels *kernels = &call->cpu->kernels.weights[weight->type];
    return (matrix){
        .kernels = kernels,
        .form = call->cpu->float_activations ? HX_INPUT_F32 : kernels->input,
        .panels = hx_cpu_panels(call->cpu, call->node->inputs[HX_LINEAR_WEIGHT + 2 * index]),
        .panel_count = hx_panel_count(hx_rows(weight)),
        .panel_bytes = hx_panel_bytes(weight->type, hx_columns(weight)),
        .outputs = hx_rows(weight),
        .bias = hx_cpu_input_data(call, HX_LINEAR_BIAS + 2 * index),
        .bytes = hx_type_is_byte(weight->type)
                     ? call->cpu->graph->values[call->node->inputs[HX_LINEAR_WEIGHT + 2 * index]].stored
                     : NULL,
    };
}

/* Finds the scratch memory, and fills it with the input in each form that is wanted. */
static hearth_error *round_input(linear_job *job, const bool wanted[HX_INPUT_FORM_COUNT]) {
    hx_cpu *cpu = job->call->cpu;
    size_t offsets[HX_INPUT_FORM_COUNT], size = 0;
    for (hx_input_form form = HX_INPUT_I8; form < HX_INPUT_FORM_COUNT; form++) {
        offsets[form] = size;
        size += wanted[form] ? hx_round_up(job->rows * input_row_bytes(form, job->columns), 64) : 0;
    }
    HX_TRY(hx_cpu_reserve_scratch(job->call, size, sizeof(float) * 2 * TILE_FLOATS));
    for (hx_input_form form = HX_INPUT_I8; form < HX_INPUT_FORM_COUNT; form++)
        job->inputs[form] = wanted[form] ? cpu->scratch + offsets[form] : NULL;
    job->rounding_tasks = hx_cpu_light_tasks(cpu, hx_divide_up(job->rows, HX_INPUT_GROUP), job->rows * job->columns);
    hx_pool_run(cpu->pool, round_rows, job, size ? job->rounding_tasks : 0);
    return NULL;
}

static hearth_error *multiply_all(const hx_cpu_call *call) {
    const hx_tensor *input = hx_cpu_input(call, HX_LINEAR_INPUT);
    linear_job job = {.call = call,
                      .rows = hx_rows(input),
                      .columns = hx_columns(hx_cpu_input(call, HX_LINEAR_WEIGHT)),
                      .inputs = {input->data}};
    bool wanted[HX_INPUT_FORM_COUNT] = {false};
    bool is_direct = true; /* no weight is unpacked */
    size_t weight_bytes = 0;
    for (size_t i = 0; i < hx_linear_weight_count(call->node); i++) {
        const matrix *weights = &job.matrices[i];
        job.matrices[i] = matrix_of(call, i);
        wanted[weights->form] = true;
        is_direct &= weights->bytes || hx_cpu_input(call, HX_LINEAR_WEIGHT + 2 * i)->type == HX_F32;
        weight_bytes += weights->panel_count * weights->panel_bytes;
        job.panel_count += i < call->node->output_count ? weights->panel_count : 0;
    }
    HX_TRY(round_input(&job, wanted));

    job.band_rows = is_direct ? hx_divide_up(job.rows, hx_divide_up(job.rows, SHORT_BAND_ROWS)) : BAND_ROWS;
    size_t bands = hx_divide_up(job.rows, job.band_rows), tasks = hx_divide_up(job.panel_count, TILE_PANELS);
    if (job.rows <= FEW_ROWS)
        tasks = hx_divide_up(weight_bytes, STREAM_BYTES);
    else if (is_direct)
        tasks = HX_MIN(tasks, hx_divide_up(job.band_rows * job.panel_count * HX_PANEL_ROWS, TILE_FLOATS));
    job.tasks_per_band = HX_MIN(job.panel_count, hx_round_up(tasks, call->cpu->threads));
    if (is_direct && bands >= AMPLE_BANDS * call->cpu->threads)
        job.tasks_per_band = 1;
    hx_pool_run(call->cpu->pool, multiply_panels, &job, job.tasks_per_band * bands);
    return NULL;
}

hearth_error *hx_cpu_linear(const hx_cpu_call *call) {
    return hx_cpu_with_scratch(call, multiply_all);
}
