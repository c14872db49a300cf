/* A decoder's settings, the same whichever container they came from. */
#ifndef HX_MODELS_CONFIG_H
#define HX_MODELS_CONFIG_H

#include "models/family.h"

/* Pair i turns by position / (base^(2i / dimensions) * divisors[i]). */
typedef struct hx_rope_config {
    size_t dimensions;
    double base;
    float *divisors;
    float *long_divisors; /* LongRoPE: for sequences longer than `long_above`; else NULL */
    size_t long_above;
    double magnitude; /* of the cosines and sines */
    bool adjacent;
} hx_rope_config;

typedef struct hx_decoder_config {
    const hx_family *family;
    size_t layers, width, feed_forward, vocabulary, context;
    size_t heads, kv_heads, head_size, window;
    double epsilon;
    bool tied;        /* the embedding is the output matrix too */
    bool is_headless; /* saved without its output matrix, so `tied` only gives the graph an end */
    hx_rope_config rope;
    hx_arena arena;
} hx_decoder_config;

/* Free the config after a failure too. */
hearth_error *hx_decoder_config_read(const hx_model_files *files, hx_decoder_config *config);
void hx_decoder_config_free(hx_decoder_config *config);

/* GGUF keeps some settings in tensors, whose names start so. */
#define HX_GGUF_ROPE_PREFIX "rope_"

/* For the two readers. */

hearth_error *hx_config_from_gguf(const hx_model_files *files, hx_decoder_config *config);
hearth_error *hx_config_from_json(const hx_json *json, hx_decoder_config *config);

/* Each takes a setting that `key` gave, or says what is wrong with it. NaN stands for one that is absent or no number.
 */
hearth_error *hx_config_size(const char *key, double value, size_t least, size_t *size);
hearth_error *hx_config_positive(const char *key, double value, double *number);
/* Checks the number of dimensions, and gives each pair the divisor 1. */
hearth_error *hx_config_start_rope(hx_decoder_config *config);
/* `factor` is how far LongRoPE stretches the original context. */
double hx_long_rope_magnitude(double factor, size_t original_context);

#endif
