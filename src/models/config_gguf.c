/* A decoder's settings from GGUF keys. */
#include <math.h>
#include <stdio.h>

#include "formats/content.h"
#include "models/config.h"
#include "tensor/encoding.h"

typedef struct reader {
    const hx_model_files *files;
    hx_decoder_config *config;
    char key[96]; /* the last one asked for */
} reader;

static const char *key_of(reader *in, const char *name) {
    snprintf(in->key, sizeof in->key, "%s.%s", in->config->family->gguf_name, name);
    return in->key;
}

/* A list counts if it gives every layer the same value. */
static double number_of(reader *in, const char *name, double otherwise) {
    const hx_gguf_value *found = hx_gguf_find(&in->files->gguf, key_of(in, name));
    if (!found)
        return otherwise;
    hx_gguf_value items = *found;
    double first = NAN, next;
    hx_gguf_next_number(&items, &first);
    while (hx_gguf_next_number(&items, &next))
        if (next != first)
            return NAN;
    return first;
}

static hearth_error *read_size(reader *in, const char *name, double otherwise, size_t *size) {
    return hx_config_size(in->key, number_of(in, name, otherwise), otherwise != 0, size);
}

static hearth_error *read_positive(reader *in, const char *name, double otherwise, double *number) {
    return hx_config_positive(in->key, number_of(in, name, otherwise), number);
}

static bool has_key(reader *in, const char *name) {
    return hx_gguf_find(&in->files->gguf, key_of(in, name));
}

/* What the file means by leaving out the setting that config.json calls `json_key`. */
static double default_of(const reader *in, const char *json_key, double otherwise) {
    const hx_default *listed = hx_family_default(in->config->family, json_key);
    return listed && listed->holds_in_gguf ? listed->value : otherwise;
}

/* A number for all layers, or a list with one for each. */
static hearth_error *read_layer_size(reader *in, const char *name, size_t layer, double otherwise, size_t *size) {
    const hx_gguf_value *found = hx_gguf_find(&in->files->gguf, key_of(in, name));
    hx_gguf_value items = found ? *found : (hx_gguf_value){0};
    double number = otherwise;
    for (size_t i = 0; found && i <= (items.is_array ? layer : 0); i++)
        if (!hx_gguf_next_number(&items, &number))
            number = NAN;
    return hx_config_size(in->key, number, 0, size);
}

static bool has_weight(const reader *in, hx_role role, size_t layer) {
    return hx_find_weight(in->files, &in->config->naming, role, layer);
}

/* Ollama's own Gemma 3 files spell some keys differently, and leave out others that Ollama knows. */
static bool is_ollamas_gemma3(reader *in) {
    const hx_gguf *gguf = &in->files->gguf;
    return hx_string_is(hx_string_of(in->config->family->gguf_name), "gemma3") &&
           (in->config->is_multimodal || has_key(in, "mm.tokens_per_image") || has_key(in, "rope.global.freq_base") ||
            has_key(in, "rope.local.freq_base") || !has_key(in, "attention.layer_norm_rms_epsilon") ||
            hx_gguf_find(gguf, "tokenizer.ggml.add_padding_token") ||
            hx_gguf_find(gguf, "tokenizer.ggml.add_unknown_token"));
}

/* ---- The whole model ---- */

static hearth_error *read_sizes(reader *in) {
    hx_decoder_config *config = in->config;
    HX_TRY(read_size(in, "nextn_predict_layers", 0, &config->draft_layers));
    HX_TRY(
        hx_config_size(in->key, number_of(in, "block_count", NAN) - (double)config->draft_layers, 1, &config->layers));
    HX_TRY(read_size(in, "embedding_length", NAN, &config->width));
    HX_TRY(read_size(in, "context_length", NAN, &config->context));
    HX_TRY(read_size(in, "attention.head_count", NAN, &config->heads));
    size_t even_share = config->width / config->heads;
    HX_TRY(read_size(in, "attention.key_length", even_share ? (double)even_share : NAN, &config->head_size));
    config->local_head_size = config->head_size;
    if (hx_family_default(config->family, "global_head_dim"))
        HX_TRY(read_size(in, "attention.key_length_swa", NAN, &config->local_head_size));
    const char *epsilon =
        config->family->layer_norm ? "attention.layer_norm_epsilon" : "attention.layer_norm_rms_epsilon";
    return read_positive(in, epsilon, is_ollamas_gemma3(in) ? 1e-6 : NAN, &config->epsilon);
}

