/* Recognises x / sqrt(mean(x^2) + epsilon) * scale along the last dimension. It is a layer norm where x is centred. */
#include "passes/match.h"

/* Of a mean along the last dimension that keeps the rank: its input. */
static hx_value_id averaged(const hx_graph *graph, const hx_node *node) {
    if (!node || node->op != HX_OP_REDUCE || node->input_count < 2 ||
        node->attributes.tensor.reduce.function != HX_MEAN || !node->attributes.tensor.reduce.keep_dims)
        return HX_NO_VALUE;
    const hx_tensor *axes = hx_constant_of(graph, node->inputs[1], HX_I64, 1);
    return axes && hx_columns(axes) == 1 && *(const int64_t *)axes->data == -1 ? node->inputs[0] : HX_NO_VALUE;
}

static hx_value_id squared(const hx_graph *graph, const hx_node *node) {
    if (hx_is_binary(node, HX_MULTIPLY) && node->inputs[0] == node->inputs[1])
        return node->inputs[0];
    return hx_base_of_power(graph, node, 2);
}

static hx_value_id inverted(const hx_graph *graph, const hx_node *node) {
    if (hx_is_binary(node, HX_DIVIDE) && hx_constant_scalar(graph, node->inputs[0]) == 1)
        return node->inputs[1];
    return hx_unary_input(node, HX_RECIPROCAL);
}

static bool is_root_mean_square(const hx_graph *graph, const hx_use *uses, hx_value_id value, hx_value_id x,
                                float *epsilon) {
    hx_value_id sum = hx_unary_input(hx_maker(uses, value), HX_SQRT);
    hx_value_id mean = hx_beside_scalar(graph, hx_maker(uses, sum), HX_ADD, epsilon);
    return squared(graph, hx_maker(uses, averaged(graph, hx_maker(uses, mean)))) == x;
}

/* Of x divided by its root mean square: x. */
static hx_value_id normalised(const hx_graph *graph, const hx_use *uses, const hx_node *node, float *epsilon) {
    if (hx_is_binary(node, HX_DIVIDE) && is_root_mean_square(graph, uses, node->inputs[1], node->inputs[0], epsilon))
        return node->inputs[0];
    for (size_t side = 0; side < 2 && hx_is_binary(node, HX_MULTIPLY); side++)
        if (is_root_mean_square(graph, uses, inverted(graph, hx_maker(uses, node->inputs[!side])), node->inputs[side],
                                epsilon))
            return node->inputs[side];
    return HX_NO_VALUE;
}

static bool is_centring(const hx_graph *graph, const hx_use *uses, const hx_node *node) {
    return hx_is_binary(node, HX_SUBTRACT) && averaged(graph, hx_maker(uses, node->inputs[1])) == node->inputs[0];
}

void hx_fuse_norm(hx_graph *graph, const hx_use *uses, hx_node *node) {
    for (size_t side = 0; side < 2 && hx_is_binary(node, HX_MULTIPLY); side++) {
        float epsilon = 0;
        hx_value_id scale = node->inputs[!side],
                    x = normalised(graph, uses, hx_maker(uses, node->inputs[side]), &epsilon);
        /* A scale of one element is broadcast. */
        if (x == HX_NO_VALUE || hx_constant_vector_size(graph, scale) < 2)
            continue;
        const hx_node *maker = hx_maker(uses, x);
        if (is_centring(graph, uses, maker))
            hx_rewrite_node(graph, node, HX_OP_LAYER_NORM, HX_INPUTS(maker->inputs[0], scale),
                            (hx_attributes){.tensor.layer_norm = {.axis = -1, .epsilon = epsilon}});
        else
            hx_rewrite_node(graph, node, HX_OP_RMS_NORM, HX_INPUTS(x, scale), (hx_attributes){.norm.epsilon = epsilon});
    }
}
