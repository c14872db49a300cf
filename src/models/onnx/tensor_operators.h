/* The import functions of ONNX's standard operators. */
#ifndef HX_MODELS_ONNX_TENSOR_OPERATORS_H
#define HX_MODELS_ONNX_TENSOR_OPERATORS_H

#include "models/onnx/tensor_steps.h"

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

#endif
