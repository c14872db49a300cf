#include "models/config.h"

#include <math.h>

#include "base/number.h"

/* Far above any model, and low enough that positions and products of two sizes cannot overflow. */
enum { LARGEST_SIZE = 1 << 30, LARGEST_HEAD = 1 << 12 };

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

hearth_error *hx_config_start_rope(hx_decoder_config *config) {
    hx_rope_config *rope = &config->rope;
    if (config->head_size > LARGEST_HEAD || !rope->dimensions || rope->dimensions % 2 ||
        rope->dimensions > config->head_size)
        return hx_error(HEARTH_DAMAGED,
                        "RoPE cannot turn %zu dimensions of heads of size %zu (at most %d); download the model again",
                        rope->dimensions, config->head_size, LARGEST_HEAD);
    rope->magnitude = 1;
    rope->long_above = SIZE_MAX;
    rope->divisors = hx_arena_alloc(&config->arena, rope->dimensions / 2, sizeof *rope->divisors);
    if (!rope->divisors)
        return hx_no_memory();
    for (size_t i = 0; i < rope->dimensions / 2; i++)
        rope->divisors[i] = 1;
    return NULL;
}

double hx_long_rope_magnitude(double factor, size_t original_context) {
    return factor > 1 && original_context > 1 ? sqrt(1 + log(factor) / log((double)original_context)) : 1;
}

hearth_error *hx_decoder_config_read(const hx_model_files *files, hx_decoder_config *config) {
    *config = (hx_decoder_config){0};
    HX_TRY(files->format == HX_FORMAT_GGUF ? hx_config_from_gguf(files, config)
                                           : hx_config_from_json(files->config, config));
    config->is_headless = !config->tied && hx_is_saved_bare(files);
    config->tied |= config->is_headless;
    if (config->heads % config->kv_heads || config->heads > LARGEST_SIZE / config->head_size)
        return hx_error(HEARTH_DAMAGED,
                        "%zu attention heads of size %zu cannot share %zu key-value heads; download the model again",
                        config->heads, config->head_size, config->kv_heads);
    return NULL;
}

void hx_decoder_config_free(hx_decoder_config *config) {
    hx_arena_free(&config->arena);
}
