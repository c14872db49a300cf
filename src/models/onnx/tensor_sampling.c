/* ONNX's operators that sample images and signals. */
#include <math.h>

#include "graph/tensor_geometry.h"
#include "models/onnx/tensor_operators.h"

static hx_value_id float_input(hx_import *import, size_t index) {
    hx_value_id value = hx_import_input(import, index);
    return value == HX_NO_VALUE ? value : hx_emit_cast(import, value, HX_F32);
}

/* From F32 back to the first input's type. */
static void give_sampled(hx_import *import, hx_value_id y) {
    if (hx_type_is_integer(hx_import_type(import, import->inputs[0])))
        y = hx_emit_unary(import, HX_ROUND, y);
    import->outputs[0] = hx_emit_cast_like(import, y, import->inputs[0]);
}

/* Old opsets say "bilinear" and "bicubic". */
static hx_interpolation interpolation_of(hx_import *import, hx_interpolation otherwise) {
    size_t choice =
        hx_import_choice(import, "mode", (const char *[]){"nearest", "linear", "cubic", "bilinear", "bicubic", NULL});
    return hx_import_has(import, "mode") ? (hx_interpolation)(choice > HX_CUBIC ? choice - HX_CUBIC : choice)
                                         : otherwise;
}

static hx_resize_attributes read_resize(hx_import *import) {
    static const char *const alignments[] = {
        "half_pixel",    "half_pixel_symmetric", "pytorch_half_pixel", "tf_half_pixel_for_nn",
        "align_corners", "asymmetric",           "tf_crop_and_resize", NULL};
    static const char *const roundings[] = {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil", NULL};
    static const char *const fits[] = {"stretch", "not_larger", "not_smaller", NULL};
    return (hx_resize_attributes){interpolation_of(import, HX_NEAREST),
                                  (hx_alignment)hx_import_choice(import, "coordinate_transformation_mode", alignments),
                                  (hx_rounding)hx_import_choice(import, "nearest_mode", roundings),
                                  (hx_fit)hx_import_choice(import, "keep_aspect_ratio_policy", fits),
                                  hx_import_float(import, "cubic_coeff_a", -0.75F),
                                  hx_import_float(import, "extrapolation_value", 0),
                                  hx_import_int(import, "antialias", 0),
                                  hx_import_int(import, "exclude_outside", 0)};
}

/* The variant says that it is an Upsample, which a Resize resembles before opset 11. */
void hx_onnx_resize(hx_import *import) {
    hx_resize_attributes resize = read_resize(import);
    hx_value_id region = float_input(import, 1), scales = hx_import_input(import, 2);
    if (import->variant || import->opset < 11) {
        resize.alignment = HX_ALIGN_STARTS;
        resize.rounding = HX_UP_IF_SHRINKING;
        scales = hx_import_required_operand(import, 1, "scales");
    }
    bool has_region = resize.alignment == HX_ALIGN_REGION,
         only_copies = resize.interpolation == HX_NEAREST && !has_region;
    hx_value_id y = hx_import_emit(import, HX_OP_RESIZE,
                                   HX_INPUTS(only_copies ? import->inputs[0] : float_input(import, 0),
                                             has_region ? region : HX_NO_VALUE, scales, hx_import_input(import, 3),
                                             hx_import_attribute(import, "axes")),
                                   HX_TENSOR_ATTRIBUTES(.resize = resize));
    if (only_copies)
        import->outputs[0] = y;
    else
        give_sampled(import, y);
}

void hx_onnx_grid_sample(hx_import *import) {
    hx_padding padding =
        (hx_padding)hx_import_choice(import, "padding_mode", (const char *[]){"zeros", "border", "reflection", NULL});
    hx_attributes attributes = HX_TENSOR_ATTRIBUTES(.grid = {interpolation_of(import, HX_LINEAR), padding,
                                                             hx_import_int(import, "align_corners", 0)});
    give_sampled(import, hx_import_emit(import, HX_OP_GRID_SAMPLE,
                                        HX_INPUTS(float_input(import, 0), float_input(import, 1)), attributes));
}

/* The coordinates of all the points of a grid, from -1 to 1, as [axes, points] with the last axis first. */
static hx_value_id grid_points(hx_import *import, hx_value_id sizes) {
    hx_value_id points = hx_emit_places(import, sizes);
    sizes = hx_emit_along(import, sizes, 0, points);
    hx_value_id last = hx_emit_with_number(import, HX_SUBTRACT, sizes, 1);
    hx_value_id span =
        hx_import_int(import, "align_corners", 0) ? hx_emit_with_number(import, HX_MAXIMUM, last, 1) : sizes;
    points = hx_emit_binary(import, HX_SUBTRACT, hx_emit_with_number(import, HX_MULTIPLY, points, 2), last);
    points =
        hx_emit_binary(import, HX_DIVIDE, hx_emit_cast(import, points, HX_F64), hx_emit_cast(import, span, HX_F64));
    hx_value_id back = hx_emit_int(import, -1);
    return HX_EMIT(import, HX_OP_SLICE, points, back, hx_emit_int(import, INT64_MIN), HX_NO_VALUE, back);
}

void hx_onnx_affine_grid(hx_import *import) {
    hx_value_id transforms = import->inputs[0];
    hx_value_id sizes =
        HX_EMIT(import, HX_OP_SLICE, import->inputs[1], hx_emit_int(import, 2), hx_emit_int(import, INT64_MAX));
    hx_value_id points = hx_emit_cast_like(import, grid_points(import, sizes), transforms);
    points = HX_EMIT(import, HX_OP_PAD, points, HX_EMIT_INTS(import, 0, 0, 1, 0), hx_emit_number(import, 1, points));
    points = HX_EMIT(import, HX_OP_TRANSPOSE, HX_EMIT(import, HX_OP_MATMUL, transforms, points),
                     HX_EMIT_INTS(import, 0, 2, 1));
    import->outputs[0] = HX_EMIT_RESHAPE(import, points, hx_emit_int(import, 0), sizes, hx_emit_int(import, -1));
}

void hx_onnx_roi_align(hx_import *import) {
    bool shifted = !hx_import_choice(import, "coordinate_transformation_mode",
                                     (const char *[]){"half_pixel", "output_half_pixel", NULL});
    hx_attributes attributes =
        HX_TENSOR_ATTRIBUTES(.regions = {hx_import_size(import, "output_height", 1, 1, INT32_MAX),
                                         hx_import_size(import, "output_width", 1, 1, INT32_MAX),
                                         hx_import_size(import, "sampling_ratio", 0, 0, INT32_MAX),
                                         hx_import_float(import, "spatial_scale", 1),
                                         hx_import_choice(import, "mode", (const char *[]){"avg", "max", NULL}),
                                         shifted && import->opset >= 16});
    give_sampled(import, hx_import_emit(import, HX_OP_REGION_ALIGN,
                                        HX_INPUTS(float_input(import, 0), float_input(import, 1), import->inputs[2]),
                                        attributes));
}

void hx_onnx_suppress_boxes(hx_import *import) {
    hx_value_id boxes = import->inputs[HX_BOXES];
    hx_value_id inputs[] = {boxes, import->inputs[HX_BOX_SCORES], hx_emit_int(import, 0),
                            hx_emit_number(import, 0, boxes), hx_emit_number(import, -INFINITY, boxes)};
    for (size_t i = HX_MOST_BOXES; i < HX_COUNT(inputs); i++)
        inputs[i] = hx_import_input(import, i) == HX_NO_VALUE ? inputs[i] : import->inputs[i];
    import->outputs[0] =
        hx_import_emit_as(import, HX_I64, HX_OP_SUPPRESS_BOXES, inputs, HX_COUNT(inputs),
                          HX_TENSOR_ATTRIBUTES(.boxes_are_centred = hx_import_int(import, "center_point_box", 0)));
}

/* ---- Signals ---- */

/* Each window is a sum of cosines of multiples of one angle. */
void hx_onnx_window(hx_import *import) {
    static const double factors[][3] = {
        [HX_HANN] = {0.5, -0.5}, [HX_HAMMING] = {25.0 / 46, -21.0 / 46}, [HX_BLACKMAN] = {0.42, -0.5, 0.08}};
    hx_value_id size = hx_emit_cast(import, import->inputs[0], HX_F64);
    hx_value_id period = hx_emit_with_number(import, HX_SUBTRACT, size, !hx_import_int(import, "periodic", 1));
    hx_value_id turns =
        hx_emit_binary(import, HX_DIVIDE, hx_emit_cast(import, hx_emit_count_up(import, size), HX_F64), period);
    hx_value_id window = HX_NO_VALUE;
    for (int i = 0; i < 3; i++) {
        hx_value_id wave =
            hx_emit_unary(import, HX_COS, hx_emit_with_number(import, HX_MULTIPLY, turns, 2 * acos(-1) * i));
        window =
            hx_import_plus(import, hx_emit_with_number(import, HX_MULTIPLY, wave, factors[import->variant][i]), window);
    }
    import->outputs[0] =
        hx_emit_cast(import, window, hx_import_element_type(import, hx_import_int(import, "output_datatype", 1)));
}

void hx_onnx_dft(hx_import *import) {
    hx_value_id axis = hx_import_operand(import, 2, "axis");
    if (axis == HX_NO_VALUE)
        axis = hx_emit_int(import, import->opset < 20 ? 1 : -2);
    import->outputs[0] = hx_import_emit(
        import, HX_OP_FOURIER, HX_INPUTS(import->inputs[0], hx_import_input(import, 1), axis),
        HX_TENSOR_ATTRIBUTES(.fourier = {hx_import_int(import, "inverse", 0), hx_import_int(import, "onesided", 0)}));
}

void hx_onnx_stft(hx_import *import) {
    hx_value_id window = hx_import_input(import, 2), length = hx_import_input(import, 3);
    if (window == HX_NO_VALUE && length == HX_NO_VALUE)
        hx_import_fail(import, HEARTH_DAMAGED, "it needs a window or a frame length");
    /* PyTorch exports a real signal without its last dimension. */
    hx_value_id signal = HX_EMIT(import, HX_OP_RESHAPE, import->inputs[0], HX_EMIT_INTS(import, 0, 0, -1));
    hx_value_id frames = hx_emit_windows(
        import, signal, 1, length != HX_NO_VALUE ? length : hx_emit_size(import, window, 0), import->inputs[1]);
    if (window != HX_NO_VALUE)
        frames = hx_emit_binary(import, HX_MULTIPLY, frames, hx_emit_along(import, window, 2, frames));
    import->outputs[0] =
        hx_import_emit(import, HX_OP_FOURIER, HX_INPUTS(frames, HX_NO_VALUE, hx_emit_int(import, 2)),
                       HX_TENSOR_ATTRIBUTES(.fourier = {.one_sided = hx_import_int(import, "onesided", 1)}));
}
