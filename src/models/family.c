#include "models/family.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "models/encoder_family.h"

#define DEFAULTS(...) .defaults = ((const hx_default[]){__VA_ARGS__, {0}})
#define NAMES(...) .names = ((const hx_role_name[HX_ROLE_NAME_COUNT]){__VA_ARGS__})

// clang-format off
#define SET(name, number) {name, number, false}
#define ALWAYS(name, number) {name, number, true}
#define CONTEXT(tokens) SET("max_position_embeddings", tokens)
#define TIED SET("tie_word_embeddings", 1)
#define QWEN CONTEXT(32768), SET("use_sliding_window", 0), SET("sliding_window", 4096)
#define GEMMA TIED, SET("num_attention_heads", 8), SET("num_key_value_heads", 4), SET("head_dim", 256)
#define GEMMA_ROPE ALWAYS("rope_theta", 1e6), ALWAYS("rope_local_base_freq", 1e4)
#define GEMMA_LAYERS .activation = HX_GELU_TANH, .scaled_embedding = true, .output_norms = true
#define GEMMA_NORM [HX_ROLE_FEED_FORWARD_NORM] = {NULL, "pre_feedforward_layernorm"}

static const hx_family families[] = {
    {.name = "llama", .gguf_name = "llama", .activation = HX_SILU, .gguf_adjacent_rope = true,
     DEFAULTS(CONTEXT(2048))},

    {.name = "mistral", .wrapper = "mistral3", .gguf_name = "llama", .gguf_mark = "attention.sliding_window",
     .activation = HX_SILU, .gguf_adjacent_rope = true,
     DEFAULTS(CONTEXT(131072), SET("num_key_value_heads", 8), SET("sliding_window", 4096))},

    {.name = "mixtral", .gguf_name = "llama", .gguf_mark = "expert_count",
     .activation = HX_SILU, .gguf_adjacent_rope = true,
     DEFAULTS(CONTEXT(131072), SET("num_key_value_heads", 8), SET("rms_norm_eps", 1e-5), SET("rope_theta", 1e6),
              SET("sliding_window", 0), SET("num_experts", 8), SET("num_experts_per_tok", 2)),
     NAMES([HX_ROLE_ROUTER] = {NULL, "block_sparse_moe.gate"},
           [HX_ROLE_EXPERT_GATE] = {NULL, "block_sparse_moe.experts.#.w1"},
           [HX_ROLE_EXPERT_UP] = {NULL, "block_sparse_moe.experts.#.w3"},
           [HX_ROLE_EXPERT_DOWN] = {NULL, "block_sparse_moe.experts.#.w2"},
           [HX_ROLE_STACKED_GATE] = {NULL, "block_sparse_moe.switch_mlp.gate_proj"},
           [HX_ROLE_STACKED_UP] = {NULL, "block_sparse_moe.switch_mlp.up_proj"},
           [HX_ROLE_STACKED_DOWN] = {NULL, "block_sparse_moe.switch_mlp.down_proj"})},

    {.name = "smollm3", .gguf_name = "smollm3", .activation = HX_SILU, .gguf_adjacent_rope = true,
     DEFAULTS(CONTEXT(32768), TIED, SET("num_key_value_heads", 4), SET("rope_theta", 2e6),
              SET("use_sliding_window", 0), SET("sliding_window", 0), ALWAYS("no_rope_layer_interval", 4))},

    {.name = "granite", .gguf_name = "granite", .activation = HX_SILU, .gguf_adjacent_rope = true,
     DEFAULTS(CONTEXT(2048), SET("embedding_multiplier", 1), SET("residual_multiplier", 1),
              SET("attention_multiplier", 1), SET("logits_scaling", 1))},

    {.name = "phi3", .gguf_name = "phi3", .activation = HX_SILU, .fused_attention = true, .fused_feed_forward = true,
     DEFAULTS(CONTEXT(4096), SET("rms_norm_eps", 1e-5), SET("sliding_window", 0))},

    {.name = "qwen2", .gguf_name = "qwen2", .activation = HX_SILU,
     DEFAULTS(QWEN, SET("max_window_layers", 28))},

    {.name = "qwen3", .gguf_name = "qwen3", .activation = HX_SILU, .head_norms = true,
     DEFAULTS(QWEN, SET("max_window_layers", 28), SET("head_dim", 128))},

    {.name = "qwen3_moe", .gguf_name = "qwen3moe", .activation = HX_SILU, .head_norms = true,
     DEFAULTS(QWEN, SET("num_key_value_heads", 4), SET("num_experts", 128), SET("num_experts_per_tok", 8),
              SET("moe_intermediate_size", 768), SET("norm_topk_prob", 0), SET("decoder_sparse_step", 1))},

    {.name = "qwen3_5_text", .wrapper = "qwen3_5", .gguf_name = "qwen35", .activation = HX_SILU,
     .recurrent_mixer = HX_MIXER_DELTA, .head_norms = true, .gated_heads = true, .norms_less_one = true,
     DEFAULTS(CONTEXT(32768), SET("num_key_value_heads", 4), SET("head_dim", 256), SET("partial_rotary_factor", 0.25),
              ALWAYS("full_attention_interval", 4), SET("linear_conv_kernel_dim", 4), SET("linear_num_key_heads", 16),
              SET("linear_num_value_heads", 32), SET("linear_key_head_dim", 128), SET("linear_value_head_dim", 128)),
     NAMES([HX_ROLE_FEED_FORWARD_NORM] = {"post_attention_norm", NULL})},

    {.name = "lfm2", .wrapper = "lfm2_vl", .gguf_name = "lfm2", .activation = HX_SILU,
     .recurrent_mixer = HX_MIXER_CONVOLUTION, .head_norms = true,
     DEFAULTS(CONTEXT(128000), TIED, SET("num_key_value_heads", 8), SET("rms_norm_eps", 1e-5), SET("rope_theta", 1e6),
              SET("conv_L_cache", 3)),
     NAMES([HX_ROLE_OUTPUT_NORM] = {"token_embd_norm", "embedding_norm"},
           [HX_ROLE_ATTENTION_NORM] = {NULL, "operator_norm"}, [HX_ROLE_FEED_FORWARD_NORM] = {NULL, "ffn_norm"},
           [HX_ROLE_QUERY_NORM] = {NULL, "self_attn.q_layernorm"}, [HX_ROLE_KEY_NORM] = {NULL, "self_attn.k_layernorm"},
           [HX_ROLE_ATTENTION_OUTPUT] = {NULL, "self_attn.out_proj"}, [HX_ROLE_GATE] = {NULL, "feed_forward.w1"},
           [HX_ROLE_UP] = {NULL, "feed_forward.w3"}, [HX_ROLE_DOWN] = {NULL, "feed_forward.w2"})},

    {.name = "gemma2", .gguf_name = "gemma2", GEMMA_LAYERS, .norms_less_one = true, .gguf_wide_layers = 46,
     DEFAULTS(GEMMA, CONTEXT(8192), ALWAYS("sliding_window", 4096), ALWAYS("sliding_window_pattern", 2),
              SET("query_pre_attn_scalar", 256), ALWAYS("attn_logit_softcapping", 50),
              ALWAYS("final_logit_softcapping", 30)),
     NAMES(GEMMA_NORM)},

    {.name = "gemma3_text", .wrapper = "gemma3", .gguf_name = "gemma3",
     GEMMA_LAYERS, .head_norms = true, .norms_less_one = true, .gguf_wide_layers = 62,
     DEFAULTS(GEMMA, GEMMA_ROPE, CONTEXT(131072), SET("vocab_size", 262208), SET("sliding_window", 4096),
              ALWAYS("sliding_window_pattern", 6), SET("query_pre_attn_scalar", 256),
              SET("final_logit_softcapping", 0)),
     NAMES(GEMMA_NORM)},

    {.name = "gemma4_text", .wrapper = "gemma4", .gguf_name = "gemma4",
     GEMMA_LAYERS, .head_norms = true, .value_norms = true, .unscaled_scores = true, .scaled_layers = true,
     DEFAULTS(GEMMA, GEMMA_ROPE, CONTEXT(131072), SET("vocab_size", 262144), SET("sliding_window", 512),
              ALWAYS("sliding_window_pattern", 6), SET("final_logit_softcapping", 0), SET("global_head_dim", 512),
              SET("attention_k_eq_v", 0), SET("num_kv_shared_layers", 0), SET("use_double_wide_mlp", 0),
              SET("hidden_size_per_layer_input", 256), SET("enable_moe_block", 0), SET("num_experts", 0),
              SET("num_experts_per_tok", 0), SET("moe_intermediate_size", 0)),
     NAMES(GEMMA_NORM, [HX_ROLE_ROUTER] = {NULL, "router.proj"},
           [HX_ROLE_STACKED_GATE] = {NULL, "experts.switch_glu.gate_proj"},
           [HX_ROLE_STACKED_UP] = {NULL, "experts.switch_glu.up_proj"},
           [HX_ROLE_STACKED_DOWN] = {NULL, "experts.switch_glu.down_proj"},
           [HX_ROLE_FUSED_GATE_UP] = {NULL, "experts.gate_up_proj$"},
           [HX_ROLE_FUSED_DOWN] = {NULL, "experts.down_proj$"})},

    {.name = "gpt2", .gguf_name = "gpt2", .activation = HX_GELU_TANH, .fused_attention = true,
     .ungated_feed_forward = true, .layer_norm = true, .learned_positions = true, .transposed_linears = true,
     DEFAULTS(CONTEXT(1024), TIED, SET("rms_norm_eps", 1e-5)),
     NAMES([HX_ROLE_EMBEDDING] = {NULL, "wte"}, [HX_ROLE_OUTPUT_NORM] = {NULL, "ln_f"}, [HX_LAYER_LIST] = {NULL, "h"},
           [HX_ROLE_ATTENTION_NORM] = {NULL, "ln_1"}, [HX_ROLE_QUERY_KEY_VALUE] = {NULL, "attn.c_attn"},
           [HX_ROLE_ATTENTION_OUTPUT] = {NULL, "attn.c_proj"}, [HX_ROLE_FEED_FORWARD_NORM] = {NULL, "ln_2"},
           [HX_ROLE_UP] = {NULL, "mlp.c_fc"}, [HX_ROLE_DOWN] = {NULL, "mlp.c_proj"})},
};
// clang-format on

