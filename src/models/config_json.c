/* A decoder's settings from config.json, with transformers' meanings and defaults. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "formats/mlx.h"
#include "models/config.h"

typedef struct reader {
    const hx_model_files *files;
    const hx_json *json; /* of the text model */
    hx_decoder_config *config;
} reader;

/* What some families call a key. */
static const char *const other_spellings[][2] = {
    {"num_hidden_layers", "n_layer"},
    {"hidden_size", "n_embd"},
    {"intermediate_size", "n_inner"},
    {"max_position_embeddings", "n_positions"},
    {"num_attention_heads", "n_head"},
    {"rms_norm_eps", "layer_norm_epsilon"},
    {"rms_norm_eps", "norm_eps"},
    {"num_experts", "num_local_experts"},
    {"num_experts_per_tok", "top_k_experts"},
    {"tie_word_embeddings", "tie_embedding"},
    {"hidden_activation", "activation_function"},
    {"hidden_activation", "hidden_act"},
};

static const char *spelling_of(const reader *in, const char *key) {
    for (size_t i = 0; !hx_json_get(in->json, key) && i < HX_COUNT(other_spellings); i++)
        if (strcmp(key, other_spellings[i][0]) == 0 && hx_json_get(in->json, other_spellings[i][1]))
            return other_spellings[i][1];
    return key;
}

static bool is_listed(const reader *in, const char *key) {
    return hx_family_default(in->config->family, key);
}

static bool is_null(const reader *in, const char *key) {
    return hx_json_is(hx_json_member(in->json, hx_string_of(key)), HX_JSON_NULL);
}

/* A null sets the family's default aside. */
static double number_of(const reader *in, const char *key, double otherwise) {
    return hx_number_or(in->json, spelling_of(in, key),
                        is_null(in, key) ? otherwise : hx_default_or(in->config->family, key, otherwise));
}

static hearth_error *read_size(const reader *in, const char *key, double otherwise, size_t *size) {
    return hx_config_size(spelling_of(in, key), number_of(in, key, otherwise), otherwise != 0, size);
}

static hearth_error *read_listed_size(const reader *in, const char *key, size_t *size) {
    return is_listed(in, key) ? read_size(in, key, 0, size) : NULL;
}

static bool flag_of(const reader *in, const char *key) {
    return hx_json_bool(hx_json_get(in->json, spelling_of(in, key)), hx_default_or(in->config->family, key, 0) != 0);
}

static bool listed_flag_of(const reader *in, const char *key, bool unlisted) {
    return is_listed(in, key) ? flag_of(in, key) : unlisted;
}

/* The next layer that a list of their numbers names, from item `*at` on; NULL at its end. */
static hx_layer_config *next_named_layer(const reader *in, const hx_json *list, size_t *at) {
    for (int64_t number; list && list->kind == HX_JSON_ARRAY && *at < list->count;)
        if (hx_json_int(&list->items[(*at)++], &number) && (uint64_t)number < in->config->layers)
            return &in->config->layer[number];
    return NULL;
}

/* NULL, and no failure, where it is absent. */
static hearth_error *find_layer_list(const reader *in, const char *key, const hx_json **list) {
    *list = hx_json_get(in->json, key);
    if (*list && (!hx_json_is(*list, HX_JSON_ARRAY) || (*list)->count < in->config->layers))
        return hx_error(HEARTH_DAMAGED, "the setting %s must list %zu layers; download the model again", key,
                        in->config->layers);
    return NULL;
}

/* ---- The whole model ---- */

static hearth_error *read_sizes(const reader *in) {
    hx_decoder_config *config = in->config;
    HX_TRY(read_size(in, "num_hidden_layers", NAN, &config->layers));
    HX_TRY(read_size(in, "hidden_size", NAN, &config->width));
    HX_TRY(read_size(in, "vocab_size", NAN, &config->vocabulary));
    HX_TRY(read_size(in, "max_position_embeddings", NAN, &config->context));
    HX_TRY(read_size(in, "num_attention_heads", NAN, &config->heads));
    size_t even_share = config->width / config->heads;
    HX_TRY(read_size(in, "head_dim", even_share ? (double)even_share : NAN, &config->head_size));
    config->local_head_size = config->head_size;
    HX_TRY(read_listed_size(in, "linear_value_head_dim", &config->delta_value_size));
    return hx_config_positive(spelling_of(in, "rms_norm_eps"), number_of(in, "rms_norm_eps", 1e-6), &config->epsilon);
}

