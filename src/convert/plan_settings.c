/* A decoder's settings as GGUF keys: the reverse of models/config_gguf.c. */
#include "base/memory.h"
#include "base/options.h"
#include "convert/plan.h"

static void put_size(hx_gguf_plan *plan, const char *key, size_t size) {
    hx_gguf_put_number(&plan->writer, key, HX_GGUF_U32, (double)size);
}

static void put_real(hx_gguf_plan *plan, const char *key, double number) {
    hx_gguf_put_number(&plan->writer, key, HX_GGUF_F32, number);
}

static void warn(const hx_gguf_plan *plan, const char *what) {
    hx_notice(plan->options, "only Hearth will run this file correctly: llama.cpp cannot follow %s in this family",
              what);
}

static hearth_error *refuse(const char *what) {
    return hx_error(HEARTH_UNSUPPORTED,
                    "GGUF has no keys for %s; keep the model in its present form, which Hearth runs", what);
}

static bool has_two_head_sizes(const hx_decoder_config *config) {
    return hx_family_default(config->family, "global_head_dim");
}

/* Whether it is the last of its period. A period of 0 never ends. */
static bool ends_period(size_t layer, size_t period) {
    return period && (layer + 1) % period == 0;
}

static size_t usual_period(const hx_decoder_config *config, const char *key) {
    return (size_t)hx_default_or(config->family, key, 0);
}

/* ---- Sizes ---- */

static size_t feed_forward_of(const hx_layer_config *layer) {
    return layer->feed_forward;
}

static size_t kv_heads_of(const hx_layer_config *layer) {
    return layer->mixer == HX_MIXER_CONVOLUTION ? 0 : layer->kv_heads;
}

/* One number if it is the same for all. */
static void put_layer_sizes(hx_gguf_plan *plan, const hx_decoder_config *config, const char *key,
                            size_t (*size_of)(const hx_layer_config *)) {
    bool varies = false;
    for (size_t i = 0; i < config->layers; i++)
        varies |= size_of(&config->layer[i]) != size_of(config->layer);
    if (!varies) {
        put_size(plan, key, size_of(config->layer));
        return;
    }
    hx_gguf_put_array(&plan->writer, key, HX_GGUF_I32, config->layers);
    for (size_t i = 0; i < config->layers; i++)
        hx_gguf_add_number(&plan->writer, HX_GGUF_I32, (double)size_of(&config->layer[i]));
}

static void put_sizes(hx_gguf_plan *plan, const hx_decoder_config *config) {
    put_size(plan, "block_count", config->layers);
    put_size(plan, "context_length", config->context);
    put_size(plan, "embedding_length", config->width);
    put_layer_sizes(plan, config, "feed_forward_length", feed_forward_of);
    put_size(plan, "attention.head_count", config->heads);
    put_layer_sizes(plan, config, "attention.head_count_kv", kv_heads_of);
    if (config->head_size * config->heads != config->width) {
        put_size(plan, "attention.key_length", config->head_size);
        put_size(plan, "attention.value_length", config->head_size);
    }
    if (has_two_head_sizes(config)) {
        put_size(plan, "attention.key_length_swa", config->local_head_size);
        put_size(plan, "attention.value_length_swa", config->local_head_size);
    }
    put_real(plan, config->family->layer_norm ? "attention.layer_norm_epsilon" : "attention.layer_norm_rms_epsilon",
             config->epsilon);
    if (config->family->recurrent_mixer == HX_MIXER_DELTA)
        put_size(plan, "ssm.inner_size", config->delta_value_heads * config->delta_value_size);
}

static void put_family_settings(hx_gguf_plan *plan, const hx_decoder_config *config) {
    for (const hx_setting *setting = hx_settings; setting->json_key; setting++) {
        const void *field = (const char *)config + setting->offset;
        if (!hx_family_default(config->family, setting->json_key))
            continue;
        if (setting->is_size)
            put_size(plan, setting->gguf_key, *(const size_t *)field);
        else
            put_real(plan, setting->gguf_key, *(const double *)field);
    }
    bool has_dense_layers = false;
    for (size_t i = 0; i < config->layers; i++)
        has_dense_layers |= !config->layer[i].has_experts;
    if (config->experts && has_dense_layers)
        warn(plan, "layers without experts");
    if (config->experts && !config->normalises_experts) {
        hx_gguf_put_number(&plan->writer, "expert_weights_norm", HX_GGUF_BOOL, false);
        warn(plan, "experts whose shares are not normalised");
    }
}

/* ---- Patterns of layers ---- */

static bool has_period(const hx_decoder_config *config, size_t period) {
    for (size_t i = 0; i < config->layers; i++)
        if ((config->layer[i].mixer == HX_MIXER_FULL) != ends_period(i, period))
            return false;
    return true;
}

static void put_mixers(hx_gguf_plan *plan, const hx_decoder_config *config) {
    bool is_delta = config->family->recurrent_mixer == HX_MIXER_DELTA, wants_list = has_two_head_sizes(config);
    const char *list_key = is_delta ? "attention.recurrent_layers" : "attention.sliding_window_pattern";
    size_t period = usual_period(config, is_delta ? "full_attention_interval" : "sliding_window_pattern");
    if (!is_delta && !wants_list && (!config->window || has_period(config, period)))
        return;
    if (!period)
        warn(plan, "a window in some layers only");
    for (size_t other = 1; other <= config->layers + 1 && !has_period(config, period); other++)
        period = other;
    if (has_period(config, period) && !wants_list) {
        put_size(plan, is_delta ? "full_attention_interval" : list_key, period);
        return;
    }
    if (!is_delta && !wants_list && usual_period(config, "sliding_window_pattern"))
        warn(plan, "an irregular pattern of windows");
    hx_gguf_put_array(&plan->writer, list_key, HX_GGUF_BOOL, config->layers);
    for (size_t i = 0; i < config->layers; i++)
        hx_gguf_add_number(&plan->writer, HX_GGUF_BOOL, config->layer[i].mixer != HX_MIXER_FULL);
}

