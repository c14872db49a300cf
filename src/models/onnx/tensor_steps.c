#include "models/onnx/tensor_operators.h"

#include "graph/tensor_geometry.h"

hx_value_id hx_emit_binary(hx_import *import, hx_binary function, hx_value_id a, hx_value_id b) {
    hx_type type = hx_import_type(import, a);
    if (!type && function != HX_POWER)
        type = hx_import_type(import, b);
    return hx_import_emit_as(import, hx_binary_compares(function) ? HX_BOOL : type, HX_OP_BINARY, HX_INPUTS(a, b),
                             HX_TENSOR_ATTRIBUTES(.binary = function));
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

hx_value_id hx_import_operand(hx_import *import, size_t input, const char *attribute) {
    hx_value_id value = hx_import_input(import, input);
    return value != HX_NO_VALUE ? value : hx_import_attribute(import, attribute);
}

hx_value_id hx_import_required_operand(hx_import *import, size_t input, const char *attribute) {
    if (hx_import_input(import, input) == HX_NO_VALUE)
        hx_import_require(import, attribute);
    return hx_import_operand(import, input, attribute);
}

void hx_import_require_inputs(hx_import *import) {
    for (size_t i = 0; i < import->input_count; i++)
        if (import->inputs[i] == HX_NO_VALUE)
            hx_import_fail(import, HEARTH_DAMAGED, "input %zu is missing", i + 1);
}
