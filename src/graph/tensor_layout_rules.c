/* The shape rules of the tensor operators that move elements. */
#include "base/memory.h"
#include "graph/tensor_rules.h"

static const char too_many_dimensions[] = "the result would have more than 8 dimensions";

/* For a lone output of the first input's type. */
static hearth_error *give(const hx_node *node, hx_tensor *tensors, hx_shape shape) {
    return hx_rule_give(node, tensors, 0, hx_rule_input(node, tensors, 0)->type, shape);
}

static hx_shape input_shape(const hx_node *node, const hx_tensor *tensors, size_t index) {
    return hx_rule_input(node, tensors, index)->shape;
}

static hearth_error *find_axis(const hx_node *node, const hx_tensor *tensors, int64_t axis, size_t *place) {
    return hx_rule_axis(node, tensors, axis, hx_rule_input(node, tensors, 0)->shape.rank, place);
}

static bool is_short_list(const hx_tensor *list) {
    return hx_holds_indices(list) && hx_shape_count(&list->shape) <= HX_MAX_RANK;
}

static bool read_sizes(const hx_tensor *list, hx_shape *shape) {
    if (!is_short_list(list))
        return false;
    *shape = (hx_shape){.rank = hx_shape_count(&list->shape)};
    for (size_t i = 0; i < shape->rank; i++) {
        if (hx_index_at(list, i) < 0)
            return false;
        shape->dims[i] = (size_t)hx_index_at(list, i);
    }
    return true;
}

hearth_error *hx_identity_rule(const hx_node *node, hx_tensor *tensors) {
    return give(node, tensors, input_shape(node, tensors, 0));
}

hearth_error *hx_bit_cast_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *x = hx_rule_input(node, tensors, 0);
    hx_type type = node->attributes.tensor.cast_to;
    if (x->type == HX_STRING || hx_type_bytes(x->type, 1) != hx_type_bytes(type, 1))
        return hx_node_refuse(node, tensors, "it needs numbers as wide as those that it gives");
    return hx_rule_give(node, tensors, 0, type, x->shape);
}

static bool reshape(const hx_shape *from, const hx_tensor *list, bool allow_zero, hx_shape *shape) {
    size_t count = hx_shape_count(from), known = 1, *open = NULL;
    *shape = (hx_shape){.rank = hx_shape_count(&list->shape)};
    for (size_t i = 0; i < shape->rank; i++) {
        int64_t size = hx_index_at(list, i);
        bool kept = size == 0 && !allow_zero;
        if (size == -1 && !open) {
            open = &shape->dims[i];
            continue;
        }
        if (size < 0 || (kept && i >= from->rank))
            return false;
        shape->dims[i] = kept ? from->dims[i] : (size_t)size;
        if (!hx_multiply(known, shape->dims[i], &known))
            return false;
    }
    if (!open)
        return known == count;
    *open = known ? count / known : 0;
    return known && count % known == 0;
}

hearth_error *hx_reshape_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *list = hx_rule_input(node, tensors, 1);
    hx_shape shape;
    if (!is_short_list(list))
        return hx_node_refuse(node, tensors, "the new shape must be up to 8 integers");
    if (reshape(&hx_rule_input(node, tensors, 0)->shape, list, node->attributes.tensor.allow_zero, &shape))
        return give(node, tensors, shape);
    hx_buffer reason = {0};
    hx_buffer_append_text(&reason, "its elements do not make the shape [");
    for (size_t i = 0; i < shape.rank; i++)
        hx_buffer_format(&reason, "%s%lld", i ? ", " : "", (long long)hx_index_at(list, i));
    hx_buffer_append_byte(&reason, ']');
    hearth_error *error = hx_node_refuse(node, tensors, hx_buffer_text(&reason));
    hx_buffer_free(&reason);
    return error;
}

hearth_error *hx_flatten_rule(const hx_node *node, hx_tensor *tensors) {
    hx_shape x = input_shape(node, tensors, 0);
    size_t axis = x.rank;
    if (node->attributes.tensor.axis != (int64_t)x.rank)
        HX_TRY(find_axis(node, tensors, node->attributes.tensor.axis, &axis));
    return give(node, tensors, hx_matrix(hx_dims_product(&x, 0, axis), hx_dims_product(&x, axis, x.rank)));
}

hearth_error *hx_squeeze_rule(const hx_node *node, hx_tensor *tensors) {
    hx_shape x = input_shape(node, tensors, 0), shape = {0};
    hx_axes axes;
    if (!hx_read_axes(hx_node_input(node, tensors, 1), x.rank, 0, &axes))
        return hx_node_refuse(node, tensors, "its axes are out of range or repeated");
    for (size_t i = 0; i < x.rank; i++) {
        if (axes.has[i] && x.dims[i] != 1)
            return hx_node_refuse(node, tensors, "only a dimension of size 1 can be removed");
        if (axes.count ? !axes.has[i] : x.dims[i] != 1)
            shape.dims[shape.rank++] = x.dims[i];
    }
    return give(node, tensors, shape);
}

