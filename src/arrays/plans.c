#include "arrays/plans.h"

#include <string.h>

#include "arrays/context.h"
#include "base/memory.h"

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

hx_array_plan *hx_array_plan_of(hearth_array_context *context, const hx_array_walk *walk) {
    hx_buffer key = {0};
    hx_array_walk_write_key(walk, &key);
    hx_array_plan *plan = key.failed ? NULL : take(context, &key);
    if (!plan && !key.failed && (plan = hx_alloc(1, sizeof *plan)))
        plan->key = key;
    else
        hx_buffer_free(&key);
    if (plan) {
        plan->next = context->plans;
        context->plans = plan;
    }
    return plan;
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
