/* ONNX's convolutions. */
#include "base/memory.h"
#include "graph/spatial_geometry.h"
#include "graph/tensor_geometry.h"
#include "models/onnx/quantised_operators.h"
#include "models/onnx/spatial.h"

/* Up to here a sum of products of bytes is exact in a float. */
enum { MOST_EXACT_COLUMNS = (1 << 24) / (255 * 255) };

/* A stored weight is packed from where it lies. Any other stays a tensor. */
static hx_value_id weight_of(hx_import *import, hx_value_id value, hx_window *window) {
    const hx_onnx_tensor *stored = hx_import_stored(import, value);
    hx_stored_matrix matrix = {.data = stored ? stored->data : NULL, .type = stored ? stored->type : HX_NO_TYPE};
    hx_shape shape;
    if (!stored || !hx_adopt_weight(window, &stored->shape, &matrix, &shape))
        return value;
    return hx_import_weight(import, stored->name, shape, matrix);
}

static hx_value_id emit_conv(hx_import *import, hx_type type, const hx_window *window, const hx_value_id *inputs) {
    return hx_import_emit_as(import, type, HX_OP_CONV, inputs, HX_CONV_INPUT_COUNT, hx_plain_conv(window));
}

static hx_value_id emit_float_conv(hx_import *import, hx_window *window, hx_value_id x, hx_value_id weight,
                                   hx_value_id scale, hx_value_id bias) {
    return emit_conv(
        import, HX_F32, window,
        (hx_value_id[]){x, weight_of(import, weight, window), scale, bias, HX_NO_VALUE, HX_NO_VALUE, HX_NO_VALUE});
}

void hx_onnx_conv(hx_import *import) {
    hx_window *window = hx_import_window(import);
    if (!window)
        return;
    hx_value_id x = hx_emit_channels_last(import, import->inputs[0]);
    x = emit_float_conv(import, window, x, import->inputs[1], HX_NO_VALUE, hx_import_input(import, 2));
    import->outputs[0] = hx_emit_channels_first(import, x);
}

/* ---- Bytes ---- */

typedef struct coded {
    hx_value_id codes, zero;
} coded;

static hx_value_id centred(hx_import *import, coded x) {
    hx_value_id one = hx_import_add_constant(import, HX_F32, (hx_shape){0}, &(float){1});
    return hx_emit_dequantise(import, x.codes, one, x.zero, 0);
}

/* Small groups, depthwise ones above all, run far faster as floats, with the same sums. */
static hx_value_id emit_byte_conv(hx_import *import, coded x, coded weight, hx_value_id scale, hx_value_id bias) {
    hx_window *window = hx_import_window(import);
    const hx_onnx_tensor *stored = hx_import_stored(import, weight.codes);
    hx_type type = scale == HX_NO_VALUE ? HX_I32 : HX_F32;
    if (!window)
        return HX_NO_VALUE;
    x.codes = hx_emit_channels_last(import, x.codes);
    if (window->groups > 1 && stored && hx_dims_product(&stored->shape, 1, stored->shape.rank) <= MOST_EXACT_COLUMNS) {
        hx_value_id values = centred(import, x), weights = centred(import, weight);
        return hx_emit_cast(import, emit_float_conv(import, window, values, weights, scale, bias), type);
    }
    return emit_conv(import, type, window,
                     (hx_value_id[]){x.codes, weight_of(import, weight.codes, window), scale, bias, HX_NO_VALUE, x.zero,
                                     weight.zero});
}

void hx_onnx_conv_integer(hx_import *import) {
    coded x = {import->inputs[0], hx_import_input(import, 2)}, weight = {import->inputs[1], hx_import_input(import, 3)};
    import->outputs[0] = hx_emit_channels_first(import, emit_byte_conv(import, x, weight, HX_NO_VALUE, HX_NO_VALUE));
}

