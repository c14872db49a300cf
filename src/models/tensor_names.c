#include "models/tensor_names.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"

static const hx_role_name usual_names[HX_ROLE_NAME_COUNT] = {
    [HX_ROLE_EMBEDDING] = {"token_embd", "embed_tokens"},
    [HX_ROLE_POSITIONS] = {"position_embd", "wpe"},
    [HX_ROLE_OUTPUT_NORM] = {"output_norm", "norm"},
    [HX_ROLE_OUTPUT] = {"output", "lm_head"},
    [HX_ROLE_INPUTS_TABLE] = {"per_layer_token_embd", "embed_tokens_per_layer"},
    [HX_ROLE_INPUTS_PROJECTION] = {"per_layer_model_proj", "per_layer_model_projection"},
    [HX_ROLE_INPUTS_NORM] = {"per_layer_proj_norm", "per_layer_projection_norm"},
    [HX_LAYER_LIST] = {"blk", "layers"},

    [HX_ROLE_ATTENTION_NORM] = {"attn_norm", "input_layernorm"},
    [HX_ROLE_QUERY] = {"attn_q", "self_attn.q_proj"},
    [HX_ROLE_KEY] = {"attn_k", "self_attn.k_proj"},
    [HX_ROLE_VALUE] = {"attn_v", "self_attn.v_proj"},
    [HX_ROLE_QUERY_KEY_VALUE] = {"attn_qkv", "self_attn.qkv_proj"},
    [HX_ROLE_QUERY_NORM] = {"attn_q_norm", "self_attn.q_norm"},
    [HX_ROLE_KEY_NORM] = {"attn_k_norm", "self_attn.k_norm"},
    [HX_ROLE_ATTENTION_OUTPUT] = {"attn_output", "self_attn.o_proj"},
    [HX_ROLE_ATTENTION_OUTPUT_NORM] = {"post_attention_norm", "post_attention_layernorm"},

    [HX_ROLE_CONVOLUTION_INPUT] = {"shortconv.in_proj", "conv.in_proj"},
    [HX_ROLE_CONVOLUTION_TAPS] = {"shortconv.conv", "conv.conv"},
    [HX_ROLE_CONVOLUTION_OUTPUT] = {"shortconv.out_proj", "conv.out_proj"},

    [HX_ROLE_DELTA_INPUT] = {"attn_qkv", "linear_attn.in_proj_qkv"},
    [HX_ROLE_DELTA_GATE] = {"attn_gate", "linear_attn.in_proj_z"},
    [HX_ROLE_DELTA_INPUT_GATE] = {"attn_qkv_gate", NULL},
    [HX_ROLE_DELTA_TAPS] = {"ssm_conv1d", "linear_attn.conv1d"},
    [HX_ROLE_DELTA_STRENGTH] = {"ssm_beta", "linear_attn.in_proj_b"},
    [HX_ROLE_DELTA_STEP] = {"ssm_alpha", "linear_attn.in_proj_a"},
    [HX_ROLE_DELTA_STRENGTH_STEP] = {"ssm_beta_alpha", NULL},
    [HX_ROLE_DELTA_STEP_BIAS] = {"ssm_dt.bias$", "linear_attn.dt_bias$"},
    [HX_ROLE_DELTA_RATE] = {"ssm_a$", "linear_attn.A_log$"},
    [HX_ROLE_DELTA_NORM] = {"ssm_norm", "linear_attn.norm"},
    [HX_ROLE_DELTA_OUTPUT] = {"ssm_out", "linear_attn.out_proj"},

    [HX_ROLE_FEED_FORWARD_NORM] = {"ffn_norm", "post_attention_layernorm"},
    [HX_ROLE_GATE] = {"ffn_gate", "mlp.gate_proj"},
    [HX_ROLE_UP] = {"ffn_up", "mlp.up_proj"},
    [HX_ROLE_GATE_UP] = {"ffn_up", "mlp.gate_up_proj"},
    [HX_ROLE_DOWN] = {"ffn_down", "mlp.down_proj"},
    [HX_ROLE_FEED_FORWARD_OUTPUT_NORM] = {"post_ffw_norm", "post_feedforward_layernorm"},

    [HX_ROLE_ROUTER] = {"ffn_gate_inp", "mlp.gate"},
    [HX_ROLE_EXPERT_GATE] = {"ffn_gate.#", "mlp.experts.#.gate_proj"},
    [HX_ROLE_EXPERT_UP] = {"ffn_up.#", "mlp.experts.#.up_proj"},
    [HX_ROLE_EXPERT_DOWN] = {"ffn_down.#", "mlp.experts.#.down_proj"},
    [HX_ROLE_STACKED_GATE] = {"ffn_gate_exps", "mlp.switch_mlp.gate_proj"},
    [HX_ROLE_STACKED_UP] = {"ffn_up_exps", "mlp.switch_mlp.up_proj"},
    [HX_ROLE_STACKED_DOWN] = {"ffn_down_exps", "mlp.switch_mlp.down_proj"},
    [HX_ROLE_FUSED_GATE_UP] = {"ffn_gate_up_exps", "mlp.experts.gate_up_proj$"},
    [HX_ROLE_FUSED_DOWN] = {"ffn_down_exps", "mlp.experts.down_proj$"},
    [HX_ROLE_ROUTER_NORM] = {"ffn_gate_inp.scale$", "router.scale$"},
    [HX_ROLE_EXPERT_FACTORS] = {"ffn_down_exps.scale$", "router.per_expert_scale$"},
    [HX_ROLE_EXPERTS_NORM] = {"pre_ffw_norm_2", "pre_feedforward_layernorm_2"},
    [HX_ROLE_EXPERTS_OUTPUT_NORM] = {"post_ffw_norm_2", "post_feedforward_layernorm_2"},
    [HX_ROLE_DENSE_OUTPUT_NORM] = {"post_ffw_norm_1", "post_feedforward_layernorm_1"},

    [HX_ROLE_INPUT_GATE] = {"inp_gate", "per_layer_input_gate"},
    [HX_ROLE_INPUT_OUTPUT] = {"proj", "per_layer_projection"},
    [HX_ROLE_INPUT_OUTPUT_NORM] = {"post_norm", "post_per_layer_input_norm"},
    [HX_ROLE_LAYER_FACTOR] = {"layer_output_scale", "layer_scalar$"},
};

