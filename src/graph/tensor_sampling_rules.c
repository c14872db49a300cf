/* The shape rules of the tensor operators that sample images and signals. */
#include <math.h>

#include "base/memory.h"
#include "graph/tensor_rules.h"

/* Exporters pass an empty list for an absent one. */
static const hx_tensor *filled_input(const hx_node *node, const hx_tensor *tensors, size_t index) {
    const hx_tensor *list = hx_node_input(node, tensors, index);
    return list && hx_shape_count(&list->shape) ? list : NULL;
}

static bool holds_floats(const hx_tensor *list, size_t count) {
    return list->type == HX_F32 && hx_shape_count(&list->shape) == count;
}

/* A size too large for any tensor stays so. */
static size_t rounded_down(double size) {
    return size < 0x1p62 ? (size_t)size : SIZE_MAX;
}

static bool resize_by_scales(const hx_tensor *scales, const hx_axes *axes, hx_resizing *resizing) {
    if (!holds_floats(scales, axes->count))
        return false;
    for (size_t i = 0; i < axes->count; i++) {
        float scale = ((const float *)scales->data)[i];
        size_t axis = axes->items[i], *size = &resizing->shape.dims[axis];
        if (!(scale > 0))
            return false;
        resizing->scales[axis] = scale;
        /* In floats, so that 0.7 of 10 is 7. */
        *size = scale == 1 ? *size : rounded_down(scale * (float)*size);
    }
    return true;
}

static bool resize_to_sizes(const hx_tensor *sizes, const hx_axes *axes, hx_fit fit, hx_resizing *resizing) {
    if (!hx_holds_indices(sizes) || hx_shape_count(&sizes->shape) != axes->count)
        return false;
    double common = NAN;
    for (size_t i = 0; i < axes->count; i++) {
        size_t axis = axes->items[i], size = resizing->shape.dims[axis];
        if (hx_index_at(sizes, i) < 0 || (!size && hx_index_at(sizes, i)))
            return false;
        resizing->scales[axis] = size ? (double)hx_index_at(sizes, i) / (double)size : 1;
        common = (fit == HX_FIT_WITHIN ? fmin : fmax)(common, resizing->scales[axis]);
    }
    for (size_t i = 0; i < axes->count; i++) {
        size_t axis = axes->items[i];
        resizing->scales[axis] = fit == HX_FIT_STRETCH ? resizing->scales[axis] : common;
        resizing->shape.dims[axis] = rounded_down(resizing->scales[axis] * (double)resizing->shape.dims[axis] + 0.5);
    }
    return true;
}

bool hx_resizing_of(const hx_node *node, const hx_tensor *tensors, hx_resizing *resizing) {
    const hx_tensor *region = filled_input(node, tensors, HX_RESIZE_REGION);
    const hx_tensor *scales = filled_input(node, tensors, HX_RESIZE_SCALES),
                    *sizes = filled_input(node, tensors, HX_RESIZE_SIZES);
    *resizing = (hx_resizing){.shape = hx_rule_input(node, tensors, 0)->shape};
    size_t rank = resizing->shape.rank;
    hx_axes axes;
    if (!hx_read_axes(hx_node_input(node, tensors, HX_RESIZE_AXES), rank, rank, &axes) || !scales == !sizes ||
        (region && !holds_floats(region, 2 * axes.count)))
        return false;
    for (size_t i = 0; i < rank; i++)
        resizing->scales[i] = resizing->ends[i] = 1;
    for (size_t i = 0; region && i < axes.count; i++) {
        resizing->starts[axes.items[i]] = ((const float *)region->data)[i];
        resizing->ends[axes.items[i]] = ((const float *)region->data)[axes.count + i];
    }
    return scales ? resize_by_scales(scales, &axes, resizing)
                  : resize_to_sizes(sizes, &axes, node->attributes.tensor.resize.fit, resizing);
}

