/* ONNX's rarer ways to rearrange elements, lowered to the common ones. */
#include "models/onnx/tensor_operators.h"

static int64_t block_size_of(hx_import *import) {
    return (int64_t)hx_import_size(import, "blocksize", 0, 1, INT32_MAX);
}

void hx_onnx_depth_to_space(hx_import *import) {
    int64_t block = block_size_of(import);
    bool channels_first = hx_import_choice(import, "mode", (const char *[]){"DCR", "CRD", NULL});
    hx_value_id x = import->inputs[0], area = hx_emit_sizes(import, x, 2, INT64_MAX);
    x = HX_EMIT_RESHAPE(
        import, x,
        channels_first ? HX_EMIT_INTS(import, 0, -1, block, block) : HX_EMIT_INTS(import, 0, block, block, -1), area);
    x = HX_EMIT(import, HX_OP_TRANSPOSE, x,
                channels_first ? HX_EMIT_INTS(import, 0, 1, 4, 2, 5, 3) : HX_EMIT_INTS(import, 0, 3, 4, 1, 5, 2));
    area = hx_emit_with_number(import, HX_MULTIPLY, area, (double)block);
    import->outputs[0] = HX_EMIT_RESHAPE(import, x, HX_EMIT_INTS(import, 0, 0), area);
}

void hx_onnx_space_to_depth(hx_import *import) {
    hx_value_id x = import->inputs[0], block = hx_emit_int(import, block_size_of(import));
    hx_value_id height = hx_emit_binary(import, HX_DIVIDE, hx_emit_size(import, x, 2), block);
    hx_value_id width = hx_emit_binary(import, HX_DIVIDE, hx_emit_size(import, x, 3), block);
    x = HX_EMIT_RESHAPE(import, x, HX_EMIT_INTS(import, 0, 0), height, block, width, block);
    x = HX_EMIT(import, HX_OP_TRANSPOSE, x, HX_EMIT_INTS(import, 0, 3, 5, 1, 2, 4));
    import->outputs[0] = HX_EMIT_RESHAPE(import, x, HX_EMIT_INTS(import, 0, -1), height, width);
}

static hx_value_id ints_or(hx_import *import, const char *name, int64_t otherwise, hx_value_id count) {
    return hx_import_has(import, name) ? hx_import_attribute(import, name)
                                       : HX_EMIT(import, HX_OP_EXPAND, hx_emit_int(import, otherwise), count);
}

/* [places, rank] */
static hx_value_id spaced_places(hx_import *import, hx_value_id sizes, hx_value_id steps) {
    return hx_emit_binary(import, HX_MULTIPLY, HX_EMIT(import, HX_OP_TRANSPOSE, hx_emit_places(import, sizes)), steps);
}

/* Where each element of each block lies in an image of these sizes, as [elements, blocks, rank]. */
static hx_value_id places_in_blocks(hx_import *import, hx_value_id sizes, hx_value_id block) {
    hx_value_id rank = hx_emit_shape(import, sizes);
    hx_value_id dilations = ints_or(import, "dilations", 1, rank), strides = ints_or(import, "strides", 1, rank);
    hx_value_id reach =
        hx_emit_binary(import, HX_MULTIPLY, hx_emit_with_number(import, HX_SUBTRACT, block, 1), dilations);
    hx_value_id last = hx_emit_with_number(import, HX_SUBTRACT, hx_emit_binary(import, HX_SUBTRACT, sizes, reach), 1);
    hx_value_id counts = hx_emit_with_number(import, HX_ADD, hx_emit_binary(import, HX_DIVIDE, last, strides), 1);
    hx_value_id elements =
        HX_EMIT(import, HX_OP_UNSQUEEZE, spaced_places(import, block, dilations), hx_emit_int(import, 1));
    return hx_emit_binary(import, HX_ADD, elements, spaced_places(import, counts, strides));
}

