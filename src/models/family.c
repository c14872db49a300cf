#include "models/family.h"

#include <stdio.h>

#include "base/memory.h"
#include "models/encoder_family.h"

static const hx_family families[] = {
    {.name = "llama", .gguf_adjacent_rope = true, .default_context = 2048, .default_epsilon = 1e-6},
    {.name = "phi3",
     .fused_projections = true,
     .sliding_window = true,
     .default_context = 4096,
     .default_epsilon = 1e-5},
};

static const struct {
    const char *gguf, *safetensors;
} role_names[HX_ROLE_COUNT] = {
    [HX_ROLE_EMBEDDING] = {"token_embd", "model.embed_tokens"},
    [HX_ROLE_OUTPUT_NORM] = {"output_norm", "model.norm"},
    [HX_ROLE_OUTPUT] = {"output", "lm_head"},
    [HX_ROLE_ATTENTION_NORM] = {"attn_norm", "input_layernorm"},
    [HX_ROLE_QUERY] = {"attn_q", "self_attn.q_proj"},
    [HX_ROLE_KEY] = {"attn_k", "self_attn.k_proj"},
    [HX_ROLE_VALUE] = {"attn_v", "self_attn.v_proj"},
    [HX_ROLE_QUERY_KEY_VALUE] = {"attn_qkv", "self_attn.qkv_proj"},
    [HX_ROLE_ATTENTION_OUTPUT] = {"attn_output", "self_attn.o_proj"},
    [HX_ROLE_FEED_FORWARD_NORM] = {"ffn_norm", "post_attention_layernorm"},
    [HX_ROLE_GATE] = {"ffn_gate", "mlp.gate_proj"},
    [HX_ROLE_UP] = {"ffn_up", "mlp.up_proj"},
    [HX_ROLE_GATE_UP] = {"ffn_up", "mlp.gate_up_proj"},
    [HX_ROLE_DOWN] = {"ffn_down", "mlp.down_proj"},
};

hearth_error *hx_family_find(hx_string name, const hx_family **family) {
    for (*family = families; *family < families + HX_COUNT(families); ++*family)
        if (hx_string_is(name, (*family)->name))
            return NULL;
    hx_buffer known = {0};
    for (size_t i = 0; i < HX_COUNT(families); i++)
        hx_buffer_format(&known, "%s%s", i ? ", " : "", families[i].name);
    for (size_t i = 0; hx_encoder_family_at(i); i++)
        hx_buffer_format(&known, ", %s", hx_encoder_family_at(i)->name);
    hearth_error *error = hx_error(HEARTH_UNSUPPORTED, "the model family \"%.*s\" is not supported; use a model of: %s",
                                   HX_QUOTE(name), hx_buffer_text(&known));
    hx_buffer_free(&known);
    return error;
}

hx_tensor_name hx_tensor_name_of(hx_format format, hx_role role, size_t layer, const char *suffix) {
    bool gguf = format == HX_FORMAT_GGUF;
    const char *stem = gguf ? role_names[role].gguf : role_names[role].safetensors;
    hx_tensor_name name;
    if (role < HX_FIRST_LAYER_ROLE)
        snprintf(name.text, sizeof name.text, "%s.%s", stem, suffix);
    else
        snprintf(name.text, sizeof name.text, "%s.%zu.%s.%s", gguf ? "blk" : "model.layers", layer, stem, suffix);
    return name;
}

bool hx_is_saved_bare(const hx_model_files *files) {
    return hx_tensor_index_find(&files->tensors, "embed_tokens.weight");
}
