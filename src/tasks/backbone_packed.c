/* Runs a packed encoder on a plan. Callers take turns, step by step, since one step keeps every thread busy. */
#include "base/os/thread.h"
#include "exec/plan.h"
#include "exec/profile.h"
#include "tasks/backbone.h"

typedef struct packed {
    hx_backbone backbone;
    const hx_encoder *encoder;
    hx_lock *lock;
    hx_plan plan;
    int32_t *staging;
    size_t staging_capacity;
} packed;

static hearth_error *shape_plan(hx_plan *plan, size_t rows, size_t texts, size_t wanted) {
    const hx_shape shapes[HX_ENCODER_INPUT_COUNT] = {
        [HX_ENCODER_TOKENS] = hx_vector(rows),        [HX_ENCODER_POSITIONS] = hx_vector(rows),
        [HX_ENCODER_TYPES] = hx_vector(rows),         [HX_ENCODER_OFFSETS] = hx_vector(texts + 1),
        [HX_ENCODER_WANTED_ROWS] = hx_vector(wanted),
    };
    return hx_plan_shape(plan, shapes);
}

hearth_error *hx_packed_step_bytes(const hx_encoder *encoder, size_t tokens, size_t *bytes) {
    hx_plan plan;
    hearth_error *error = hx_plan_create(&encoder->graph, NULL, &plan);
    if (!error)
        error = shape_plan(&plan, tokens, 1, encoder->output == HX_TOKEN_STATES ? tokens : 1);
    *bytes = plan.size;
    hx_plan_free(&plan);
    return error;
}

/* Each input has `stride` places in `staging`. */
static void fill_inputs(const packed *self, const hx_text_input *texts, size_t count, size_t stride) {
    int32_t *inputs = self->staging, *wanted = inputs + HX_ENCODER_WANTED_ROWS * stride;
    size_t row = 0;
    for (size_t t = 0; t < count; t++) {
        inputs[HX_ENCODER_OFFSETS * stride + t] = (int32_t)row;
        for (size_t i = 0; i < texts[t].wanted; i++)
            *wanted++ = (int32_t)(row + texts[t].first_wanted + i);
        for (size_t i = 0, counted = 0; i < texts[t].count; i++, row++) {
            inputs[HX_ENCODER_TOKENS * stride + row] = texts[t].tokens[i];
            inputs[HX_ENCODER_POSITIONS * stride + row] =
                (int32_t)hx_next_position(self->encoder, texts[t].tokens[i], &counted);
            inputs[HX_ENCODER_TYPES * stride + row] = hx_token_type(self->encoder, texts[t].types[i]);
        }
    }
    inputs[HX_ENCODER_OFFSETS * stride + count] = (int32_t)row;
}

static hearth_error *step(packed *self, const hx_text_input *texts, size_t count, float *result) {
    hx_plan *plan = &self->plan;
    const hx_graph *graph = plan->graph;
    const hx_provider_class *calls = plan->provider->calls;
    size_t rows = 0, wanted = 0;
    for (size_t t = 0; t < count; t++) {
        rows += texts[t].count;
        wanted += texts[t].wanted;
    }
    HX_TRY(shape_plan(plan, rows, count, wanted));
    const hx_tensor *output = &plan->tensors[graph->outputs[0]];
    if (output->type != HX_F32 || hx_shape_count(&output->shape) != wanted * self->encoder->width)
        return hx_refuse_encoder_output(output);
    HX_TRY(hx_plan_bind(plan));
    if (!HX_RESERVE(self->staging, self->staging_capacity, HX_ENCODER_INPUT_COUNT * (rows + 1)))
        return hx_no_memory();
    fill_inputs(self, texts, count, rows + 1);
    for (size_t i = 0; i < HX_ENCODER_INPUT_COUNT; i++) {
        const hx_tensor *input = &plan->tensors[graph->inputs[i]];
        HX_TRY(calls->upload(plan->provider, input->data, self->staging + i * (rows + 1), hx_tensor_bytes(input)));
    }
    HX_TRY(hx_provider_run(plan->provider, graph->nodes, graph->node_count, &(hx_run){.tensors = plan->tensors}));
    return calls->download(plan->provider, result, output->data, hx_tensor_bytes(output));
}

static hearth_error *run(hx_backbone *backbone, const hx_text_input *texts, size_t count, float *rows) {
    packed *self = (packed *)backbone;
    hx_lock_acquire(self->lock);
    hearth_error *error = step(self, texts, count, rows);
    hx_lock_release(self->lock);
    return error;
}

static void destroy(hx_backbone *backbone) {
    packed *self = (packed *)backbone;
    hx_plan_free(&self->plan);
    hx_lock_free(self->lock);
    hx_free(self->staging);
    hx_free(self);
}

hearth_error *hx_packed_backbone_create(const hx_encoder *encoder, hx_provider *provider, size_t step_tokens,
                                        hx_backbone **backbone) {
    packed *self = hx_alloc(1, sizeof *self);
    if (!self)
        return hx_no_memory();
    *self = (packed){{run, destroy, step_tokens, step_tokens, encoder->vocabulary}, .encoder = encoder};
    hearth_error *error = hx_lock_create(&self->lock);
    if (!error)
        error = hx_plan_create(&encoder->graph, provider, &self->plan);
    if (error)
        destroy(&self->backbone);
    else
        *backbone = &self->backbone;
    return error;
}
