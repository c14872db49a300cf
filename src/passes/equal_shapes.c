/* Shows that two values have one shape without knowing it, by tracing both to the value that they take it from. */
#include "base/memory.h"
#include "passes/match.h"

/* The shape of `origin`, but for its last dimension where `columns` is not 0. */
typedef struct traced_shape {
    hx_value_id origin;
    size_t columns;
} traced_shape;

static size_t columns_of(const traced_shape *shapes, hx_value_id value) {
    return shapes[value].columns ? shapes[value].columns : shapes[shapes[value].origin].columns;
}

static bool are_alike(const traced_shape *shapes, hx_value_id a, hx_value_id b) {
    return shapes[a].origin == shapes[b].origin && columns_of(shapes, a) == columns_of(shapes, b);
}

/* A node that refuses rows of any other length tells their length to the nodes after it. */
static void learn_columns(traced_shape *shapes, hx_value_id value, size_t columns) {
    if (!columns_of(shapes, value))
        shapes[shapes[value].origin].columns = columns;
}

static void trace_linear(const hx_graph *graph, traced_shape *shapes, const hx_node *node) {
    hx_value_id x = node->inputs[HX_LINEAR_INPUT];
    const hx_tensor *weight = &graph->values[node->inputs[HX_LINEAR_WEIGHT]].tensor;
    if (!hx_type_is_byte(weight->type))
        learn_columns(shapes, x, hx_columns(weight));
    for (size_t i = 0; i < node->output_count; i++) {
        size_t columns = hx_rows(&graph->values[node->inputs[HX_LINEAR_WEIGHT + 2 * i]].tensor);
        if (columns)
            shapes[node->outputs[i]] = (traced_shape){shapes[x].origin, columns};
    }
}

static void trace_coded_rows(traced_shape *shapes, const hx_node *node) {
    size_t columns = node->attributes.quantised.columns;
    learn_columns(shapes, node->inputs[0], columns);
    shapes[node->outputs[0]] = (traced_shape){shapes[node->inputs[0]].origin, hx_coded_row_bytes(columns)};
}

/* The input whose shape the first output has; HX_NO_VALUE if none can be shown to. */
static hx_value_id shaping_input(const hx_graph *graph, const traced_shape *shapes, const hx_node *node) {
    float scalar;
    switch (node->op) {
    case HX_OP_ADD:
    case HX_OP_ACTIVATE:
    case HX_OP_GATE:
    case HX_OP_RMS_NORM:
    case HX_OP_LAYER_NORM:
    case HX_OP_ROPE:
    case HX_OP_ATTENTION:
    case HX_OP_UNARY:
    case HX_OP_CAST:
    case HX_OP_SOFTMAX:
        return node->inputs[0];
    case HX_OP_BINARY:
        return are_alike(shapes, node->inputs[0], node->inputs[1])
                   ? node->inputs[0]
                   : hx_beside_scalar(graph, node, node->attributes.tensor.binary, &scalar);
    default:
        return HX_NO_VALUE;
    }
}

/* One side comes from a node that gives F32, so both are F32. */
static void make_plain(hx_graph *graph, const hx_use *uses, hx_node *node) {
    for (size_t side = 0; side < 2; side++) {
        hx_value_id value = node->inputs[side], other = node->inputs[!side];
        const hx_node *maker = hx_maker(uses, value);
        if (!maker || !hx_value_varies(&graph->values[other]))
            continue;
        if (hx_is_binary(node, HX_ADD) && maker->op == HX_OP_LINEAR)
            hx_rewrite_node(graph, node, HX_OP_ADD, node->inputs, 2, HX_NO_ATTRIBUTES);
        else if (hx_is_binary(node, HX_MULTIPLY) && maker->op == HX_OP_ACTIVATE && uses[value].count == 1)
            hx_rewrite_node(graph, node, HX_OP_GATE, HX_INPUTS(maker->inputs[0], other), maker->attributes);
    }
}

void hx_find_equal_shapes(hx_graph *graph, hx_use *uses) {
    traced_shape *shapes = hx_alloc(graph->value_count, sizeof *shapes);
    if (!shapes) {
        graph->failed = true;
        return;
    }
    for (size_t i = 0; i < graph->value_count; i++)
        shapes[i].origin = (hx_value_id)i;
    for (size_t n = 0; n < graph->node_count; n++) {
        hx_node *node = &graph->nodes[n];
        if (node->op == HX_OP_BINARY && are_alike(shapes, node->inputs[0], node->inputs[1]))
            make_plain(graph, uses, node);
        hx_value_id shaping = shaping_input(graph, shapes, node);
        if (shaping != HX_NO_VALUE)
            shapes[node->outputs[0]] = shapes[shaping];
        else if (node->op == HX_OP_LINEAR)
            trace_linear(graph, shapes, node);
        else if (node->op == HX_OP_CODE_ROWS)
            trace_coded_rows(shapes, node);
    }
    hx_free(shapes);
}
