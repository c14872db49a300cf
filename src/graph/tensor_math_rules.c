/* The shape rules of the tensor operators that compute. */
#include <math.h>

#include "base/memory.h"
#include "graph/tensor_rules.h"

static const char wrong_type[] = "it is not defined for that type";

static bool is_number(hx_type type) {
    return hx_type_is_real(type) || hx_type_is_integer(type);
}

static bool is_bits(hx_type type) {
    return type == HX_BOOL || hx_type_is_integer(type);
}

hearth_error *hx_unary_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *x = hx_rule_input(node, tensors, 0);
    hx_unary function = node->attributes.tensor.unary.function;
    if (!(function == HX_NOT ? is_bits : function < HX_SQRT ? is_number : hx_type_is_real)(x->type))
        return hx_node_refuse(node, tensors, wrong_type);
    return hx_rule_give(node, tensors, 0, function == HX_IS_NAN || function == HX_IS_INFINITE ? HX_BOOL : x->type,
                        x->shape);
}

static hearth_error *give_broadcast(const hx_node *node, hx_tensor *tensors, hx_type type) {
    hx_shape shape = {0};
    for (size_t i = 0; i < node->input_count; i++)
        if (!hx_broadcast_with(&shape, &hx_rule_input(node, tensors, i)->shape))
            return hx_node_refuse(node, tensors, "their shapes do not broadcast");
    return hx_rule_give(node, tensors, 0, type, shape);
}

static bool binary_takes(hx_binary function, hx_type type) {
    if (function >= HX_SHIFT_LEFT)
        return type >= HX_U8 && type <= HX_U64;
    if (function >= HX_AND)
        return is_bits(type);
    return function == HX_EQUAL || is_number(type);
}

hearth_error *hx_binary_rule(const hx_node *node, hx_tensor *tensors) {
    hx_type a = hx_rule_input(node, tensors, 0)->type, b = hx_rule_input(node, tensors, 1)->type;
    hx_binary function = node->attributes.tensor.binary;
    if (a != b && function != HX_POWER)
        return hx_node_refuse(node, tensors, "their types differ");
    if (!binary_takes(function, a) || !binary_takes(function, b))
        return hx_node_refuse(node, tensors, wrong_type);
    return give_broadcast(node, tensors, hx_binary_compares(function) ? HX_BOOL : a);
}

hearth_error *hx_where_rule(const hx_node *node, hx_tensor *tensors) {
    hx_type type = hx_rule_input(node, tensors, 1)->type;
    if (hx_rule_input(node, tensors, 0)->type != HX_BOOL || hx_rule_input(node, tensors, 2)->type != type)
        return hx_node_refuse(node, tensors, "it needs a BOOL condition, and choices of one type");
    return give_broadcast(node, tensors, type);
}

hearth_error *hx_cast_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *like = hx_node_input(node, tensors, 1);
    return hx_rule_give(node, tensors, 0, like ? like->type : node->attributes.tensor.cast_to,
                        hx_rule_input(node, tensors, 0)->shape);
}

static int64_t integer_of(const hx_tensor *scalar) {
    return scalar->type == HX_I16 ? *(const int16_t *)scalar->data : hx_index_at(scalar, 0);
}

static double real_of(const hx_tensor *scalar) {
    if (!hx_type_is_real(scalar->type))
        return (double)integer_of(scalar);
    return scalar->type == HX_F32 ? *(const float *)scalar->data : *(const double *)scalar->data;
}

static size_t integer_steps(int64_t start, int64_t limit, int64_t step) {
    if (step > 0)
        return limit > start ? hx_divide_up((uint64_t)limit - (uint64_t)start, (uint64_t)step) : 0;
    return limit < start ? hx_divide_up((uint64_t)start - (uint64_t)limit, 0 - (uint64_t)step) : 0;
}

static size_t real_steps(double start, double limit, double step) {
    double steps = ceil((limit - start) / step);
    return steps <= 0 ? 0 : steps < 0x1p62 ? (size_t)steps : SIZE_MAX;
}

hearth_error *hx_range_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *start = hx_rule_input(node, tensors, 0), *limit = hx_rule_input(node, tensors, 1);
    const hx_tensor *step = hx_rule_input(node, tensors, 2);
    hx_type type = start->type;
    bool is_real = type == HX_F32 || type == HX_F64, fits = is_real || type == HX_I16 || hx_holds_indices(start);
    for (size_t i = 0; i < 3; i++)
        fits &= hx_rule_input(node, tensors, i)->type == type &&
                hx_shape_count(&hx_rule_input(node, tensors, i)->shape) == 1;
    if (!fits || real_of(step) == 0)
        return hx_node_refuse(node, tensors, "it needs three signed numbers of one type, and a step other than 0");
    size_t count = is_real ? real_steps(real_of(start), real_of(limit), real_of(step))
                           : integer_steps(integer_of(start), integer_of(limit), integer_of(step));
    return hx_rule_give(node, tensors, 0, type, hx_vector(count));
}

hearth_error *hx_one_hot_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *indices = hx_rule_input(node, tensors, 0), *depth = hx_rule_input(node, tensors, 1);
    const hx_tensor *values = hx_rule_input(node, tensors, 2);
    if (!hx_holds_indices(indices) || indices->shape.rank == HX_MAX_RANK || !hx_is_one_index(depth) ||
        hx_index_at(depth, 0) < 0 || hx_shape_count(&values->shape) != 2)
        return hx_node_refuse(node, tensors, "it needs indices, a depth that is not negative, and two values");
    size_t axis;
    HX_TRY(hx_rule_axis(node, tensors, node->attributes.tensor.axis, indices->shape.rank + 1, &axis));
    hx_shape shape = indices->shape;
    shape.dims[axis] = (size_t)hx_index_at(depth, 0);
    shape.rank = axis + 1;
    hx_append_dims(&shape, &indices->shape, axis, indices->shape.rank);
    return hx_rule_give(node, tensors, 0, values->type, shape);
}