hearth_error *hx_unsqueeze_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *list = hx_rule_input(node, tensors, 1);
    hx_shape x = input_shape(node, tensors, 0), shape = {.rank = x.rank + hx_shape_count(&list->shape)};
    hx_axes axes;
    if (shape.rank > HX_MAX_RANK)
        return hx_node_refuse(node, tensors, too_many_dimensions);
    if (!hx_read_axes(list, shape.rank, 0, &axes))
        return hx_node_refuse(node, tensors, "its axes are out of range or repeated");
    for (size_t i = 0, next = 0; i < shape.rank; i++)
        shape.dims[i] = axes.has[i] ? 1 : x.dims[next++];
    return give(node, tensors, shape);
}

hearth_error *hx_shape_of_rule(const hx_node *node, hx_tensor *tensors) {
    return hx_rule_give(node, tensors, 0, HX_I64, hx_vector(input_shape(node, tensors, 0).rank));
}

hearth_error *hx_transpose_rule(const hx_node *node, hx_tensor *tensors) {
    hx_shape x = input_shape(node, tensors, 0), shape = x;
    size_t order[HX_MAX_RANK];
    if (!hx_permutation_of(node, tensors, order))
        return hx_node_refuse(node, tensors, "its order is no permutation of the dimensions");
    for (size_t i = 0; i < x.rank; i++)
        shape.dims[i] = x.dims[order[i]];
    return give(node, tensors, shape);
}

hearth_error *hx_concat_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *first = hx_rule_input(node, tensors, 0);
    hx_shape shape = first->shape;
    size_t axis, total = 0;
    HX_TRY(find_axis(node, tensors, node->attributes.tensor.axis, &axis));
    for (size_t i = 0; i < node->input_count; i++) {
        const hx_tensor *part = hx_rule_input(node, tensors, i);
        shape.dims[axis] = axis < part->shape.rank ? part->shape.dims[axis] : 0;
        if (part->type != first->type || !hx_shape_equal(&part->shape, &shape) ||
            !hx_add(total, shape.dims[axis], &total))
            return hx_node_refuse(node, tensors, "they may differ only along its axis");
    }
    shape.dims[axis] = total;
    return give(node, tensors, shape);
}

hearth_error *hx_split_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *x = hx_rule_input(node, tensors, 0), *sizes = hx_node_input(node, tensors, 1);
    hx_shape shape = x->shape;
    size_t axis;
    HX_TRY(find_axis(node, tensors, node->attributes.tensor.axis, &axis));
    if (sizes && (!hx_holds_indices(sizes) || hx_shape_count(&sizes->shape) != node->output_count))
        return hx_node_refuse(node, tensors, "it needs one size for each part");
    size_t left = shape.dims[axis], even = hx_divide_up(left, node->output_count), part = 0;
    for (; part < node->output_count; part++) {
        shape.dims[axis] = sizes ? (size_t)hx_index_at(sizes, part) : HX_MIN(even, left);
        if (shape.dims[axis] > left)
            break;
        left -= shape.dims[axis];
        HX_TRY(hx_rule_give(node, tensors, part, x->type, shape));
    }
    return left || part < node->output_count ? hx_node_refuse(node, tensors, "the parts do not add up") : NULL;
}

hearth_error *hx_slice_rule(const hx_node *node, hx_tensor *tensors) {
    hx_slice slice;
    if (!hx_slice_of(node, tensors, &slice))
        return hx_node_refuse(node, tensors,
                              "it needs distinct axes, each with a start, an end and a step other than 0");
    return give(node, tensors, slice.shape);
}

hearth_error *hx_expand_rule(const hx_node *node, hx_tensor *tensors) {
    hx_shape x = input_shape(node, tensors, 0), shape;
    if (!read_sizes(hx_rule_input(node, tensors, 1), &shape))
        return hx_node_refuse(node, tensors, "the new shape must be up to 8 integers, none negative");
    if (!hx_broadcast_with(&shape, &x))
        return hx_node_refuse(node, tensors, "it does not broadcast to the new shape");
    return give(node, tensors, shape);
}

hearth_error *hx_tile_rule(const hx_node *node, hx_tensor *tensors) {
    hx_shape shape = input_shape(node, tensors, 0), repeats;
    if (!read_sizes(hx_rule_input(node, tensors, 1), &repeats) || repeats.rank != shape.rank)
        return hx_node_refuse(node, tensors, "it needs a count for each dimension, none negative");
    for (size_t i = 0; i < shape.rank; i++)
        if (!hx_multiply(shape.dims[i], repeats.dims[i], &shape.dims[i]))
            shape.dims[i] = SIZE_MAX;
    return give(node, tensors, shape);
}

