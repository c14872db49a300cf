/* Takes what follows a convolution into it. */
#include <string.h>

#include "base/memory.h"
#include "graph/spatial_geometry.h"
#include "passes/match.h"

enum { DEEPEST_RESIDUAL = 16 }; /* steps back to its convolution, so that a long chain costs no quadratic time */

/* A convolution as it would be with one more step. */
typedef struct fusion {
    hx_graph *graph;
    const hx_use *uses;
    hx_value_id inputs[HX_CONV_INPUT_COUNT];
    hx_attributes attributes;
    size_t channels, rank;
    bool gives_sums;
} fusion;

static bool is_packed_conv(const hx_graph *graph, const hx_node *node) {
    return node && node->op == HX_OP_CONV && node->attributes.spatial.window->rank &&
           graph->values[node->inputs[HX_CONV_WEIGHT]].kind == HX_VALUE_WEIGHT;
}

static bool start(hx_graph *graph, const hx_use *uses, const hx_node *conv, fusion *f) {
    if (!is_packed_conv(graph, conv))
        return false;
    const hx_tensor *weight = &graph->values[conv->inputs[HX_CONV_WEIGHT]].tensor;
    *f = (fusion){graph,
                  uses,
                  .attributes = conv->attributes,
                  hx_rows(weight),
                  conv->attributes.spatial.window->rank + 2,
                  weight->type != HX_F32 && conv->inputs[HX_CONV_SCALE] == HX_NO_VALUE};
    memcpy(f->inputs, conv->inputs, sizeof f->inputs);
    return true;
}

static bool is_unlimited(const fusion *f) {
    const hx_conv_finish *finish = &f->attributes.spatial.finish;
    return finish->gate_slope == 0 && finish->lowest == -INFINITY && finish->highest == INFINITY;
}

/* Fills in a constant that is one number, or one for each channel. An absent one is `otherwise`. */
static bool read_by_channel(const fusion *f, hx_value_id value, float otherwise, float *numbers) {
    const hx_value *constant = value == HX_NO_VALUE ? NULL : &f->graph->values[value];
    size_t count = constant ? hx_columns(&constant->tensor) : 1;
    if (constant &&
        (constant->kind != HX_VALUE_CONSTANT || constant->tensor.type != HX_F32 || hx_rows(&constant->tensor) != 1 ||
         constant->tensor.shape.rank > f->rank || (count != 1 && count != f->channels)))
        return false;
    for (size_t i = 0; i < f->channels; i++)
        numbers[i] = constant ? ((const float *)constant->tensor.data)[count == 1 ? 0 : i] : otherwise;
    return true;
}

static bool take_constant(fusion *f, hx_binary function, hx_value_id constant) {
    bool multiplies = function == HX_MULTIPLY;
    float *numbers = hx_graph_alloc(f->graph, f->channels, 3 * sizeof *numbers);
    if (!numbers)
        return false;
    float *scales = numbers + f->channels, *biases = scales + f->channels;
    if (!read_by_channel(f, constant, 1, numbers) || !read_by_channel(f, f->inputs[HX_CONV_SCALE], 1, scales) ||
        !read_by_channel(f, f->inputs[HX_CONV_BIAS], 0, biases))
        return false;
    for (size_t i = 0; i < f->channels; i++) {
        scales[i] *= numbers[i];
        biases[i] = multiplies ? biases[i] * numbers[i] : biases[i] + numbers[i];
    }
    if (multiplies)
        f->inputs[HX_CONV_SCALE] = hx_add_float_vector(f->graph, scales, f->channels);
    if (!multiplies || f->inputs[HX_CONV_BIAS] != HX_NO_VALUE)
        f->inputs[HX_CONV_BIAS] = hx_add_float_vector(f->graph, biases, f->channels);
    return true;
}

static bool keeps_channels(const hx_node *node) {
    return node && (node->op == HX_OP_ACTIVATE || node->op == HX_OP_POOL || node->op == HX_OP_UNARY);
}

