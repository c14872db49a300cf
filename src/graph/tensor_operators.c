#include <inttypes.h>
#include <stdio.h>

#include "base/memory.h"
#include "graph/tensor_rules.h"

hearth_error *hx_rule_give(const hx_node *node, hx_tensor *tensors, size_t output, hx_type type, hx_shape shape) {
    size_t bytes = sizeof(hx_string); /* the widest element */
    for (size_t i = 0; i < shape.rank; i++)
        if (!hx_multiply(bytes, HX_MAX(shape.dims[i], 1), &bytes) || bytes > PTRDIFF_MAX)
            return hx_node_refuse(node, tensors, "the result would be too large");
    tensors[node->outputs[output]].type = type;
    tensors[node->outputs[output]].shape = shape;
    return NULL;
}

hearth_error *hx_rule_axis(const hx_node *node, const hx_tensor *tensors, int64_t axis, size_t rank, size_t *place) {
    *place = hx_place_of(axis, rank);
    if (*place < rank)
        return NULL;
    char reason[48];
    snprintf(reason, sizeof reason, "there is no axis %" PRId64, axis);
    return hx_node_refuse(node, tensors, reason);
}

bool hx_append_dims(hx_shape *shape, const hx_shape *from, size_t first, size_t end) {
    if (shape->rank + end - first > HX_MAX_RANK)
        return false;
    for (size_t i = first; i < end; i++)
        shape->dims[shape->rank++] = from->dims[i];
    return true;
}

const hx_operator_info hx_tensor_operators[HX_OP_COUNT] = {
    [HX_OP_UNARY] = {"unary", hx_unary_rule, .row_wise = true},
    [HX_OP_BINARY] = {"binary", .rule = hx_binary_rule},
    [HX_OP_WHERE] = {"where", .rule = hx_where_rule},
    [HX_OP_CAST] = {"cast", hx_cast_rule, .row_wise = true},
    [HX_OP_IDENTITY] = {"identity", hx_identity_rule, .row_wise = true, .is_view = true},
    [HX_OP_BIT_CAST] = {"bit_cast", hx_bit_cast_rule, .is_view = true},
    [HX_OP_RESHAPE] = {"reshape", hx_reshape_rule, .is_view = true},
    [HX_OP_FLATTEN] = {"flatten", hx_flatten_rule, .is_view = true},
    [HX_OP_SQUEEZE] = {"squeeze", hx_squeeze_rule, .is_view = true},
    [HX_OP_UNSQUEEZE] = {"unsqueeze", hx_unsqueeze_rule, .is_view = true},
    [HX_OP_SHAPE] = {"shape", .rule = hx_shape_of_rule},
    [HX_OP_TRANSPOSE] = {"transpose", .rule = hx_transpose_rule},
    [HX_OP_CONCAT] = {"concat", .rule = hx_concat_rule},
    [HX_OP_SPLIT] = {"split", .rule = hx_split_rule},
    [HX_OP_SLICE] = {"slice", .rule = hx_slice_rule},
    [HX_OP_EXPAND] = {"expand", .rule = hx_expand_rule},
    [HX_OP_TILE] = {"tile", .rule = hx_tile_rule},
    [HX_OP_PAD] = {"pad", .rule = hx_pad_rule},
    [HX_OP_TRIANGLE] = {"triangle", .rule = hx_triangle_rule},
    [HX_OP_RANGE] = {"range", .rule = hx_range_rule},
    [HX_OP_ONE_HOT] = {"one_hot", .rule = hx_one_hot_rule},
    [HX_OP_NON_ZERO] = {.name = "non_zero"},
    [HX_OP_GATHER] = {"gather", .rule = hx_gather_rule},
    [HX_OP_GATHER_ELEMENTS] = {"gather_elements", .rule = hx_gather_elements_rule},
    [HX_OP_GATHER_ND] = {"gather_nd", .rule = hx_gather_nd_rule},
    [HX_OP_SCATTER_ELEMENTS] = {"scatter_elements", .rule = hx_scatter_elements_rule},
    [HX_OP_SCATTER_ND] = {"scatter_nd", .rule = hx_scatter_nd_rule},
    [HX_OP_REDUCE] = {"reduce", .rule = hx_reduce_rule},
    [HX_OP_ARG_BEST] = {"arg_best", .rule = hx_arg_best_rule},
    [HX_OP_TOP_K] = {"top_k", .rule = hx_top_k_rule},
    [HX_OP_RUNNING_SUM] = {"running_sum", .rule = hx_running_sum_rule},
    [HX_OP_UNIQUE] = {.name = "unique"},
    [HX_OP_FOURIER] = {"fourier", .rule = hx_fourier_rule},
    [HX_OP_RESIZE] = {"resize", .rule = hx_resize_rule},
    [HX_OP_GRID_SAMPLE] = {"grid_sample", .rule = hx_grid_sample_rule},
    [HX_OP_REGION_ALIGN] = {"region_align", .rule = hx_region_align_rule},
    [HX_OP_SUPPRESS_BOXES] = {.name = "suppress_boxes"},
    [HX_OP_SOFTMAX] = {"softmax", .rule = hx_softmax_rule},
    [HX_OP_LOG_SOFTMAX] = {"log_softmax", .rule = hx_softmax_rule},
    [HX_OP_MATMUL] = {"matmul", .rule = hx_matmul_rule},
    [HX_OP_LAYER_NORM] = {"layer_norm", .rule = hx_layer_norm_rule},
};
