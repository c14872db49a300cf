/* The light operators, each as a function that makes one row of the output. */
#include <math.h>
#include <string.h>

#include "providers/cpu/cpu.h"

typedef void row_maker(const hx_cpu_call *call, size_t row, size_t width, float *output);

static const float *input_row(const hx_cpu_call *call, size_t index, size_t row) {
    const hx_tensor *input = hx_cpu_input(call, index);
    return (const float *)input->data + row * hx_columns(input);
}

static size_t index_at(const hx_cpu_call *call, size_t index, size_t row) {
    return (size_t)((const int32_t *)hx_cpu_input(call, index)->data)[row];
}

/* Reads the packed table, which a tied output layer shares. */
static void embed(const hx_cpu_call *call, size_t row, size_t width, float *output) {
    hx_type type = hx_cpu_input(call, 0)->type;
    size_t token = index_at(call, 1, row);
    const uint8_t *panel =
        hx_cpu_panels(call->cpu, call->node->inputs[0]) + token / HX_PANEL_ROWS * hx_panel_bytes(type, width);
    for (size_t first = 0; first < width; first += HX_EXPAND_COLUMNS) {
        float values[HX_EXPAND_COLUMNS * HX_PANEL_ROWS];
        size_t count = HX_MIN(HX_EXPAND_COLUMNS, width - first);
        call->cpu->kernels.weights[type].expand(panel, first, count, values);
        for (size_t i = 0; i < count; i++)
            output[first + i] = values[i * HX_PANEL_ROWS + token % HX_PANEL_ROWS];
    }
}

static void select_row(const hx_cpu_call *call, size_t row, size_t width, float *output) {
    memcpy(output, input_row(call, 0, index_at(call, 1, row)), width * sizeof *output);
}

static void add(const hx_cpu_call *call, size_t row, size_t width, float *output) {
    call->cpu->kernels.add(input_row(call, 0, row), input_row(call, 1, row), width, output);
}

static void silu_gate(const hx_cpu_call *call, size_t row, size_t width, float *output) {
    call->cpu->kernels.silu_gate(input_row(call, 0, row), input_row(call, 1, row), width, output);
}

static void rms_norm(const hx_cpu_call *call, size_t row, size_t width, float *output) {
    call->cpu->kernels.rms_norm(input_row(call, 0, row), input_row(call, 1, 0), width,
                                call->node->attributes.norm.epsilon, output);
}

static void rope_angles(const hx_cpu_call *call, size_t row, size_t width, float *output) {
    const hx_attributes *attributes = &call->node->attributes;
    const float *frequencies = hx_cpu_input_data(call, HX_ANGLES_LONG_FREQUENCIES);
    if (!frequencies || index_at(call, HX_ANGLES_LENGTHS, row) <= attributes->angles.long_above)
        frequencies = input_row(call, HX_ANGLES_FREQUENCIES, 0);
    for (size_t i = 0; i < width / 2; i++) {
        /* In float, as in training: at far positions the rounding of the angle is part of the model. */
        float angle = (float)index_at(call, HX_ANGLES_POSITIONS, row) * frequencies[i];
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
    [HX_OP_EMBED] = embed,       [HX_OP_SELECT_ROWS] = select_row,  [HX_OP_ADD] = add,   [HX_OP_SILU_GATE] = silu_gate,
    [HX_OP_RMS_NORM] = rms_norm, [HX_OP_ROPE_ANGLES] = rope_angles, [HX_OP_ROPE] = rope,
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
