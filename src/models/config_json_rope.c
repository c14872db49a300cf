/* RoPE's settings from config.json, in the older and the newer spelling. */
#include <math.h>

#include "models/config.h"

typedef struct reader {
    const hx_json *json, *scaling;
    hx_decoder_config *config;
    hx_rope_config *rope;
} reader;

static hearth_error *read_positive(const reader *in, const char *key, double otherwise, double *number) {
    return hx_config_positive(key, hx_number_or(in->scaling, key, otherwise), number);
}

/* Where the top level has the original context too, that one counts. */
static hearth_error *read_original_context(const reader *in, size_t *size) {
    const char *key = "original_max_position_embeddings";
    double inner = hx_number_or(in->scaling, key, (double)in->config->context);
    return hx_config_size(key, hx_number_or(in->json, key, inner), 1, size);
}

static hearth_error *read_turned_share(const reader *in, double *share) {
    const char *key = "partial_rotary_factor";
    return read_positive(in, key, hx_number_or(in->json, key, hx_default_or(in->config->family, key, 1)), share);
}

static hearth_error *scale_linearly(const reader *in, double otherwise) {
    double factor;
    HX_TRY(read_positive(in, "factor", otherwise, &factor));
    hx_rope_scale_linearly(in->rope, factor);
    return NULL;
}

/* The pairs span the whole head, and only the first of them turn. */
static hearth_error *scale_proportionally(const reader *in) {
    double share;
    size_t pairs = in->rope->dimensions / 2;
    HX_TRY(scale_linearly(in, 1));
    HX_TRY(read_turned_share(in, &share));
    for (size_t i = (size_t)(fmin(share, 1) * (double)pairs); i < pairs; i++)
        in->rope->divisors[i] = HX_STILL_PAIR;
    in->rope->linear_factor = 0;
    return NULL;
}

/* Slows the pairs that turn only a few times within the original context, and blends towards those that turn often. */
static hearth_error *scale_as_llama3(const reader *in) {
    hx_rope_config *rope = in->rope;
    double factor, few_turns, many_turns;
    size_t original;
    HX_TRY(read_positive(in, "factor", NAN, &factor));
    HX_TRY(read_positive(in, "low_freq_factor", NAN, &few_turns));
    HX_TRY(read_positive(in, "high_freq_factor", NAN, &many_turns));
    HX_TRY(read_original_context(in, &original));
    for (size_t i = 0; i < rope->dimensions / 2; i++) {
        double wavelength = 2 * acos(-1) * pow(rope->base, 2 * (double)i / (double)rope->dimensions);
        double turns = (double)original / wavelength;
        double kept = turns <= few_turns ? 0 : turns >= many_turns ? 1 : (turns - few_turns) / (many_turns - few_turns);
        rope->divisors[i] = (float)(1 / ((1 - kept) / factor + kept));
    }
    return NULL;
}

static hearth_error *scale_as_yarn(const reader *in) {
    hx_yarn *yarn = &in->rope->yarn;
    HX_TRY(read_original_context(in, &yarn->original_context));
    HX_TRY(read_positive(in, "factor", (double)in->config->context / (double)yarn->original_context, &yarn->factor));
    HX_TRY(read_positive(in, "beta_fast", 32, &yarn->many_turns));
    HX_TRY(read_positive(in, "beta_slow", 1, &yarn->few_turns));
    yarn->truncates = hx_json_bool(hx_json_get(in->scaling, "truncate"), true);
    hx_rope_scale_as_yarn(in->rope, &in->config->context);
    double above = hx_number_or(in->scaling, "mscale", 0), below = hx_number_or(in->scaling, "mscale_all_dim", 0);
    double usual = above != 0 && below != 0
                       ? hx_yarn_magnitude(yarn->factor, above) / hx_yarn_magnitude(yarn->factor, below)
                       : hx_yarn_magnitude(yarn->factor, 1);
    return read_positive(in, "attention_factor", usual, &in->rope->magnitude);
}