hearth_error *hx_pad_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *x = hx_rule_input(node, tensors, 0), *value = hx_node_input(node, tensors, 2);
    hx_shape shape = x->shape;
    hx_margins margins[HX_MAX_RANK];
    if (value && (value->type != x->type || hx_shape_count(&value->shape) != 1))
        return hx_node_refuse(node, tensors, "it needs one value of the tensor's type");
    if (!hx_margins_of(node, tensors, margins))
        return hx_node_refuse(node, tensors, "it needs two amounts for each axis, which remove no more than there is");
    for (size_t i = 0; i < shape.rank; i++) {
        shape.dims[i] = margins[i].before + margins[i].kept + margins[i].after;
        if (shape.dims[i] && !margins[i].kept && node->attributes.tensor.padding != HX_PAD_CONSTANT)
            return hx_node_refuse(node, tensors, "an empty dimension has nothing to repeat");
    }
    return give(node, tensors, shape);
}

hearth_error *hx_triangle_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *x = hx_rule_input(node, tensors, 0), *diagonal = hx_node_input(node, tensors, 1);
    if (x->shape.rank < 2 || x->type == HX_STRING || (diagonal && !hx_is_one_index(diagonal)))
        return hx_node_refuse(node, tensors, "it needs matrices of numbers, and one integer for the diagonal");
    return give(node, tensors, x->shape);
}

static hearth_error *check_indices(const hx_node *node, const hx_tensor *tensors) {
    return hx_holds_indices(hx_rule_input(node, tensors, 1))
               ? NULL
               : hx_node_refuse(node, tensors, "indices must be I32 or I64");
}

hearth_error *hx_gather_rule(const hx_node *node, hx_tensor *tensors) {
    hx_shape x = input_shape(node, tensors, 0), indices = input_shape(node, tensors, 1), shape = x;
    HX_TRY(check_indices(node, tensors));
    size_t axis;
    HX_TRY(find_axis(node, tensors, node->attributes.tensor.axis, &axis));
    shape.rank = axis;
    if (!hx_append_dims(&shape, &indices, 0, indices.rank) || !hx_append_dims(&shape, &x, axis + 1, x.rank))
        return hx_node_refuse(node, tensors, too_many_dimensions);
    return give(node, tensors, shape);
}

static hearth_error *check_elements(const hx_node *node, const hx_tensor *tensors, int64_t along) {
    hx_shape x = input_shape(node, tensors, 0), indices = input_shape(node, tensors, 1);
    size_t axis;
    HX_TRY(check_indices(node, tensors));
    HX_TRY(find_axis(node, tensors, along, &axis));
    bool fits = indices.rank == x.rank;
    for (size_t i = 0; fits && i < x.rank; i++)
        fits = i == axis || indices.dims[i] <= x.dims[i];
    return fits ? NULL : hx_node_refuse(node, tensors, "the indices must fit the tensor in every other dimension");
}

hearth_error *hx_gather_elements_rule(const hx_node *node, hx_tensor *tensors) {
    HX_TRY(check_elements(node, tensors, node->attributes.tensor.axis));
    return give(node, tensors, input_shape(node, tensors, 1));
}

/* The shape of what rows of coordinates select. */
static hearth_error *select_by_rows(const hx_node *node, const hx_tensor *tensors, size_t shared, hx_shape *shape) {
    hx_shape x = input_shape(node, tensors, 0);
    size_t coordinates = hx_columns(hx_rule_input(node, tensors, 1));
    HX_TRY(check_indices(node, tensors));
    *shape = input_shape(node, tensors, 1);
    bool fits = shared < shape->rank && shared <= x.rank && coordinates <= x.rank - shared;
    for (size_t i = 0; fits && i < shared; i++)
        fits = shape->dims[i] == x.dims[i];
    if (!fits)
        return hx_node_refuse(node, tensors, "the rows of indices are no coordinates in the tensor");
    shape->rank--;
    return hx_append_dims(shape, &x, shared + coordinates, x.rank) ? NULL
                                                                   : hx_node_refuse(node, tensors, too_many_dimensions);
}

hearth_error *hx_gather_nd_rule(const hx_node *node, hx_tensor *tensors) {
    hx_shape shape;
    HX_TRY(select_by_rows(node, tensors, (size_t)node->attributes.tensor.batch_rank, &shape));
    return give(node, tensors, shape);
}

static hearth_error *scatter(const hx_node *node, hx_tensor *tensors, hx_shape selected) {
    const hx_tensor *x = hx_rule_input(node, tensors, 0), *updates = hx_rule_input(node, tensors, 2);
    if (updates->type != x->type || !hx_shape_equal(&updates->shape, &selected))
        return hx_node_refuse(node, tensors, "the updates do not match what the indices select");
    if (x->type == HX_STRING && node->attributes.tensor.scatter.combines)
        return hx_node_refuse(node, tensors, "strings can only be replaced");
    return give(node, tensors, x->shape);
}

hearth_error *hx_scatter_elements_rule(const hx_node *node, hx_tensor *tensors) {
    HX_TRY(check_elements(node, tensors, node->attributes.tensor.scatter.axis));
    return scatter(node, tensors, input_shape(node, tensors, 1));
}

hearth_error *hx_scatter_nd_rule(const hx_node *node, hx_tensor *tensors) {
    hx_shape selected;
    HX_TRY(select_by_rows(node, tensors, 0, &selected));
    return scatter(node, tensors, selected);
}
