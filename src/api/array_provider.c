/* Gives a context of lazy arrays its provider, and each of its plans an instance of that. */
#include "api/drivers.h"
#include "api/providers.h"
#include "arrays/context.h"
#include "base/options.h"
#include "providers/cpu/provider.h"

/* All plans share one pool of threads, and each array of weights is packed once. */
static hearth_error *pack_weights(hearth_array_context *context, hx_array_plan *plan, const hx_node *node) {
    for (const hx_value_id *input = node->inputs; input < node->inputs + node->input_count; input++) {
        hx_array_weights *weights = *input == HX_NO_VALUE ? NULL : plan->weights[*input];
        if (weights && !weights->packed) {
            HX_TRY(hx_cpu_pack_for_guests(context->provider, &plan->graph.values[*input], &weights->packed,
                                          &weights->packed_size));
            context->weights_packed++;
        }
        if (weights)
            hx_cpu_guest_set_weight(plan->cpu, *input, weights->packed);
    }
    return NULL;
}

/* The first fallback of a context's plans is told. */
static hearth_error *share_with_device(hearth_array_context *context, hx_array_plan *plan) {
    hx_gpu_share *share = &plan->share;
    hx_provider_choice choice = {.options = context->options};
    hearth_error *reason = hx_gpu_share_plan(context->gpu, context->options,
                                             (hx_gpu_job){&plan->graph, .grain = HX_BY_NODE}, &hx_cpu_provider, share);
    if (!reason)
        reason = hx_gpu_share_load(share, plan->cpu, &(hx_weight_source){0});
    if (reason) {
        hx_gpu_share_free(share);
        choice.name = hx_cpu_provider.name;
    }
    hearth_error *error =
        reason ? hx_skip_entry(&choice, hx_string_of(context->gpu->driver->name), HX_ASKED_BY_CALLER, reason)
               : hx_choose_share(&choice, share, HX_ASKED_BY_CALLER);
    if (choice.fallback_count && !context->has_told_fallback)
        hx_announce_choice(&choice, share->gpu);
    context->has_told_fallback |= choice.fallback_count > 0;
    hx_arena_free(&choice.texts);
    return error;
}

static hearth_error *provide(hearth_array_context *context, hx_array_plan *plan) {
    HX_TRY(hx_cpu_guest_create(context->provider, plan->graph.value_count, &plan->cpu));
    if (context->gpu)
        HX_TRY(share_with_device(context, plan));
    const hx_graph *rest = plan->share.provider ? &plan->share.placement.rest : &plan->graph;
    plan->provider = plan->share.provider ? plan->share.provider : plan->cpu;
    for (size_t i = 0; plan->share.provider && i < plan->graph.value_count; i++)
        context->weights_packed += plan->weights[i] != NULL;
    for (size_t n = 0; n < rest->node_count; n++)
        HX_TRY(pack_weights(context, plan, &rest->nodes[n]));
    return NULL;
}

typedef struct chooser {
    hearth_array_context *context;
    hx_provider_choice choice;
} chooser;

/* auto keeps to the CPU, since the sizes to come are unknown. */
static hearth_error *try_entry(void *context, hx_string entry) {
    chooser *self = context;
    if (hx_string_is(entry, "auto"))
        return NULL;
    hearth_error *reason = hx_is_gpu_entry(entry) ? hx_open_gpu(entry, &self->context->gpu)
                                                  : hx_error(HEARTH_UNSUPPORTED, HX_ONLY_ONNX_IS_DELEGATED);
    if (reason)
        return hx_skip_entry(&self->choice, entry, HX_ASKED_BY_CALLER, reason);
    self->choice.name = self->context->gpu->driver->name;
    return NULL;
}

static hearth_error *open_provider(hearth_array_context *context) {
    chooser self = {context, {.options = context->options}};
    hearth_error *error = hx_choose_provider(&self.choice, try_entry, &self);
    if (!error)
        hx_announce_choice(&self.choice, context->gpu);
    hx_arena_free(&self.choice.texts);
    HX_TRY(error);
    context->provide = provide;
    return hx_cpu_provider.create(context->options, &context->provider);
}

hearth_error *hearth_array_context_create(const hearth_options *options, hearth_array_context **context) {
    *context = hx_alloc(1, sizeof **context);
    if (!*context)
        return hx_no_memory();
    atomic_init(&(*context)->references, 1);
    hearth_error *error = hx_options_copy(options, &(*context)->options);
    if (!error)
        error = open_provider(*context);
    if (error) {
        hearth_array_context_free(*context);
        *context = NULL;
    }
    return error;
}