static hearth_error *read_divisors(const reader *in, const char *key, float **divisors) {
    const hx_json *list = hx_json_get(in->scaling, key);
    size_t pairs = in->rope->dimensions / 2;
    if (!hx_json_is(list, HX_JSON_ARRAY) || list->count != pairs)
        return hx_error(HEARTH_DAMAGED, "the setting %s must list %zu numbers; download the model again", key, pairs);
    *divisors = hx_arena_alloc(&in->config->arena, pairs, sizeof **divisors);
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

static hearth_error *scale_as_long_rope(const reader *in) {
    hx_rope_config *rope = in->rope;
    double factor;
    HX_TRY(read_divisors(in, "short_factor", &rope->divisors));
    HX_TRY(read_divisors(in, "long_factor", &rope->long_divisors));
    HX_TRY(read_original_context(in, &rope->long_above));
    HX_TRY(read_positive(in, "factor", (double)in->config->context / (double)rope->long_above, &factor));
    return read_positive(in, "attention_factor", hx_long_rope_magnitude(factor, rope->long_above), &rope->magnitude);
}

static hearth_error *read_scaling(const reader *in, hx_string type) {
    /* Dynamic scaling sets in only past max_position_embeddings, which is the context here. */
    if (hx_string_is(type, "default") || hx_string_is(type, "dynamic"))
        return NULL;
    if (hx_string_is(type, "linear"))
        return scale_linearly(in, NAN);
    if (hx_string_is(type, "proportional"))
        return scale_proportionally(in);
    if (hx_string_is(type, "llama3"))
        return scale_as_llama3(in);
    /* The first Phi-3 releases called LongRoPE "su" or "yarn". */
    if (hx_string_is(type, "yarn") && !hx_json_get(in->scaling, "long_factor"))
        return scale_as_yarn(in);
    if (hx_string_is(type, "longrope") || hx_string_is(type, "su") || hx_string_is(type, "yarn"))
        return scale_as_long_rope(in);
    return hx_refuse_rope_scaling(type);
}

static hearth_error *read_rope(const reader *in, const char *base_key, size_t head_size) {
    const hx_json *given = hx_json_get(in->scaling, hx_json_get(in->scaling, "rope_type") ? "rope_type" : "type");
    hx_string type = hx_json_is(given, HX_JSON_STRING) ? given->text : hx_string_of("default");
    double base = hx_number_or(in->json, base_key, hx_default_or(in->config->family, base_key, 10000)), share = 1;
    HX_TRY(read_positive(in, "rope_theta", base, &in->rope->base));
    if (!hx_string_is(type, "proportional"))
        HX_TRY(read_turned_share(in, &share));
    HX_TRY(hx_config_size("partial_rotary_factor", floor((double)head_size * share), 1, &in->rope->dimensions));
    HX_TRY(hx_config_start_rope(&in->config->arena, head_size, in->rope));
    return read_scaling(in, type);
}

hearth_error *hx_rope_from_json(const hx_json *json, hx_decoder_config *config) {
    const hx_json *older = hx_json_get(json, "rope_scaling"), *newer = hx_json_get(json, "rope_parameters");
    const hx_json *full = hx_json_get(newer, "full_attention");
    if (!newer && hx_family_default(config->family, "global_head_dim"))
        return hx_error(HEARTH_DAMAGED, "the setting rope_parameters is missing; download the model again");
    HX_TRY(read_rope(&(reader){json,
                               older  ? older
                               : full ? full
                                      : newer,
                               config, &config->rope},
                     "rope_theta", config->head_size));
    if (!hx_family_default(config->family, "rope_local_base_freq")) {
        config->local_rope = config->rope;
        return NULL;
    }
    return read_rope(&(reader){json, hx_json_get(newer, "sliding_attention"), config, &config->local_rope},
                     "rope_local_base_freq", config->local_head_size);
}
