/* ONNX's operators that work along axes, and its matrix products. */
#include "models/onnx/tensor_operators.h"

void hx_onnx_reduce(hx_import *import) {
    hx_attributes attributes =
        HX_TENSOR_ATTRIBUTES(.reduce = {(hx_reduction)import->variant, hx_import_int(import, "keepdims", 1),
                                        hx_import_int(import, "noop_with_empty_axes", 0)});
    import->outputs[0] = hx_import_emit(import, HX_OP_REDUCE,
                                        HX_INPUTS(import->inputs[0], hx_import_operand(import, 1, "axes")), attributes);
}

void hx_onnx_arg_best(hx_import *import) {
    hx_attributes attributes =
        HX_TENSOR_ATTRIBUTES(.best = {hx_import_int(import, "axis", 0), import->variant == HX_SMALLEST,
                                      hx_import_int(import, "keepdims", 1),
                                      hx_import_int(import, "select_last_index", 0)});
    import->outputs[0] = hx_import_emit_as(import, HX_I64, HX_OP_ARG_BEST, import->inputs, 1, attributes);
}

void hx_onnx_top_k(hx_import *import) {
    hx_value_id x = import->inputs[0], k = hx_import_required_operand(import, 1, "k");
    hx_attributes attributes = HX_TENSOR_ATTRIBUTES(.best = {hx_import_int(import, "axis", -1),
                                                             .smallest = !hx_import_int(import, "largest", 1)});
    hx_import_emit_many(import, hx_import_type(import, x), HX_OP_TOP_K, HX_INPUTS(x, k), attributes, import->outputs,
                        2);
    hx_import_set_type(import, import->outputs[1], HX_I64);
}

void hx_onnx_cum_sum(hx_import *import) {
    hx_attributes attributes =
        HX_TENSOR_ATTRIBUTES(.running_sum = {hx_import_int(import, "exclusive", 0), hx_import_int(import, "reverse", 0),
                                             import->variant == HX_PRODUCT});
    import->outputs[0] = hx_import_emit(import, HX_OP_RUNNING_SUM, import->inputs, 2, attributes);
}

static hx_value_id emit_hardmax(hx_import *import, hx_value_id x, int64_t axis) {
    hx_value_id best =
        hx_import_emit_as(import, HX_I64, HX_OP_ARG_BEST, HX_INPUTS(x), HX_TENSOR_ATTRIBUTES(.best = {.axis = axis}));
    hx_value_id depth = hx_emit_size(import, x, axis);
    hx_value_id values = hx_emit_cast_like(import, hx_import_add_ints(import, (int64_t[]){0, 1}, 2), x);
    return hx_import_emit_as(import, hx_import_type(import, x), HX_OP_ONE_HOT, HX_INPUTS(best, depth, values),
                             HX_TENSOR_ATTRIBUTES(.axis = axis));
}

static hx_value_id emit_softmax(hx_import *import, hx_value_id x, int64_t axis) {
    if (import->variant == HX_OP_ONE_HOT)
        return emit_hardmax(import, x, axis);
    return hx_import_emit(import, (hx_operator)import->variant, HX_INPUTS(x), HX_TENSOR_ATTRIBUTES(.axis = axis));
}

/* Before opset 13, the dimensions from the axis on count as one. */
void hx_onnx_softmax(hx_import *import) {
    hx_value_id x = import->inputs[0];
    int64_t axis = hx_import_int(import, "axis", import->opset < 13 ? 1 : -1);
    if (import->opset >= 13 || axis == -1) {
        import->outputs[0] = emit_softmax(import, x, axis);
        return;
    }
    hx_value_id rows = hx_import_emit(import, HX_OP_FLATTEN, HX_INPUTS(x), HX_TENSOR_ATTRIBUTES(.axis = axis));
    rows = emit_softmax(import, rows, -1);
    import->outputs[0] = hx_emit_reshape_like(import, rows, x);
}

/* 0 for any other value. */
static size_t constant_row_length(hx_import *import, hx_value_id value) {
    hx_tensor row;
    return hx_import_constant(import, value, &row) && row.type == HX_F32 && row.shape.rank == 1 ? row.shape.dims[0] : 0;
}

