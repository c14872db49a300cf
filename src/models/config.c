#include "models/config.h"

#include <math.h>

#include "base/memory.h"
#include "base/number.h"

/* Far above any model, and low enough that positions and products of two sizes cannot overflow. */
enum { LARGEST_SIZE = 1 << 30, LARGEST_HEAD = 1 << 12, MOST_PARTS = 1 << 12 /* layers, experts, taps */ };

#define SIZE(field) offsetof(hx_decoder_config, field), true
#define NUMBER(field) offsetof(hx_decoder_config, field), false

const hx_setting hx_settings[] = {
    {"sliding_window", "attention.sliding_window", SIZE(window)},
    {"attention_multiplier", "attention.scale", NUMBER(score_scale)},
    {"attn_logit_softcapping", "attn_logit_softcapping", NUMBER(score_cap)},
    {"final_logit_softcapping", "final_logit_softcapping", NUMBER(logit_cap)},
    {"embedding_multiplier", "embedding_scale", NUMBER(embedding_scale)},
    {"residual_multiplier", "residual_scale", NUMBER(residual_scale)},
    {"logits_scaling", "logit_scale", NUMBER(logit_divisor)},
    {"num_experts", "expert_count", SIZE(experts)},
    {"num_experts_per_tok", "expert_used_count", SIZE(chosen_experts)},
    {"moe_intermediate_size", "expert_feed_forward_length", SIZE(expert_size)},
    {"num_kv_shared_layers", "attention.shared_kv_layers", SIZE(shared_layers)},
    {"hidden_size_per_layer_input", "embedding_length_per_layer_input", SIZE(layer_input_size)},
    {"conv_L_cache", "shortconv.l_cache", SIZE(taps)},
    {"linear_conv_kernel_dim", "ssm.conv_kernel", SIZE(taps)},
    {"linear_num_key_heads", "ssm.group_count", SIZE(delta_key_heads)},
    {"linear_num_value_heads", "ssm.time_step_rank", SIZE(delta_value_heads)},
    {"linear_key_head_dim", "ssm.state_size", SIZE(delta_key_size)},
    {0},
};

static hearth_error *wrong_setting(const char *key, double value, const char *expected) {
    if (isnan(value))
        return hx_error(HEARTH_DAMAGED, "the setting %s is missing or no number; download the model again", key);
    return hx_error(HEARTH_DAMAGED, "the setting %s is %s, but must be %s; download the model again", key,
                    hx_format_double(value).text, expected);
}

hearth_error *hx_config_size(const char *key, double value, size_t least, size_t *size) {
    if (!(value >= (double)least && value <= LARGEST_SIZE && value == floor(value)))
        return wrong_setting(key, value, least ? "a whole number from 1 to 2^30" : "a whole number up to 2^30");
    *size = (size_t)value;
    return NULL;
}

hearth_error *hx_config_positive(const char *key, double value, double *number) {
    if (!(value >= 1e-37 && value <= 1e37))
        return wrong_setting(key, value, "a positive number");
    *number = value;
    return NULL;
}

hearth_error *hx_config_set(hx_decoder_config *config, const hx_setting *setting, const char *key, double value) {
    void *field = (char *)config + setting->offset;
    if (value == 0)
        return NULL;
    return setting->is_size ? hx_config_size(key, value, 0, field) : hx_config_positive(key, value, field);
}

double hx_number_or(const hx_json *object, const char *key, double otherwise) {
    const hx_json *value = hx_json_get(object, key);
    double number = value ? NAN : otherwise;
    hx_json_double(value, &number);
    return number;
}

double hx_default_or(const hx_family *family, const char *key, double otherwise) {
    const hx_default *listed = hx_family_default(family, key);
    return listed ? listed->value : otherwise;
}

/* ---- Layers ---- */