static bool take_residual(fusion *f, hx_value_id other) {
    const hx_node *source = hx_maker(f->uses, other);
    for (size_t depth = 0; depth < DEEPEST_RESIDUAL && keeps_channels(source); depth++)
        source = hx_maker(f->uses, source->inputs[0]);
    fusion like;
    if (!start(f->graph, f->uses, source, &like) || like.channels != f->channels || like.rank != f->rank ||
        f->attributes.spatial.window->groups == f->channels) /* the depthwise kernel adds none */
        return false;
    f->inputs[HX_CONV_RESIDUAL] = other;
    return true;
}

static bool take_limit(fusion *f, hx_binary function, float limit) {
    hx_conv_finish *finish = &f->attributes.spatial.finish;
    finish->lowest = function == HX_MAXIMUM ? fmaxf(finish->lowest, limit) : fminf(finish->lowest, limit);
    finish->highest = function == HX_MAXIMUM ? fmaxf(finish->highest, limit) : fminf(finish->highest, limit);
    return !isnan(limit);
}

static bool take_gate(fusion *f, const hx_node *gate) {
    f->attributes.spatial.finish.gate_slope = gate->attributes.tensor.unary.alpha;
    f->attributes.spatial.finish.gate_offset = gate->attributes.tensor.unary.beta;
    return gate->attributes.tensor.unary.alpha != 0;
}

static bool take_binary(fusion *f, hx_binary function, hx_value_id x, hx_value_id other) {
    const hx_node *gate = hx_maker(f->uses, other);
    if (function == HX_MULTIPLY && hx_unary_input(gate, HX_HARD_SIGMOID) == x)
        return f->uses[x].count == 2 && f->uses[other].count == 1 && is_unlimited(f) && take_gate(f, gate);
    if (f->uses[x].count != 1)
        return false;
    if (function == HX_MAXIMUM || function == HX_MINIMUM)
        return take_limit(f, function, hx_constant_scalar(f->graph, other));
    if (!is_unlimited(f) || f->inputs[HX_CONV_RESIDUAL] != HX_NO_VALUE ||
        (function != HX_ADD && function != HX_MULTIPLY))
        return false;
    if (hx_value_varies(&f->graph->values[other]))
        return function == HX_ADD && take_residual(f, other);
    return take_constant(f, function, other);
}

static bool take(fusion *f, const hx_node *node, size_t side) {
    bool is_private = f->uses[node->inputs[side]].count == 1;
    if (f->gives_sums)
        return is_private && node->op == HX_OP_CAST && node->input_count == 1 &&
               node->attributes.tensor.cast_to == HX_F32 && take_constant(f, HX_MULTIPLY, HX_NO_VALUE);
    hx_conv_finish *finish = &f->attributes.spatial.finish;
    if (finish->coding.scale != 0)
        return false;
    if (node->op == HX_OP_QUANTISE) {
        finish->coding = hx_unsigned_coding(f->graph, node);
        return is_private && side == 0 && finish->coding.scale != 0 && f->inputs[HX_CONV_RESIDUAL] == HX_NO_VALUE;
    }
    if (finish->activation)
        return false;
    if (node->op == HX_OP_BINARY)
        return take_binary(f, node->attributes.tensor.binary, node->inputs[side], node->inputs[!side]);
    if (node->op != HX_OP_ACTIVATE || !is_private)
        return false;
    if (node->attributes.activation == HX_RELU)
        return take_limit(f, HX_MAXIMUM, 0);
    finish->activation = node->attributes.activation;
    return true;
}

void hx_fuse_into_conv(hx_graph *graph, const hx_use *uses, hx_node *node) {
    for (size_t side = 0; side < HX_MIN(node->input_count, 2); side++) {
        fusion f;
        if (start(graph, uses, hx_maker(uses, node->inputs[side]), &f) && take(&f, node, side)) {
            hx_rewrite_node(graph, node, HX_OP_CONV, f.inputs, HX_CONV_INPUT_COUNT, f.attributes);
            return;
        }
    }
}
