/* Takes what comes before a convolution into it: constant weights, padding and dequantisation. */
#include "base/memory.h"
#include "graph/spatial_geometry.h"
#include "passes/match.h"

static hx_window *own_window(hx_graph *graph, hx_node *conv) {
    hx_window *window = hx_arena_copy(&graph->arena, conv->attributes.spatial.window, 1, sizeof *window);
    graph->failed |= !window;
    if (window)
        conv->attributes.spatial.window = window;
    return window;
}

/* A weight that folding has computed is packed once too. */
static void adopt_constant_weight(hx_graph *graph, hx_node *conv) {
    hx_value_id *weight = &conv->inputs[HX_CONV_WEIGHT];
    hx_tensor tensor = graph->values[*weight].tensor;
    hx_window *window = graph->values[*weight].kind == HX_VALUE_CONSTANT ? own_window(graph, conv) : NULL;
    hx_stored_matrix stored = {.data = tensor.data, .type = tensor.type};
    hx_shape shape;
    if (!window || !hx_adopt_weight(window, &tensor.shape, &stored, &shape))
        return;
    const char *name = hx_arena_format(&graph->arena, "computed#%d", (int)*weight);
    graph->failed |= !name;
    *weight = hx_graph_add_weight(graph, name, tensor.type, shape, stored);
}

/* The amounts of a node that only adds zeros around the spatial dimensions; else NULL. */
static const int64_t *spatial_zeros(const hx_graph *graph, const hx_node *pad, size_t rank) {
    if (!pad || pad->op != HX_OP_PAD || pad->attributes.tensor.padding != HX_PAD_CONSTANT)
        return NULL;
    const hx_tensor *list = hx_constant_of(graph, pad->inputs[1], HX_I64, 1);
    bool has_value = pad->input_count > 2 && pad->inputs[2] != HX_NO_VALUE;
    if (!list || hx_columns(list) != 2 * rank || (has_value && hx_constant_scalar(graph, pad->inputs[2]) != 0) ||
        (pad->input_count > 3 && pad->inputs[3] != HX_NO_VALUE))
        return NULL;
    const int64_t *amounts = list->data;
    for (size_t i = 0; i < 2 * rank; i++)
        if (amounts[i] < 0 || amounts[i] > (i % rank < 2 ? 0 : INT16_MAX))
            return NULL;
    return amounts;
}

/* The maker of a node's input, if it is of this kind and has no other reader; else NULL. */
static hx_node *private_source(const hx_use *uses, const hx_node *node, hx_operator op) {
    const hx_use *use = node ? &uses[node->inputs[0]] : NULL;
    return use && use->count == 1 && use->maker && use->maker->op == op ? use->maker : NULL;
}

/* The first node on the way to the convolution that may read unpadded values. Quantising keeps a zero exactly. */
static hx_node *first_reader(const hx_graph *graph, const hx_use *uses, const hx_node *conv) {
    hx_node *move = private_source(uses, conv, HX_OP_CHANNELS_LAST),
            *back = private_source(uses, move, HX_OP_DEQUANTISE);
    hx_value_id zero = back ? back->inputs[HX_QUANTISED_ZERO] : conv->inputs[HX_CONV_INPUT_ZERO];
    if (zero == HX_NO_VALUE)
        return move;
    hx_node *coder = private_source(uses, back ? back : move, HX_OP_QUANTISE);
    bool keeps_zeros = coder && coder->inputs[HX_QUANTISED_ZERO] == zero && hx_fixed_coding(graph, coder).scale != 0 &&
                       (!back || hx_fixed_coding(graph, back).scale != 0);
    return keeps_zeros ? coder : NULL;
}

static void take_padding(hx_graph *graph, const hx_use *uses, hx_node *conv) {
    hx_node *reader = first_reader(graph, uses, conv);
    size_t rank = conv->attributes.spatial.window->rank;
    if (!rank || conv->attributes.spatial.window->padding != HX_PADS_GIVEN || !reader)
        return;
    const hx_node *pad = hx_maker(uses, reader->inputs[0]);
    const int64_t *amounts = spatial_zeros(graph, pad, rank + 2);
    hx_window *window = amounts ? own_window(graph, conv) : NULL;
    if (!window)
        return;
    for (size_t i = 0; i < rank; i++) {
        window->axes[HX_SPATIAL_AXES - rank + i].before += amounts[2 + i];
        window->axes[HX_SPATIAL_AXES - rank + i].after += amounts[rank + 4 + i];
    }
    reader->inputs[0] = pad->inputs[0];
}

