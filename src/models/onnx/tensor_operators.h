/* The import functions of ONNX's standard operators, and the steps that they share. */
#ifndef HX_MODELS_ONNX_TENSOR_OPERATORS_H
#define HX_MODELS_ONNX_TENSOR_OPERATORS_H

#include "base/memory.h"
#include "models/onnx/contrib_operators.h"

typedef void hx_onnx_importer(hx_import *import);

/* A row's variant is the function, the reduction or the operator, where there is a choice. */
hx_onnx_importer hx_onnx_unary, hx_onnx_selu, hx_onnx_is_inf, hx_onnx_gelu, hx_onnx_swish, hx_onnx_hard_swish,
    hx_onnx_mish, hx_onnx_binary, hx_onnx_mean, hx_onnx_mod, hx_onnx_bit_shift, hx_onnx_clip, hx_onnx_where,
    hx_onnx_cast, hx_onnx_cast_like, hx_onnx_bit_cast;
hx_onnx_importer hx_onnx_plain, hx_onnx_identity, hx_onnx_dropout, hx_onnx_reshape, hx_onnx_flatten, hx_onnx_squeeze,
    hx_onnx_shape, hx_onnx_size, hx_onnx_transpose, hx_onnx_concat, hx_onnx_split, hx_onnx_slice, hx_onnx_pad,
    hx_onnx_trilu, hx_onnx_constant_of_shape, hx_onnx_one_hot, hx_onnx_non_zero, hx_onnx_compress, hx_onnx_gather,
    hx_onnx_gather_elements, hx_onnx_gather_nd, hx_onnx_scatter, hx_onnx_unique, hx_onnx_has_element;
hx_onnx_importer hx_onnx_reduce, hx_onnx_arg_best, hx_onnx_top_k, hx_onnx_cum_sum, hx_onnx_softmax, hx_onnx_layer_norm,
    hx_onnx_lp_norm, hx_onnx_matmul, hx_onnx_gemm, hx_onnx_einsum;
hx_onnx_importer hx_onnx_depth_to_space, hx_onnx_space_to_depth, hx_onnx_columns_to_image, hx_onnx_center_crop_pad,
    hx_onnx_eye_like, hx_onnx_reverse_sequence, hx_onnx_tensor_scatter;
hx_onnx_importer hx_onnx_group_norm, hx_onnx_mean_variance_norm, hx_onnx_local_response_norm, hx_onnx_loss;
hx_onnx_importer hx_onnx_attention, hx_onnx_flex_attention, hx_onnx_linear_attention, hx_onnx_causal_conv,
    hx_onnx_recurrent;
hx_onnx_importer hx_onnx_resize, hx_onnx_grid_sample, hx_onnx_affine_grid, hx_onnx_roi_align, hx_onnx_suppress_boxes;
hx_onnx_importer hx_onnx_window, hx_onnx_dft, hx_onnx_stft;

/* The variants of hx_onnx_recurrent are its numbers of gates. */
enum { HX_RNN = 1, HX_GRU = 3, HX_LSTM = 4 };
enum { HX_HANN, HX_HAMMING, HX_BLACKMAN };

#define HX_TENSOR_ATTRIBUTES(...) ((hx_attributes){.tensor = {__VA_ARGS__}})

/* A node of its first input's type whose attributes are all zero but for the axis. */
hx_value_id hx_emit_node(hx_import *import, hx_operator op, int64_t axis, const hx_value_id *inputs, size_t count);
#define HX_EMIT(import, op, ...) hx_emit_node(import, op, 0, HX_INPUTS(__VA_ARGS__))
#define HX_EMIT_ALONG(import, op, axis, ...) hx_emit_node(import, op, axis, HX_INPUTS(__VA_ARGS__))
/* A constant I64 vector. */
#define HX_EMIT_INTS(import, ...) \
    hx_import_add_ints(import, (const int64_t[]){__VA_ARGS__}, HX_COUNT(((const int64_t[]){__VA_ARGS__})))
