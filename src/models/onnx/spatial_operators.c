/* ONNX's pooling and batch normalisation, and the table of its spatial operators. */
#include "graph/spatial_geometry.h"
#include "models/onnx/spatial.h"

static void emit_pool(hx_import *import, const hx_window *window) {
    hx_window_function function = (hx_window_function)import->variant;
    if (function == HX_WINDOW_MEAN && hx_import_int(import, "count_include_pad", 0))
        function = HX_WINDOW_MEAN_WITH_PADDING;
    hx_attributes attributes = {
        .spatial = {window, .pool = {function, (float)hx_import_size(import, "p", 2, 1, INT32_MAX),
                                     hx_import_int(import, "storage_order", 0)}}};
    hx_type type = hx_import_type(import, import->inputs[0]);
    hx_value_id x = hx_emit_channels_last(import, import->inputs[0]), results[2];
    bool has_indices = hx_import_wants(import, 1);
    if (hx_type_is_byte(type))
        x = hx_emit_cast(import, x, HX_F32);
    hx_import_emit_many(import, HX_F32, HX_OP_POOL, HX_INPUTS(x), attributes, results, 1 + has_indices);
    import->outputs[0] =
        hx_emit_channels_first(import, hx_type_is_byte(type) ? hx_emit_cast(import, results[0], type) : results[0]);
    if (has_indices) {
        hx_import_set_type(import, results[1], HX_I64);
        import->outputs[1] = hx_emit_channels_first(import, results[1]);
    }
}

static void import_pool(hx_import *import) {
    hx_import_require(import, "kernel_shape");
    emit_pool(import, hx_import_window(import));
}

static void import_global_pool(hx_import *import) {
    emit_pool(import, NULL);
}

/* The shape that the pooling's input must have had. */
static hx_value_id unpooled_shape(hx_import *import, const hx_window *window) {
    int64_t factors[HX_SPATIAL_AXES + 2] = {1, 1}, terms[HX_SPATIAL_AXES + 2] = {0};
    for (size_t i = 0; i < window->rank; i++) {
        const hx_window_axis *axis = &window->axes[HX_SPATIAL_AXES - window->rank + i];
        factors[2 + i] = axis->stride;
        terms[2 + i] = axis->kernel - axis->stride - axis->before - axis->after;
    }
    hx_value_id shape = hx_emit_shape(import, import->inputs[0]);
    shape = hx_emit_binary(import, HX_MULTIPLY, shape, hx_import_add_ints(import, factors, window->rank + 2));
    return hx_emit_binary(import, HX_ADD, shape, hx_import_add_ints(import, terms, window->rank + 2));
}

static hx_value_id flat(hx_import *import, hx_value_id x) {
    return hx_emit_reshaped(import, x, (int64_t[]){-1}, 1);
}

/* The indices count in the shape that the window implies. A larger output shape only adds zeros at the ends. */
static void import_max_unpool(hx_import *import) {
    hx_import_require(import, "kernel_shape");
    const hx_window *window = hx_import_window(import);
    if (!window)
        return;
    hx_value_id shape = unpooled_shape(import, window), wanted = hx_import_input(import, 2);
    hx_value_id y = hx_emit_number(import, 0, import->inputs[0]);
    y = flat(import, hx_import_emit(import, HX_OP_EXPAND, HX_INPUTS(y, shape), HX_NO_ATTRIBUTES));
    hx_value_id indices = flat(import, import->inputs[1]), values = flat(import, import->inputs[0]);
    y = hx_import_emit(import, HX_OP_SCATTER_ELEMENTS, HX_INPUTS(y, indices, values),
                       HX_TENSOR_ATTRIBUTES(.scatter = {0}));
    y = hx_import_emit(import, HX_OP_RESHAPE, HX_INPUTS(y, shape), HX_TENSOR_ATTRIBUTES(.allow_zero = true));
    if (wanted != HX_NO_VALUE) {
        hx_value_id before = hx_import_add_ints(import, (int64_t[HX_SPATIAL_AXES + 2]){0}, window->rank + 2);
        hx_value_id after = hx_emit_binary(import, HX_SUBTRACT, wanted, shape);
        hx_value_id pads =
            hx_import_emit(import, HX_OP_CONCAT, HX_INPUTS(before, after), HX_TENSOR_ATTRIBUTES(.axis = 0));
        y = hx_import_emit(import, HX_OP_PAD, HX_INPUTS(y, pads), HX_TENSOR_ATTRIBUTES(.padding = HX_PAD_CONSTANT));
    }
    import->outputs[0] = y;
}

