#include "arrays/plans.h"

#include <string.h>

#include "arrays/context.h"
#include "base/memory.h"
#include "passes/passes.h"

static void drop(hx_array_plan **link) {
    hx_array_plan *plan = *link;
    *link = plan->next;
    hx_plan_free(&plan->places);
    hx_gpu_share_free(&plan->share);
    if (plan->cpu)
        plan->cpu->calls->destroy(plan->cpu);
    hx_graph_free(&plan->graph);
    for (size_t i = 0; i < plan->weights_length; i++)
        hx_array_weights_release(plan->weights[i]);
    hx_free((void *)plan->weights);
    hx_buffer_free(&plan->key);
    hx_free(plan);
}

static hearth_error *make(hearth_array_context *context, const hx_walk *walk, hx_array_plan *plan) {
    hx_walk_build_graph(walk, &plan->graph);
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
    HX_TRY(context->provide(context, plan));
    /* A device reads the operands again for each plan. */
    for (size_t i = 0; !context->gpu && i < walk->arrays.count; i++)
        if (plan->weights[i] && plan->weights[i]->packed)
            hx_array_drop_operands(walk->arrays.items[i]);
    HX_TRY(hx_plan_create(&plan->graph, plan->provider, &plan->places));
    plan->places.borrows_inputs = true;
    return NULL;
}

/* Takes it out of the list. */
static hx_array_plan *take(hearth_array_context *context, const hx_buffer *key) {
    for (hx_array_plan **link = &context->plans; *link; link = &(*link)->next) {
        hx_array_plan *plan = *link;
        if (plan->key.size == key->size && memcmp(plan->key.data, key->data, key->size) == 0) {
            *link = plan->next;
            return plan;
        }
    }
    return NULL;
}

hearth_error *hx_array_plan_of(hearth_array_context *context, const hx_walk *walk, hx_array_plan **plan) {
    hx_buffer key = {0};
    hx_walk_write_key(walk, &key);
    hx_array_plan *known = key.failed ? NULL : take(context, &key);
    *plan = known || key.failed ? known : hx_alloc(1, sizeof **plan);
    if (known || !*plan)
        hx_buffer_free(&key);
    if (!*plan)
        return hx_no_memory();
    (*plan)->next = context->plans;
    context->plans = *plan;
    if (known) {
        context->plans_reused++;
        return NULL;
    }
    (*plan)->key = key;
    hearth_error *error = make(context, walk, *plan);
    if (error)
        drop(&context->plans);
    else
        context->plans_made++;
    return error;
}

static bool has_lost_weights(const hx_array_plan *plan) {
    for (size_t i = 0; i < plan->weights_length; i++)
        if (plan->weights[i] && atomic_load(&plan->weights[i]->is_gone))
            return true;
    return false;
}

static size_t bytes_of(const hx_array_plan *plan) {
    return plan->places.memory_size + (size_t)plan->share.placement.weight_bytes + plan->key.size +
           plan->graph.node_capacity * sizeof(hx_node) +
           plan->graph.value_capacity * (sizeof(hx_value) + sizeof(hx_tensor));
}

void hx_array_plans_trim(hearth_array_context *context) {
    bool any_lost = atomic_exchange(&context->has_lost_weights, false);
    size_t count = 0, idle_bytes = 0;
    for (hx_array_plan **link = &context->plans; *link;) {
        size_t bytes = count ? bytes_of(*link) : 0;
        if (count == HX_MOST_ARRAY_PLANS || bytes > HX_MOST_IDLE_PLAN_BYTES - idle_bytes ||
            (any_lost && has_lost_weights(*link))) {
            drop(link);
        } else {
            count++;
            idle_bytes += bytes;
            link = &(*link)->next;
        }
    }
}

void hx_array_plans_drop_last(hearth_array_context *context) {
    drop(&context->plans);
}

void hx_array_plans_free(hearth_array_context *context) {
    while (context->plans)
        drop(&context->plans);
}