/* Gives x the shape that these I64 vectors make together. */
#define HX_EMIT_RESHAPE(import, x, ...) HX_EMIT(import, HX_OP_RESHAPE, x, HX_EMIT(import, HX_OP_CONCAT, __VA_ARGS__))

hx_value_id hx_emit_unary(hx_import *import, hx_unary function, hx_value_id x);
hx_value_id hx_emit_unary_with(hx_import *import, hx_unary function, hx_value_id x, float alpha, float beta);
hx_value_id hx_emit_with_number(hx_import *import, hx_binary function, hx_value_id x, double number);
hx_value_id hx_emit_where(hx_import *import, hx_value_id condition, hx_value_id a, hx_value_id b);
hx_value_id hx_emit_binary(hx_import *import, hx_binary function, hx_value_id a, hx_value_id b);
hx_value_id hx_emit_cast(hx_import *import, hx_value_id value, hx_type type);
hx_value_id hx_emit_cast_like(hx_import *import, hx_value_id value, hx_value_id like);
/* A scalar of the type of `like`. */
hx_value_id hx_emit_number(hx_import *import, double number, hx_value_id like);
hx_value_id hx_emit_shape(hx_import *import, hx_value_id value);
hx_value_id hx_emit_reduce(hx_import *import, hx_reduction function, hx_value_id value, hx_value_id axes,
                           bool keep_dims);

/* A dimension's size, as a list of one. */
hx_value_id hx_emit_size(hx_import *import, hx_value_id value, int64_t axis);
/* The sizes of the dimensions from `first` up to `end`. */
hx_value_id hx_emit_sizes(hx_import *import, hx_value_id value, int64_t first, int64_t end);
hx_value_id hx_emit_reshape_like(hx_import *import, hx_value_id value, hx_value_id like);
/* The I64s from 0 up to `count`. */
hx_value_id hx_emit_count_up(hx_import *import, hx_value_id count);
/* The coordinates of every element of a tensor with these sizes, as I64 [rank, elements]. */
hx_value_id hx_emit_places(hx_import *import, hx_value_id sizes);
/* A vector with the rank of `like`, lying along one of its axes. */
hx_value_id hx_emit_along(hx_import *import, hx_value_id vector, int64_t axis, hx_value_id like);
/* Turns an axis into [windows, length]: every whole window that starts at a multiple of `step`. */
hx_value_id hx_emit_windows(hx_import *import, hx_value_id value, int64_t axis, hx_value_id length, hx_value_id step);

/* A list of one. */
static inline hx_value_id hx_emit_int(hx_import *import, int64_t value) {
    return hx_import_add_ints(import, &value, 1);
}

/* What began as an attribute and became an input in a later opset. HX_NO_VALUE if it is neither. */
hx_value_id hx_import_operand(hx_import *import, size_t input, const char *attribute);
/* Likewise, but then it fails. */
hx_value_id hx_import_required_operand(hx_import *import, size_t input, const char *attribute);
/* Sets as many of the node's outputs as it has. */
void hx_import_give(hx_import *import, const hx_value_id *values, size_t count);
/* Fails if any input is absent. */
void hx_import_require_inputs(hx_import *import);

/* Emits one step of a scan. `values` holds the states and then a slice of each sequence, and is to get the new states
 * and then the step's result. */
typedef void hx_step_emitter(hx_import *import, const void *context, hx_value_id *values);
/* Likewise `values` holds the first states and the sequences, and gets the last states and the stacked results. */
void hx_emit_scan(hx_import *import, hx_value_id *values, size_t state_count, size_t count, hx_scan_axis along,
                  hx_step_emitter *step, const void *context);
/* What the subgraph of this name makes of x; x itself if the node has none. */
hx_value_id hx_emit_subgraph(hx_import *import, const char *name, hx_value_id x);

#endif
