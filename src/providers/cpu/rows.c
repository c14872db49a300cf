/* The light operators, each as a function that makes one row of the output. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "graph/tensor_geometry.h"
#include "providers/cpu/cpu.h"
#include "tensor/encoding.h"

typedef void row_maker(const hx_cpu_call *call, size_t row, size_t width, float *output);

static const float *input_row(const hx_cpu_call *call, size_t index, size_t row) {
    const hx_tensor *input = hx_cpu_input(call, index);
    return (const float *)input->data + row * hx_columns(input);
}

static size_t index_at(const hx_cpu_call *call, size_t index, size_t row) {
    return (size_t)hx_index_at(hx_cpu_input(call, index), row);
}

/* Reads the packed table, which a tied output layer shares, or else the one in the model's file. */
static void embed(const hx_cpu_call *call, size_t row, size_t width, float *output) {
    hx_type type = hx_cpu_input(call, 0)->type;
    size_t token = hx_place_of(hx_index_at(hx_cpu_input(call, 1), row), hx_rows(hx_cpu_input(call, 0)));
    hx_value_id table = call->node->inputs[0];
    if (!hx_cpu_panels(call->cpu, table)) {
        const hx_value *weight = &call->cpu->graph->values[table];
        hx_dequantize(type, hx_stored_rows(weight->stored, weight->tensor.shape, token, 1, NULL), width, output);
        return;
    }
    const uint8_t *panel = hx_cpu_panels(call->cpu, table) + token / HX_PANEL_ROWS * hx_panel_bytes(type, width);
    for (size_t first = 0; first < width; first += HX_EXPAND_COLUMNS) {
        float values[HX_EXPAND_COLUMNS * HX_PANEL_ROWS];
        size_t count = HX_MIN(HX_EXPAND_COLUMNS, width - first);
        call->cpu->kernels.weights[type].expand(panel, first, count, values);
        for (size_t i = 0; i < count; i++)
            output[first + i] = values[i * HX_PANEL_ROWS + token % HX_PANEL_ROWS];
    }
}

static void select_row(const hx_cpu_call *call, size_t row, size_t width, float *output) {
    const hx_tensor *selected = hx_cpu_output(call, 0);
    if (selected->shape.rank == 1) {
        for (size_t i = 0; i < width; i++)
            memcpy(output + i, input_row(call, 0, 0) + index_at(call, 1, i), sizeof *output);
        return;
    }
    size_t per_token = hx_rows(selected) / selected->shape.dims[0];
    size_t source = index_at(call, 1, row / per_token) * per_token + row % per_token;
    memcpy(output, input_row(call, 0, source), width * sizeof *output);
}

static void select_columns(const hx_cpu_call *call, size_t row, size_t width, float *output) {
    hx_column_runs runs = call->node->attributes.columns;
    const float *source = input_row(call, 0, row) + runs.first;
    for (size_t run = 0; run < width / runs.count; run++)
        memcpy(output + run * runs.count, source + run * runs.stride, runs.count * sizeof *output);
}

void hx_cpu_cap(const hx_cpu *cpu, float cap, float *values, size_t count) {
    cpu->kernels.scale(values, 1 / cap, count, values);
    cpu->kernels.activate[HX_TANH](values, NULL, count, values);
    cpu->kernels.scale(values, cap, count, values);
}

static void scale(const hx_cpu_call *call, size_t row, size_t width, float *output) {
    call->cpu->kernels.scale(input_row(call, 0, row), call->node->attributes.scale.factor, width, output);
    if (call->node->attributes.scale.cap > 0)
        hx_cpu_cap(call->cpu, call->node->attributes.scale.cap, output, width);
}

static void add(const hx_cpu_call *call, size_t row, size_t width, float *output) {
    call->cpu->kernels.add(input_row(call, 0, row), input_row(call, 1, row), width, output);
}

static void activate(const hx_cpu_call *call, size_t row, size_t width, float *output) {
    const float *factors = call->node->op == HX_OP_GATE ? input_row(call, 1, row) : NULL;
    call->cpu->kernels.activate[call->node->attributes.activation](input_row(call, 0, row), factors, width, output);
}

