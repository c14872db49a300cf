#include "passes/passes.h"

#include <string.h>

#include "base/memory.h"

static void count_uses(hx_use *uses, const hx_value_id *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (values[i] != HX_NO_VALUE)
            uses[values[i]].count++;
}

static void find_uses(hx_use *uses, const hx_body *body) {
    for (size_t n = 0; n < body->node_count; n++) {
        hx_node *node = &body->nodes[n];
        count_uses(uses, node->inputs, node->input_count);
        for (size_t i = 0; i < node->output_count; i++)
            uses[node->outputs[i]].maker = node;
        if (hx_is_control(node)) {
            find_uses(uses, &node->attributes.control->body);
            find_uses(uses, &node->attributes.control->otherwise);
        }
    }
    count_uses(uses, body->outputs, body->output_count);
}

static void visit(hx_graph *graph, const hx_use *uses, const hx_body *body, hx_node_pass *pass) {
    for (size_t n = 0; n < body->node_count && !graph->failed; n++) {
        hx_node *node = &body->nodes[n];
        if (hx_is_control(node)) {
            visit(graph, uses, &node->attributes.control->body, pass);
            visit(graph, uses, &node->attributes.control->otherwise, pass);
        } else {
            pass(graph, uses, node);
        }
    }
}

hx_value_id hx_add_constant(hx_graph *graph, hx_tensor tensor) {
    tensor.data = hx_arena_copy(&graph->arena, tensor.data, 1, hx_tensor_bytes(&tensor));
    graph->failed |= !tensor.data;
    return hx_graph_add_value(graph, (hx_value){HX_VALUE_CONSTANT, .tensor = tensor});
}

void hx_rewrite_node(hx_graph *graph, hx_node *node, hx_operator op, const hx_value_id *inputs, size_t input_count,
                     hx_attributes attributes) {
    hx_value_id *copy = hx_graph_alloc(graph, input_count, sizeof *copy);
    if (copy)
        *node =
            (hx_node){op, input_count, 1, memcpy(copy, inputs, input_count * sizeof *copy), node->outputs, attributes};
}

void hx_rebuild(hx_graph *graph, void (*change)(void *context, hx_node *node), void *context) {
    hx_node *nodes = graph->nodes;
    size_t count = graph->node_count;
    graph->nodes = NULL;
    graph->node_count = graph->node_capacity = 0;
    for (size_t n = 0; n < count && !graph->failed; n++) {
        hx_node node = nodes[n];
        change(context, &node);
        graph->failed |= !HX_RESERVE(graph->nodes, graph->node_capacity, graph->node_count + 1);
        if (!graph->failed)
            graph->nodes[graph->node_count++] = node;
    }
    hx_free(nodes);
}

bool hx_graph_has(const hx_graph *graph, hx_operator op) {
    for (size_t n = 0; n < graph->node_count; n++)
        if (graph->nodes[n].op == op)
            return true;
    return false;
}

static void run_either(hx_graph *graph, hx_node_pass *each, hx_pass *whole) {
    hx_use *uses = hx_alloc(graph->value_count, sizeof *uses);
    graph->failed |= !uses;
    if (!graph->failed) {
        hx_body body = hx_graph_body(graph);
        find_uses(uses, &body);
        if (each)
            visit(graph, uses, &body, each);
        else
            whole(graph, uses);
        hx_graph_prune(graph);
    }
    hx_free(uses);
}

void hx_run_pass(hx_graph *graph, hx_pass *pass) {
    run_either(graph, NULL, pass);
}

hearth_error *hx_fuse(hx_graph *graph) {
    static const struct {
        hx_node_pass *each;
        hx_pass *whole;
    } passes[] = {{.each = hx_fuse_norm},          {.each = hx_fuse_activation},  {.each = hx_fuse_bias},
                  {.each = hx_prepare_conv},       {.each = hx_skip_recoding},    {.whole = hx_keep_channels_last},
                  {.each = hx_fuse_into_conv},     {.each = hx_fuse_coded_sum},   {.whole = hx_find_equal_shapes},
                  {.whole = hx_select_rows_early}, {.each = hx_fuse_into_linear}, {.whole = hx_join_linears}};
    HX_TRY(hx_graph_verify(graph));
    hx_graph_prune(graph);
    if (hx_graph_has(graph, HX_OP_SOFTMAX) && hx_graph_has(graph, HX_OP_MATMUL)) {
        hx_run_pass(graph, hx_simplify_views);
        hx_run_pass(graph, hx_fuse_attention);
        hx_run_pass(graph, hx_simplify_views);
        hx_run_pass(graph, hx_transpose_shapes);
    }
    for (size_t i = 0; i < HX_COUNT(passes); i++)
        run_either(graph, passes[i].each, passes[i].whole);
    return hx_graph_verify(graph);
}
