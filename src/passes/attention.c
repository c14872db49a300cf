/* Recognises softmax(Q K' * scale + bias) V, where Q, K and V are transposed from [batch, tokens, heads, size]. */
#include "graph/tensor_geometry.h"
#include "passes/dimensions.h"
#include "passes/match.h"

enum { DEEPEST_SCALE = 8, HEAD_RANK = 4 };

static const hx_extents heads_first = {HEAD_RANK, {0, 2, 1, 3}}, tokens_last = {HEAD_RANK, {0, 2, 3, 1}};

typedef struct matcher {
    hx_graph *graph;
    const hx_use *uses;
    const hx_dimensions *dimensions;
} matcher;

/* The one number of a constant, or of a value that is computed from a constant head size. Else NaN. */
static float number_of(const matcher *match, hx_value_id value, size_t depth) {
    if (value == HX_NO_VALUE || depth == DEEPEST_SCALE)
        return NAN;
    const hx_tensor *tensor = &match->graph->values[value].tensor;
    const hx_node *node = hx_maker(match->uses, value);
    if (match->graph->values[value].kind == HX_VALUE_CONSTANT)
        return tensor->type == HX_F32 && tensor->shape.rank <= 1 && hx_columns(tensor) == 1
                   ? *(const float *)tensor->data
                   : NAN;
    if (!node)
        return NAN;
    if (node->op == HX_OP_CAST && node->input_count == 1 && node->attributes.tensor.cast_to == HX_F32) {
        hx_extents sizes = match->dimensions[node->inputs[0]].elements;
        return sizes.count == 1 && sizes.items[0] > 0 ? (float)sizes.items[0]
                                                      : number_of(match, node->inputs[0], depth + 1);
    }
    if (hx_is_binary(node, HX_DIVIDE))
        return number_of(match, node->inputs[0], depth + 1) / number_of(match, node->inputs[1], depth + 1);
    if (hx_unary_input(node, HX_RECIPROCAL) != HX_NO_VALUE)
        return 1 / number_of(match, node->inputs[0], depth + 1);
    float square = number_of(match, hx_unary_input(node, HX_SQRT), depth + 1);
    return square >= 0 ? sqrtf(square) : NAN;
}

/* Steps back over products with a number, which `scale` collects, to the node that makes what they scale. */
static const hx_node *unscaled(const matcher *match, hx_value_id value, float *scale) {
    const hx_node *node = hx_maker(match->uses, value);
    for (size_t depth = 0; depth < DEEPEST_SCALE; depth++) {
        if (!hx_is_binary(node, HX_MULTIPLY) && !hx_is_binary(node, HX_DIVIDE))
            break;
        size_t side = hx_is_binary(node, HX_MULTIPLY) && isnan(number_of(match, node->inputs[1], 0));
        float number = number_of(match, node->inputs[!side], 0);
        if (isnan(number))
            break;
        *scale = hx_is_binary(node, HX_MULTIPLY) ? *scale * number : *scale / number;
        node = hx_maker(match->uses, node->inputs[side]);
    }
    return node;
}

static hx_value_id transposed_by(const matcher *match, const hx_node *node, hx_extents order) {
    return hx_extents_equal(hx_constant_order(match->graph, node), order) ? node->inputs[0] : HX_NO_VALUE;
}

static bool is_shape_of(const matcher *match, hx_value_id list, hx_value_id value) {
    const hx_node *measure = hx_made_by(match->uses, list, HX_OP_SHAPE);
    return measure && measure->inputs[0] == value;
}

/* Of a softmax along the keys: its input. Before opset 13 that is flattened, and reshaped afterwards. */
static hx_value_id softmax_input(const matcher *match, hx_value_id weights) {
    const hx_node *reshape = hx_made_by(match->uses, weights, HX_OP_RESHAPE);
    const hx_node *softmax = hx_made_by(match->uses, reshape ? reshape->inputs[0] : weights, HX_OP_SOFTMAX);
    if (!softmax || hx_place_of(softmax->attributes.tensor.axis, HEAD_RANK) != HEAD_RANK - 1)
        return HX_NO_VALUE;
    if (!reshape)
        return softmax->inputs[0];
    const hx_node *flatten = hx_made_by(match->uses, softmax->inputs[0], HX_OP_FLATTEN);
    return flatten && hx_place_of(flatten->attributes.tensor.axis, HEAD_RANK) == HEAD_RANK - 1 &&
                   is_shape_of(match, reshape->inputs[1], flatten->inputs[0])
               ? flatten->inputs[0]
               : HX_NO_VALUE;
}