/* Adds the blocks into a padded image whose channels come last, and then crops it. */
void hx_onnx_columns_to_image(hx_import *import) {
    hx_value_id x = import->inputs[0], rank = hx_emit_shape(import, import->inputs[1]), rest = hx_emit_int(import, -1);
    hx_value_id pads = ints_or(import, "pads", 0, hx_emit_with_number(import, HX_MULTIPLY, rank, 2));
    hx_value_id sizes =
        hx_emit_reduce(import, HX_SUM, HX_EMIT(import, HX_OP_RESHAPE, pads, HX_EMIT_INTS(import, 2, -1)),
                       hx_emit_int(import, 0), false);
    sizes = hx_emit_binary(import, HX_ADD, sizes, import->inputs[1]);
    hx_value_id places = places_in_blocks(import, sizes, import->inputs[2]);
    hx_value_id blocks = HX_EMIT_RESHAPE(import, x, rest, hx_emit_size(import, places, 0), hx_emit_size(import, x, 2));
    blocks = HX_EMIT(import, HX_OP_TRANSPOSE, blocks, HX_EMIT_INTS(import, 1, 2, 0));
    hx_value_id shape = HX_EMIT(import, HX_OP_CONCAT, sizes, hx_emit_size(import, blocks, 2));
    hx_value_id image = HX_EMIT(import, HX_OP_EXPAND, hx_emit_number(import, 0, x), shape);
    image = hx_import_emit(import, HX_OP_SCATTER_ND, HX_INPUTS(image, places, blocks),
                           HX_TENSOR_ATTRIBUTES(.scatter = {.combines = true, .function = HX_ADD}));
    image = HX_EMIT(import, HX_OP_TRANSPOSE, HX_EMIT_ALONG(import, HX_OP_FLATTEN, -1, image));
    image = HX_EMIT_RESHAPE(import, image, hx_emit_size(import, x, 0), rest, sizes);
    hx_value_id axes = hx_emit_with_number(import, HX_ADD, hx_emit_count_up(import, rank), 2);
    import->outputs[0] = HX_EMIT(import, HX_OP_PAD, image, hx_emit_unary(import, HX_NEGATE, pads), HX_NO_VALUE, axes);
}

/* Negative amounts crop. */
void hx_onnx_center_crop_pad(hx_import *import) {
    hx_value_id x = import->inputs[0], axes = hx_import_attribute(import, "axes"), sizes = hx_emit_shape(import, x);
    if (axes != HX_NO_VALUE)
        sizes = HX_EMIT(import, HX_OP_GATHER, sizes, axes);
    hx_value_id growth = hx_emit_binary(import, HX_SUBTRACT, hx_emit_cast(import, import->inputs[1], HX_I64), sizes);
    hx_value_id before = hx_emit_with_number(import, HX_DIVIDE, growth, 2);
    hx_value_id amounts = HX_EMIT(import, HX_OP_CONCAT, before, hx_emit_binary(import, HX_SUBTRACT, growth, before));
    import->outputs[0] = HX_EMIT(import, HX_OP_PAD, x, amounts, HX_NO_VALUE, axes);
}

void hx_onnx_eye_like(hx_import *import) {
    hx_value_id x = import->inputs[0], rows = hx_emit_count_up(import, hx_emit_size(import, x, 0));
    hx_value_id diagonal = hx_emit_binary(import, HX_ADD, rows, hx_emit_int(import, hx_import_int(import, "k", 0)));
    hx_value_id eye = hx_emit_binary(import, HX_EQUAL, hx_emit_along(import, diagonal, 0, x),
                                     hx_emit_count_up(import, hx_emit_size(import, x, 1)));
    import->outputs[0] =
        hx_import_has(import, "dtype")
            ? hx_emit_cast(import, eye, hx_import_element_type(import, hx_import_int(import, "dtype", 0)))
            : hx_emit_cast_like(import, eye, x);
}

/* Each element's index along the axis, ready to be broadcast to x. */
static hx_value_id places_along(hx_import *import, hx_value_id x, int64_t axis) {
    return hx_emit_along(import, hx_emit_count_up(import, hx_emit_size(import, x, axis)), axis, x);
}

void hx_onnx_reverse_sequence(hx_import *import) {
    int64_t axis = hx_import_int(import, "time_axis", 0);
    hx_value_id x = import->inputs[0], times = places_along(import, x, axis);
    hx_value_id last = hx_emit_with_number(import, HX_SUBTRACT, import->inputs[1], 1);
    last = hx_emit_along(import, last, hx_import_int(import, "batch_axis", 1), x);
    hx_value_id sources = hx_emit_where(import, hx_emit_binary(import, HX_GREATER, times, last), times,
                                        hx_emit_binary(import, HX_SUBTRACT, last, times));
    sources = HX_EMIT(import, HX_OP_EXPAND, sources, hx_emit_shape(import, x));
    import->outputs[0] = HX_EMIT_ALONG(import, HX_OP_GATHER_ELEMENTS, axis, x, sources);
}

void hx_onnx_tensor_scatter(hx_import *import) {
    int64_t axis = hx_import_int(import, "axis", -2);
    hx_value_id cache = import->inputs[0], update = import->inputs[1], places = places_along(import, update, axis);
    if (hx_import_input(import, 2) != HX_NO_VALUE)
        places = hx_emit_binary(import, HX_ADD, places, hx_emit_along(import, import->inputs[2], 0, update));
    if (hx_import_choice(import, "mode", (const char *[]){"linear", "circular", NULL}))
        places = hx_emit_binary(import, HX_MODULO, places, hx_emit_size(import, cache, axis));
    places = HX_EMIT(import, HX_OP_EXPAND, places, hx_emit_shape(import, update));
    import->outputs[0] = hx_import_emit(import, HX_OP_SCATTER_ELEMENTS, HX_INPUTS(cache, places, update),
                                        HX_TENSOR_ATTRIBUTES(.scatter = {.axis = axis}));
}
