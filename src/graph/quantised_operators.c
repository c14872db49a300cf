#include "graph/tensor_rules.h"

bool hx_quantised_parameter_shape(const hx_shape *values, const hx_shape *parameter, int64_t axis, hx_shape *shape) {
    size_t place = hx_place_of(axis, values->rank);
    *shape = *parameter;
    if (hx_shape_count(parameter) == 1) {
        shape->rank = 0;
    } else if (parameter->rank == 1 && place < values->rank) {
        while (shape->rank < values->rank - place)
            shape->dims[shape->rank++] = 1;
    } else if (parameter->rank != values->rank || parameter->rank == 1) {
        return false;
    }
    hx_shape both = *values;
    return hx_broadcast_with(&both, shape) && hx_shape_equal(&both, values);
}

static bool holds_codes(const hx_tensor *tensor) {
    return tensor->type == HX_I8 || tensor->type == HX_U8 || tensor->type == HX_I16 || tensor->type == HX_U16;
}

static hearth_error *give_if_parameters_fit(const hx_node *node, hx_tensor *tensors, hx_type type) {
    hx_shape shape = hx_rule_input(node, tensors, HX_QUANTISED_VALUES)->shape, broadcast;
    for (size_t i = HX_QUANTISED_SCALE; i <= HX_QUANTISED_ZERO; i++) {
        const hx_tensor *parameter = hx_node_input(node, tensors, i);
        if (parameter &&
            !hx_quantised_parameter_shape(&shape, &parameter->shape, node->attributes.quantised.axis, &broadcast))
            return hx_node_refuse(node, tensors, "its scale or zero point does not match its axis");
    }
    return hx_rule_give(node, tensors, 0, type, shape);
}

static hearth_error *quantise_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *x = hx_rule_input(node, tensors, HX_QUANTISED_VALUES);
    const hx_tensor *zero = hx_rule_input(node, tensors, HX_QUANTISED_ZERO);
    if ((x->type != HX_F32 && x->type != HX_I32) || hx_rule_input(node, tensors, HX_QUANTISED_SCALE)->type != HX_F32 ||
        !holds_codes(zero))
        return hx_node_refuse(node, tensors, "it makes integers of 8 or 16 bits from floats");
    return give_if_parameters_fit(node, tensors, zero->type);
}

static hearth_error *dequantise_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *codes = hx_rule_input(node, tensors, HX_QUANTISED_VALUES);
    const hx_tensor *scale = hx_node_input(node, tensors, HX_QUANTISED_SCALE);
    const hx_tensor *zero = hx_node_input(node, tensors, HX_QUANTISED_ZERO);
    if (!(holds_codes(codes) || (scale && codes->type == HX_I32)) || (scale && scale->type != HX_F32) ||
        (zero && zero->type != codes->type))
        return hx_node_refuse(node, tensors, "it needs narrow integers, a float scale, and a zero point of their type");
    return give_if_parameters_fit(node, tensors, scale ? HX_F32 : HX_I32);
}

static hearth_error *dynamic_quantise_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *x = hx_rule_input(node, tensors, 0);
    if (x->type != HX_F32)
        return hx_node_refuse(node, tensors, "it needs floats");
    HX_TRY(hx_rule_give(node, tensors, HX_QUANTISED_SCALE, HX_F32, (hx_shape){0}));
    HX_TRY(hx_rule_give(node, tensors, HX_QUANTISED_ZERO, HX_U8, (hx_shape){0}));
    return hx_rule_give(node, tensors, HX_QUANTISED_VALUES, HX_U8, x->shape);
}

static hearth_error *add_codes_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *a = hx_rule_input(node, tensors, 0), *b = hx_rule_input(node, tensors, 1);
    hx_shape shape = a->shape;
    if (a->type != HX_U8 || b->type != HX_U8 || !hx_broadcast_with(&shape, &b->shape))
        return hx_node_refuse(node, tensors, "it needs codes of its zero points' type, in shapes that broadcast");
    return hx_rule_give(node, tensors, 0, HX_U8, shape);
}

/* The linear node that reads coded rows could not tell their length from the padded one, so it is checked here. */
static hearth_error *code_rows_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *x = hx_rule_input(node, tensors, 0), *offsets = hx_node_input(node, tensors, 1);
    hx_shape shape = x->shape;
    if (x->type != HX_F32 || !shape.rank || hx_columns(x) != node->attributes.quantised.columns ||
        (offsets && (offsets->type != HX_I32 || offsets->shape.rank != 1 || !hx_columns(offsets))))
        return hx_node_refuse(node, tensors, "it needs rows of floats as long as those of the weights");
    shape.dims[shape.rank - 1] = hx_coded_row_bytes(hx_columns(x));
    return hx_rule_give(node, tensors, 0, HX_U8, shape);
}

const hx_operator_info hx_quantised_operators[HX_OP_COUNT] = {
    [HX_OP_QUANTISE] = {"quantise", .rule = quantise_rule},
    [HX_OP_DEQUANTISE] = {"dequantise", .rule = dequantise_rule},
    [HX_OP_DYNAMIC_QUANTISE] = {"dynamic_quantise", .rule = dynamic_quantise_rule},
    [HX_OP_ADD_CODES] = {"add_codes", .rule = add_codes_rule},
    [HX_OP_CODE_ROWS] = {"code_rows", .rule = code_rows_rule},
};
