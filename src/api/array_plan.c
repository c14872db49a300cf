#include "api/array_plan.h"

#include "api/providers.h"
#include "passes/passes.h"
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

hearth_error *hx_array_plan_make(hearth_array_context *context, const hx_array_walk *walk, hx_array_plan *plan) {
    hx_array_walk_build_graph(walk, &plan->graph);
    HX_TRY(hx_fuse(&plan->graph));
    plan->weights = (hx_array_weights **)hx_alloc(plan->graph.value_count, sizeof(hx_array_weights *));
    if (!plan->weights)
        return hx_no_memory();
    plan->weights_length = plan->graph.value_count;
    for (size_t i = 0; i < walk->arrays.count; i++) {
        plan->weights[i] = walk->arrays.items[i]->weights;
        if (plan->weights[i])
            atomic_fetch_add(&plan->weights[i]->references, 1);
    }
    HX_TRY(provide(context, plan));
    /* A device reads the operands again for each plan. */
    for (size_t i = 0; !context->gpu && i < walk->arrays.count; i++)
        if (plan->weights[i] && plan->weights[i]->packed)
            hx_array_drop_operands(walk->arrays.items[i]);
    HX_TRY(hx_plan_create(&plan->graph, plan->provider, &plan->places));
    plan->places.borrows_inputs = true;
    context->plans_made++;
    return NULL;
}