hearth_error *hx_config_start_layers(hx_decoder_config *config) {
    if (config->layers > MOST_PARTS)
        return hx_error(HEARTH_DAMAGED, "the model claims %zu layers (at most %d); download it again", config->layers,
                        MOST_PARTS);
    config->layer = hx_arena_alloc(&config->arena, config->layers, sizeof *config->layer);
    if (!config->layer)
        return hx_no_memory();
    for (size_t i = 0; i < config->layers; i++)
        config->layer[i] = (hx_layer_config){.cache_layer = i, .has_rope = !config->family->learned_positions};
    return NULL;
}

hearth_error *hx_config_measure_feed_forward(const hx_model_files *files, const hx_decoder_config *config,
                                             size_t *size) {
    const hx_stored_tensor *gate = hx_find_weight(files, &config->naming, HX_ROLE_GATE, 0);
    if (config->family->recurrent_mixer != HX_MIXER_CONVOLUTION || !gate || gate->shape.rank != 2)
        return NULL;
    return hx_config_size(gate->name, (double)gate->shape.dims[0], 1, size);
}

void hx_config_alternate_mixers(hx_decoder_config *config, size_t period) {
    hx_mixer recurrent = config->family->recurrent_mixer;
    for (size_t i = 0; i < config->layers; i++)
        if (!period || (i + 1) % period)
            config->layer[i].mixer = recurrent ? recurrent : config->window ? HX_MIXER_LOCAL : HX_MIXER_FULL;
}

void hx_config_skip_rope(hx_decoder_config *config, size_t period) {
    for (size_t i = 0; period && i < config->layers; i++)
        config->layer[i].has_rope = (i + 1) % period != 0;
}

/* A layer without keys and values takes those of the last layer of its kind that has some. */
static hearth_error *share_caches(hx_decoder_config *config) {
    size_t owners = config->layers - HX_MIN(config->shared_layers, config->layers);
    for (hx_layer_config *layer = config->layer + owners; layer < config->layer + config->layers; layer++) {
        size_t after = owners;
        while (after && config->layer[after - 1].mixer != layer->mixer)
            after--;
        if (!after)
            return hx_error(HEARTH_UNSUPPORTED, "some layers attend to keys and values that no layer makes, as in a "
                                                "draft head; name the whole model");
        layer->cache_layer = after - 1;
        layer->kv_heads = config->layer[after - 1].kv_heads;
    }
    return NULL;
}

static hearth_error *check_heads(size_t heads, size_t size, size_t kv_heads) {
    if (!size || !heads || !kv_heads || heads % kv_heads || heads > LARGEST_SIZE / size)
        return hx_error(HEARTH_DAMAGED,
                        "%zu attention heads of size %zu cannot share %zu key-value heads; download the model again",
                        heads, size, kv_heads);
    return NULL;
}

static hearth_error *check_count(const char *what, size_t count, size_t most) {
    if (!count || count > most)
        return hx_error(HEARTH_DAMAGED, "the settings give %zu %s, not 1 to %zu; download the model again", count, what,
                        most);
    return NULL;
}

static hearth_error *check_layer(const hx_decoder_config *config, const hx_layer_config *layer) {
    if (layer->has_experts) {
        HX_TRY(check_count("experts", config->experts, MOST_PARTS));
        HX_TRY(check_count("experts for each token", config->chosen_experts, config->experts));
    }
    if (hx_attends(layer))
        return check_heads(config->heads, hx_head_size_of(config, layer), layer->kv_heads);
    HX_TRY(check_count("taps for a convolution", config->taps, MOST_PARTS));
    if (layer->mixer != HX_MIXER_DELTA)
        return NULL;
    HX_TRY(check_count("dimensions for a recurrent key", config->delta_key_size, LARGEST_HEAD));
    return check_heads(config->delta_value_heads, config->delta_value_size, config->delta_key_heads);
}

/* ---- RoPE ---- */