/* Steps back over the replacing of NaN by 0. */
static hx_value_id with_nan(const matcher *match, hx_value_id weights) {
    const hx_node *choice = hx_made_by(match->uses, weights, HX_OP_WHERE);
    return choice && number_of(match, choice->inputs[1], 0) == 0 &&
                   hx_unary_input(hx_maker(match->uses, choice->inputs[0]), HX_IS_NAN) == choice->inputs[2]
               ? choice->inputs[2]
               : weights;
}

/* Sets the queries and keys, and gives the scale; 0 unless the scores are their product. */
static float find_product(const matcher *match, hx_value_id scores, hx_value_id *inputs) {
    float scale = 1;
    const hx_node *product = unscaled(match, scores, &scale);
    if (!product || product->op != HX_OP_MATMUL)
        return 0;
    inputs[HX_ATTENTION_QUERIES] = transposed_by(match, unscaled(match, product->inputs[0], &scale), heads_first);
    inputs[HX_ATTENTION_KEYS] = transposed_by(match, unscaled(match, product->inputs[1], &scale), tokens_last);
    bool is_found = inputs[HX_ATTENTION_QUERIES] != HX_NO_VALUE && inputs[HX_ATTENTION_KEYS] != HX_NO_VALUE;
    return is_found && isnormal(scale) ? scale : 0;
}

/* For scores that are replaced where a mask says so. The mask need not be expanded to them. */
static hx_value_id bias_instead_of(const matcher *match, const hx_node *fill) {
    hx_value_id mask = fill->inputs[0];
    const hx_node *cast = hx_made_by(match->uses, mask, HX_OP_CAST);
    const hx_node *expand = hx_made_by(match->uses, cast ? cast->inputs[0] : mask, HX_OP_EXPAND);
    if (expand && is_shape_of(match, expand->inputs[1], fill->inputs[2]))
        mask = hx_graph_apply(match->graph, HX_OP_CAST, HX_INPUTS(expand->inputs[0]),
                              (hx_attributes){.tensor.cast_to = HX_BOOL});
    hx_value_id zero = hx_add_constant(match->graph, (hx_tensor){HX_F32, .data = &(float){0}});
    return hx_graph_apply(match->graph, HX_OP_WHERE, HX_INPUTS(mask, fill->inputs[1], zero), HX_NO_ATTRIBUTES);
}

/* As find_product, and sets the bias too. */
static float find_scores(const matcher *match, hx_value_id scores, hx_value_id *inputs) {
    const hx_node *node = hx_maker(match->uses, scores);
    float scale = 0;
    inputs[HX_BATCH_ATTENTION_BIAS] = HX_NO_VALUE;
    if (hx_is_binary(node, HX_ADD)) {
        for (size_t side = 0; side < 2 && scale == 0; side++) {
            scale = find_product(match, node->inputs[side], inputs);
            inputs[HX_BATCH_ATTENTION_BIAS] = node->inputs[!side];
        }
    } else if (node && node->op == HX_OP_WHERE && number_of(match, node->inputs[1], 0) <= HX_DROWNING_SCORE) {
        scale = find_product(match, node->inputs[2], inputs);
        if (scale != 0)
            inputs[HX_BATCH_ATTENTION_BIAS] = bias_instead_of(match, node);
    } else {
        scale = find_product(match, scores, inputs);
    }
    return scale;
}

static void fuse_node(void *context, hx_node *node) {
    const matcher *match = context;
    hx_graph *graph = match->graph;
    if (node->op != HX_OP_MATMUL || graph->values[node->outputs[0]].tensor.type != HX_F32)
        return;
    hx_value_id inputs[HX_BATCH_ATTENTION_BIAS + 1], weights = with_nan(match, node->inputs[0]);
    inputs[HX_ATTENTION_VALUES] = transposed_by(match, hx_maker(match->uses, node->inputs[1]), heads_first);
    if (inputs[HX_ATTENTION_VALUES] == HX_NO_VALUE)
        return;
    hx_attributes attributes = {.batch_attention = {.scale = find_scores(match, softmax_input(match, weights), inputs),
                                                    .ignores_nan = weights != node->inputs[0]}};
    if (attributes.batch_attention.scale == 0)
        return;
    hx_value_id heads = hx_graph_apply(graph, HX_OP_BATCH_ATTENTION, inputs, HX_COUNT(inputs), attributes);
    hx_rewrite_node(graph, node, HX_OP_TRANSPOSE, HX_INPUTS(heads, hx_add_extents(graph, heads_first)),
                    HX_NO_ATTRIBUTES);
}

void hx_fuse_attention(hx_graph *graph, hx_use *uses) {
    hx_dimensions *dimensions = hx_trace_dimensions(graph, uses);
    hx_rebuild(graph, fuse_node, &(matcher){graph, uses, dimensions});
    hx_free(dimensions);
}