static hearth_error *refuse(hx_string name) {
    hx_buffer known = {0};
    for (size_t i = 0; i < HX_COUNT(families); i++)
        hx_buffer_format(&known, "%s%s", i ? ", " : "", families[i].name);
    for (size_t i = 0; hx_encoder_family_at(i); i++)
        hx_buffer_format(&known, ", %s", hx_encoder_family_at(i)->name);
    hearth_error *error = hx_error(
        HEARTH_UNSUPPORTED, "the model family \"%.*s\" is not supported; use an ONNX export of it, or a model of: %s",
        HX_QUOTE(name), hx_buffer_text(&known));
    hx_buffer_free(&known);
    return error;
}

hearth_error *hx_family_of_json(const hx_json *json, const hx_family **family, const hx_json **settings) {
    const char *type = hx_json_text(hx_json_get(json, "model_type"));
    const hx_json *text = hx_json_get(json, "text_config");
    const char *text_type = hx_json_text(hx_json_get(text, "model_type"));
    if (!type)
        return hx_error(HEARTH_DAMAGED, "config.json names no model_type; download the model again");
    for (*family = families; *family < families + HX_COUNT(families); ++*family) {
        bool wraps = (*family)->wrapper && strcmp(type, (*family)->wrapper) == 0;
        *settings = wraps && text ? text : json;
        if (wraps && text_type && strcmp(text_type, (*family)->name) != 0 && strcmp(text_type, type) != 0)
            return refuse(hx_string_of(text_type));
        if (wraps || strcmp(type, (*family)->name) == 0)
            return NULL;
    }
    return refuse(hx_string_of(type));
}

static bool bears_mark(const hx_gguf *gguf, const hx_family *family) {
    char key[96];
    int64_t value = 0;
    snprintf(key, sizeof key, "%s.%s", family->gguf_name, family->gguf_mark);
    return hx_gguf_int(gguf, key, &value) && value;
}

hearth_error *hx_family_of_gguf(const hx_gguf *gguf, const hx_family **family) {
    hx_string architecture;
    if (!hx_gguf_string(gguf, "general.architecture", &architecture))
        return hx_error(HEARTH_DAMAGED, "the file names no general.architecture; download the model again");
    for (size_t i = HX_COUNT(families); i--;) {
        *family = &families[i];
        if (hx_string_is(architecture, families[i].gguf_name) && (!families[i].gguf_mark || bears_mark(gguf, *family)))
            return NULL;
    }
    return refuse(architecture);
}

const hx_default *hx_family_default(const hx_family *family, const char *key) {
    for (const hx_default *listed = family->defaults; listed->key; listed++)
        if (strcmp(listed->key, key) == 0)
            return listed;
    return NULL;
}