static hearth_error *read_family_settings(reader *in) {
    hx_decoder_config *config = in->config;
    const hx_family *family = config->family;
    for (const hx_setting *setting = hx_settings; setting->json_key; setting++)
        if (hx_family_default(family, setting->json_key))
            HX_TRY(hx_config_set(config, setting, in->key,
                                 number_of(in, setting->gguf_key, default_of(in, setting->json_key, 0))));
    if (!config->experts && number_of(in, "expert_count", 0) != 0)
        return hx_error(HEARTH_UNSUPPORTED, "experts are not supported in the family %s; use a dense model of it",
                        family->name);
    if (number_of(in, "attention.causal", 1) == 0)
        return hx_error(HEARTH_UNSUPPORTED,
                        "attention in both directions is not supported in the family %s; use a "
                        "standard model",
                        family->name);
    if (hx_tensor_index_find(&in->files->tensors, "cls.output.weight"))
        return hx_refuse_scoring_decoder("cls.output.weight");
    config->normalises_experts = number_of(in, "expert_weights_norm", 1) != 0;
    if (family->recurrent_mixer == HX_MIXER_DELTA)
        HX_TRY(hx_config_size(in->key, number_of(in, "ssm.inner_size", NAN) / (double)config->delta_value_heads, 1,
                              &config->delta_value_size));
    if (!family->gguf_wide_layers)
        return NULL;
    size_t size = config->layers == family->gguf_wide_layers ? config->width / config->heads : config->head_size;
    return read_positive(in, "attention.scale", 1 / sqrt((double)size), &config->score_scale);
}

static hearth_error *read_vocabulary(const reader *in) {
    hx_decoder_config *config = in->config;
    const hx_stored_tensor *embedding = hx_find_weight(in->files, &config->naming, HX_ROLE_EMBEDDING, 0);
    if (!embedding || embedding->shape.rank != 2)
        return hx_error(HEARTH_DAMAGED, "the matrix %s is missing; download the model again",
                        hx_tensor_name_of(&config->naming, HX_ROLE_EMBEDDING, 0, "weight").text);
    for (size_t i = 0; i < in->files->tensors.count; i++)
        config->is_multimodal |= hx_is_of_other_medium(&config->naming, in->files->tensors.tensors[i].name);
    config->tied = !has_weight(in, HX_ROLE_OUTPUT, 0);
    return hx_config_size("vocabulary size", (double)embedding->shape.dims[0], 1, &config->vocabulary);
}

/* ---- The layers ---- */

/* The key holds a period, or a flag for each layer that is not of full attention. */
static hearth_error *read_mixers(reader *in) {
    hx_decoder_config *config = in->config;
    bool is_delta = config->family->recurrent_mixer == HX_MIXER_DELTA;
    const char *pattern = is_delta ? "attention.recurrent_layers" : "attention.sliding_window_pattern";
    const hx_gguf_value *found = hx_gguf_find(&in->files->gguf, key_of(in, pattern));
    bool is_listed = found && found->is_array;
    double usual = default_of(in, is_delta ? "full_attention_interval" : "sliding_window_pattern", 0);
    size_t period = 0, is_other = 1;
    if (!is_listed)
        HX_TRY(
            hx_config_size(in->key, number_of(in, is_delta ? "full_attention_interval" : pattern, usual), 0, &period));
    hx_config_alternate_mixers(config, period);
    for (size_t i = 0; is_listed && i < config->layers; i++) {
        HX_TRY(read_layer_size(in, pattern, i, NAN, &is_other));
        config->layer[i].mixer = is_other ? config->layer[i].mixer : HX_MIXER_FULL;
    }
    return NULL;
}

