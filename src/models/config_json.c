/* A decoder's settings from config.json, with transformers' meanings and defaults. */
#include <math.h>
#include <string.h>

#include "models/config.h"

static double number_of(const hx_json *object, const char *key, double otherwise) {
    const hx_json *value = hx_json_get(object, key);
    double number = value ? NAN : otherwise;
    hx_json_double(value, &number);
    return number;
}

static hearth_error *read_size(const hx_json *object, const char *key, double otherwise, size_t *size) {
    return hx_config_size(key, number_of(object, key, otherwise), otherwise != 0, size);
}

static hearth_error *read_positive(const hx_json *object, const char *key, double otherwise, double *number) {
    return hx_config_positive(key, number_of(object, key, otherwise), number);
}

static hearth_error *read_sizes(const hx_json *json, hx_decoder_config *config) {
    HX_TRY(read_size(json, "num_hidden_layers", NAN, &config->layers));
    HX_TRY(read_size(json, "hidden_size", NAN, &config->width));
    HX_TRY(read_size(json, "intermediate_size", NAN, &config->feed_forward));
    HX_TRY(read_size(json, "vocab_size", NAN, &config->vocabulary));
    HX_TRY(read_size(json, "max_position_embeddings", (double)config->family->default_context, &config->context));
    HX_TRY(read_size(json, "num_attention_heads", NAN, &config->heads));
    HX_TRY(read_size(json, "num_key_value_heads", (double)config->heads, &config->kv_heads));
    size_t even_share = config->width / config->heads;
    HX_TRY(read_size(json, "head_dim", even_share ? (double)even_share : NAN, &config->head_size));
    if (config->family->sliding_window)
        HX_TRY(read_size(json, "sliding_window", 0, &config->window));
    return read_positive(json, "rms_norm_eps", config->family->default_epsilon, &config->epsilon);
}

/* Where the top level has the original context too, that one counts. */
static hearth_error *read_original_context(const hx_json *json, const hx_json *scaling, size_t context, size_t *size) {
    const char *key = "original_max_position_embeddings";
    return read_size(json, key, number_of(scaling, key, (double)context), size);
}

static hearth_error *scale_linearly(const hx_json *scaling, hx_rope_config *rope) {
    double factor;
    HX_TRY(read_positive(scaling, "factor", NAN, &factor));
    for (size_t i = 0; i < rope->dimensions / 2; i++)
        rope->divisors[i] = (float)factor;
    return NULL;
}

/* Slows the pairs that turn only a few times within the original context, and blends towards those that turn often. */
static hearth_error *scale_as_llama3(const hx_json *json, const hx_json *scaling, hx_decoder_config *config) {
    hx_rope_config *rope = &config->rope;
    double factor, few_turns, many_turns;
    size_t original;
    HX_TRY(read_positive(scaling, "factor", NAN, &factor));
    HX_TRY(read_positive(scaling, "low_freq_factor", NAN, &few_turns));
    HX_TRY(read_positive(scaling, "high_freq_factor", NAN, &many_turns));
    HX_TRY(read_original_context(json, scaling, config->context, &original));
    for (size_t i = 0; i < rope->dimensions / 2; i++) {
        double wavelength = 2 * acos(-1) * pow(rope->base, 2 * (double)i / (double)rope->dimensions);
        double turns = (double)original / wavelength;
        double kept = turns <= few_turns ? 0 : turns >= many_turns ? 1 : (turns - few_turns) / (many_turns - few_turns);
        rope->divisors[i] = (float)(1 / ((1 - kept) / factor + kept));
    }
    return NULL;
}

static hearth_error *read_divisors(const hx_json *scaling, const char *key, hx_decoder_config *config,
                                   float **divisors) {
    const hx_json *list = hx_json_get(scaling, key);
    size_t pairs = config->rope.dimensions / 2;
    if (!hx_json_is(list, HX_JSON_ARRAY) || list->count != pairs)
        return hx_error(HEARTH_DAMAGED, "the setting %s must list %zu numbers; download the model again", key, pairs);
    *divisors = hx_arena_alloc(&config->arena, pairs, sizeof **divisors);
    if (!*divisors)
        return hx_no_memory();
    for (size_t i = 0; i < pairs; i++) {
        double divisor = NAN;
        hx_json_double(&list->items[i], &divisor);
        HX_TRY(hx_config_positive(key, divisor, &divisor));
        (*divisors)[i] = (float)divisor;
    }
    return NULL;
}