hearth_error *hx_resize_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_resize_attributes *resize = &node->attributes.tensor.resize;
    hx_type type = hx_rule_input(node, tensors, 0)->type;
    hx_resizing resizing;
    if (type != HX_F32 && (resize->interpolation != HX_NEAREST || resize->alignment == HX_ALIGN_REGION))
        return hx_node_refuse(node, tensors, "it interpolates only F32");
    if (!hx_resizing_of(node, tensors, &resizing))
        return hx_node_refuse(node, tensors, "it needs either a scale above 0 or a size for each axis");
    return hx_rule_give(node, tensors, 0, type, resizing.shape);
}

static bool holds_images(const hx_tensor *x) {
    return x->type == HX_F32 && x->shape.rank >= 3 && x->shape.rank <= 5 &&
           hx_dims_product(&x->shape, 2, x->shape.rank);
}

hearth_error *hx_grid_sample_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *x = hx_rule_input(node, tensors, 0), *grid = hx_rule_input(node, tensors, 1);
    if (!holds_images(x) || grid->type != HX_F32 || grid->shape.rank != x->shape.rank ||
        grid->shape.dims[0] != x->shape.dims[0] || hx_columns(grid) != x->shape.rank - 2)
        return hx_node_refuse(node, tensors, "it needs images of 1 to 3 dimensions, and a grid of points for each");
    hx_shape shape = hx_matrix(x->shape.dims[0], x->shape.dims[1]);
    hx_append_dims(&shape, &grid->shape, 1, grid->shape.rank - 1);
    return hx_rule_give(node, tensors, 0, HX_F32, shape);
}

hearth_error *hx_region_align_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *x = hx_rule_input(node, tensors, 0), *images = hx_rule_input(node, tensors, 2);
    size_t count = hx_shape_count(&images->shape);
    if (!holds_images(x) || x->shape.rank != 4 || !hx_holds_indices(images) ||
        !holds_floats(hx_rule_input(node, tensors, 1), 4 * count))
        return hx_node_refuse(node, tensors, "it needs images, and for each region two corners and an image's index");
    for (size_t i = 0; i < count; i++)
        if ((uint64_t)hx_index_at(images, i) >= x->shape.dims[0])
            return hx_node_refuse(node, tensors, "a region's image is not in the batch");
    return hx_rule_give(node, tensors, 0, HX_F32,
                        (hx_shape){4,
                                   {count, x->shape.dims[1], node->attributes.tensor.regions.height,
                                    node->attributes.tensor.regions.width}});
}

size_t hx_fourier_length(const hx_node *node, const hx_tensor *tensors, size_t given) {
    const hx_tensor *length = hx_node_input(node, tensors, 1);
    if (length)
        return hx_is_one_index(length) && hx_index_at(length, 0) > 0 ? (size_t)hx_index_at(length, 0) : 0;
    return given && node->attributes.tensor.fourier.inverse && node->attributes.tensor.fourier.one_sided
               ? 2 * (given - 1)
               : given;
}

hearth_error *hx_fourier_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *x = hx_rule_input(node, tensors, 0), *along = hx_rule_input(node, tensors, 2);
    bool inverse = node->attributes.tensor.fourier.inverse, one_sided = node->attributes.tensor.fourier.one_sided;
    hx_shape shape = x->shape;
    size_t axis;
    if (!hx_type_is_real(x->type) || hx_columns(x) < 1 || hx_columns(x) > 2 || !hx_is_one_index(along))
        return hx_node_refuse(node, tensors, "it needs floats whose last dimension is 1 or 2, and one axis");
    HX_TRY(hx_rule_axis(node, tensors, hx_index_at(along, 0), shape.rank, &axis));
    size_t length = hx_fourier_length(node, tensors, shape.dims[axis]);
    if (!length || axis == shape.rank - 1)
        return hx_node_refuse(node, tensors, "it needs a length above 0, along any axis but the last");
    shape.dims[axis] = one_sided && !inverse ? length / 2 + 1 : length;
    shape.dims[shape.rank - 1] = one_sided && inverse ? 1 : 2;
    return hx_rule_give(node, tensors, 0, x->type, shape);
}