/* ---- RoPE ---- */

static bool has_divisors(const hx_rope_config *rope) {
    for (size_t i = 0; i < rope->dimensions / 2; i++)
        if (rope->divisors[i] != 1)
            return true;
    return false;
}

static hearth_error *add_divisors(hx_gguf_plan *plan, const char *name, const float *divisors, size_t count) {
    hx_stored_matrix stored = {hx_arena_copy(&plan->arena, divisors, count, sizeof *divisors), .type = HX_F32};
    return stored.data && hx_plan_add(plan, name, hx_vector(count), &stored, 1) ? NULL : hx_no_memory();
}

static void put_yarn(hx_gguf_plan *plan, const hx_rope_config *rope) {
    const hx_yarn *yarn = &rope->yarn;
    hx_gguf_put_string(&plan->writer, "rope.scaling.type", hx_string_of("yarn"));
    put_real(plan, "rope.scaling.factor", yarn->factor);
    put_size(plan, "rope.scaling.original_context_length", yarn->original_context);
    put_real(plan, "rope.scaling.attn_factor", rope->magnitude / hx_yarn_magnitude(yarn->factor, 1));
    if (yarn->many_turns == 32 && yarn->few_turns == 1 && yarn->truncates)
        return;
    put_real(plan, "rope.scaling.yarn_beta_fast", yarn->many_turns);
    put_real(plan, "rope.scaling.yarn_beta_slow", yarn->few_turns);
    hx_gguf_put_number(&plan->writer, "rope.scaling.yarn_truncate", HX_GGUF_BOOL, yarn->truncates);
    warn(plan, "a YaRN blend of its own");
}

static hearth_error *put_scaling(hx_gguf_plan *plan, const hx_decoder_config *config) {
    const hx_rope_config *rope = &config->rope;
    size_t pairs = rope->dimensions / 2;
    if (rope->yarn.factor != 0) {
        put_yarn(plan, rope);
    } else if (rope->linear_factor != 0) {
        hx_gguf_put_string(&plan->writer, "rope.scaling.type", hx_string_of("linear"));
        put_real(plan, "rope.scaling.factor", rope->linear_factor);
    } else if (rope->long_divisors) {
        put_size(plan, "rope.scaling.original_context_length", rope->long_above);
        put_real(plan, "rope.scaling.attn_factor", rope->magnitude);
        HX_TRY(add_divisors(plan, HX_GGUF_ROPE_PREFIX "factors_long.weight", rope->long_divisors, pairs));
        return add_divisors(plan, HX_GGUF_ROPE_PREFIX "factors_short.weight", rope->divisors, pairs);
    } else if (has_divisors(rope) || has_two_head_sizes(config)) {
        return add_divisors(plan, HX_GGUF_ROPE_PREFIX "freqs.weight", rope->divisors, pairs);
    }
    return NULL;
}

static hearth_error *put_rope(hx_gguf_plan *plan, const hx_decoder_config *config) {
    const hx_rope_config *rope = &config->rope, *local = &config->local_rope;
    for (size_t i = 0; i < config->layers; i++)
        if (config->layer[i].has_rope == ends_period(i, usual_period(config, "no_rope_layer_interval")))
            return refuse("its own choice of layers without RoPE");
    put_real(plan, "rope.freq_base", rope->base);
    put_size(plan, "rope.dimension_count", rope->dimensions);
    if (config->family->recurrent_mixer == HX_MIXER_DELTA) {
        /* The pairs take turns to follow time, height and width, which are the same for text. */
        hx_gguf_put_array(&plan->writer, "rope.dimension_sections", HX_GGUF_I32, 4);
        for (size_t axis = 0; axis < 4; axis++) {
            size_t pairs = axis < 3 ? (rope->dimensions / 2 + 2 - axis) / 3 : 0;
            hx_gguf_add_number(&plan->writer, HX_GGUF_I32, (double)pairs);
        }
    }
    if (local->divisors != rope->divisors) {
        if (has_divisors(local))
            return refuse("scaled RoPE in the layers with a window");
        put_real(plan, "rope.freq_base_swa", local->base);
        if (has_two_head_sizes(config) || local->dimensions != config->local_head_size)
            put_size(plan, "rope.dimension_count_swa", local->dimensions);
    }
    return put_scaling(plan, config);
}

hearth_error *hx_plan_settings(hx_gguf_plan *plan, const hx_decoder_config *config) {
    hx_gguf_put_string(&plan->writer, "general.architecture", hx_string_of(config->family->gguf_name));
    plan->writer.scope = config->family->gguf_name;
    put_sizes(plan, config);
    put_family_settings(plan, config);
    put_mixers(plan, config);
    if (hx_json_bool(hx_json_get(plan->files->config, "conv_bias"), false))
        warn(plan, "convolutions with biases");
    return config->family->learned_positions ? NULL : put_rope(plan, config);
}
