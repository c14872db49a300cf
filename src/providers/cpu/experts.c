/* A mixture of experts. Each expert in turn gathers its rows, runs them through two linear nodes, and adds its share to
 * theirs. A row's sum thus follows the experts' order, whatever rows are beside it. */
#include <math.h>
#include <string.h>

#include "providers/cpu/cpu.h"

typedef struct experts_job {
    const hx_cpu_call *call;
    size_t rows, width, count;
    size_t tasks;
    size_t expert; /* whose turn it is */
} experts_job;

static float *floats_of(const experts_job *job, size_t output) {
    return hx_cpu_output(job->call, output)->data;
}

/* Marks the highest scores with 1, the earlier of equal ones first, and returns the highest. */
static float choose(const float *scores, size_t count, size_t chosen, float *marks) {
    float highest = 0;
    memset(marks, 0, count * sizeof *marks);
    for (size_t taken = 0; taken < chosen; taken++) {
        size_t best = count;
        for (size_t i = 0; i < count; i++)
            if (marks[i] == 0 && (best == count || scores[i] > scores[best]))
                best = i;
        marks[best] = 1;
        highest = taken ? highest : scores[best];
    }
    return highest;
}

static void route_rows(const void *context, size_t task, __attribute__((unused)) size_t thread) {
    const experts_job *job = context;
    const hx_attributes *attributes = &job->call->node->attributes;
    const float *factors = hx_cpu_input_data(job->call, HX_EXPERTS_FACTORS);
    size_t end = hx_part_start(job->rows, job->tasks, task + 1);
    for (size_t row = hx_part_start(job->rows, job->tasks, task); row < end; row++) {
        const float *scores = (const float *)hx_cpu_input_data(job->call, HX_EXPERTS_SCORES) + row * job->count;
        float *shares = floats_of(job, HX_EXPERTS_SHARES) + row * job->count;
        float highest = choose(scores, job->count, attributes->experts.chosen, shares), total = 0;
        for (size_t i = 0; i < job->count; i++)
            if (shares[i] != 0 || !attributes->experts.normalises) {
                float weight = expf(scores[i] - highest);
                shares[i] *= weight;
                total += weight;
            }
        for (size_t i = 0; i < job->count; i++)
            shares[i] = shares[i] / total * (factors ? factors[i] : 1);
        memset(floats_of(job, HX_EXPERTS_RESULT) + row * job->width, 0, job->width * sizeof(float));
    }
}

static float share_of(const experts_job *job, size_t row) {
    return floats_of(job, HX_EXPERTS_SHARES)[row * job->count + job->expert];
}

/* Each task moves every `tasks`-th of the expert's rows. */
static void gather(const void *context, size_t task, __attribute__((unused)) size_t thread) {
    const experts_job *job = context;
    const float *input = hx_cpu_input_data(job->call, HX_EXPERTS_INPUT);
    for (size_t row = 0, place = 0; row < job->rows; row++)
        if (share_of(job, row) != 0 && place++ % job->tasks == task)
            memcpy(floats_of(job, HX_EXPERTS_ROWS) + (place - 1) * job->width, input + row * job->width,
                   job->width * sizeof *input);
}

static void scatter(const void *context, size_t task, __attribute__((unused)) size_t thread) {
    const experts_job *job = context;
    for (size_t row = 0, place = 0; row < job->rows; row++)
        if (share_of(job, row) != 0 && place++ % job->tasks == task)
            job->call->cpu->kernels.blend(floats_of(job, HX_EXPERTS_RESULT) + row * job->width, 1,
                                          floats_of(job, HX_EXPERTS_ROWS) + (place - 1) * job->width,
                                          share_of(job, row), job->width);
}

static void use_rows(const hx_cpu_call *call, size_t rows) {
    call->tensors[call->node->outputs[HX_EXPERTS_ROWS]].shape.dims[0] = rows;
    call->tensors[call->node->outputs[HX_EXPERTS_INNER]].shape.dims[0] = rows;
}

static hearth_error *multiply(const hx_cpu_call *call, size_t expert) {
    const hx_value_id *weights = call->node->inputs + HX_EXPERTS_WEIGHTS + HX_EXPERT_PARTS * expert;
    hx_value_id rows = call->node->outputs[HX_EXPERTS_ROWS], inner = call->node->outputs[HX_EXPERTS_INNER];
    hx_value_id inward[] = {rows,        HX_NO_VALUE,           weights[HX_EXPERT_GATE],
                            HX_NO_VALUE, weights[HX_EXPERT_UP], HX_NO_VALUE};
    hx_value_id outward[] = {inner, HX_NO_VALUE, weights[HX_EXPERT_DOWN], HX_NO_VALUE};
    hx_attributes gated = {.linear = {.activation = call->node->attributes.experts.activation, .gated = true}};
    const hx_node nodes[] = {{HX_OP_LINEAR, HX_COUNT(inward), 1, inward, &inner, gated},
                             {HX_OP_LINEAR, HX_COUNT(outward), 1, outward, &rows, .attributes.linear = {0}}};
    for (size_t i = 0; i < HX_COUNT(nodes); i++)
        HX_TRY(hx_cpu_linear(&(hx_cpu_call){call->cpu, &nodes[i], call->tensors, call->run}));
    return NULL;
}

static hearth_error *run_expert(experts_job *job) {
    size_t rows = 0;
    for (size_t row = 0; row < job->rows; row++)
        rows += share_of(job, row) != 0;
    if (!rows)
        return NULL;
    job->tasks = hx_cpu_light_tasks(job->call->cpu, rows, rows * job->width);
    hx_pool_run(job->call->cpu->pool, gather, job, job->tasks);
    use_rows(job->call, rows);
    hearth_error *error = multiply(job->call, job->expert);
    use_rows(job->call, job->rows);
    if (!error)
        hx_pool_run(job->call->cpu->pool, scatter, job, job->tasks);
    return error;
}

hearth_error *hx_cpu_experts(const hx_cpu_call *call) {
    const hx_tensor *input = hx_cpu_input(call, HX_EXPERTS_INPUT);
    experts_job job = {call, hx_rows(input), hx_columns(input),
                       .count = hx_columns(hx_cpu_input(call, HX_EXPERTS_SCORES))};
    job.tasks = hx_cpu_light_tasks(call->cpu, job.rows, job.rows * job.width);
    hx_pool_run(call->cpu->pool, route_rows, &job, job.tasks);
    for (; job.expert < job.count; job.expert++)
        HX_TRY(run_expert(&job));
    return NULL;
}
