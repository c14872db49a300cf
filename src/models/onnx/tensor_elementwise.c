/* ONNX's element-wise operators. */
#include <math.h>

#include "models/onnx/tensor_operators.h"

hx_value_id hx_emit_unary_with(hx_import *import, hx_unary function, hx_value_id x, float alpha, float beta) {
    hx_type type = function == HX_IS_NAN || function == HX_IS_INFINITE ? HX_BOOL : hx_import_type(import, x);
    return hx_import_emit_as(import, type, HX_OP_UNARY, HX_INPUTS(x),
                             HX_TENSOR_ATTRIBUTES(.unary = {function, alpha, beta}));
}

static bool has_tuned_type(const hx_import *import, hx_value_id x) {
    return hx_import_type(import, x) == HX_F32;
}

hx_value_id hx_emit_unary(hx_import *import, hx_unary function, hx_value_id x) {
    static const hx_activation tuned[HX_NOT + 1] = {
        [HX_RECTIFY] = HX_RELU, [HX_LOGISTIC] = HX_SIGMOID, [HX_HYPERBOLIC_TANGENT] = HX_TANH};
    if (tuned[function] && has_tuned_type(import, x))
        return hx_emit_activation(import, tuned[function], x);
    return hx_emit_unary_with(import, function, x, 0, 0);
}

void hx_onnx_unary(hx_import *import) {
    static const struct parameters {
        const char *alpha_name, *beta_name;
        float alpha, beta;
    } all_parameters[HX_NOT + 1] = {
        [HX_SHRINK] = {"lambd", "bias", 0.5F, 0},    [HX_HARD_SIGMOID] = {"alpha", "beta", 0.2F, 0.5F},
        [HX_LEAKY_RELU] = {"alpha", .alpha = 0.01F}, [HX_THRESHOLD] = {"alpha", .alpha = 1},
        [HX_ELU] = {"alpha", .alpha = 1, .beta = 1}, [HX_CELU] = {"alpha", .alpha = 1},
    };
    hx_unary function = (hx_unary)import->variant;
    const struct parameters *usual = &all_parameters[function];
    if (!usual->alpha_name) {
        import->outputs[0] = hx_emit_unary(import, function, import->inputs[0]);
        return;
    }
    import->outputs[0] = hx_emit_unary_with(
        import, function, import->inputs[0], hx_import_float(import, usual->alpha_name, usual->alpha),
        usual->beta_name ? hx_import_float(import, usual->beta_name, usual->beta) : usual->beta);
}

void hx_onnx_selu(hx_import *import) {
    import->outputs[0] =
        hx_emit_unary_with(import, HX_ELU, import->inputs[0], hx_import_float(import, "alpha", 1.67326319F),
                           hx_import_float(import, "gamma", 1.05070102F));
}

void hx_onnx_is_inf(hx_import *import) {
    import->outputs[0] = hx_emit_unary_with(import, HX_IS_INFINITE, import->inputs[0],
                                            hx_import_int(import, "detect_negative", 1) ? 1 : 0,
                                            hx_import_int(import, "detect_positive", 1) ? 1 : 0);
}

static void give_gated(hx_import *import, hx_value_id gate) {
    import->outputs[0] = hx_emit_binary(import, HX_MULTIPLY, import->inputs[0], gate);
}

void hx_onnx_gelu(hx_import *import) {
    hx_value_id x = import->inputs[0], curve;
    bool approximate = hx_import_choice(import, "approximate", (const char *[]){"none", "tanh", NULL});
    if (has_tuned_type(import, x)) {
        import->outputs[0] = hx_emit_activation(import, approximate ? HX_GELU_TANH : HX_GELU, x);
        return;
    }
    if (approximate) {
        hx_value_id cubic =
            hx_emit_with_number(import, HX_MULTIPLY, hx_emit_with_number(import, HX_POWER, x, 3), 0.044715);
        curve = hx_emit_with_number(import, HX_MULTIPLY, hx_emit_binary(import, HX_ADD, x, cubic), sqrt(2 / acos(-1)));
        curve = hx_emit_unary(import, HX_HYPERBOLIC_TANGENT, curve);
    } else {
        curve = hx_emit_unary(import, HX_ERF, hx_emit_with_number(import, HX_MULTIPLY, x, sqrt(0.5)));
    }
    give_gated(import, hx_emit_unary_with(import, HX_HARD_SIGMOID, curve, 0.5F, 0.5F));
}

