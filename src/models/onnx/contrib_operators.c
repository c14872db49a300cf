#include "models/onnx/contrib_operators.h"

static void import_gelu(hx_import *import) {
    hx_value_id x = hx_import_plus(import, import->inputs[0], hx_import_input(import, 1));
    import->outputs[0] = hx_emit_activation(import, (hx_activation)import->variant, x);
}

static void import_quick_gelu(hx_import *import) {
    float alpha = hx_import_float(import, "alpha", 1.702F);
    hx_value_id x = import->inputs[0];
    if (alpha == 1) {
        import->outputs[0] = hx_emit_activation(import, HX_SILU, x);
        return;
    }
    hx_value_id scaled =
        hx_emit_binary(import, HX_MULTIPLY, x, hx_import_add_constant(import, HX_F32, (hx_shape){0}, &alpha));
    import->outputs[0] = hx_emit_binary(import, HX_MULTIPLY, x, hx_emit_activation(import, HX_SIGMOID, scaled));
}

static hx_value_id rms_norm(hx_import *import, hx_value_id x, hx_value_id scale, int64_t axis, float epsilon) {
    hx_tensor known;
    if (axis == -1 && hx_import_constant(import, scale, &known) && known.type == HX_F32 && known.shape.rank == 1)
        return hx_import_emit(import, HX_OP_RMS_NORM, HX_INPUTS(x, scale), (hx_attributes){.norm.epsilon = epsilon});
    hx_attributes attributes = {.tensor.layer_norm = {axis, epsilon, .uncentred = true}};
    return hx_import_emit(import, HX_OP_LAYER_NORM, HX_INPUTS(x, scale), attributes);
}

static void refuse_statistics(hx_import *import) {
    hx_import_lack(import, hx_import_wants(import, 1) || hx_import_wants(import, 2), "a norm's outputs for training");
}

static void import_rms_norm(hx_import *import) {
    refuse_statistics(import);
    import->outputs[0] = rms_norm(import, import->inputs[0], import->inputs[1], hx_import_int(import, "axis", -1),
                                  hx_import_float(import, "epsilon", 1e-5F));
}

enum { SKIP_SUM = 3 };

/* The variant says whether it is centred, and so has a shift before its bias. The skip may be broadcast. */
static void import_skip_norm(hx_import *import) {
    refuse_statistics(import);
    float epsilon = hx_import_float(import, "epsilon", 1e-12F);
    hx_value_id sum = hx_import_plus(import, import->inputs[0], import->inputs[1]), scale = import->inputs[2];
    sum = hx_import_plus(import, sum, hx_import_input(import, import->variant ? 4 : 3));
    if (import->variant)
        import->outputs[0] = hx_import_emit(import, HX_OP_LAYER_NORM, HX_INPUTS(sum, scale, hx_import_input(import, 3)),
                                            (hx_attributes){.tensor.layer_norm = {
                                                .axis = -1,
                                                .epsilon = epsilon
                                            }});
    else
        import->outputs[0] = rms_norm(import, sum, scale, -1, epsilon);
    if (hx_import_wants(import, SKIP_SUM))
        import->outputs[SKIP_SUM] = sum;
}

#define MICROSOFT HX_ONNX_MICROSOFT

const hx_onnx_operator hx_onnx_contrib_operators[] = {
    {MICROSOFT, "BiasGelu", import_gelu, 2, 2, 1, 1, HX_GELU},
    {MICROSOFT, "FastGelu", import_gelu, 1, 2, 1, 1, HX_GELU_TANH},
    {MICROSOFT, "GatherBlockQuantized", hx_import_gather_block_quantized, 3, 4, 1, 1, 0},
    {MICROSOFT, "Gelu", import_gelu, 1, 1, 1, 1, HX_GELU},
    {MICROSOFT, "GroupQueryAttention", hx_import_group_query_attention, 1, 17, 1, 4, 0},
    {MICROSOFT, "MatMulNBits", hx_import_matmul_n_bits, 3, 6, 1, 1, 0},
    {MICROSOFT, "MultiHeadAttention", hx_import_multi_head_attention, 1, 10, 1, 4, 0},
    {MICROSOFT, "QuickGelu", import_quick_gelu, 1, 1, 1, 1, 0},
    {MICROSOFT, "RotaryEmbedding", hx_import_rotary_embedding, 4, 4, 1, 1, 0},
    {MICROSOFT, "SimplifiedLayerNormalization", import_rms_norm, 2, 2, 1, 2, 0},
    {MICROSOFT, "SkipLayerNormalization", import_skip_norm, 3, 5, 1, 4, true},
    {MICROSOFT, "SkipSimplifiedLayerNormalization", import_skip_norm, 3, 4, 1, 4, false},
    {"", "RotaryEmbedding", hx_import_rotary_embedding, 3, 4, 1, 1, 0},
    {"", "SimplifiedLayerNormalization", import_rms_norm, 2, 2, 1, 2, 0},
    {0},
};