static hearth_error *read_family_settings(const reader *in) {
    hx_decoder_config *config = in->config;
    for (const hx_setting *setting = hx_settings; setting->json_key; setting++)
        if (is_listed(in, setting->json_key))
            HX_TRY(hx_config_set(config, setting, setting->json_key, number_of(in, setting->json_key, 0)));
    if (!listed_flag_of(in, "use_sliding_window", true))
        config->window = 0;
    if (!listed_flag_of(in, "enable_moe_block", true))
        config->experts = config->chosen_experts = config->expert_size = 0;
    config->normalises_experts = listed_flag_of(in, "norm_topk_prob", true);
    const char *key = "query_pre_attn_scalar";
    if (is_listed(in, key))
        HX_TRY(hx_config_positive(key, 1 / sqrt(number_of(in, key, NAN)), &config->score_scale));
    return NULL;
}

/* ---- The layers ---- */

static hearth_error *read_rope_layers(const reader *in) {
    const hx_json *list = NULL;
    size_t period = 0;
    HX_TRY(read_listed_size(in, "no_rope_layer_interval", &period));
    hx_config_skip_rope(in->config, period);
    if (period)
        HX_TRY(find_layer_list(in, "no_rope_layers", &list));
    for (size_t i = 0; list && i < in->config->layers; i++) /* despite the name, 1 means RoPE */
        in->config->layer[i].has_rope = !hx_string_is(list->items[i].text, "0");
    return NULL;
}

static hearth_error *read_layer_type(const hx_decoder_config *config, const hx_json *type, hx_mixer *mixer) {
    static const char *const names[] = {"full_attention", "sliding_attention", "conv", "linear_attention"};
    hx_mixer recurrent = config->family->recurrent_mixer, other = recurrent ? recurrent : HX_MIXER_LOCAL;
    if (hx_string_is(type->text, names[other]))
        *mixer = recurrent || config->window ? other : HX_MIXER_FULL;
    else if (!hx_string_is(type->text, names[HX_MIXER_FULL]))
        return hx_error(HEARTH_UNSUPPORTED, "the layer type \"%.*s\" is not supported; use a model with %s and %s",
                        HX_QUOTE(type->text), names[HX_MIXER_FULL], names[other]);
    return NULL;
}

/* What each family said before there was layer_types. */
static hearth_error *derive_mixers(const reader *in) {
    hx_decoder_config *config = in->config;
    const hx_json *attending = hx_json_get(in->json, "full_attn_idxs");
    size_t period = 0, first_local = 0, at = 0;
    HX_TRY(read_listed_size(in, "sliding_window_pattern", &period));
    HX_TRY(read_listed_size(in, "full_attention_interval", &period));
    HX_TRY(read_listed_size(in, "max_window_layers", &first_local));
    hx_config_alternate_mixers(config, period);
    for (size_t i = 0; i < config->layers; i++)
        if (i < first_local || (is_listed(in, "no_rope_layer_interval") && config->layer[i].has_rope) ||
            (config->layer[i].mixer == HX_MIXER_CONVOLUTION && !attending))
            config->layer[i].mixer = HX_MIXER_FULL;
    for (hx_layer_config *layer; (layer = next_named_layer(in, attending, &at));)
        if (layer->mixer == HX_MIXER_CONVOLUTION)
            layer->mixer = HX_MIXER_FULL;
    return NULL;
}