static hx_value_id count_outputs(hx_import *import, hx_value_id weight) {
    const hx_onnx_tensor *stored = hx_import_stored(import, weight);
    if (stored && stored->shape.rank)
        return hx_emit_int(import, (int64_t)stored->shape.dims[0]);
    hx_value_id shape = hx_emit_shape(import, weight);
    return hx_import_emit(import, HX_OP_GATHER, HX_INPUTS(shape, hx_emit_int(import, 0)),
                          HX_TENSOR_ATTRIBUTES(.axis = 0));
}

void hx_onnx_q_linear_conv(hx_import *import) {
    enum { X, X_SCALE, X_ZERO, WEIGHT, WEIGHT_SCALE, WEIGHT_ZERO, Y_SCALE, Y_ZERO, BIAS };
    const hx_value_id *inputs = import->inputs;
    hx_value_id scale = hx_emit_binary(import, HX_MULTIPLY, inputs[X_SCALE], inputs[WEIGHT_SCALE]);
    scale =
        hx_import_emit(import, HX_OP_EXPAND, HX_INPUTS(scale, count_outputs(import, inputs[WEIGHT])), HX_NO_ATTRIBUTES);
    hx_value_id bias = hx_import_input(import, BIAS);
    if (bias != HX_NO_VALUE)
        bias = hx_emit_binary(import, HX_MULTIPLY, hx_emit_cast(import, bias, HX_F32), scale);
    hx_value_id y = emit_byte_conv(import, (coded){inputs[X], inputs[X_ZERO]},
                                   (coded){inputs[WEIGHT], inputs[WEIGHT_ZERO]}, scale, bias);
    y = hx_import_emit_as(import, hx_import_type(import, inputs[Y_ZERO]), HX_OP_QUANTISE,
                          HX_INPUTS(y, inputs[Y_SCALE], inputs[Y_ZERO]), (hx_attributes){.quantised.axis = -1});
    import->outputs[0] = hx_emit_channels_first(import, y);
}

/* ---- Transposed ---- */

/* [channels, outputs of a group, kernel...] -> [groups * kernel... * outputs of a group, channels of a group] */
static hx_value_id spreading_weight(hx_import *import, hx_value_id weight, size_t groups) {
    weight = hx_emit_channels_last(import, weight);
    weight = hx_import_emit(import, HX_OP_FLATTEN, HX_INPUTS(weight), HX_TENSOR_ATTRIBUTES(.axis = 1));
    weight = hx_import_emit(import, HX_OP_UNSQUEEZE, HX_INPUTS(weight, hx_emit_int(import, 0)), HX_NO_ATTRIBUTES);
    weight = hx_emit_channels_last(import, hx_emit_reshaped(import, weight, (int64_t[]){(int64_t)groups, -1, 0}, 3));
    return hx_import_emit(import, HX_OP_FLATTEN, HX_INPUTS(weight), HX_TENSOR_ATTRIBUTES(.axis = 2));
}

/* A pointwise convolution makes each pixel's window, and the windows are then added up. */
void hx_onnx_conv_transpose(hx_import *import) {
    hx_window *window = hx_import_window(import), *point = hx_graph_alloc(import->graph, 1, sizeof *point);
    if (!window || !point)
        return;
    const hx_window_axis single = {.kernel = 1, .stride = 1, .dilation = 1};
    *point = (hx_window){window->rank, {single, single, single}, .groups = window->groups};
    hx_value_id weight = spreading_weight(import, import->inputs[1], window->groups), bias = hx_import_input(import, 2);
    hx_value_id shape = hx_emit_shape(import, import->inputs[1]), x = hx_emit_channels_last(import, import->inputs[0]);
    x = emit_float_conv(import, point, x, weight, HX_NO_VALUE, HX_NO_VALUE);
    x = hx_import_emit(import, HX_OP_OVERLAP_ADD, HX_INPUTS(x, shape), (hx_attributes){.spatial.window = window});
    import->outputs[0] = hx_emit_channels_first(import, hx_import_plus(import, x, bias));
}
