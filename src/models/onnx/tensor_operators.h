/* The import functions of ONNX's standard operators, and the steps that they share. */
#ifndef HX_MODELS_ONNX_TENSOR_OPERATORS_H
#define HX_MODELS_ONNX_TENSOR_OPERATORS_H

#include "models/onnx/importer.h"

typedef void hx_onnx_importer(hx_import *import);

/* A row's variant is the function, the reduction or the operator, where there is a choice. */
hx_onnx_importer hx_onnx_unary, hx_onnx_selu, hx_onnx_is_inf, hx_onnx_gelu, hx_onnx_swish, hx_onnx_hard_swish,
    hx_onnx_mish, hx_onnx_binary, hx_onnx_mean, hx_onnx_mod, hx_onnx_bit_shift, hx_onnx_clip, hx_onnx_where,
    hx_onnx_cast, hx_onnx_cast_like;
hx_onnx_importer hx_onnx_plain, hx_onnx_identity, hx_onnx_dropout, hx_onnx_reshape, hx_onnx_flatten, hx_onnx_squeeze,
    hx_onnx_shape, hx_onnx_size, hx_onnx_transpose, hx_onnx_concat, hx_onnx_split, hx_onnx_slice, hx_onnx_pad,
    hx_onnx_trilu, hx_onnx_constant_of_shape, hx_onnx_one_hot, hx_onnx_non_zero, hx_onnx_compress, hx_onnx_gather,
    hx_onnx_gather_elements, hx_onnx_gather_nd, hx_onnx_scatter;
hx_onnx_importer hx_onnx_reduce, hx_onnx_arg_best, hx_onnx_top_k, hx_onnx_cum_sum, hx_onnx_softmax, hx_onnx_layer_norm,
    hx_onnx_lp_norm, hx_onnx_matmul, hx_onnx_gemm, hx_onnx_einsum;

#define HX_TENSOR_ATTRIBUTES(...) ((hx_attributes){.tensor = {__VA_ARGS__}})

hx_value_id hx_emit_binary(hx_import *import, hx_binary function, hx_value_id a, hx_value_id b);
hx_value_id hx_emit_cast(hx_import *import, hx_value_id value, hx_type type);
hx_value_id hx_emit_cast_like(hx_import *import, hx_value_id value, hx_value_id like);
/* A scalar of the type of `like`. */
hx_value_id hx_emit_number(hx_import *import, double number, hx_value_id like);
hx_value_id hx_emit_shape(hx_import *import, hx_value_id value);
hx_value_id hx_emit_reduce(hx_import *import, hx_reduction function, hx_value_id value, hx_value_id axes,
                           bool keep_dims);

/* A list of one. */
static inline hx_value_id hx_emit_int(hx_import *import, int64_t value) {
    return hx_import_add_ints(import, &value, 1);
}

/* What began as an attribute and became an input in a later opset. HX_NO_VALUE if it is neither. */
hx_value_id hx_import_operand(hx_import *import, size_t input, const char *attribute);
/* Likewise, but then it fails. */
hx_value_id hx_import_required_operand(hx_import *import, size_t input, const char *attribute);
/* Fails if any input is absent. */
void hx_import_require_inputs(hx_import *import);

#endif
