/* ONNX's rarer normalisations and its losses, lowered to norms, reductions and arithmetic. */
#include "models/onnx/tensor_operators.h"

/* The variant says whether channels are grouped. Before opset 21, a group shares its scale and bias. */
void hx_onnx_group_norm(hx_import *import) {
    int64_t groups = import->variant ? (int64_t)hx_import_size(import, "num_groups", 0, 1, INT32_MAX) : 0;
    hx_attributes attributes =
        HX_TENSOR_ATTRIBUTES(.layer_norm = {-1, .epsilon = hx_import_float(import, "epsilon", 1e-5F)});
    hx_value_id x = import->inputs[0], column = HX_EMIT_INTS(import, -1, 1);
    hx_value_id y = HX_EMIT(import, HX_OP_RESHAPE, x, HX_EMIT_INTS(import, 0, groups, -1));
    y = hx_import_emit(import, HX_OP_LAYER_NORM, HX_INPUTS(y, hx_emit_number(import, 1, x)), attributes);
    if (import->opset >= 21)
        y = HX_EMIT_RESHAPE(import, y, hx_emit_sizes(import, x, 0, 2), hx_emit_int(import, -1));
    y = hx_emit_binary(import, HX_MULTIPLY, y, HX_EMIT(import, HX_OP_RESHAPE, import->inputs[1], column));
    y = hx_emit_binary(import, HX_ADD, y, HX_EMIT(import, HX_OP_RESHAPE, import->inputs[2], column));
    import->outputs[0] = hx_emit_reshape_like(import, y, x);
}

void hx_onnx_mean_variance_norm(hx_import *import) {
    hx_value_id x = import->inputs[0];
    hx_value_id axes =
        hx_import_has(import, "axes") ? hx_import_attribute(import, "axes") : HX_EMIT_INTS(import, 0, 2, 3);
    x = hx_emit_binary(import, HX_SUBTRACT, x, hx_emit_reduce(import, HX_MEAN, x, axes, true));
    hx_value_id variance = hx_emit_reduce(import, HX_MEAN, hx_emit_binary(import, HX_MULTIPLY, x, x), axes, true);
    hx_value_id deviation = hx_emit_with_number(import, HX_ADD, hx_emit_unary(import, HX_SQRT, variance), 1e-9);
    import->outputs[0] = hx_emit_binary(import, HX_DIVIDE, x, deviation);
}

void hx_onnx_local_response_norm(hx_import *import) {
    int64_t size = (int64_t)hx_import_size(import, "size", 0, 1, INT32_MAX);
    hx_value_id x = import->inputs[0], one = hx_emit_int(import, 1);
    hx_value_id padded =
        HX_EMIT(import, HX_OP_PAD, x, HX_EMIT_INTS(import, (size - 1) / 2, size / 2), HX_NO_VALUE, one);
    hx_value_id neighbours = hx_emit_windows(import, padded, 1, hx_emit_int(import, size), one);
    hx_value_id divisor = hx_emit_reduce(import, HX_SUM_OF_SQUARES, neighbours, hx_emit_int(import, 2), false);
    divisor = hx_emit_with_number(import, HX_MULTIPLY, divisor, hx_import_float(import, "alpha", 1e-4F) / (double)size);
    divisor = hx_emit_with_number(import, HX_ADD, divisor, hx_import_float(import, "bias", 1));
    divisor = hx_emit_with_number(import, HX_POWER, divisor, hx_import_float(import, "beta", 0.75F));
    import->outputs[0] = hx_emit_binary(import, HX_DIVIDE, x, divisor);
}

static hx_value_id zero_where(hx_import *import, hx_value_id condition, hx_value_id x) {
    return condition == HX_NO_VALUE ? x : hx_emit_where(import, condition, hx_emit_number(import, 0, x), x);
}

/* The variant says whether the scores have yet to become log-probabilities. */
void hx_onnx_loss(hx_import *import) {
    enum { MEAN, SUM, NONE };
    size_t reduction = hx_import_choice(import, "reduction", (const char *[]){"mean", "sum", "none", NULL});
    hx_value_id scores = import->inputs[0], labels = hx_emit_cast(import, import->inputs[1], HX_I64);
    hx_value_id weights = hx_import_input(import, 2), ignored = hx_import_attribute(import, "ignore_index");
    if (import->variant)
        scores = HX_EMIT_ALONG(import, HX_OP_LOG_SOFTMAX, 1, scores);
    if (ignored != HX_NO_VALUE)
        ignored = hx_emit_binary(import, HX_EQUAL, labels, ignored);
    labels = zero_where(import, ignored, labels);
    weights = weights == HX_NO_VALUE
                  ? HX_EMIT(import, HX_OP_EXPAND, hx_emit_number(import, 1, scores), hx_emit_shape(import, labels))
                  : HX_EMIT(import, HX_OP_GATHER, weights, labels);

    hx_value_id places = HX_EMIT(import, HX_OP_UNSQUEEZE, labels, hx_emit_int(import, 1));
    hx_value_id loss =
        hx_emit_reshape_like(import, HX_EMIT_ALONG(import, HX_OP_GATHER_ELEMENTS, 1, scores, places), labels);
    loss = zero_where(import, ignored,
                      hx_emit_unary(import, HX_NEGATE, hx_emit_binary(import, HX_MULTIPLY, loss, weights)));
    if (reduction != NONE)
        loss = hx_emit_reduce(import, HX_SUM, loss, HX_NO_VALUE, false);
    if (reduction == MEAN)
        loss = hx_emit_binary(import, HX_DIVIDE, loss,
                              hx_emit_reduce(import, HX_SUM, zero_where(import, ignored, weights), HX_NO_VALUE, false));
    hx_import_give(import, HX_INPUTS(loss, scores));
}
