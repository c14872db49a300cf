/* The shape rules of the spatial operators. */
#include "graph/operator_info.h"
#include "graph/spatial_geometry.h"
#include "graph/tensor_geometry.h"

static hearth_error *layout_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *x = &tensors[node->inputs[0]];
    hx_tensor *output = &tensors[node->outputs[0]];
    size_t rank = x->shape.rank;
    output->type = x->type;
    output->shape = x->shape;
    for (size_t i = 1; i < rank; i++) {
        size_t next = i + 1 < rank ? i + 1 : 1;
        if (node->op == HX_OP_CHANNELS_LAST)
            output->shape.dims[i] = x->shape.dims[next];
        else
            output->shape.dims[next] = x->shape.dims[i];
    }
    return NULL;
}

static hearth_error *window_rule(const hx_node *node, hx_tensor *tensors) {
    hx_geometry geometry;
    const char *reason = hx_geometry_of(node, tensors, &geometry);
    if (reason || tensors[node->inputs[0]].type != HX_F32)
        return hx_node_refuse(node, tensors, reason ? reason : "it needs float32");
    for (size_t i = 0; i < node->output_count; i++) {
        tensors[node->outputs[i]].type = i ? HX_I64 : HX_F32;
        tensors[node->outputs[i]].shape = geometry.shape;
    }
    return NULL;
}

static bool is_absent_or(const hx_tensor *tensor, hx_type type, size_t count) {
    return !tensor || (tensor->type == type && hx_shape_count(&tensor->shape) == count);
}

static const char *check_operands(const hx_node *node, const hx_tensor *tensors, hx_geometry *geometry) {
    hx_type input = tensors[node->inputs[HX_CONV_INPUT]].type, weight = tensors[node->inputs[HX_CONV_WEIGHT]].type;
    const hx_tensor *zeros = hx_node_input(node, tensors, HX_CONV_WEIGHT_ZERO);
    const hx_tensor *residual = hx_node_input(node, tensors, HX_CONV_RESIDUAL);
    if (hx_type_is_byte(input) ? !hx_type_is_byte(weight) : input != HX_F32 || weight != HX_F32)
        return "it needs an input and a weight that are both float32 or both bytes";
    if (!is_absent_or(hx_node_input(node, tensors, HX_CONV_SCALE), HX_F32, geometry->outputs) ||
        !is_absent_or(hx_node_input(node, tensors, HX_CONV_BIAS), HX_F32, geometry->outputs))
        return "it needs a bias for each output channel";
    if (!is_absent_or(hx_node_input(node, tensors, HX_CONV_INPUT_ZERO), input, 1) ||
        !(is_absent_or(zeros, weight, 1) || is_absent_or(zeros, weight, geometry->outputs)))
        return "its zero points do not match its input and weight";
    if (residual &&
        (residual->type != HX_F32 || residual->shape.rank != geometry->shape.rank ||
         hx_columns(residual) != geometry->outputs || !hx_broadcast_with(&geometry->shape, &residual->shape)))
        return "what is added to its result has another shape";
    return NULL;
}

static hearth_error *conv_rule(const hx_node *node, hx_tensor *tensors) {
    hx_geometry geometry;
    const char *reason = hx_geometry_of(node, tensors, &geometry);
    if (!reason)
        reason = check_operands(node, tensors, &geometry);
    if (reason)
        return hx_node_refuse(node, tensors, reason);
    bool gives_sums = tensors[node->inputs[HX_CONV_INPUT]].type != HX_F32 && node->inputs[HX_CONV_SCALE] == HX_NO_VALUE;
    tensors[node->outputs[0]].type = gives_sums                                          ? HX_I32
                                     : node->attributes.spatial.finish.coding.scale != 0 ? HX_U8
                                                                                         : HX_F32;
    tensors[node->outputs[0]].shape = geometry.shape;
    return NULL;
}

const hx_operator_info hx_spatial_operators[HX_OP_COUNT] = {
    [HX_OP_CHANNELS_LAST] = {"channels_last", .rule = layout_rule},
    [HX_OP_CHANNELS_FIRST] = {"channels_first", .rule = layout_rule},
    [HX_OP_CONV] = {"conv", .rule = conv_rule},
    [HX_OP_OVERLAP_ADD] = {"overlap_add", .rule = window_rule},
    [HX_OP_POOL] = {"pool", .rule = window_rule},
};
