/* ONNX's quantised operators, and ONNX Runtime's. Products become plain ones between dequantised values, which a pass
 * turns into integer linear nodes where the weights are constant. */
#include "models/onnx/quantised_operators.h"

static hx_attributes along(int64_t axis) {
    return (hx_attributes){.quantised.axis = axis};
}

static hx_value_id scalar(hx_import *import, int64_t value) {
    return hx_import_add_constant(import, HX_I64, (hx_shape){0}, &value);
}

/* Repeats a blocked scale or zero point for each value of its block. */
static hx_value_id parameter(hx_import *import, size_t input, int64_t axis) {
    int64_t block = hx_import_int(import, "block_size", 0);
    hx_value_id given = hx_import_input(import, input);
    if (block < 0)
        hx_import_fail(import, HEARTH_DAMAGED, "block_size is negative");
    if (!block || given == HX_NO_VALUE)
        return given;
    hx_value_id length =
        hx_import_emit(import, HX_OP_GATHER, HX_INPUTS(hx_emit_shape(import, import->inputs[0]), scalar(import, axis)),
                       HX_TENSOR_ATTRIBUTES(.axis = 0));
    hx_value_id places =
        hx_import_emit(import, HX_OP_RANGE, HX_INPUTS(scalar(import, 0), length, scalar(import, 1)), HX_NO_ATTRIBUTES);
    hx_value_id blocks = hx_emit_binary(import, HX_DIVIDE, places, scalar(import, block));
    return hx_import_emit(import, HX_OP_GATHER, HX_INPUTS(given, blocks), HX_TENSOR_ATTRIBUTES(.axis = axis));
}

static hx_value_id zero_of(hx_import *import, hx_type type) {
    return hx_emit_cast(import, scalar(import, 0), type);
}

static hx_value_id quantise(hx_import *import, hx_value_id x, hx_value_id scale, hx_value_id zero, int64_t axis) {
    return hx_import_emit_as(import, hx_import_type(import, zero), HX_OP_QUANTISE, HX_INPUTS(x, scale, zero),
                             along(axis));
}

hx_value_id hx_emit_dequantise(hx_import *import, hx_value_id codes, hx_value_id scale, hx_value_id zero,
                               int64_t axis) {
    return hx_import_emit_as(import, scale == HX_NO_VALUE ? HX_I32 : HX_F32, HX_OP_DEQUANTISE,
                             HX_INPUTS(codes, scale, zero), along(axis));
}

static void import_quantize(hx_import *import) {
    int64_t axis = hx_import_int(import, "axis", 1), type = hx_import_int(import, "output_dtype", 0);
    hx_value_id zero = parameter(import, 2, axis);
    if (zero == HX_NO_VALUE)
        zero = zero_of(import, type ? hx_import_element_type(import, type) : HX_U8);
    import->outputs[0] = quantise(import, import->inputs[0], parameter(import, 1, axis), zero, axis);
}

static void import_dequantize(hx_import *import) {
    int64_t axis = hx_import_int(import, "axis", 1);
    hx_value_id scale = parameter(import, 1, axis);
    import->outputs[0] = hx_emit_dequantise(import, import->inputs[0], scale, parameter(import, 2, axis), axis);
}

static void quantise_dynamically(hx_import *import, hx_value_id x, hx_value_id outputs[3]) {
    hx_import_emit_many(import, HX_U8, HX_OP_DYNAMIC_QUANTISE, HX_INPUTS(x), HX_NO_ATTRIBUTES, outputs, 3);
    hx_import_set_type(import, outputs[HX_QUANTISED_SCALE], HX_F32);
}

static void import_dynamic_quantize(hx_import *import) {
    quantise_dynamically(import, import->inputs[0], import->outputs);
}

static hx_value_id multiply(hx_import *import, hx_value_id a, hx_value_id b) {
    return hx_import_emit(import, HX_OP_MATMUL, HX_INPUTS(a, b), HX_NO_ATTRIBUTES);
}

static hx_value_id integer_product(hx_import *import, hx_value_id a, hx_value_id b, hx_value_id a_zero,
                                   hx_value_id b_zero) {
    a = hx_emit_dequantise(import, a, HX_NO_VALUE, a_zero, -2);
    return multiply(import, a, hx_emit_dequantise(import, b, HX_NO_VALUE, b_zero, -1));
}

static void import_matmul_integer(hx_import *import) {
    import->outputs[0] = integer_product(import, import->inputs[0], import->inputs[1], hx_import_input(import, 2),
                                         hx_import_input(import, 3));
}

/* A matrix product in floats, plus an optional bias. Each side is its codes, scale and optional zero. */
static hx_value_id scaled_product(hx_import *import, const hx_value_id a[3], const hx_value_id b[3], hx_value_id bias) {
    hx_value_id sums = hx_emit_cast(import, integer_product(import, a[0], b[0], a[2], b[2]), HX_F32);
    hx_value_id product = hx_emit_binary(import, HX_MULTIPLY, sums, hx_emit_binary(import, HX_MULTIPLY, a[1], b[1]));
    return hx_import_plus(import, product, bias);
}

static void import_matmul_integer_to_float(hx_import *import) {
    const hx_value_id a[] = {import->inputs[0], import->inputs[2], hx_import_input(import, 4)};
    const hx_value_id b[] = {import->inputs[1], import->inputs[3], hx_import_input(import, 5)};
    import->outputs[0] = scaled_product(import, a, b, hx_import_input(import, 6));
}

static void import_dynamic_quantize_matmul(hx_import *import) {
    hx_value_id a[3], b[] = {import->inputs[1], import->inputs[2], hx_import_input(import, 3)};
    quantise_dynamically(import, import->inputs[0], a);
    import->outputs[0] = scaled_product(import, a, b, hx_import_input(import, 4));
}

static void import_qlinear_matmul(hx_import *import) {
    const hx_value_id *inputs = import->inputs;
    hx_value_id a = hx_emit_dequantise(import, inputs[0], inputs[1], inputs[2], -2);
    hx_value_id product = multiply(import, a, hx_emit_dequantise(import, inputs[3], inputs[4], inputs[5], -1));
    import->outputs[0] = quantise(import, product, inputs[6], inputs[7], -2);
}

const hx_onnx_operator hx_onnx_quantised_operators[] = {
    {"", "DequantizeLinear", import_dequantize, 2, 3, 1, 1, 0},
    {"", "DynamicQuantizeLinear", import_dynamic_quantize, 1, 1, 3, 3, 0},
    {"", "MatMulInteger", import_matmul_integer, 2, 4, 1, 1, 0},
    {"", "QLinearMatMul", import_qlinear_matmul, 8, 8, 1, 1, 0},
    {"", "QuantizeLinear", import_quantize, 2, 3, 1, 1, 0},
    {HX_ONNX_MICROSOFT, "DequantizeLinear", import_dequantize, 2, 3, 1, 1, 0},
    {HX_ONNX_MICROSOFT, "DynamicQuantizeMatMul", import_dynamic_quantize_matmul, 3, 5, 1, 1, 0},
    {HX_ONNX_MICROSOFT, "MatMulIntegerToFloat", import_matmul_integer_to_float, 4, 7, 1, 1, 0},
    {HX_ONNX_MICROSOFT, "QuantizeLinear", import_quantize, 2, 3, 1, 1, 0},
    {0},
};
