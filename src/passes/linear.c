/* Fusions around the linear operator. */
#include <string.h>

#include "passes/passes.h"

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

void hx_fuse_into_linear(hx_graph *graph, hx_use *uses) {
    for (size_t n = 0; n < graph->node_count; n++) {
        hx_node *node = &graph->nodes[n];
        if (node->op != HX_OP_GATE && node->op != HX_OP_ADD)
            continue;
        hx_node *first = private_linear(uses, node->inputs[0]), *second = private_linear(uses, node->inputs[1]);
        if (node->op == HX_OP_GATE && can_join(first, second)) {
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
}

void hx_join_linears(hx_graph *graph, __attribute__((unused)) hx_use *uses) {
    for (size_t n = 1, kept = 0; n < graph->node_count; n++)
        if (can_join(&graph->nodes[kept], &graph->nodes[n]))
            join(graph, &graph->nodes[kept], &graph->nodes[n]);
        else
            kept = n;
}
