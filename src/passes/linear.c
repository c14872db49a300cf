/* Fusions around the linear operator. */
#include <string.h>

#include "passes/match.h"

/* The linear node that makes this value for one reader and nothing else, or NULL. */
static hx_node *private_linear(const hx_use *uses, hx_value_id value) {
    hx_node *maker = uses[value].maker;
    return uses[value].count == 1 && maker && maker->op == HX_OP_LINEAR && maker->output_count == 1 &&
                   maker->inputs[HX_LINEAR_RESIDUAL] == HX_NO_VALUE
               ? maker
               : NULL;
}

static bool is_plain_linear(const hx_node *node) {
    return node && node->op == HX_OP_LINEAR && !node->attributes.linear.gated && !node->attributes.linear.activation &&
           node->inputs[HX_LINEAR_RESIDUAL] == HX_NO_VALUE;
}

static bool can_join(const hx_node *a, const hx_node *b) {
    return is_plain_linear(a) && is_plain_linear(b) && a->inputs[HX_LINEAR_INPUT] == b->inputs[HX_LINEAR_INPUT] &&
           hx_linear_weight_count(a) + hx_linear_weight_count(b) <= HX_LINEAR_MAX_WEIGHTS;
}

static void extend(hx_graph *graph, hx_value_id **list, size_t *count, const hx_value_id *more, size_t more_count) {
    hx_value_id *longer = hx_graph_alloc(graph, *count + more_count, sizeof *longer);
    if (!longer)
        return;
    memcpy(longer, *list, *count * sizeof *longer);
    memcpy(longer + *count, more, more_count * sizeof *longer);
    *list = longer;
    *count += more_count;
}

/* Moves the weights and outputs of `other` to the end of `node`. */
static void join(hx_graph *graph, hx_node *node, hx_node *other) {
    extend(graph, &node->inputs, &node->input_count, other->inputs + HX_LINEAR_WEIGHT,
           other->input_count - HX_LINEAR_WEIGHT);
    extend(graph, &node->outputs, &node->output_count, other->outputs, other->output_count);
    other->op = HX_OP_NONE;
}

/* Puts the linear node in the place of its reader, where all that either needs has been made. */
static void replace_reader(hx_node *reader, hx_node *linear) {
    linear->outputs = reader->outputs;
    linear->output_count = 1;
    *reader = *linear;
    linear->op = HX_OP_NONE;
}

void hx_fuse_into_linear(hx_graph *graph, const hx_use *uses, hx_node *node) {
    if (node->op != HX_OP_ACTIVATE && node->op != HX_OP_GATE && node->op != HX_OP_ADD)
        return;
    hx_node *first = private_linear(uses, node->inputs[0]);
    hx_node *second = private_linear(uses, node->inputs[node->input_count - 1]);
    if (node->op == HX_OP_ACTIVATE && is_plain_linear(first)) {
        first->attributes.linear.activation = node->attributes.activation;
        replace_reader(node, first);
    } else if (node->op == HX_OP_GATE && can_join(first, second)) {
        join(graph, first, second);
        first->attributes.linear.activation = node->attributes.activation;
        first->attributes.linear.gated = true;
        replace_reader(node, first);
    } else if (node->op == HX_OP_ADD && (first || second)) {
        hx_node *linear = second ? second : first;
        linear->inputs[HX_LINEAR_RESIDUAL] = node->inputs[second ? 0 : 1];
        replace_reader(node, linear);
    }
}

/* The length of the bias that the node could still take; 0 for none. */
static size_t missing_bias_size(const hx_graph *graph, const hx_node *node) {
    if (is_plain_linear(node) && node->inputs[HX_LINEAR_BIAS] == HX_NO_VALUE)
        return hx_rows(&graph->values[node->inputs[HX_LINEAR_WEIGHT]].tensor);
    if (node->op == HX_OP_LAYER_NORM && (node->input_count < 3 || node->inputs[2] == HX_NO_VALUE))
        return hx_constant_vector_size(graph, node->inputs[1]);
    return 0;
}

void hx_fuse_bias(hx_graph *graph, const hx_use *uses, hx_node *node) {
    for (size_t side = 0; side < 2 && hx_is_binary(node, HX_ADD); side++) {
        hx_value_id x = node->inputs[side], bias = node->inputs[!side];
        const hx_node *maker = uses[x].maker;
        size_t size = hx_constant_vector_size(graph, bias);
        if (!size || !maker || uses[x].count != 1 || maker->output_count != 1 ||
            missing_bias_size(graph, maker) != size)
            continue;
        const hx_value_id *inputs = maker->inputs;
        if (maker->op == HX_OP_LINEAR)
            hx_rewrite_node(graph, node, maker->op,
                            HX_INPUTS(inputs[HX_LINEAR_INPUT], HX_NO_VALUE, inputs[HX_LINEAR_WEIGHT], bias),
                            maker->attributes);
        else
            hx_rewrite_node(graph, node, maker->op, HX_INPUTS(inputs[0], inputs[1], bias), maker->attributes);
    }
}

/* Joining moves the node up, where a computed bias may not be made yet. */
static bool has_ready_biases(const hx_graph *graph, const hx_node *node) {
    for (size_t i = HX_LINEAR_BIAS; i < node->input_count; i += 2)
        if (node->inputs[i] != HX_NO_VALUE && graph->values[node->inputs[i]].kind == HX_VALUE_COMPUTED)
            return false;
    return true;
}

void hx_join_linears(hx_graph *graph, __attribute__((unused)) hx_use *uses) {
    hx_node **readers = hx_alloc(graph->value_count, sizeof(hx_node *)); /* by value: the last that could take more */
    graph->failed |= !readers;
    for (size_t n = 0; readers && n < graph->node_count; n++) {
        hx_node *node = &graph->nodes[n];
        if (!is_plain_linear(node))
            continue;
        hx_node **earlier = &readers[node->inputs[HX_LINEAR_INPUT]];
        if (can_join(*earlier, node) && has_ready_biases(graph, node))
            join(graph, *earlier, node);
        else
            *earlier = node;
    }
    hx_free(readers);
}