void hx_prepare_conv(hx_graph *graph, const hx_use *uses, hx_node *node) {
    if (node->op != HX_OP_CONV)
        return;
    adopt_constant_weight(graph, node);
    take_padding(graph, uses, node);
}

/* The maker of a value, if it dequantises bytes by a constant scale and zero; else NULL. */
static const hx_node *byte_dequantiser(const hx_graph *graph, const hx_use *uses, hx_value_id value, size_t rows) {
    const hx_node *node = hx_made_by(uses, value, HX_OP_DEQUANTISE);
    if (!node || node->inputs[HX_QUANTISED_SCALE] == HX_NO_VALUE ||
        graph->values[node->inputs[HX_QUANTISED_SCALE]].tensor.type != HX_F32 ||
        !hx_type_is_byte(graph->values[node->inputs[HX_QUANTISED_VALUES]].tensor.type))
        return NULL;
    for (size_t i = HX_QUANTISED_SCALE; i <= HX_QUANTISED_ZERO && node->inputs[i] != HX_NO_VALUE; i++) {
        const hx_value *given = &graph->values[node->inputs[i]];
        size_t count = hx_shape_count(&given->tensor.shape);
        if (given->kind != HX_VALUE_CONSTANT || given->tensor.shape.rank > 1 ||
            (count != 1 && (count != rows || node->attributes.quantised.axis != 0)))
            return NULL;
    }
    return node;
}

static void convolve_codes(hx_graph *graph, const hx_use *uses, hx_node *conv) {
    hx_node *move = uses[conv->inputs[HX_CONV_INPUT]].maker;
    const hx_node *weight = hx_made_by(uses, conv->inputs[HX_CONV_WEIGHT], HX_OP_DEQUANTISE);
    const hx_value *codes = weight ? &graph->values[weight->inputs[HX_QUANTISED_VALUES]] : NULL;
    if (!codes || codes->kind != HX_VALUE_CONSTANT || !hx_shape_count(&codes->tensor.shape) || !move ||
        move->op != HX_OP_CHANNELS_LAST || conv->inputs[HX_CONV_SCALE] != HX_NO_VALUE)
        return;
    size_t outputs = codes->tensor.shape.dims[0];
    const hx_node *input = byte_dequantiser(graph, uses, move->inputs[0], 1);
    float *scales = input && byte_dequantiser(graph, uses, conv->inputs[HX_CONV_WEIGHT], outputs)
                        ? hx_graph_alloc(graph, outputs, sizeof *scales)
                        : NULL;
    if (!scales)
        return;
    const hx_tensor *by_output = &graph->values[weight->inputs[HX_QUANTISED_SCALE]].tensor;
    for (size_t i = 0; i < outputs; i++)
        scales[i] = *(const float *)graph->values[input->inputs[HX_QUANTISED_SCALE]].tensor.data *
                    ((const float *)by_output->data)[i % hx_columns(by_output)];
    move->inputs[0] = input->inputs[HX_QUANTISED_VALUES];
    conv->inputs[HX_CONV_INPUT_ZERO] = input->inputs[HX_QUANTISED_ZERO];
    conv->inputs[HX_CONV_WEIGHT] = weight->inputs[HX_QUANTISED_VALUES];
    conv->inputs[HX_CONV_WEIGHT_ZERO] = weight->inputs[HX_QUANTISED_ZERO];
    conv->inputs[HX_CONV_SCALE] = hx_add_float_vector(graph, scales, outputs);
}

/* Groups are mostly too small for the integer product to pay. */
void hx_convolve_codes(hx_graph *graph, hx_use *uses) {
    for (hx_node *node = graph->nodes; node < graph->nodes + graph->node_count && !graph->failed; node++)
        if (node->op == HX_OP_CONV && node->attributes.spatial.window->groups == 1)
            convolve_codes(graph, uses, node);
}