static hearth_error *read_layers(reader *in) {
    hx_decoder_config *config = in->config;
    HX_TRY(hx_config_start_layers(config));
    HX_TRY(read_mixers(in));
    hx_config_skip_rope(config, (size_t)default_of(in, "no_rope_layer_interval", 0));
    /* Granite's way to say that it has no RoPE. */
    if (hx_family_default(config->family, "attention_multiplier") && number_of(in, "rope.scaling.finetuned", 1) == 0)
        hx_config_skip_rope(config, 1);
    for (size_t i = 0; i < config->layers; i++) {
        hx_layer_config *layer = &config->layer[i];
        HX_TRY(read_layer_size(in, "feed_forward_length", i, NAN, &layer->feed_forward));
        HX_TRY(hx_config_measure_feed_forward(in->files, config, &layer->feed_forward));
        HX_TRY(read_layer_size(in, "attention.head_count_kv", i, (double)config->heads, &layer->kv_heads));
        if (layer->mixer == HX_MIXER_CONVOLUTION && layer->kv_heads)
            layer->mixer = HX_MIXER_FULL;
        layer->has_experts = config->experts && has_weight(in, HX_ROLE_ROUTER, i);
        layer->keys_are_values = hx_family_default(config->family, "attention_k_eq_v") &&
                                 layer->mixer == HX_MIXER_FULL && !has_weight(in, HX_ROLE_VALUE, i) &&
                                 !has_weight(in, HX_ROLE_QUERY_KEY_VALUE, i);
    }
    return NULL;
}

/* ---- RoPE ---- */

/* Multiplies the divisors by those of a tensor, if the file has it. */
static hearth_error *read_divisors(const reader *in, const char *name, float **divisors) {
    const hx_stored_tensor *tensor = hx_tensor_index_find(&in->files->tensors, name);
    size_t pairs = in->config->rope.dimensions / 2;
    if (!tensor)
        return NULL;
    if (!hx_type_is_float(tensor->type) || hx_shape_count(&tensor->shape) != pairs)
        return hx_error(HEARTH_DAMAGED, "tensor %s must hold %zu floats; download the model again", name, pairs);
    float *scaled = hx_arena_alloc(&in->config->arena, pairs, sizeof *scaled);
    if (!scaled)
        return hx_no_memory();
    hx_dequantize(tensor->type, tensor->data, pairs, scaled);
    for (size_t i = 0; i < pairs; i++) {
        double divisor;
        HX_TRY(hx_config_positive(name, scaled[i], &divisor));
        scaled[i] *= in->config->rope.divisors[i];
    }
    *divisors = scaled;
    return NULL;
}

static hearth_error *read_yarn(reader *in, double factor) {
    hx_rope_config *rope = &in->config->rope;
    rope->yarn = (hx_yarn){factor, .truncates = number_of(in, "rope.scaling.yarn_truncate", 1) != 0};
    HX_TRY(read_size(in, "rope.scaling.original_context_length", (double)in->config->context,
                     &rope->yarn.original_context));
    HX_TRY(read_positive(in, "rope.scaling.yarn_beta_fast", 32, &rope->yarn.many_turns));
    HX_TRY(read_positive(in, "rope.scaling.yarn_beta_slow", 1, &rope->yarn.few_turns));
    hx_rope_scale_as_yarn(rope, &in->config->context);
    return read_positive(in, "rope.scaling.yarn_attn_factor", hx_yarn_magnitude(factor, 1), &rope->magnitude);
}