void hx_onnx_swish(hx_import *import) {
    hx_value_id x = import->inputs[0];
    float slope = hx_import_float(import, "alpha", 1);
    if (slope == 1 && has_tuned_type(import, x))
        import->outputs[0] = hx_emit_activation(import, HX_SILU, x);
    else
        give_gated(import, hx_emit_unary(import, HX_LOGISTIC, hx_emit_with_number(import, HX_MULTIPLY, x, slope)));
}

void hx_onnx_hard_swish(hx_import *import) {
    give_gated(import, hx_emit_unary_with(import, HX_HARD_SIGMOID, import->inputs[0], 1.0F / 6, 0.5F));
}

void hx_onnx_mish(hx_import *import) {
    give_gated(import,
               hx_emit_unary(import, HX_HYPERBOLIC_TANGENT, hx_emit_unary(import, HX_SOFTPLUS, import->inputs[0])));
}

/* Before opset 7 a PRelu's slopes run along the channels, not the last axis. */
static bool has_channel_slopes(hx_import *import) {
    const hx_onnx_tensor *slopes = hx_import_stored(import, import->inputs[1]);
    return import->opset < 7 && (!slopes || hx_shape_count(&slopes->shape) > 1);
}

static hx_value_id combine_inputs(hx_import *import, hx_binary function) {
    if (hx_import_has(import, "axis") || (function == HX_LEAK && has_channel_slopes(import)))
        hx_import_fail(import, HEARTH_UNSUPPORTED,
                       "it broadcasts along an axis, as before opset 7; convert the model to a later opset");
    hx_value_id result = import->inputs[0];
    for (size_t i = 1; i < import->input_count; i++)
        result = hx_emit_binary(import, function, result, import->inputs[i]);
    return result;
}

void hx_onnx_binary(hx_import *import) {
    import->outputs[0] = combine_inputs(import, (hx_binary)import->variant);
}

void hx_onnx_mean(hx_import *import) {
    import->outputs[0] =
        hx_emit_with_number(import, HX_DIVIDE, combine_inputs(import, HX_ADD), (double)import->input_count);
}

void hx_onnx_mod(hx_import *import) {
    import->outputs[0] = combine_inputs(import, hx_import_int(import, "fmod", 0) ? HX_REMAINDER : HX_MODULO);
}

void hx_onnx_bit_shift(hx_import *import) {
    hx_import_require(import, "direction");
    bool right = hx_import_choice(import, "direction", (const char *[]){"LEFT", "RIGHT", NULL});
    import->outputs[0] = combine_inputs(import, right ? HX_SHIFT_RIGHT : HX_SHIFT_LEFT);
}

static hx_value_id limit(hx_import *import, hx_value_id x, hx_binary function, size_t input, const char *attribute) {
    hx_value_id bound = hx_import_operand(import, input, attribute);
    return bound == HX_NO_VALUE ? x : hx_emit_binary(import, function, x, hx_emit_cast_like(import, bound, x));
}

void hx_onnx_clip(hx_import *import) {
    import->outputs[0] = limit(import, limit(import, import->inputs[0], HX_MAXIMUM, 1, "min"), HX_MINIMUM, 2, "max");
}

void hx_onnx_where(hx_import *import) {
    import->outputs[0] = hx_emit_where(import, import->inputs[0], import->inputs[1], import->inputs[2]);
}

void hx_onnx_cast(hx_import *import) {
    hx_import_require(import, "to");
    hx_type type = hx_import_element_type(import, hx_import_int(import, "to", 0));
    import->outputs[0] = hx_emit_cast(import, import->inputs[0], type);
}

void hx_onnx_cast_like(hx_import *import) {
    import->outputs[0] = hx_emit_cast_like(import, import->inputs[0], import->inputs[1]);
}

/* Inside the graph 16-bit floats are F32, so one can be made from bits but its own bits are gone. */
void hx_onnx_bit_cast(hx_import *import) {
    hx_import_require(import, "to");
    int64_t to = hx_import_int(import, "to", 0);
    hx_type type = hx_import_element_type(import, to), bits = type == HX_BOOL ? HX_U8 : hx_onnx_type(to);
    bool from_half = hx_type_bytes(bits, 1) == 2 && hx_import_type(import, import->inputs[0]) == HX_F32;
    hx_import_lack(import, from_half || type == HX_STRING, "bit casts from float16 or bfloat16, and to string");
    hx_value_id same_bits =
        hx_import_emit_as(import, bits, HX_OP_BIT_CAST, import->inputs, 1, HX_TENSOR_ATTRIBUTES(.cast_to = bits));
    import->outputs[0] = hx_emit_cast(import, same_bits, type);
}