enum { NORM_SCALE = 1, NORM_BIAS, NORM_MEAN, NORM_VARIANCE };

static hx_value_id mean_of_rows(hx_import *import, hx_value_id rows) {
    return hx_emit_reduce(import, HX_MEAN, rows, hx_emit_int(import, 0), false);
}

static hx_value_id times(hx_import *import, hx_value_id x, double factor) {
    return hx_emit_binary(import, HX_MULTIPLY, x, hx_emit_number(import, factor, x));
}

/* Replaces the stored mean and variance by the batch's, and gives out the running ones. */
static void measure_batch(hx_import *import, hx_value_id x, hx_value_id moments[2]) {
    float momentum = hx_import_float(import, "momentum", 0.9F);
    hx_value_id rows = hx_import_emit(import, HX_OP_FLATTEN, HX_INPUTS(x), HX_TENSOR_ATTRIBUTES(.axis = -1));
    moments[0] = mean_of_rows(import, rows);
    rows = hx_emit_binary(import, HX_SUBTRACT, rows, moments[0]);
    moments[1] = mean_of_rows(import, hx_emit_binary(import, HX_MULTIPLY, rows, rows));
    for (size_t i = 0; i < 2 && 1 + i < import->output_count; i++) {
        hx_value_id kept = times(import, import->inputs[NORM_MEAN + i], momentum);
        import->outputs[1 + i] = hx_emit_binary(import, HX_ADD, kept, times(import, moments[i], 1 - momentum));
    }
}

/* x * scale + bias, which a convolution before it takes over once both are folded. */
static void import_batch_norm(hx_import *import) {
    const hx_value_id *inputs = import->inputs;
    hx_value_id x = hx_emit_channels_last(import, inputs[0]), moments[] = {inputs[NORM_MEAN], inputs[NORM_VARIANCE]};
    if (!hx_import_int(import, "spatial", 1) || (import->opset < 14 && import->output_count > 1))
        hx_import_fail(import, HEARTH_UNSUPPORTED,
                       "Hearth lacks this early form; convert the model to opset 14 or later");
    if (hx_import_int(import, "training_mode", 0))
        measure_batch(import, x, moments);
    hx_value_id epsilon = hx_emit_number(import, hx_import_float(import, "epsilon", 1e-5F), moments[1]);
    hx_value_id spread = hx_emit_binary(import, HX_ADD, moments[1], epsilon);
    spread = hx_import_emit(import, HX_OP_UNARY, HX_INPUTS(spread), HX_TENSOR_ATTRIBUTES(.unary.function = HX_SQRT));
    hx_value_id scale = hx_emit_binary(import, HX_DIVIDE, inputs[NORM_SCALE], spread);
    hx_value_id bias =
        hx_emit_binary(import, HX_SUBTRACT, inputs[NORM_BIAS], hx_emit_binary(import, HX_MULTIPLY, moments[0], scale));
    x = hx_emit_binary(import, HX_ADD, hx_emit_binary(import, HX_MULTIPLY, x, scale), bias);
    import->outputs[0] = hx_emit_channels_first(import, x);
}

const hx_onnx_operator hx_onnx_spatial_operators[] = {
    {"", "AveragePool", import_pool, 1, 1, 1, 1, HX_WINDOW_MEAN},
    {"", "BatchNormalization", import_batch_norm, 5, 5, 1, 5, 0},
    {"", "Conv", hx_onnx_conv, 2, 3, 1, 1, 0},
    {"", "ConvInteger", hx_onnx_conv_integer, 2, 4, 1, 1, 0},
    {"", "ConvTranspose", hx_onnx_conv_transpose, 2, 3, 1, 1, 0},
    {"", "GlobalAveragePool", import_global_pool, 1, 1, 1, 1, HX_WINDOW_MEAN},
    {"", "GlobalLpPool", import_global_pool, 1, 1, 1, 1, HX_WINDOW_NORM},
    {"", "GlobalMaxPool", import_global_pool, 1, 1, 1, 1, HX_WINDOW_LARGEST},
    {"", "LpPool", import_pool, 1, 1, 1, 1, HX_WINDOW_NORM},
    {"", "MaxPool", import_pool, 1, 1, 1, 2, HX_WINDOW_LARGEST},
    {"", "MaxUnpool", import_max_unpool, 2, 3, 1, 1, 0},
    {"", "QLinearConv", hx_onnx_q_linear_conv, 8, 9, 1, 1, 0},
    {0},
};
