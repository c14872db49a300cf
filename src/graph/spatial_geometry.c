#include "graph/spatial_geometry.h"

#include "base/memory.h"
#include "graph/tensor_geometry.h"

static int64_t reach_of(const hx_slide *axis) {
    return (axis->kernel - 1) * axis->dilation + 1;
}

static void share_padding(hx_slide *axis, int64_t total, bool more_before) {
    int64_t smaller = total / 2 - (total % 2 < 0);
    axis->before = more_before ? total - smaller : smaller;
    axis->after = total - axis->before;
}

static bool count_windows(const hx_window *window, hx_slide *axis) {
    if (window->padding != HX_PADS_GIVEN) {
        axis->windows = (axis->pixels + axis->stride - 1) / axis->stride;
        int64_t lacking = (axis->windows - 1) * axis->stride + reach_of(axis) - axis->pixels;
        share_padding(axis, HX_MAX(lacking, 0), window->padding == HX_PADS_SAME_LOWER);
        return true;
    }
    int64_t room =
        axis->pixels + axis->before + axis->after - reach_of(axis) + (window->rounds_up ? axis->stride - 1 : 0);
    axis->windows = room / axis->stride + 1;
    if (window->rounds_up && (axis->windows - 1) * axis->stride >= axis->pixels + axis->before)
        axis->windows--;
    return room >= 0;
}

static bool count_pixels(const hx_window *window, const hx_window_axis *given, hx_slide *axis) {
    int64_t whole = (axis->windows - 1) * axis->stride + reach_of(axis) + given->extra;
    axis->pixels = whole - axis->before - axis->after;
    if (given->output || window->padding != HX_PADS_GIVEN) {
        axis->pixels = given->output ? given->output : axis->windows * axis->stride;
        share_padding(axis, HX_MAX(whole - axis->pixels, 0), window->padding != HX_PADS_SAME_UPPER);
    }
    return axis->pixels >= 0;
}

/* The kernel's size along a dimension of the input, if an input tells; else 0. -1 if that input has no such dimension.
 */
static int64_t kernel_told(const hx_node *node, const hx_tensor *tensors, size_t dimension) {
    if (node->op == HX_OP_POOL)
        return 0;
    const hx_tensor *weight = &tensors[node->inputs[HX_CONV_WEIGHT]];
    size_t rank = tensors[node->inputs[0]].shape.rank;
    if (node->op == HX_OP_OVERLAP_ADD)
        return hx_holds_indices(weight) && hx_shape_count(&weight->shape) == rank ? hx_index_at(weight, dimension + 1)
                                                                                  : -1;
    if (weight->shape.rank == 2)
        return weight->data ? 1 : 0;
    return weight->shape.rank == rank ? (int64_t)weight->shape.dims[dimension + 1] : -1;
}

static const char *fill_axis(const hx_node *node, const hx_tensor *tensors, size_t dimension, hx_geometry *geometry) {
    const hx_window *window = node->attributes.spatial.window;
    size_t index = dimension + HX_SPATIAL_AXES + 1 - geometry->shape.rank, *size = &geometry->shape.dims[dimension];
    const hx_window_axis *given = &window->axes[index];
    int64_t told = kernel_told(node, tensors, dimension), kernel = told ? told : given->kernel;
    if (kernel <= 0 || (given->kernel && kernel != given->kernel))
        return "its kernel does not match its weight";
    if (*size > INT32_MAX || !hx_multiply(geometry->taps, (size_t)kernel, &geometry->taps) ||
        geometry->taps > INT32_MAX)
        return "its input or kernel is too large";
    hx_slide *axis = &geometry->axes[index];
    *axis =
        (hx_slide){(int64_t)*size, (int64_t)*size, kernel, given->stride, given->dilation, given->before, given->after};
    bool overlaps = node->op == HX_OP_OVERLAP_ADD;
    if (!(overlaps ? count_pixels(window, given, axis) : count_windows(window, axis)))
        return overlaps ? "its padding leaves no output" : "the input is smaller than its window";
    *size = (size_t)(overlaps ? axis->pixels : axis->windows);
    return NULL;
}

