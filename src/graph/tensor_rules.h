/* The shape rules of the tensor operators, and what they share. */
#ifndef HX_GRAPH_TENSOR_RULES_H
#define HX_GRAPH_TENSOR_RULES_H

#include "graph/operator_info.h"
#include "graph/tensor_geometry.h"

/* Of the operators that move elements. */
hx_shape_rule hx_identity_rule, hx_bit_cast_rule, hx_reshape_rule, hx_flatten_rule, hx_squeeze_rule, hx_unsqueeze_rule,
    hx_shape_of_rule, hx_transpose_rule, hx_concat_rule, hx_split_rule, hx_slice_rule, hx_expand_rule, hx_tile_rule,
    hx_pad_rule, hx_triangle_rule, hx_gather_rule, hx_gather_elements_rule, hx_gather_nd_rule, hx_scatter_elements_rule,
    hx_scatter_nd_rule;

/* Of those that compute. */
hx_shape_rule hx_unary_rule, hx_binary_rule, hx_where_rule, hx_cast_rule, hx_range_rule, hx_one_hot_rule,
    hx_reduce_rule, hx_arg_best_rule, hx_top_k_rule, hx_running_sum_rule, hx_softmax_rule, hx_matmul_rule,
    hx_layer_norm_rule;

/* Of those that sample images and signals. */
hx_shape_rule hx_resize_rule, hx_grid_sample_rule, hx_region_align_rule, hx_fourier_rule;

static inline const hx_tensor *hx_rule_input(const hx_node *node, const hx_tensor *tensors, size_t index) {
    return &tensors[node->inputs[index]];
}

/* Refuses a shape whose strides would overflow, even if it is empty. */
hearth_error *hx_rule_give(const hx_node *node, hx_tensor *tensors, size_t output, hx_type type, hx_shape shape);
/* Finds the axis among `rank`, or refuses. */
hearth_error *hx_rule_axis(const hx_node *node, const hx_tensor *tensors, int64_t axis, size_t rank, size_t *place);

static inline bool hx_is_one_index(const hx_tensor *tensor) {
    return hx_holds_indices(tensor) && hx_shape_count(&tensor->shape) == 1;
}

/* Adds the dimensions of `from` between `first` and `end`. False if they are too many. */
bool hx_append_dims(hx_shape *shape, const hx_shape *from, size_t first, size_t end);

#endif