static hearth_error *read_mixers(const reader *in) {
    hx_decoder_config *config = in->config;
    const hx_json *types = NULL;
    if (config->window || config->family->recurrent_mixer)
        HX_TRY(find_layer_list(in, "layer_types", &types));
    for (size_t i = 0; types && i < config->layers; i++)
        HX_TRY(read_layer_type(config, &types->items[i], &config->layer[i].mixer));
    return types ? NULL : derive_mixers(in);
}

/* Gemma 4's layers of full attention have heads of their own, and it always ends with one. */
static hearth_error *read_full_heads(const reader *in, size_t *kv_heads) {
    hx_decoder_config *config = in->config;
    const hx_json *overrides = hx_json_get(in->json, "per_layer_config");
    config->layer[config->layers - 1].mixer = HX_MIXER_FULL;
    if (hx_json_is(overrides, HX_JSON_OBJECT)) {
        const hx_json *first = overrides->count ? overrides->items : NULL;
        HX_TRY(hx_config_size("head_dim", hx_number_or(first, "head_dim", (double)config->head_size), 1,
                              &config->head_size));
        return hx_config_size("num_key_value_heads", hx_number_or(first, "num_key_value_heads", (double)*kv_heads), 1,
                              kv_heads);
    }
    if (flag_of(in, "attention_k_eq_v"))
        HX_TRY(read_size(in, "num_global_key_value_heads", (double)*kv_heads, kv_heads));
    return read_size(in, "global_head_dim", NAN, &config->head_size);
}

static hearth_error *read_heads(const reader *in) {
    hx_decoder_config *config = in->config;
    size_t local;
    HX_TRY(read_size(in, "num_key_value_heads", (double)config->heads, &local));
    size_t full = local;
    if (is_listed(in, "global_head_dim"))
        HX_TRY(read_full_heads(in, &full));
    for (hx_layer_config *layer = config->layer; layer < config->layer + config->layers; layer++) {
        layer->kv_heads = layer->mixer == HX_MIXER_LOCAL ? local : full;
        layer->keys_are_values = layer->mixer == HX_MIXER_FULL && listed_flag_of(in, "attention_k_eq_v", false);
    }
    return NULL;
}

static hearth_error *read_feed_forwards(const reader *in) {
    hx_decoder_config *config = in->config;
    size_t size = 0, period = 1, at = 0;
    double unstated = config->family->ungated_feed_forward ? 4 * (double)config->width : NAN;
    HX_TRY(hx_config_measure_feed_forward(in->files, config, &size));
    if (!size)
        HX_TRY(read_size(in, "intermediate_size", unstated, &size));
    HX_TRY(read_listed_size(in, "decoder_sparse_step", &period));
    for (size_t i = 0; i < config->layers; i++) {
        bool is_doubled =
            i + config->shared_layers >= config->layers && listed_flag_of(in, "use_double_wide_mlp", false);
        config->layer[i].feed_forward = is_doubled ? 2 * size : size;
        config->layer[i].has_experts = config->experts && period && (i + 1) % period == 0;
    }
    const hx_json *dense = hx_json_get(in->json, "mlp_only_layers");
    for (hx_layer_config *layer; (layer = next_named_layer(in, dense, &at));)
        layer->has_experts = false;
    return NULL;
}

/* ---- The files ---- */

/* MLX's conversion is told by its shapes: it turns GPT-2's matrices, and moves a convolution's taps as it adds 1 to
 * the norms. */
static void read_storage(const reader *in) {
    hx_decoder_config *config = in->config;
    const hx_stored_tensor *fused = hx_find_weight(in->files, &config->naming, HX_ROLE_QUERY_KEY_VALUE, 0);
    config->transposed_linears = config->family->transposed_linears && fused && fused->shape.dims[0] == config->width;
    config->norms_less_one = config->family->norms_less_one;
    for (size_t i = 0; i < config->layers; i++) {
        const hx_stored_tensor *taps = hx_find_weight(in->files, &config->naming, HX_ROLE_DELTA_TAPS, i);
        config->norms_less_one &= !taps || taps->shape.rank != 3 || taps->shape.dims[1] == 1;
    }
    config->is_multimodal = in->json != in->files->config;
    /* Around a text_config, the outer settings, the inner ones and their defaults often disagree. */
    config->tied = config->is_multimodal ? !hx_find_weight(in->files, &config->naming, HX_ROLE_OUTPUT, 0)
                                         : flag_of(in, "tie_word_embeddings");
    /* Embedding models are saved without the wrapper that generates. */
    config->is_headless = !config->tied && !*config->naming.trunk;
    config->tied |= config->is_headless;
}