static hearth_error *scale_as_long_rope(const hx_json *json, const hx_json *scaling, hx_decoder_config *config) {
    hx_rope_config *rope = &config->rope;
    double factor;
    HX_TRY(read_divisors(scaling, "short_factor", config, &rope->divisors));
    HX_TRY(read_divisors(scaling, "long_factor", config, &rope->long_divisors));
    HX_TRY(read_original_context(json, scaling, config->context, &rope->long_above));
    HX_TRY(read_positive(scaling, "factor", (double)config->context / (double)rope->long_above, &factor));
    return read_positive(scaling, "attention_factor", hx_long_rope_magnitude(factor, rope->long_above),
                         &rope->magnitude);
}

static hearth_error *read_scaling(const hx_json *json, const hx_json *scaling, hx_decoder_config *config) {
    const char *type = hx_json_text(hx_json_get(scaling, hx_json_get(scaling, "rope_type") ? "rope_type" : "type"));
    /* Dynamic scaling sets in only past max_position_embeddings, which is the context here. */
    if (!type || strcmp(type, "default") == 0 || strcmp(type, "dynamic") == 0)
        return NULL;
    if (strcmp(type, "linear") == 0)
        return scale_linearly(scaling, &config->rope);
    if (strcmp(type, "llama3") == 0)
        return scale_as_llama3(json, scaling, config);
    /* The first Phi-3 releases called LongRoPE "su" or "yarn". */
    if (strcmp(type, "longrope") == 0 || strcmp(type, "su") == 0 ||
        (strcmp(type, "yarn") == 0 && hx_json_get(scaling, "long_factor")))
        return scale_as_long_rope(json, scaling, config);
    return hx_error(HEARTH_UNSUPPORTED,
                    "the RoPE scaling \"%.200s\" is not supported; use a model with none, linear, llama3 or longrope",
                    type);
}

static hearth_error *read_rope(const hx_json *json, hx_decoder_config *config) {
    const hx_json *scaling = hx_json_get(json, hx_json_get(json, "rope_scaling") ? "rope_scaling" : "rope_parameters");
    const char *part_key = "partial_rotary_factor";
    double part;
    HX_TRY(read_positive(scaling, "rope_theta", number_of(json, "rope_theta", 10000), &config->rope.base));
    HX_TRY(read_positive(scaling, part_key, number_of(json, part_key, 1), &part));
    HX_TRY(hx_config_size(part_key, floor((double)config->head_size * part), 1, &config->rope.dimensions));
    HX_TRY(hx_config_start_rope(config));
    return read_scaling(json, scaling, config);
}

static hearth_error *refuse_variants(const hx_json *json) {
    const hx_json *quantisation = hx_json_get(json, "quantization_config");
    const char *method = hx_json_text(hx_json_get(quantisation, "quant_method"));
    const char *activation = hx_json_text(hx_json_get(json, "hidden_act"));
    if (quantisation || hx_json_get(json, "quantization"))
        return hx_error(HEARTH_UNSUPPORTED,
                        "weights quantised by %.200s are not supported; use the float weights or a GGUF of this model",
                        method ? method : "MLX");
    if (!hx_json_bool(hx_json_get(json, "is_causal"), true))
        return hx_error(
            HEARTH_UNSUPPORTED,
            "a decoder that attends both ways (is_causal) is not supported; use an ONNX export of this model");
    if (activation && strcmp(activation, "silu") != 0 && strcmp(activation, "swish") != 0)
        return hx_error(HEARTH_UNSUPPORTED, "the activation \"%.200s\" is not supported; use a model with silu",
                        activation);
    return NULL;
}

hearth_error *hx_config_from_json(const hx_json *json, hx_decoder_config *config) {
    const char *type = hx_json_text(hx_json_get(json, "model_type"));
    if (!type)
        return hx_error(HEARTH_DAMAGED, "config.json names no model_type; download the model again");
    HX_TRY(hx_family_find(hx_string_of(type), &config->family));
    HX_TRY(refuse_variants(json));
    HX_TRY(read_sizes(json, config));
    config->tied = hx_json_bool(hx_json_get(json, "tie_word_embeddings"), false);
    return read_rope(json, config);
}
