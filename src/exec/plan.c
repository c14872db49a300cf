#include "exec/plan.h"

#include "graph/operator_info.h"

enum { ALIGNMENT = 64 };

typedef struct hx_slot {
    size_t offset, capacity;
    size_t last_use;      /* the last node that reads it */
    struct hx_slot *next; /* while placing: the live slot at the next higher offset */
} hx_slot;

hearth_error *hx_plan_create(const hx_graph *graph, hx_provider *provider, hx_plan *plan) {
    *plan = (hx_plan){.graph = graph, .provider = provider};
    plan->tensors = hx_alloc(graph->value_count, sizeof *plan->tensors);
    plan->slots = hx_alloc(graph->value_count, sizeof *plan->slots);
    if (!plan->tensors || !plan->slots)
        return hx_no_memory();
    for (size_t i = 0; i < graph->value_count; i++)
        plan->tensors[i] = graph->values[i].tensor;
    for (size_t n = 0; n < graph->node_count; n++)
        for (size_t i = 0; i < graph->nodes[n].input_count; i++)
            if (graph->nodes[n].inputs[i] != HX_NO_VALUE)
                plan->slots[graph->nodes[n].inputs[i]].last_use = n;
    for (size_t i = 0; i < graph->output_count; i++)
        plan->slots[graph->outputs[i]].last_use = SIZE_MAX;
    return NULL;
}

/* Takes the first gap among the live slots that is wide enough. */
static void place(hx_plan *plan, hx_slot **live, hx_slot *slot) {
    slot->offset = 0;
    for (; *live && (*live)->offset - slot->offset < slot->capacity; live = &(*live)->next)
        slot->offset = (*live)->offset + (*live)->capacity;
    slot->next = *live;
    *live = slot;
    plan->size = HX_MAX(plan->size, slot->offset + slot->capacity);
}

static size_t placed_input_count(const hx_plan *plan) {
    return plan->borrows_inputs ? 0 : plan->graph->input_count;
}

static void place_all(hx_plan *plan) {
    const hx_graph *graph = plan->graph;
    hx_slot *live = NULL;
    plan->size = ALIGNMENT;
    for (size_t i = 0; i < placed_input_count(plan); i++)
        place(plan, &live, &plan->slots[graph->inputs[i]]);
    for (size_t n = 0; n < graph->node_count; n++) {
        for (size_t i = 0; i < graph->nodes[n].output_count; i++)
            place(plan, &live, &plan->slots[graph->nodes[n].outputs[i]]);
        for (hx_slot **link = &live; *link;)
            if ((*link)->last_use <= n)
                *link = (*link)->next;
            else
                link = &(*link)->next;
    }
}

/* Widens the slots that their tensors have outgrown. */
static hearth_error *widen_slots(hx_plan *plan, const hx_value_id *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const hx_tensor *tensor = &plan->tensors[values[i]];
        size_t bytes;
        if (!hx_shape_bytes(&tensor->shape, tensor->type, &bytes) || bytes > SIZE_MAX / 2 / plan->graph->value_count)
            return hx_error(HEARTH_OUT_OF_MEMORY, "a tensor of shape %s is too large; lower `prefill_chunk`",
                            hx_format_shape(&tensor->shape).text);
        if (bytes > plan->slots[values[i]].capacity) {
            plan->slots[values[i]].capacity = hx_round_up(bytes, ALIGNMENT);
            plan->size = 0;
        }
    }
    return NULL;
}

hearth_error *hx_plan_shape(hx_plan *plan, const hx_shape *input_shapes) {
    const hx_graph *graph = plan->graph;
    plan->shaped &= !plan->borrows_inputs;
    for (size_t i = 0; i < placed_input_count(plan); i++) {
        hx_shape *shape = &plan->tensors[graph->inputs[i]].shape;
        plan->shaped &= hx_shape_equal(shape, &input_shapes[i]);
        *shape = input_shapes[i];
    }
    if (plan->shaped)
        return NULL;
    HX_TRY(widen_slots(plan, graph->inputs, placed_input_count(plan)));
    for (size_t n = 0; n < graph->node_count; n++) {
        HX_TRY(hx_operator_info_of(graph->nodes[n].op)->rule(&graph->nodes[n], plan->tensors));
        HX_TRY(widen_slots(plan, graph->nodes[n].outputs, graph->nodes[n].output_count));
    }
    if (!plan->size) {
        place_all(plan);
        plan->bound = false;
    }
    plan->shaped = true;
    return NULL;
}

static void release_memory(hx_plan *plan) {
    if (plan->memory)
        plan->provider->calls->release(plan->provider, plan->memory, plan->memory_size);
    plan->memory = NULL;
    plan->memory_size = 0;
}

hearth_error *hx_plan_bind(hx_plan *plan) {
    if (plan->bound)
        return NULL;
    if (plan->size > plan->memory_size) {
        release_memory(plan);
        plan->memory = plan->provider->calls->allocate(plan->provider, plan->size);
        if (!plan->memory)
            return hx_no_memory();
        plan->memory_size = plan->size;
    }
    for (size_t i = 0; i < plan->graph->value_count; i++) {
        hx_value_kind kind = plan->graph->values[i].kind;
        if (kind == HX_VALUE_COMPUTED || (kind == HX_VALUE_INPUT && !plan->borrows_inputs))
            plan->tensors[i].data = plan->memory + plan->slots[i].offset;
    }
    plan->bound = true;
    return NULL;
}

void hx_plan_free(hx_plan *plan) {
    release_memory(plan);
    hx_free(plan->tensors);
    hx_free(plan->slots);
    *plan = (hx_plan){0};
}
