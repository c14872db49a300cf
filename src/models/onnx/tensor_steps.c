#include "models/onnx/tensor_steps.h"

#include "graph/tensor_geometry.h"

hx_value_id hx_emit_node(hx_import *import, hx_operator op, int64_t axis, const hx_value_id *inputs, size_t count) {
    hx_attributes attributes = {0};
    attributes.tensor.axis = axis;
    return hx_import_emit(import, op, inputs, count, attributes);
}

hx_value_id hx_emit_activation(hx_import *import, hx_activation activation, hx_value_id x) {
    return hx_import_emit(import, HX_OP_ACTIVATE, HX_INPUTS(x), (hx_attributes){.activation = activation});
}

hx_value_id hx_emit_binary(hx_import *import, hx_binary function, hx_value_id a, hx_value_id b) {
    hx_type type = hx_import_type(import, a);
    if (!type && function != HX_POWER)
        type = hx_import_type(import, b);
    return hx_import_emit_as(import, hx_binary_compares(function) ? HX_BOOL : type, HX_OP_BINARY, HX_INPUTS(a, b),
                             HX_TENSOR_ATTRIBUTES(.binary = function));
}

hx_value_id hx_import_plus(hx_import *import, hx_value_id x, hx_value_id addend) {
    return addend == HX_NO_VALUE ? x : hx_emit_binary(import, HX_ADD, x, addend);
}

hx_value_id hx_emit_with_number(hx_import *import, hx_binary function, hx_value_id x, double number) {
    return hx_emit_binary(import, function, x, hx_emit_number(import, number, x));
}

hx_value_id hx_emit_where(hx_import *import, hx_value_id condition, hx_value_id a, hx_value_id b) {
    hx_type type = hx_import_type(import, a);
    return hx_import_emit_as(import, type ? type : hx_import_type(import, b), HX_OP_WHERE, HX_INPUTS(condition, a, b),
                             HX_NO_ATTRIBUTES);
}

hx_value_id hx_emit_cast(hx_import *import, hx_value_id value, hx_type type) {
    if (hx_import_type(import, value) == type)
        return value;
    return hx_import_emit_as(import, type, HX_OP_CAST, HX_INPUTS(value), HX_TENSOR_ATTRIBUTES(.cast_to = type));
}

hx_value_id hx_emit_cast_like(hx_import *import, hx_value_id value, hx_value_id like) {
    hx_type type = hx_import_type(import, like);
    return type ? hx_emit_cast(import, value, type)
                : hx_import_emit_as(import, HX_NO_TYPE, HX_OP_CAST, HX_INPUTS(value, like), HX_NO_ATTRIBUTES);
}

hx_value_id hx_emit_number(hx_import *import, double number, hx_value_id like) {
    return hx_emit_cast_like(import, hx_import_add_constant(import, HX_F64, (hx_shape){0}, &number), like);
}

hx_value_id hx_emit_shape(hx_import *import, hx_value_id value) {
    return hx_import_emit_as(import, HX_I64, HX_OP_SHAPE, HX_INPUTS(value), HX_NO_ATTRIBUTES);
}

hx_value_id hx_emit_reduce(hx_import *import, hx_reduction function, hx_value_id value, hx_value_id axes,
                           bool keep_dims) {
    return hx_import_emit(import, HX_OP_REDUCE, HX_INPUTS(value, axes),
                          HX_TENSOR_ATTRIBUTES(.reduce = {function, .keep_dims = keep_dims}));
}

hx_value_id hx_emit_size(hx_import *import, hx_value_id value, int64_t axis) {
    return HX_EMIT(import, HX_OP_GATHER, hx_emit_shape(import, value), hx_emit_int(import, axis));
}

hx_value_id hx_emit_sizes(hx_import *import, hx_value_id value, int64_t first, int64_t end) {
    return HX_EMIT(import, HX_OP_SLICE, hx_emit_shape(import, value), hx_emit_int(import, first),
                   hx_emit_int(import, end));
}

hx_value_id hx_emit_reshape_like(hx_import *import, hx_value_id value, hx_value_id like) {
    return hx_import_emit(import, HX_OP_RESHAPE, HX_INPUTS(value, hx_emit_shape(import, like)),
                          HX_TENSOR_ATTRIBUTES(.allow_zero = true));
}

hx_value_id hx_emit_count_up(hx_import *import, hx_value_id count) {
    return HX_EMIT(import, HX_OP_RANGE, hx_emit_int(import, 0), hx_emit_cast(import, count, HX_I64),
                   hx_emit_int(import, 1));
}

hx_value_id hx_emit_places(hx_import *import, hx_value_id sizes) {
    hx_value_id all =
        HX_EMIT(import, HX_OP_EXPAND, hx_import_add_constant(import, HX_BOOL, (hx_shape){0}, &(uint8_t){1}), sizes);
    return hx_import_emit_as(import, HX_I64, HX_OP_NON_ZERO, HX_INPUTS(all), HX_NO_ATTRIBUTES);
}

hx_value_id hx_emit_along(hx_import *import, hx_value_id vector, int64_t axis, hx_value_id like) {
    hx_value_id ones =
        HX_EMIT(import, HX_OP_EXPAND, hx_emit_int(import, 1), hx_emit_shape(import, hx_emit_shape(import, like)));
    return HX_EMIT(import, HX_OP_RESHAPE, vector,
                   HX_EMIT(import, HX_OP_SCATTER_ELEMENTS, ones, hx_emit_int(import, axis), hx_emit_int(import, -1)));
}

hx_value_id hx_emit_windows(hx_import *import, hx_value_id value, int64_t axis, hx_value_id length, hx_value_id step) {
    length = hx_emit_cast(import, length, HX_I64);
    hx_value_id last = hx_emit_binary(import, HX_SUBTRACT, hx_emit_size(import, value, axis), length);
    hx_value_id starts = HX_EMIT(import, HX_OP_RANGE, hx_emit_int(import, 0),
                                 hx_emit_with_number(import, HX_ADD, last, 1), hx_emit_cast(import, step, HX_I64));
    starts = HX_EMIT(import, HX_OP_UNSQUEEZE, starts, hx_emit_int(import, 1));
    return HX_EMIT_ALONG(import, HX_OP_GATHER, axis, value,
                         hx_emit_binary(import, HX_ADD, starts, hx_emit_count_up(import, length)));
}

hx_value_id hx_import_operand(hx_import *import, size_t input, const char *attribute) {
    hx_value_id value = hx_import_input(import, input);
    return value != HX_NO_VALUE ? value : hx_import_attribute(import, attribute);
}

hx_value_id hx_import_required_operand(hx_import *import, size_t input, const char *attribute) {
    if (hx_import_input(import, input) == HX_NO_VALUE)
        hx_import_require(import, attribute);
    return hx_import_operand(import, input, attribute);
}

void hx_import_give(hx_import *import, const hx_value_id *values, size_t count) {
    for (size_t i = 0; i < count && i < import->output_count; i++)
        import->outputs[i] = values[i];
}