void hx_onnx_layer_norm(hx_import *import) {
    hx_value_id x = import->inputs[0], scale = import->inputs[1];
    int64_t axis = hx_import_int(import, "axis", -1);
    float epsilon = hx_import_float(import, "epsilon", 1e-5F);
    bool uncentred = import->variant == HX_OP_RMS_NORM;
    if (uncentred && axis == -1 && hx_import_type(import, x) == HX_F32 && constant_row_length(import, scale) > 1) {
        import->outputs[0] =
            hx_import_emit(import, HX_OP_RMS_NORM, HX_INPUTS(x, scale), (hx_attributes){.norm.epsilon = epsilon});
        return;
    }
    hx_import_emit_many(import, HX_F32, HX_OP_LAYER_NORM, import->inputs, import->input_count,
                        HX_TENSOR_ATTRIBUTES(.layer_norm = {axis, epsilon, uncentred}), import->outputs,
                        import->output_count);
    hx_import_set_type(import, import->outputs[0], hx_import_type(import, x));
    if (uncentred)
        import->outputs[0] = hx_emit_cast_like(import, import->outputs[0], scale);
}

void hx_onnx_lp_norm(hx_import *import) {
    hx_value_id x = import->inputs[0], axis = hx_emit_int(import, hx_import_int(import, "axis", -1));
    int64_t order = hx_import_int(import, "p", 2);
    if (order != 1 && order != 2)
        hx_import_fail(import, HEARTH_DAMAGED, "p must be 1 or 2");
    hx_value_id norm = hx_emit_reduce(import, order == 1 ? HX_L1_NORM : HX_L2_NORM, x, axis, true);
    /* A line of zeros is divided by 1. */
    hx_value_id is_zero = hx_emit_binary(import, HX_EQUAL, norm, hx_emit_number(import, 0, x));
    norm = hx_emit_binary(import, HX_ADD, norm, hx_emit_cast_like(import, is_zero, x));
    import->outputs[0] = hx_emit_binary(import, HX_DIVIDE, x, norm);
}

static hx_value_id emit_linear(hx_import *import, hx_value_id x, hx_value_id weight, hx_value_id bias) {
    return hx_import_emit_as(import, HX_F32, HX_OP_LINEAR, HX_INPUTS(x, HX_NO_VALUE, weight, bias), HX_NO_ATTRIBUTES);
}

void hx_onnx_matmul(hx_import *import) {
    hx_value_id weight = hx_import_matrix(import, import->inputs[1], true);
    import->outputs[0] = weight == HX_NO_VALUE
                             ? hx_import_emit(import, HX_OP_MATMUL, import->inputs, 2, HX_NO_ATTRIBUTES)
                             : emit_linear(import, import->inputs[0], weight, HX_NO_VALUE);
}

static hx_value_id transposed_if(hx_import *import, bool transposed, hx_value_id matrix) {
    return transposed ? hx_import_emit(import, HX_OP_TRANSPOSE, HX_INPUTS(matrix), HX_NO_ATTRIBUTES) : matrix;
}

static hx_value_id scaled(hx_import *import, hx_value_id x, float factor) {
    return factor == 1 ? x : hx_emit_binary(import, HX_MULTIPLY, x, hx_emit_number(import, factor, x));
}

void hx_onnx_gemm(hx_import *import) {
    float alpha = hx_import_float(import, "alpha", 1), beta = hx_import_float(import, "beta", 1);
    bool b_is_transposed = hx_import_int(import, "transB", 0);
    hx_value_id a = transposed_if(import, hx_import_int(import, "transA", 0), import->inputs[0]), b = import->inputs[1];
    hx_value_id c = beta == 0 ? HX_NO_VALUE : hx_import_input(import, 2);
    hx_value_id weight = hx_import_matrix(import, b, !b_is_transposed), product;
    if (weight == HX_NO_VALUE) {
        product = hx_import_emit(import, HX_OP_MATMUL, HX_INPUTS(a, transposed_if(import, b_is_transposed, b)),
                                 HX_NO_ATTRIBUTES);
    } else {
        size_t outputs = hx_rows(&import->graph->values[weight].tensor);
        bool is_bias = alpha == 1 && beta == 1 && outputs && constant_row_length(import, c) == outputs;
        product = emit_linear(import, a, weight, is_bias ? c : HX_NO_VALUE);
        c = is_bias ? HX_NO_VALUE : c;
    }
    product = scaled(import, product, alpha);
    import->outputs[0] = c == HX_NO_VALUE ? product : hx_emit_binary(import, HX_ADD, product, scaled(import, c, beta));
}
