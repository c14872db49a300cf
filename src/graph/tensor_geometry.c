#include "graph/tensor_geometry.h"

#include "base/memory.h"

size_t hx_dims_product(const hx_shape *shape, size_t first, size_t end) {
    size_t product = 1;
    for (size_t i = first; i < end; i++)
        product *= shape->dims[i];
    return product;
}

bool hx_broadcast_with(hx_shape *shape, const hx_shape *other) {
    hx_shape both = {.rank = HX_MAX(shape->rank, other->rank)};
    for (size_t back = 1; back <= both.rank; back++) {
        size_t a = back <= shape->rank ? shape->dims[shape->rank - back] : 1;
        size_t b = back <= other->rank ? other->dims[other->rank - back] : 1;
        if (a != b && a != 1 && b != 1)
            return false;
        both.dims[both.rank - back] = a == 1 ? b : a;
    }
    *shape = both;
    return true;
}

static bool is_list_of(const hx_tensor *list, size_t count) {
    return hx_holds_indices(list) && hx_shape_count(&list->shape) == count;
}

bool hx_read_axes(const hx_tensor *list, size_t rank, size_t otherwise, hx_axes *axes) {
    *axes = (hx_axes){.count = list ? hx_shape_count(&list->shape) : otherwise};
    if (axes->count > rank || (list && !hx_holds_indices(list)))
        return false;
    for (size_t i = 0; i < axes->count; i++) {
        size_t axis = list ? hx_place_of(hx_index_at(list, i), rank) : i;
        if (axis >= rank || axes->has[axis])
            return false;
        axes->items[i] = axis;
        axes->has[axis] = true;
    }
    return true;
}

bool hx_reduced_axes(const hx_node *node, const hx_tensor *tensors, hx_axes *axes) {
    const hx_tensor *list = hx_node_input(node, tensors, 1);
    size_t rank = tensors[node->inputs[0]].shape.rank;
    return hx_read_axes(list && hx_shape_count(&list->shape) ? list : NULL, rank,
                        node->attributes.tensor.reduce.empty_is_none ? 0 : rank, axes);
}

bool hx_permutation_of(const hx_node *node, const hx_tensor *tensors, size_t order[HX_MAX_RANK]) {
    const hx_tensor *list = hx_node_input(node, tensors, 1);
    size_t rank = tensors[node->inputs[0]].shape.rank;
    hx_axes axes;
    if (!hx_read_axes(list, rank, rank, &axes))
        return false;
    size_t unmoved = rank - axes.count;
    for (size_t i = 0; i < unmoved; i++) {
        if (axes.has[i])
            return false;
        order[i] = i;
    }
    for (size_t i = unmoved; i < rank; i++)
        order[i] = list ? axes.items[i - unmoved] : rank - 1 - i;
    return true;
}

static uint64_t magnitude(int64_t value) {
    return value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
}

static int64_t clamped_place(int64_t index, int64_t size, int64_t least, int64_t most) {
    int64_t place = index < 0 ? index + size : index;
    return HX_MIN(HX_MAX(place, least), most);
}

static void slice_axis(hx_slice *slice, size_t axis, int64_t start, int64_t end, int64_t step) {
    int64_t size = (int64_t)slice->shape.dims[axis], back = step < 0;
    start = clamped_place(start, size, 0, size - back);
    end = clamped_place(end, size, -back, size - back);
    int64_t span = back ? start - end : end - start;
    slice->shape.dims[axis] = span > 0 ? hx_divide_up((size_t)span, magnitude(step)) : 0;
    slice->starts[axis] = span > 0 ? (size_t)start : 0;
    /* A step that is never taken may be too long to turn into bytes. */
    slice->steps[axis] = slice->shape.dims[axis] > 1 ? step : 1;
}

bool hx_slice_of(const hx_node *node, const hx_tensor *tensors, hx_slice *slice) {
    const hx_tensor *starts = &tensors[node->inputs[1]], *ends = &tensors[node->inputs[2]];
    const hx_tensor *steps = hx_node_input(node, tensors, 4);
    *slice = (hx_slice){.shape = tensors[node->inputs[0]].shape};
    hx_axes axes;
    if (!hx_read_axes(hx_node_input(node, tensors, 3), slice->shape.rank, hx_shape_count(&starts->shape), &axes) ||
        !is_list_of(starts, axes.count) || !is_list_of(ends, axes.count) || (steps && !is_list_of(steps, axes.count)))
        return false;
    for (size_t axis = 0; axis < slice->shape.rank; axis++)
        slice->steps[axis] = 1;
    for (size_t i = 0; i < axes.count; i++) {
        int64_t step = steps ? hx_index_at(steps, i) : 1;
        if (!step)
            return false;
        slice_axis(slice, axes.items[i], hx_index_at(starts, i), hx_index_at(ends, i), step);
    }
    return true;
}

static bool pad_axis(hx_margins *margins, int64_t before, int64_t after) {
    size_t first = magnitude(HX_MIN(before, 0)), cut = magnitude(HX_MIN(after, 0)), total;
    if (first > margins->kept || cut > margins->kept - first)
        return false;
    *margins = (hx_margins){first, margins->kept - first - cut, (size_t)HX_MAX(before, 0), (size_t)HX_MAX(after, 0)};
    return hx_add(margins->before + margins->after, margins->kept, &total);
}

bool hx_margins_of(const hx_node *node, const hx_tensor *tensors, hx_margins margins[HX_MAX_RANK]) {
    const hx_shape *shape = &tensors[node->inputs[0]].shape;
    const hx_tensor *amounts = &tensors[node->inputs[1]];
    hx_axes axes;
    if (!hx_read_axes(hx_node_input(node, tensors, 3), shape->rank, shape->rank, &axes) ||
        !is_list_of(amounts, 2 * axes.count))
        return false;
    for (size_t axis = 0; axis < shape->rank; axis++)
        margins[axis] = (hx_margins){.kept = shape->dims[axis]};
    for (size_t i = 0; i < axes.count; i++)
        if (!pad_axis(&margins[axes.items[i]], hx_index_at(amounts, i), hx_index_at(amounts, axes.count + i)))
            return false;
    return true;
}

static hx_shape batch_of(hx_shape shape) {
    shape.rank -= HX_MIN(shape.rank, 2);
    return shape;
}

bool hx_matmul_sizes_of(const hx_shape *left, const hx_shape *right, hx_matmul_sizes *sizes) {
    if (!left->rank || !right->rank)
        return false;
    *sizes = (hx_matmul_sizes){
        .batch = batch_of(*left),
        .left_batch = batch_of(*left),
        .right_batch = batch_of(*right),
        .rows = left->rank > 1 ? left->dims[left->rank - 2] : 1,
        .depth = left->dims[left->rank - 1],
        .columns = right->rank > 1 ? right->dims[right->rank - 1] : 1,
    };
    return right->dims[sizes->right_batch.rank] == sizes->depth &&
           hx_broadcast_with(&sizes->batch, &sizes->right_batch);
}