static hx_shape reduced_shape(const hx_shape *x, const hx_axes *axes, bool keep_dims) {
    hx_shape shape = {0};
    for (size_t i = 0; i < x->rank; i++)
        if (keep_dims || !axes->has[i])
            shape.dims[shape.rank++] = axes->has[i] ? 1 : x->dims[i];
    return shape;
}

hearth_error *hx_reduce_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *x = hx_rule_input(node, tensors, 0);
    hx_axes axes;
    if (x->type == HX_STRING)
        return hx_node_refuse(node, tensors, wrong_type);
    if (!hx_reduced_axes(node, tensors, &axes))
        return hx_node_refuse(node, tensors, "its axes are out of range or repeated");
    return hx_rule_give(node, tensors, 0, x->type,
                        reduced_shape(&x->shape, &axes, node->attributes.tensor.reduce.keep_dims));
}

/* For an operator along an axis of its first input, whose type `takes` must accept. */
static hearth_error *find_axis(const hx_node *node, const hx_tensor *tensors, bool (*takes)(hx_type), int64_t axis,
                               size_t *place) {
    const hx_tensor *x = hx_rule_input(node, tensors, 0);
    HX_TRY(hx_rule_axis(node, tensors, axis, x->shape.rank, place));
    return takes(x->type) ? NULL : hx_node_refuse(node, tensors, wrong_type);
}

static hearth_error *give_like_input(const hx_node *node, hx_tensor *tensors) {
    return hx_rule_give(node, tensors, 0, hx_rule_input(node, tensors, 0)->type,
                        hx_rule_input(node, tensors, 0)->shape);
}

hearth_error *hx_arg_best_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_shape *x = &hx_rule_input(node, tensors, 0)->shape;
    hx_axes axes = {0};
    size_t axis;
    HX_TRY(find_axis(node, tensors, is_number, node->attributes.tensor.best.axis, &axis));
    axes.has[axis] = true;
    hx_shape shape = reduced_shape(x, &axes, node->attributes.tensor.best.keep_dims);
    if (!x->dims[axis] && hx_shape_count(&shape))
        return hx_node_refuse(node, tensors, "its axis is empty");
    return hx_rule_give(node, tensors, 0, HX_I64, shape);
}

hearth_error *hx_top_k_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *x = hx_rule_input(node, tensors, 0), *k = hx_rule_input(node, tensors, 1);
    hx_shape shape = x->shape;
    size_t axis;
    HX_TRY(find_axis(node, tensors, is_number, node->attributes.tensor.best.axis, &axis));
    if (!hx_is_one_index(k) || (uint64_t)hx_index_at(k, 0) > shape.dims[axis])
        return hx_node_refuse(node, tensors, "k must be one integer, from 0 to the length of its axis");
    shape.dims[axis] = (size_t)hx_index_at(k, 0);
    HX_TRY(hx_rule_give(node, tensors, 0, x->type, shape));
    return hx_rule_give(node, tensors, 1, HX_I64, shape);
}

hearth_error *hx_running_sum_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *along = hx_rule_input(node, tensors, 1);
    size_t axis;
    if (!hx_is_one_index(along))
        return hx_node_refuse(node, tensors, "its axis must be one integer");
    HX_TRY(find_axis(node, tensors, is_number, hx_index_at(along, 0), &axis));
    return give_like_input(node, tensors);
}

hearth_error *hx_softmax_rule(const hx_node *node, hx_tensor *tensors) {
    size_t axis;
    HX_TRY(find_axis(node, tensors, hx_type_is_real, node->attributes.tensor.axis, &axis));
    return give_like_input(node, tensors);
}

hearth_error *hx_matmul_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *a = hx_rule_input(node, tensors, 0), *b = hx_rule_input(node, tensors, 1);
    hx_matmul_sizes sizes;
    if (a->type != b->type || !is_number(a->type))
        return hx_node_refuse(node, tensors, "it needs numbers of one type");
    if (!hx_matmul_sizes_of(&a->shape, &b->shape, &sizes))
        return hx_node_refuse(node, tensors, "their shapes do not match");
    hx_shape shape = sizes.batch;
    if (a->shape.rank > 1)
        shape.dims[shape.rank++] = sizes.rows;
    if (b->shape.rank > 1)
        shape.dims[shape.rank++] = sizes.columns;
    return hx_rule_give(node, tensors, 0, a->type, shape);
}

hearth_error *hx_layer_norm_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *x = hx_rule_input(node, tensors, 0);
    hx_shape shape = x->shape;
    size_t axis;
    HX_TRY(find_axis(node, tensors, hx_type_is_real, node->attributes.tensor.layer_norm.axis, &axis));
    for (size_t i = 1; i <= 2; i++) {
        const hx_tensor *factor = hx_node_input(node, tensors, i);
        if (factor && (!hx_type_is_real(factor->type) || !hx_broadcast_with(&shape, &factor->shape) ||
                       !hx_shape_equal(&shape, &x->shape)))
            return hx_node_refuse(node, tensors, "its scale and bias must be floats that broadcast to the tensor");
    }
    for (size_t i = axis; i < shape.rank; i++)
        shape.dims[i] = 1;
    for (size_t i = 1; i < node->output_count; i++)
        HX_TRY(hx_rule_give(node, tensors, i, HX_F32, shape));
    return give_like_input(node, tensors);
}
