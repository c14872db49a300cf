#include "graph/graph.h"

#include <string.h>

#include "base/memory.h"

void *hx_graph_alloc(hx_graph *graph, size_t count, size_t size) {
    void *block = hx_arena_alloc(&graph->arena, count, size);
    graph->failed |= !block;
    return block;
}

static void *copy_into(hx_graph *graph, const void *items, size_t count, size_t size) {
    void *copy = hx_graph_alloc(graph, count, size);
    return copy && count ? memcpy(copy, items, count * size) : copy;
}

static const char *copy_name(hx_graph *graph, const char *name) {
    return name ? copy_into(graph, name, strlen(name) + 1, 1) : NULL;
}

hx_value_id hx_graph_add_value(hx_graph *graph, hx_value value) {
    value.name = copy_name(graph, value.name);
    graph->failed |=
        graph->value_count == INT32_MAX || !HX_RESERVE(graph->values, graph->value_capacity, graph->value_count + 1);
    if (graph->failed)
        return HX_NO_VALUE;
    graph->values[graph->value_count] = value;
    return (hx_value_id)graph->value_count++;
}

hx_value_id hx_graph_add_weight(hx_graph *graph, const char *name, hx_type type, hx_shape shape,
                                hx_stored_matrix stored) {
    const hx_stored_matrix *copy = copy_into(graph, &stored, 1, sizeof stored);
    return hx_graph_add_value(graph, (hx_value){HX_VALUE_WEIGHT, name, {type, shape, NULL}, copy});
}

hx_value_id hx_graph_add_input(hx_graph *graph, const char *name, hx_type type) {
    hx_value_id input =
        hx_graph_add_value(graph, (hx_value){.kind = HX_VALUE_INPUT, .name = name, .tensor.type = type});
    graph->failed |= !HX_RESERVE(graph->inputs, graph->input_capacity, graph->input_count + 1);
    if (!graph->failed)
        graph->inputs[graph->input_count++] = input;
    return input;
}

void hx_graph_add_output(hx_graph *graph, hx_value_id value, const char *name) {
    graph->failed |= !HX_RESERVE(graph->outputs, graph->output_capacity, graph->output_count + 1);
    if (graph->failed)
        return;
    graph->outputs[graph->output_count++] = value;
    graph->values[value].name = copy_name(graph, name);
}

void hx_graph_add_node(hx_graph *graph, hx_node node) {
    node.inputs = copy_into(graph, node.inputs, node.input_count, sizeof *node.inputs);
    node.outputs = copy_into(graph, node.outputs, node.output_count, sizeof *node.outputs);
    graph->failed |= !HX_RESERVE(graph->nodes, graph->node_capacity, graph->node_count + 1);
    if (!graph->failed)
        graph->nodes[graph->node_count++] = node;
}

hx_value_id hx_graph_apply(hx_graph *graph, hx_operator op, const hx_value_id *inputs, size_t input_count,
                           hx_attributes attributes) {
    hx_value_id output = hx_graph_add_value(graph, (hx_value){.kind = HX_VALUE_COMPUTED});
    hx_graph_add_node(graph, (hx_node){op, input_count, 1, (hx_value_id *)inputs, &output, attributes});
    return output;
}

void hx_graph_free(hx_graph *graph) {
    hx_free(graph->values);
    hx_free(graph->nodes);
    hx_free(graph->inputs);
    hx_free(graph->outputs);
    hx_arena_free(&graph->arena);
    *graph = (hx_graph){0};
}
