#include <inttypes.h>
#include <string.h>

#include "providers/cpu/exported/exported.h"

hx_rotation hx_rotation_of(const hx_cpu_call *call, size_t cosines, bool adjacent) {
    const hx_tensor *table = hx_node_input(call->node, call->tensors, cosines);
    if (!table)
        return (hx_rotation){0};
    return (hx_rotation){table->data, hx_cpu_input_data(call, cosines + 1), hx_rows(table), hx_columns(table),
                         adjacent};
}

hearth_error *hx_rotation_check(const hx_rotation *rotation, int64_t position) {
    if (!rotation->pairs || (position >= 0 && (uint64_t)position < rotation->positions))
        return NULL;
    return hx_error(HEARTH_INVALID_INPUT, "position %" PRId64 " is outside the model's %zu; use a shorter sequence",
                    position, rotation->positions);
}

void hx_rotate_head(const hx_rotation *rotation, size_t position, const float *head, size_t size, float *output) {
    size_t pairs = rotation->pairs;
    for (size_t i = 0; i < pairs; i++) {
        size_t first = rotation->adjacent ? 2 * i : i, second = first + (rotation->adjacent ? 1 : pairs);
        float cosine = rotation->cosines[position * pairs + i], sine = rotation->sines[position * pairs + i];
        output[first] = head[first] * cosine - head[second] * sine;
        output[second] = head[second] * cosine + head[first] * sine;
    }
    memcpy(output + 2 * pairs, head + 2 * pairs, (size - 2 * pairs) * sizeof *output);
}

typedef struct rotary_job {
    hx_rotation rotation;
    const hx_tensor *x, *positions;
    float *output;
    size_t head_size, tokens, rows, tasks;
} rotary_job;

/* `token` counts through the batch. */
static int64_t position_of(const rotary_job *job, size_t token) {
    if (!job->positions)
        return (int64_t)token;
    const int64_t *positions = job->positions->data;
    return job->positions->shape.rank == 2 ? positions[token] : *positions + (int64_t)(token % job->tokens);
}

static void rotate_rows(const void *context, size_t task, __attribute__((unused)) size_t thread) {
    const rotary_job *job = context;
    size_t width = hx_columns(job->x), rows_per_sequence = job->rows / job->x->shape.dims[0];
    size_t end = hx_part_start(job->rows, job->tasks, task + 1);
    for (size_t row = hx_part_start(job->rows, job->tasks, task); row < end; row++) {
        size_t position = (size_t)position_of(job, row / rows_per_sequence * job->tokens + row % job->tokens);
        for (size_t at = row * width; at < (row + 1) * width; at += job->head_size)
            hx_rotate_head(&job->rotation, position, (const float *)job->x->data + at, job->head_size,
                           job->output + at);
    }
}

hearth_error *hx_cpu_rotary(const hx_cpu_call *call) {
    const hx_rotary_attributes *rotary = &call->node->attributes.exported.rotary;
    const hx_tensor *x = hx_cpu_input(call, HX_ROTARY_INPUT);
    rotary_job job = {
        .rotation = hx_rotation_of(call, HX_ROTARY_COSINES, rotary->adjacent),
        .x = x,
        .positions = hx_node_input(call->node, call->tensors, HX_ROTARY_POSITIONS),
        .output = hx_cpu_output(call, 0)->data,
        .head_size = hx_rotary_head_size(rotary, x, hx_cpu_input(call, HX_ROTARY_COSINES)),
        .tokens = x->shape.dims[x->shape.rank - 2],
        .rows = hx_rows(x),
        .tasks = hx_cpu_light_tasks(call->cpu, hx_rows(x), hx_shape_count(&x->shape)),
    };
    for (size_t token = 0; token < x->shape.dims[0] * job.tokens; token++)
        HX_TRY(hx_rotation_check(&job.rotation, position_of(&job, token)));
    hx_pool_run(call->cpu->pool, rotate_rows, &job, job.tasks);
    return NULL;
}