static const struct {
    hx_role role;
    const char *stem;
} ollama_names[] = {{HX_ROLE_OUTPUT_NORM, "output_norm"},
                    {HX_ROLE_DELTA_STEP_BIAS, "ssm_dt$"},
                    {HX_ROLE_EXPERT_FACTORS, "ffn_gate_inp.per_expert_scale$"}};

static const char *stem_in(const hx_role_name *names, hx_format format, size_t role) {
    return format == HX_FORMAT_GGUF ? names[role].gguf : names[role].safetensors;
}

static const char *stem_of(const hx_naming *naming, size_t role) {
    for (size_t i = 0; i < HX_COUNT(ollama_names); i++)
        if (naming->respelled >> i & 1 && ollama_names[i].role == role)
            return ollama_names[i].stem;
    const char *own = naming->own ? stem_in(naming->own, naming->format, role) : NULL;
    const char *stem = own ? own : stem_in(usual_names, naming->format, role);
    return stem ? stem : "";
}

static hx_tensor_name spell(const hx_naming *naming, hx_role role, size_t layer, size_t expert, const char *suffix) {
    const char *stem = stem_of(naming, role), *prefix = role == HX_ROLE_OUTPUT ? naming->head : naming->trunk;
    int length = (int)strcspn(stem, "#$");
    char place[40] = "", rest[40] = "";
    if (role >= HX_FIRST_LAYER_ROLE)
        snprintf(place, sizeof place, "%s.%zu.", stem_of(naming, HX_LAYER_LIST), layer);
    if (stem[length] == '#')
        snprintf(rest, sizeof rest, "%zu%s", expert, stem + length + 1);
    bool is_whole = stem[length] == '$';
    hx_tensor_name name;
    snprintf(name.text, sizeof name.text, "%s%s%.*s%s%s%s", prefix, place, length, stem, rest, is_whole ? "" : ".",
             is_whole ? "" : suffix);
    return name;
}

hx_tensor_name hx_tensor_name_of(const hx_naming *naming, hx_role role, size_t layer, const char *suffix) {
    return spell(naming, role, layer, 0, suffix);
}

hx_tensor_name hx_expert_name_of(const hx_naming *naming, hx_role role, size_t layer, size_t expert) {
    return spell(naming, role, layer, expert, "weight");
}

const hx_stored_tensor *hx_find_weight(const hx_model_files *files, const hx_naming *naming, hx_role role,
                                       size_t layer) {
    return hx_tensor_index_find(&files->tensors, hx_tensor_name_of(naming, role, layer, "weight").text);
}

bool hx_naming_at(hx_format format, const hx_role_name *own, size_t index, hx_naming *naming) {
    static const char *const prefixes[][2] = {{"model.", ""},
                                              {"model.language_model.", ""},
                                              {"language_model.model.", "language_model."},
                                              {"transformer.", ""},
                                              {"", ""}};
    bool is_gguf = format == HX_FORMAT_GGUF;
    if (index >= (is_gguf ? 1 : HX_COUNT(prefixes)))
        return false;
    *naming = (hx_naming){format, own, is_gguf ? "" : prefixes[index][0], prefixes[index][1], 0};
    return true;
}

static hx_naming naming_of_gguf(const hx_model_files *files, const hx_role_name *own) {
    hx_naming naming = {HX_FORMAT_GGUF, own, "", "", 0};
    for (size_t i = 0; i < HX_COUNT(ollama_names); i++) {
        naming.respelled |= 1U << i;
        if (!hx_find_weight(files, &naming, ollama_names[i].role, 0))
            naming.respelled ^= 1U << i;
    }
    return naming;
}

hx_naming hx_naming_of(const hx_model_files *files, const hx_role_name *own) {
    if (files->format == HX_FORMAT_GGUF)
        return naming_of_gguf(files, own);
    hx_naming naming;
    for (size_t i = 0; hx_naming_at(files->format, own, i, &naming); i++) {
        hx_naming usual = {files->format, NULL, naming.trunk, naming.head, 0};
        /* transformers renames Mixtral's experts as it loads them, and can be told to save them so. */
        if (hx_find_weight(files, &naming, HX_ROLE_EMBEDDING, 0))
            return hx_find_weight(files, &usual, HX_ROLE_ROUTER, 0) ? usual : naming;
    }
    hx_naming_at(files->format, own, 0, &naming);
    return naming;
}

bool hx_is_of_other_medium(const hx_naming *naming, const char *name) {
    hx_string text = hx_string_of(name);
    if (naming->format == HX_FORMAT_GGUF)
        return hx_string_starts_with(text, "v.") || hx_string_starts_with(text, "a.") ||
               hx_string_starts_with(text, "mm.") || hx_string_starts_with(text, "model.vision_tower.");
    return strstr(naming->trunk, "language_model") && !hx_string_starts_with(text, naming->trunk);
}
