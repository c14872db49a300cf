#include "providers/gpu/trial.h"

#include <math.h>

#include "base/hash.h"
#include "base/number.h"
#include "exec/plan.h"
#include "graph/operator_info.h"
#include "providers/gpu/provider.h"

/* ---- Building ---- */

static hx_value_id add_input(hx_trial *trial, hx_type type, hx_shape shape, void *data) {
    hx_value_id id = hx_graph_add_input(&trial->graph, "input", type);
    if (!trial->graph.failed)
        trial->graph.values[id].tensor = (hx_tensor){type, shape, data};
    return id;
}

hx_value_id hx_trial_floats(hx_trial *trial, hx_shape shape, float scale) {
    size_t count = hx_shape_count(&shape);
    float *values = hx_graph_alloc(&trial->graph, count, sizeof *values);
    for (size_t i = 0; values && i < count; i++)
        values[i] = scale * ((float)(hx_mix(++trial->seed) >> 40) / (1 << 23) - 1);
    return add_input(trial, HX_F32, shape, values);
}

hx_value_id hx_trial_integers(hx_trial *trial, hx_shape shape, size_t first, size_t step, size_t run) {
    size_t count = hx_shape_count(&shape);
    int32_t *values = hx_graph_alloc(&trial->graph, count, sizeof *values);
    for (size_t i = 0; values && i < count; i++)
        values[i] = (int32_t)(first + i / run * step);
    return add_input(trial, HX_I32, shape, values);
}

hx_value_id hx_trial_apply(hx_trial *trial, hx_operator op, const hx_value_id *inputs, size_t count,
                           hx_attributes attributes) {
    hx_value_id result = hx_graph_apply(&trial->graph, op, inputs, count, attributes);
    hx_graph_add_output(&trial->graph, result, hx_operator_info_of(op)->name);
    return result;
}

/* ---- Running ---- */

/* The graph on one provider. */
typedef struct side {
    hx_provider *provider;
    hx_plan plan;
    uint8_t **pages[HX_PAGE_KINDS];
} side;

typedef struct contest {
    const hx_trial *trial;
    hearth_options *options;
    hx_page_layout layout;
    hx_gpu_placement placement;
    side cpu, device;
} contest;

static hearth_error *add_pages(const contest *self, side *one, hx_page_kind kind) {
    const hx_provider_class *calls = one->provider->calls;
    size_t count = self->trial->page_count, bytes = self->layout.kind_bytes[kind];
    one->pages[kind] = (uint8_t **)hx_alloc(count, sizeof *one->pages[kind]);
    if (!one->pages[kind])
        return hx_no_memory();
    uint8_t *slab = calls->allocate_pages ? calls->allocate_pages(one->provider, kind, count)
                                          : calls->allocate(one->provider, count * bytes);
    for (size_t page = 0; slab && page < count; page++)
        one->pages[kind][page] = slab + page * bytes;
    return slab ? NULL : hx_no_memory();
}

static hearth_error *run_side(const contest *self, side *one) {
    const hx_graph *graph = &self->trial->graph;
    hx_cache_view cache = {.layout = &self->layout};
    HX_TRY(
        one->provider->calls->prepare(one->provider, graph, &(hx_weight_source){.stays = self->trial->weights_stay}));
    for (size_t kind = 0; kind < HX_PAGE_KINDS; kind++) {
        if (self->layout.kind_bytes[kind])
            HX_TRY(add_pages(self, one, (hx_page_kind)kind));
        cache.addresses[kind] = one->pages[kind];
    }
    HX_TRY(hx_plan_create(graph, one->provider, &one->plan));
    one->plan.borrows_inputs = true;
    HX_TRY(hx_plan_shape(&one->plan, NULL));
    HX_TRY(hx_plan_bind(&one->plan));
    hx_run run = {one->plan.tensors, &cache, .phase = self->trial->phase};
    return one->provider->calls->run(one->provider, graph->nodes, graph->node_count, &run);
}

static void free_side(const contest *self, side *one) {
    for (size_t kind = 0; kind < HX_PAGE_KINDS; kind++) {
        if (one->pages[kind] && one->pages[kind][0])
            one->provider->calls->release(one->provider, one->pages[kind][0],
                                          self->trial->page_count * self->layout.kind_bytes[kind]);
        hx_free((void *)one->pages[kind]);
    }
    hx_plan_free(&one->plan);
    if (one->provider)
        one->provider->calls->destroy(one->provider);
}

static hearth_error *compare(const contest *self, hx_value_id output) {
    const hx_tensor *tensor = &self->cpu.plan.tensors[output];
    const float *wanted = tensor->data, *got = self->device.plan.tensors[output].data;
    size_t count = hx_shape_count(&tensor->shape);
    float largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = isfinite(wanted[i]) ? fmaxf(largest, fabsf(wanted[i])) : largest;
    for (size_t i = 0; i < count; i++)
        if (isfinite(wanted[i]) && !(fabsf(got[i] - wanted[i]) <= self->trial->tolerance * largest))
            return hx_error(HEARTH_DEVICE, "its %s gave %s where the CPU's gave %s",
                            self->trial->graph.values[output].name, hx_format_float(got[i]).text,
                            hx_format_float(wanted[i]).text);
    return NULL;
}

static hearth_error *hold(contest *self, hx_gpu *gpu, const hx_provider_class *cpu) {
    const hx_graph *graph = &self->trial->graph;
    hx_gpu_job job = {graph, HX_BY_NODE, &self->layout, .budget = UINT64_MAX};
    HX_TRY(hx_graph_verify(graph));
    HX_TRY(hx_page_layout_of(graph, self->trial->kv_type, SIZE_MAX, &self->layout));
    HX_TRY(hx_gpu_place_graph(gpu, &job, &self->placement));
    if (self->placement.rest.node_count)
        return hx_error(HEARTH_UNSUPPORTED, "it cannot run %s",
                        hx_operator_info_of(self->placement.rest.nodes->op)->name);
    HX_TRY(hearth_options_create(&self->options));
    HX_TRY(hearth_options_set_json(self->options, "{\"threads\": 1, \"activations\": \"f32\"}"));
    HX_TRY(cpu->create(self->options, &self->cpu.provider));
    HX_TRY(hx_gpu_provider_create(gpu, self->cpu.provider, &job, &self->placement, &self->device.provider));
    HX_TRY(run_side(self, &self->cpu));
    HX_TRY(run_side(self, &self->device));
    for (size_t i = 0; i < graph->output_count; i++)
        HX_TRY(compare(self, graph->outputs[i]));
    return NULL;
}

hearth_error *hx_trial_run(hx_trial *trial, hx_gpu *gpu, const hx_provider_class *cpu) {
    contest self = {.trial = trial};
    hearth_error *error = hold(&self, gpu, cpu);
    free_side(&self, &self.device);
    free_side(&self, &self.cpu);
    hx_gpu_placement_free(&self.placement);
    hx_page_layout_free(&self.layout);
    hearth_options_free(self.options);
    hx_graph_free(&trial->graph);
    return error;
}
