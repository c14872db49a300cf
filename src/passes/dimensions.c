#include "passes/dimensions.h"

#include <string.h>

#include "graph/tensor_geometry.h"
#include "passes/match.h"

bool hx_extents_equal(hx_extents a, hx_extents b) {
    return a.count == b.count && memcmp(a.items, b.items, a.count * sizeof *a.items) == 0;
}

hx_value_id hx_add_extents(hx_graph *graph, hx_extents list) {
    return hx_add_constant(graph, (hx_tensor){HX_I64, hx_vector(list.count), list.items});
}

static hx_extents constant_list(const hx_value *value) {
    hx_extents list = {0};
    if (value->kind != HX_VALUE_CONSTANT || !hx_holds_indices(&value->tensor) ||
        hx_shape_count(&value->tensor.shape) > HX_MAX_RANK)
        return list;
    for (; list.count < hx_shape_count(&value->tensor.shape); list.count++)
        if ((list.items[list.count] = hx_index_at(&value->tensor, list.count)) < -1)
            return (hx_extents){0};
    return list;
}

hx_extents hx_constant_order(const hx_graph *graph, const hx_node *node) {
    if (!node || node->op != HX_OP_TRANSPOSE || hx_optional_input(node, 1) == HX_NO_VALUE)
        return (hx_extents){0};
    hx_extents order = constant_list(&graph->values[node->inputs[1]]);
    unsigned seen = 0;
    for (size_t i = 0; i < order.count; i++)
        seen |= (uint64_t)order.items[i] < order.count ? 1U << order.items[i] : 0;
    return seen + 1 == 1U << order.count ? order : (hx_extents){0};
}

/* False unless the input is a constant with one index. An absent one leaves `index` as it is. */
static bool read_index(const hx_graph *graph, const hx_node *node, size_t input, int64_t *index) {
    if (hx_optional_input(node, input) == HX_NO_VALUE)
        return true;
    const hx_value *value = &graph->values[node->inputs[input]];
    if (value->kind != HX_VALUE_CONSTANT || !hx_holds_indices(&value->tensor) ||
        hx_shape_count(&value->tensor.shape) != 1)
        return false;
    *index = hx_index_at(&value->tensor, 0);
    return true;
}

static hx_extents gathered(const hx_graph *graph, const hx_node *node, hx_extents shape) {
    int64_t index = 0;
    if (!read_index(graph, node, 1, &index) ||
        hx_place_of(index, shape.count) >= (shape.count ? shape.count : HX_MAX_RANK))
        return (hx_extents){0};
    return (hx_extents){1, {shape.items[hx_place_of(index, shape.count)]}};
}

static size_t clamped_place(int64_t index, size_t count) {
    return index < -(int64_t)count ? 0 : HX_MIN(hx_place_of(index, count), count);
}

static hx_extents sliced(const hx_graph *graph, const hx_node *node, hx_extents shape) {
    int64_t start = 0, end = 0, step = 1;
    hx_extents list = {0};
    if (read_index(graph, node, 1, &start) && read_index(graph, node, 2, &end) && read_index(graph, node, 4, &step))
        for (size_t i = clamped_place(start, shape.count); step == 1 && i < clamped_place(end, shape.count); i++)
            list.items[list.count++] = shape.items[i];
    return list;
}

static hx_extents joined(const hx_dimensions *all, const hx_node *node) {
    hx_extents list = {0};
    for (size_t i = 0; i < node->input_count; i++) {
        const hx_extents *part = &all[node->inputs[i]].elements;
        if (!part->count || list.count + part->count > HX_MAX_RANK || node->attributes.tensor.axis)
            return (hx_extents){0};
        memcpy(list.items + list.count, part->items, part->count * sizeof *part->items);
        list.count += part->count;
    }
    return list;
}

static hx_extents elements_of(const hx_graph *graph, const hx_use *uses, const hx_dimensions *all,
                              const hx_node *node) {
    const hx_node *measure = hx_made_by(uses, node->inputs[0], HX_OP_SHAPE);
    switch (node->op) {
    case HX_OP_SHAPE:
        return all[node->inputs[0]].shape;
    case HX_OP_GATHER:
        return measure ? gathered(graph, node, all[measure->inputs[0]].shape) : (hx_extents){0};
    case HX_OP_SLICE:
        return measure ? sliced(graph, node, all[measure->inputs[0]].shape) : (hx_extents){0};
    case HX_OP_CONCAT:
        return joined(all, node);
    case HX_OP_IDENTITY:
    case HX_OP_RESHAPE:
    case HX_OP_SQUEEZE:
    case HX_OP_UNSQUEEZE:
        return all[node->inputs[0]].elements;
    default:
        return (hx_extents){0};
    }
}

static void trace_shape(const hx_graph *graph, const hx_dimensions *all, const hx_node *node, hx_extents *shape) {
    const hx_extents *from = &all[node->inputs[0]].shape;
    if (node->op == HX_OP_IDENTITY) {
        *shape = *from;
    } else if (node->op == HX_OP_TRANSPOSE) {
        hx_extents order = hx_constant_order(graph, node);
        for (; shape->count < order.count; shape->count++)
            shape->items[shape->count] = from->items[order.items[shape->count]];
    } else if (node->op == HX_OP_RESHAPE) {
        for (const hx_extents *list = &all[node->inputs[1]].elements; shape->count < list->count; shape->count++) {
            hx_extent size = list->items[shape->count];
            if (size != -1)
                shape->items[shape->count] =
                    size || node->attributes.tensor.allow_zero ? size : from->items[shape->count];
        }
    } else if (node->op == HX_OP_BATCH_ATTENTION) {
        shape->count = 4;
        shape->items[1] = from->items[1];
        shape->items[3] = all[node->inputs[HX_ATTENTION_VALUES]].shape.items[3];
    }
}

hx_dimensions *hx_trace_dimensions(hx_graph *graph, const hx_use *uses) {
    hx_dimensions *all = hx_alloc(graph->value_count, sizeof *all);
    graph->failed |= !all;
    for (size_t value = 0; all && value < graph->value_count; value++) {
        all[value].elements = constant_list(&graph->values[value]);
        for (size_t axis = 0; axis < HX_MAX_RANK; axis++)
            all[value].shape.items[axis] = -2 - (hx_extent)(value * HX_MAX_RANK + axis);
    }
    for (size_t n = 0; all && n < graph->node_count; n++) {
        const hx_node *node = &graph->nodes[n];
        if (node->output_count != 1 || hx_optional_input(node, 0) == HX_NO_VALUE)
            continue;
        all[node->outputs[0]].elements = elements_of(graph, uses, all, node);
        trace_shape(graph, all, node, &all[node->outputs[0]].shape);
    }
    return all;
}
