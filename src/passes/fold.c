/* Constant folding. It also takes out identities, and each If whose condition is constant. */
#include <string.h>

#include "base/memory.h"
#include "passes/passes.h"

/* A folded result stays in memory for good. So it may be small, or as large as its inputs once bytes become floats, and
 * all results together are held to the model's constants in the same way. */
enum { SMALL_RESULT = 1 << 20, SMALL_TOTAL = 64 << 20, GROWTH = 4 };

typedef struct folder {
    hx_graph *graph;
    const hx_evaluator *evaluator;
    hx_tensor *tensors;
    hx_value_id *stand_ins; /* the value to read for each */
    bool *is_output;        /* of the graph or a body, so that a node must go on making it */
    size_t arena_limit;
} folder;

typedef struct node_list {
    hx_node *nodes;
    size_t count, capacity;
} node_list;

/* False unless all are constants. */
static bool measure_inputs(const hx_graph *graph, const hx_node *node, size_t *bytes) {
    for (size_t i = 0; i < node->input_count; i++) {
        const hx_value *value = node->inputs[i] == HX_NO_VALUE ? NULL : &graph->values[node->inputs[i]];
        if (value && value->kind != HX_VALUE_CONSTANT)
            return false;
        *bytes += value ? hx_tensor_bytes(&value->tensor) : 0;
    }
    return true;
}

static bool evaluate(folder *fold, const hx_node *node) {
    hx_graph *graph = fold->graph;
    size_t input_bytes = 0;
    for (size_t i = 0; i < node->output_count; i++)
        if (fold->is_output[node->outputs[i]])
            return false;
    if (!measure_inputs(graph, node, &input_bytes) || graph->arena.allocated >= fold->arena_limit)
        return false;
    size_t most_bytes = HX_MIN(HX_MAX(SMALL_RESULT, GROWTH * input_bytes), fold->arena_limit - graph->arena.allocated);
    hearth_error *error =
        fold->evaluator->evaluate(fold->evaluator->context, node, fold->tensors, &graph->arena, most_bytes);
    bool folded = !error;
    hearth_error_free(error);
    for (size_t i = 0; folded && i < node->output_count; i++) {
        hx_value *value = &graph->values[node->outputs[i]];
        value->kind = HX_VALUE_CONSTANT;
        value->tensor = fold->tensors[node->outputs[i]];
    }
    return folded;
}

/* False unless the node is an If whose condition is constant. */
static bool choose_branch(const hx_graph *graph, const hx_node *node, const hx_body **branch) {
    const hx_value *condition = node->op == HX_OP_IF ? &graph->values[node->inputs[0]] : NULL;
    if (!condition || condition->kind != HX_VALUE_CONSTANT || condition->tensor.type != HX_BOOL ||
        hx_shape_count(&condition->tensor.shape) != 1)
        return false;
    *branch = *(const uint8_t *)condition->tensor.data ? &node->attributes.control->body
                                                       : &node->attributes.control->otherwise;
    return true;
}

static void fold_node(folder *fold, hx_node node, node_list *kept);

static void inline_branch(folder *fold, const hx_node *node, const hx_body *branch, node_list *kept) {
    for (size_t n = 0; n < branch->node_count; n++)
        fold_node(fold, branch->nodes[n], kept);
    for (size_t i = 0; i < node->output_count; i++)
        fold_node(fold,
                  (hx_node){.op = HX_OP_IDENTITY,
                            .input_count = 1,
                            .output_count = 1,
                            .inputs = &branch->outputs[i],
                            .outputs = &node->outputs[i]},
                  kept);
}

static node_list fold_nodes(folder *fold, const hx_body *body) {
    node_list kept = {0};
    for (size_t i = 0; i < body->output_count; i++)
        fold->is_output[body->outputs[i]] = true;
    for (size_t n = 0; n < body->node_count; n++)
        fold_node(fold, body->nodes[n], &kept);
    return kept;
}

static void fold_body(folder *fold, hx_body *body) {
    node_list kept = fold_nodes(fold, body);
    if (kept.count > body->node_count)
        body->nodes = hx_graph_alloc(fold->graph, kept.count, sizeof *body->nodes);
    body->node_count = body->nodes ? kept.count : 0;
    if (body->node_count)
        memcpy(body->nodes, kept.nodes, kept.count * sizeof *body->nodes);
    hx_free(kept.nodes);
}

static void fold_node(folder *fold, hx_node node, node_list *kept) {
    for (size_t i = 0; i < node.input_count; i++)
        if (node.inputs[i] != HX_NO_VALUE)
            node.inputs[i] = fold->stand_ins[node.inputs[i]];
    const hx_body *branch;
    if (choose_branch(fold->graph, &node, &branch)) {
        inline_branch(fold, &node, branch, kept);
        return;
    }
    if (node.op == HX_OP_IDENTITY && !fold->is_output[node.outputs[0]]) {
        fold->stand_ins[node.outputs[0]] = node.inputs[0];
        return;
    }
    if (hx_is_control(&node)) {
        fold_body(fold, &node.attributes.control->body);
        fold_body(fold, &node.attributes.control->otherwise);
    } else if (evaluate(fold, &node)) {
        return;
    }
    if (HX_RESERVE(kept->nodes, kept->capacity, kept->count + 1))
        kept->nodes[kept->count++] = node;
    else
        fold->graph->failed = true;
}

static void fold_graph(folder *fold) {
    hx_graph *graph = fold->graph;
    fold->arena_limit = graph->arena.allocated + SMALL_TOTAL;
    for (size_t i = 0; i < graph->value_count; i++) {
        fold->stand_ins[i] = (hx_value_id)i;
        if (graph->values[i].kind == HX_VALUE_CONSTANT) {
            fold->tensors[i] = graph->values[i].tensor;
            fold->arena_limit += GROWTH * hx_tensor_bytes(&fold->tensors[i]);
        }
    }
    hx_body whole = hx_graph_body(graph);
    node_list kept = fold_nodes(fold, &whole);
    hx_free(graph->nodes);
    graph->nodes = kept.nodes;
    graph->node_count = kept.count;
    graph->node_capacity = kept.capacity;
}

hearth_error *hx_fold(hx_graph *graph, const hx_evaluator *evaluator) {
    HX_TRY(hx_graph_verify(graph));
    if (hx_graph_has(graph, HX_OP_DEQUANTISE)) {
        hx_run_pass(graph, hx_fuse_integers);
        if (hx_graph_has(graph, HX_OP_CONV))
            hx_run_pass(graph, hx_prefer_unsigned_codes);
        hx_run_pass(graph, hx_convolve_codes);
        HX_TRY(hx_graph_verify(graph));
    }
    folder fold = {.graph = graph, .evaluator = evaluator};
    fold.tensors = hx_alloc(graph->value_count, sizeof *fold.tensors);
    fold.stand_ins = hx_alloc(graph->value_count, sizeof *fold.stand_ins);
    fold.is_output = hx_alloc(graph->value_count, sizeof *fold.is_output);
    if (fold.tensors && fold.stand_ins && fold.is_output)
        fold_graph(&fold);
    else
        graph->failed = true;
    hx_free(fold.tensors);
    hx_free(fold.stand_ins);
    hx_free(fold.is_output);
    hx_graph_prune(graph);
    return hx_graph_verify(graph);
}