static const char *cover_all_pixels(hx_geometry *geometry) {
    geometry->taps = hx_dims_product(&geometry->shape, 1, geometry->shape.rank - 1);
    geometry->axes[HX_SPATIAL_AXES - 1].pixels = geometry->axes[HX_SPATIAL_AXES - 1].kernel = (int64_t)geometry->taps;
    for (size_t i = 1; i + 1 < geometry->shape.rank; i++)
        geometry->shape.dims[i] = 1;
    return NULL;
}

static const char *count_outputs(const hx_node *node, const hx_tensor *tensors, hx_geometry *geometry) {
    if (node->op == HX_OP_OVERLAP_ADD) {
        geometry->outputs = geometry->channels / geometry->taps;
        return geometry->channels % geometry->taps || geometry->outputs % geometry->groups
                   ? "its channels do not match its kernel"
                   : NULL;
    }
    const hx_tensor *weight = &tensors[node->inputs[HX_CONV_WEIGHT]];
    size_t columns = hx_dims_product(&weight->shape, 1, weight->shape.rank);
    geometry->outputs = weight->shape.dims[0];
    bool fits = columns && geometry->channels % geometry->groups == 0 && geometry->outputs % geometry->groups == 0 &&
                columns % geometry->taps == 0 && columns / geometry->taps == geometry->channels / geometry->groups;
    return fits ? NULL : "the input's channels do not match its weight and groups";
}

const char *hx_geometry_of(const hx_node *node, const hx_tensor *tensors, hx_geometry *geometry) {
    const hx_window *window = node->attributes.spatial.window;
    const hx_tensor *x = &tensors[node->inputs[0]];
    size_t rank = x->shape.rank;
    if (rank < 3 || (window && (window->rank ? rank != window->rank + 2 : rank > HX_SPATIAL_AXES + 2)))
        return "it needs a batch, channels, and as many more dimensions as its window has, up to three";
    *geometry = (hx_geometry){.batch = x->shape.dims[0], .taps = 1, .shape = x->shape};
    geometry->channels = geometry->outputs = hx_columns(x);
    geometry->groups = window ? window->groups : 1;
    for (size_t i = 0; i < HX_SPATIAL_AXES; i++)
        geometry->axes[i] = (hx_slide){1, 1, 1, 1, 1, 0, 0};
    if (!window)
        return cover_all_pixels(geometry);
    const char *reason = NULL;
    for (size_t dimension = 1; dimension + 1 < rank && !reason; dimension++)
        reason = fill_axis(node, tensors, dimension, geometry);
    if (!reason && node->op != HX_OP_POOL)
        reason = count_outputs(node, tensors, geometry);
    geometry->shape.dims[rank - 1] = geometry->outputs;
    return reason;
}

bool hx_adopt_weight(hx_window *window, const hx_shape *whole, hx_stored_matrix *stored, hx_shape *matrix) {
    size_t rank = whole->rank - 2;
    if (whole->rank < 2 || rank > HX_SPATIAL_AXES || (rank && window->rank && rank != window->rank) ||
        !hx_shape_count(whole) || !(hx_type_is_float(stored->type) || hx_type_is_byte(stored->type)))
        return false;
    hx_window told = *window;
    told.rank = rank ? rank : window->rank;
    for (size_t i = 0; i < HX_SPATIAL_AXES; i++) {
        told.axes[i].kernel = i + rank < HX_SPATIAL_AXES ? 1 : (int64_t)whole->dims[i + whole->rank - HX_SPATIAL_AXES];
        if (window->axes[i].kernel && window->axes[i].kernel != told.axes[i].kernel)
            return false;
    }
    *window = told;
    stored->taps = hx_dims_product(whole, 2, whole->rank);
    *matrix = hx_matrix(whole->dims[0], whole->dims[1] * stored->taps);
    return true;
}