static hearth_error *read_scaling(reader *in) {
    hx_string type = hx_string_of("linear");
    hx_gguf_string(&in->files->gguf, key_of(in, "rope.scaling.type"), &type);
    if (hx_string_is(type, "none") || hx_string_is(type, "longrope"))
        return NULL;
    if (!hx_string_is(type, "linear") && !hx_string_is(type, "yarn"))
        return hx_refuse_rope_scaling(type);
    double unstated = is_ollamas_gemma3(in) && in->config->context >= 131072 ? 8 : 1;
    double factor = number_of(in, "rope.scaling.factor", number_of(in, "rope.scale_linear", unstated));
    HX_TRY(hx_config_positive(in->key, factor == 0 ? 1 : factor, &factor));
    if (hx_string_is(type, "yarn"))
        return read_yarn(in, factor);
    hx_rope_scale_linearly(&in->config->rope, factor);
    return NULL;
}

static hearth_error *read_magnitude(reader *in) {
    hx_rope_config *rope = &in->config->rope;
    double factor;
    if (rope->long_divisors)
        HX_TRY(read_size(in, "rope.scaling.original_context_length", NAN, &rope->long_above));
    if (rope->long_divisors && !has_key(in, "rope.scaling.attn_factor"))
        rope->magnitude =
            hx_long_rope_magnitude((double)in->config->context / (double)rope->long_above, rope->long_above);
    HX_TRY(read_positive(in, "rope.scaling.attn_factor", 1, &factor));
    rope->magnitude *= factor;
    return NULL;
}

static hearth_error *read_rope(reader *in) {
    hx_decoder_config *config = in->config;
    hx_rope_config *rope = &config->rope;
    rope->adjacent = config->family->gguf_adjacent_rope;
    HX_TRY(read_size(in, "rope.dimension_count", (double)config->head_size, &rope->dimensions));
    double base = number_of(in, "rope.global.freq_base", default_of(in, "rope_theta", 10000));
    HX_TRY(read_positive(in, "rope.freq_base", base, &rope->base));
    HX_TRY(hx_config_start_rope(&config->arena, config->head_size, rope));
    HX_TRY(read_scaling(in));
    HX_TRY(read_divisors(in, HX_GGUF_ROPE_PREFIX "freqs.weight", &rope->divisors));
    HX_TRY(read_divisors(in, HX_GGUF_ROPE_PREFIX "factors_long.weight", &rope->long_divisors));
    HX_TRY(read_divisors(in, HX_GGUF_ROPE_PREFIX "factors_short.weight", &rope->divisors));
    return read_magnitude(in);
}

static hearth_error *read_local_rope(reader *in) {
    hx_decoder_config *config = in->config;
    hx_rope_config *rope = &config->local_rope;
    double base = default_of(in, "rope_local_base_freq", 0);
    if (base == 0) {
        *rope = config->rope;
        return NULL;
    }
    HX_TRY(read_size(in, "rope.dimension_count_swa", (double)config->local_head_size, &rope->dimensions));
    HX_TRY(read_positive(in, "rope.freq_base_swa", number_of(in, "rope.local.freq_base", base), &rope->base));
    return hx_config_start_rope(&config->arena, config->local_head_size, rope);
}

hearth_error *hx_config_from_gguf(const hx_model_files *files, hx_decoder_config *config) {
    reader in = {files, config, ""};
    if (!files->tensors.count)
        return hx_error(HEARTH_UNSUPPORTED, "the file holds no weights, at most a vocabulary; name a whole model");
    if (hx_gguf_find(&files->gguf, "adapter.type"))
        return hx_error(HEARTH_UNSUPPORTED, "the file is " HX_LONE_ADAPTER);
    HX_TRY(hx_family_of_gguf(&files->gguf, &config->family));
    config->naming = hx_naming_of(files, config->family->names);
    HX_TRY(read_sizes(&in));
    HX_TRY(read_family_settings(&in));
    HX_TRY(read_vocabulary(&in));
    HX_TRY(read_layers(&in));
    if (config->family->learned_positions)
        return NULL;
    HX_TRY(read_rope(&in));
    return read_local_rope(&in);
}