static void rms_norm(const hx_cpu_call *call, size_t row, size_t width, float *output) {
    size_t size = hx_columns(hx_cpu_input(call, 1));
    for (size_t start = 0; start < width; start += size)
        call->cpu->kernels.rms_norm(input_row(call, 0, row) + start, input_row(call, 1, 0), size,
                                    call->node->attributes.norm.epsilon, output + start);
}

static void rope_angles(const hx_cpu_call *call, size_t row, size_t width, float *output) {
    const hx_attributes *attributes = &call->node->attributes;
    bool is_long = hx_cpu_input_data(call, HX_ANGLES_LONG_FREQUENCIES) &&
                   index_at(call, HX_ANGLES_LENGTHS, row) > attributes->angles.long_above;
    size_t table = is_long ? HX_ANGLES_LONG_FREQUENCIES : HX_ANGLES_FREQUENCIES;
    size_t position = index_at(call, HX_ANGLES_POSITIONS, row);
    if (hx_cpu_input(call, table)->shape.rank > 1) {
        size_t last = hx_rows(hx_cpu_input(call, table)) - 1;
        memcpy(output, input_row(call, table, HX_MIN(position, last)), width * sizeof *output);
        return;
    }
    const float *frequencies = input_row(call, table, 0);
    for (size_t i = 0; i < width / 2; i++) {
        /* In float, as in training: at far positions the rounding of the angle is part of the model. */
        float angle = (float)position * frequencies[i];
        output[i] = cosf(angle) * attributes->angles.magnitude;
        output[width / 2 + i] = sinf(angle) * attributes->angles.magnitude;
    }
}

static void rope(const hx_cpu_call *call, size_t row, size_t width, float *output) {
    const float *heads = input_row(call, 0, row), *angles = input_row(call, 1, row);
    size_t head_size = call->node->attributes.rope.head_size, pairs = hx_columns(hx_cpu_input(call, 1)) / 2;
    if (2 * pairs < head_size)
        memcpy(output, heads, width * sizeof *output);
    for (size_t start = 0; start < width; start += head_size)
        call->cpu->kernels.rotate(heads + start, angles, angles + pairs, pairs, call->node->attributes.rope.adjacent,
                                  output + start);
}

static row_maker *const row_makers[HX_OP_COUNT] = {
    [HX_OP_EMBED] = embed,
    [HX_OP_SELECT_ROWS] = select_row,
    [HX_OP_SELECT_COLUMNS] = select_columns,
    [HX_OP_SCALE] = scale,
    [HX_OP_ADD] = add,
    [HX_OP_ACTIVATE] = activate,
    [HX_OP_GATE] = activate,
    [HX_OP_RMS_NORM] = rms_norm,
    [HX_OP_ROPE_ANGLES] = rope_angles,
    [HX_OP_ROPE] = rope,
};

typedef struct rows_job {
    const hx_cpu_call *call;
    size_t rows, width, tasks;
} rows_job;

static void make_rows(const void *context, size_t task, __attribute__((unused)) size_t thread) {
    const rows_job *job = context;
    float *output = hx_cpu_output(job->call, 0)->data;
    size_t end = hx_part_start(job->rows, job->tasks, task + 1);
    for (size_t row = hx_part_start(job->rows, job->tasks, task); row < end; row++)
        row_makers[job->call->node->op](job->call, row, job->width, output + row * job->width);
}

hearth_error *hx_cpu_row_by_row(const hx_cpu_call *call) {
    const hx_tensor *output = hx_cpu_output(call, 0);
    rows_job job = {call, hx_rows(output), hx_columns(output), 0};
    job.tasks = hx_cpu_light_tasks(call->cpu, job.rows, job.rows * job.width);
    hx_pool_run(call->cpu->pool, make_rows, &job, job.tasks);
    return NULL;
}

hearth_error *hx_cpu_embed(const hx_cpu_call *call) {
    const hx_tensor *ids = hx_cpu_input(call, 1);
    int64_t vocabulary = (int64_t)hx_rows(hx_cpu_input(call, 0));
    for (size_t i = 0, count = hx_shape_count(&ids->shape); i < count; i++)
        if (hx_index_at(ids, i) < -vocabulary || hx_index_at(ids, i) >= vocabulary)
            return hx_error(HEARTH_INVALID_INPUT, "index %" PRId64 " is outside a table of %" PRId64 " rows",
                            hx_index_at(ids, i), vocabulary);
    return hx_cpu_row_by_row(call);
}