hearth_error *hx_config_start_rope(hx_arena *arena, size_t head_size, hx_rope_config *rope) {
    if (head_size > LARGEST_HEAD || !rope->dimensions || rope->dimensions % 2 || rope->dimensions > head_size)
        return hx_error(HEARTH_DAMAGED,
                        "RoPE cannot turn %zu dimensions of heads of size %zu (at most %d); download the model again",
                        rope->dimensions, head_size, LARGEST_HEAD);
    rope->magnitude = 1;
    rope->long_above = SIZE_MAX;
    rope->divisors = hx_arena_alloc(arena, rope->dimensions / 2, sizeof *rope->divisors);
    if (!rope->divisors)
        return hx_no_memory();
    for (size_t i = 0; i < rope->dimensions / 2; i++)
        rope->divisors[i] = 1;
    return NULL;
}

void hx_rope_scale_linearly(hx_rope_config *rope, double factor) {
    rope->linear_factor = factor == 1 ? 0 : factor;
    for (size_t i = 0; i < rope->dimensions / 2; i++)
        rope->divisors[i] = (float)factor;
}

/* The pair, as a fraction, that turns so often within the original context. */
static double pair_turning(const hx_rope_config *rope, double turns) {
    double wavelength = (double)rope->yarn.original_context / turns;
    return (double)rope->dimensions * log(wavelength / (2 * acos(-1))) / (2 * log(rope->base));
}

void hx_rope_scale_as_yarn(hx_rope_config *rope, size_t *context) {
    const hx_yarn *yarn = &rope->yarn;
    double first = pair_turning(rope, yarn->many_turns), last = pair_turning(rope, yarn->few_turns);
    first = fmax(yarn->truncates ? floor(first) : first, 0);
    last = fmin(yarn->truncates ? ceil(last) : last, (double)rope->dimensions - 1);
    for (size_t i = 0; i < rope->dimensions / 2; i++) {
        double slowed = fmin(fmax(((double)i - first) / (last == first ? 0.001 : last - first), 0), 1);
        rope->divisors[i] = (float)(1 / (slowed / yarn->factor + 1 - slowed));
    }
    *context = (size_t)fmax((double)*context, fmin(yarn->factor * (double)yarn->original_context, LARGEST_SIZE));
}

double hx_yarn_magnitude(double factor, double weight) {
    return factor > 1 ? 1 + 0.1 * weight * log(factor) : 1;
}

double hx_long_rope_magnitude(double factor, size_t original_context) {
    return factor > 1 && original_context > 1 ? sqrt(1 + log(factor) / log((double)original_context)) : 1;
}

hearth_error *hx_refuse_rope_scaling(hx_string type) {
    return hx_error(HEARTH_UNSUPPORTED,
                    "the RoPE scaling \"%.*s\" is not supported; use a model with none, linear, llama3, longrope, "
                    "proportional or yarn",
                    HX_QUOTE(type));
}

/* ---- The whole ---- */

hearth_error *hx_decoder_config_read(const hx_model_files *files, hx_decoder_config *config) {
    *config = (hx_decoder_config){.rope.long_above = SIZE_MAX};
    HX_TRY(files->format == HX_FORMAT_GGUF ? hx_config_from_gguf(files, config) : hx_config_from_json(files, config));
    if (config->family->scaled_embedding)
        config->embedding_scale = sqrt((double)config->width);
    if (config->family->unscaled_scores)
        config->score_scale = 1;
    if (config->experts && !config->expert_size)
        config->expert_size = config->layer[0].feed_forward;
    HX_TRY(share_caches(config));
    for (size_t i = 0; i < config->layers; i++)
        HX_TRY(check_layer(config, &config->layer[i]));
    return NULL;
}

void hx_decoder_config_free(hx_decoder_config *config) {
    hx_arena_free(&config->arena);
}

hearth_error *hx_refuse_scoring_decoder(const char *head) {
    return hx_error(HEARTH_UNSUPPORTED,
                    "a decoder with a head that gives scores (%.200s) is not supported; use a classifier or "
                    "cross-encoder of the BERT families",
                    head);
}