static hearth_error *refuse_activation(const reader *in) {
    const char *given = hx_json_text(hx_json_get(in->json, spelling_of(in, "hidden_activation")));
    bool is_silu = in->config->family->activation == HX_SILU;
    const char *usual = is_silu ? "silu" : "gelu_pytorch_tanh", *synonym = is_silu ? "swish" : "gelu_new";
    if (given && strcmp(given, usual) != 0 && strcmp(given, synonym) != 0)
        return hx_error(HEARTH_UNSUPPORTED, "the activation \"%.200s\" is not supported; use a model with %s", given,
                        usual);
    return NULL;
}

static hearth_error *refuse_variants(const reader *in) {
    static const char *const unsupported[][2] = {
        {"use_bidirectional_attention", "true"},
        {"use_bidirectional_attention", "all"},
        {"scale_attn_by_inverse_layer_idx", "true"},
        {"scale_attn_weights", "false"},
        {"add_cross_attention", "true"},
        {"is_causal", "false"},
    };
    for (size_t i = 0; i < HX_COUNT(unsupported); i++) {
        const hx_json *value = hx_json_get(in->json, unsupported[i][0]);
        if (value && hx_string_is(value->text, unsupported[i][1]))
            return hx_error(HEARTH_UNSUPPORTED,
                            "the setting %s: %s is not supported; use a standard model, or an ONNX export of this one",
                            unsupported[i][0], unsupported[i][1]);
    }
    return refuse_activation(in);
}

/* Without its head, such a model would pass for one that generates, or for a damaged one. */
static hearth_error *refuse_head(const hx_json *json) {
    static const char *const heads[] = {"ForSequenceClassification", "ForTokenClassification", "ForQuestionAnswering"};
    const hx_json *names = hx_json_get(json, "architectures");
    const char *name = hx_json_is(names, HX_JSON_ARRAY) && names->count ? hx_json_text(names->items) : NULL;
    for (size_t i = 0; name && i < HX_COUNT(heads); i++)
        if (hx_string_ends_with(hx_string_of(name), heads[i]))
            return hx_refuse_scoring_decoder(name);
    return NULL;
}

static hearth_error *refuse_quantisation(const hx_json *json) {
    const hx_json *quantisation = hx_json_get(json, "quantization_config");
    const char *method = hx_json_text(hx_json_get(quantisation, "quant_method"));
    if (quantisation && !hx_mlx_quantisation(json))
        return hx_error(HEARTH_UNSUPPORTED,
                        "weights quantised by %.200s are not supported; use the float weights or a GGUF of this model",
                        method ? method : "an unnamed method");
    return NULL;
}

hearth_error *hx_config_from_json(const hx_model_files *files, hx_decoder_config *config) {
    reader in = {files, NULL, config};
    HX_TRY(hx_family_of_json(files->config, &config->family, &in.json));
    config->naming = hx_naming_of(files, config->family->names);
    HX_TRY(refuse_quantisation(files->config));
    HX_TRY(refuse_head(files->config));
    HX_TRY(refuse_variants(&in));
    HX_TRY(read_sizes(&in));
    HX_TRY(read_family_settings(&in));
    HX_TRY(hx_config_start_layers(config));
    HX_TRY(read_rope_layers(&in));
    HX_TRY(read_mixers(&in));
    HX_TRY(read_heads(&in));
    HX_TRY(read_feed_forwards(&in));
    read_storage(&in);
    return config->family->learned_positions ? NULL : hx_rope_from_json(in.json, config);
}
