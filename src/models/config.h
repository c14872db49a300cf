/* A decoder's settings, the same whichever container they came from. */
#ifndef HX_MODELS_CONFIG_H
#define HX_MODELS_CONFIG_H

#include "models/family.h"

/* YaRN slows the pairs that turn fewer than `few_turns` times in the original context, and none that turns more than
 * `many_turns` times. */
typedef struct hx_yarn {
    double factor; /* 0 for no YaRN */
    size_t original_context;
    double few_turns, many_turns;
    bool truncates; /* the blend runs between whole pairs */
} hx_yarn;

/* GGUF's divisor for a pair that does not turn. */
#define HX_STILL_PAIR 1e30f

/* Pair i turns by position / (base^(2i / dimensions) * divisors[i]). */
typedef struct hx_rope_config {
    size_t dimensions;
    double base;
    float *divisors;
    float *long_divisors; /* LongRoPE: for sequences longer than `long_above`; else NULL */
    size_t long_above;
    double magnitude; /* of the cosines and sines */
    bool adjacent;
    /* What the divisors were made from, where GGUF has keys for it. */
    double linear_factor; /* 0 for none */
    hx_yarn yarn;
} hx_rope_config;

typedef struct hx_layer_config {
    hx_mixer mixer;
    size_t kv_heads, feed_forward;
    size_t cache_layer; /* whose keys and values it attends to: its own, or an earlier one's */
    bool has_rope, has_experts;
    bool keys_are_values;
} hx_layer_config;

typedef struct hx_decoder_config {
    const hx_family *family;
    hx_naming naming;
    size_t layers, width, vocabulary, context, heads;
    hx_layer_config *layer;            /* [layers] */
    size_t head_size, local_head_size; /* the second is of layers with a window */
    hx_rope_config rope, local_rope;   /* likewise; they share their divisors unless the family has two */
    double epsilon;
    bool is_headless; /* saved without its output matrix, so `tied` only gives the graph an end */
    bool tied;        /* the embedding is the output matrix too */

    /* Each is 0 in a model without it. */
    size_t window;
    double score_scale; /* in place of 1 / sqrt(head size) */
    double score_cap, logit_cap;
    double embedding_scale, residual_scale, logit_divisor;
    size_t experts, chosen_experts, expert_size;
    bool normalises_experts; /* the shares of the chosen ones add up to 1 */
    size_t shared_layers;    /* the last so many have no keys and values of their own */
    size_t layer_input_size;
    size_t taps; /* of the convolutions */
    size_t delta_key_heads, delta_value_heads, delta_key_size, delta_value_size;

    /* How these files store it. */
    bool norms_less_one, transposed_linears;
    bool is_multimodal;
    size_t draft_layers; /* that follow the model's own, and are not run */
    hx_arena arena;
} hx_decoder_config;

/* Free the config after a failure too. */
hearth_error *hx_decoder_config_read(const hx_model_files *files, hx_decoder_config *config);
void hx_decoder_config_free(hx_decoder_config *config);

static inline bool hx_attends(const hx_layer_config *layer) {
    return layer->mixer == HX_MIXER_FULL || layer->mixer == HX_MIXER_LOCAL;
}

static inline size_t hx_head_size_of(const hx_decoder_config *config, const hx_layer_config *layer) {
    return layer->mixer == HX_MIXER_LOCAL ? config->local_head_size : config->head_size;
}

/* Gemma 4's experts work beside the dense feed-forward; other families' take its place. */
static inline bool hx_experts_are_beside_dense(const hx_family *family) {
    return hx_family_default(family, "enable_moe_block");
}

/* A number that only some families have, and that both containers hold as it is. */
typedef struct hx_setting {
    const char *json_key, *gguf_key;
    size_t offset; /* in hx_decoder_config */
    bool is_size;  /* a size_t; else a double */
} hx_setting;

/* Ends with a NULL key. A family has those whose `json_key` it lists. */
extern const hx_setting hx_settings[];

/* GGUF keeps some settings in tensors, whose names start so. */
#define HX_GGUF_ROPE_PREFIX "rope_"

/* For the readers. */

hearth_error *hx_config_from_gguf(const hx_model_files *files, hx_decoder_config *config);
hearth_error *hx_config_from_json(const hx_model_files *files, hx_decoder_config *config);
/* `json` holds the text model's settings. */
hearth_error *hx_rope_from_json(const hx_json *json, hx_decoder_config *config);
/* NaN for a member that is no number. */
double hx_number_or(const hx_json *object, const char *key, double otherwise);
double hx_default_or(const hx_family *family, const char *key, double otherwise);

/* Each takes a setting that `key` gave, or says what is wrong with it. NaN stands for one that is absent or no number.
 */
hearth_error *hx_config_size(const char *key, double value, size_t least, size_t *size);
hearth_error *hx_config_positive(const char *key, double value, double *number);
hearth_error *hx_config_set(hx_decoder_config *config, const hx_setting *setting, const char *key, double value);
/* Makes `layers` layers of full attention with RoPE. */
hearth_error *hx_config_start_layers(hx_decoder_config *config);
/* LFM2's setting is only where a rule starts, so its size is taken from a matrix. Other families keep `size`. */
hearth_error *hx_config_measure_feed_forward(const hx_model_files *files, const hx_decoder_config *config,
                                             size_t *size);
/* Every `period`-th layer keeps full attention. The others, and all for a period of 0, become local or recurrent. */
void hx_config_alternate_mixers(hx_decoder_config *config, size_t period);
/* Every `period`-th layer goes without RoPE. */
void hx_config_skip_rope(hx_decoder_config *config, size_t period);
/* Checks the number of dimensions, and gives each pair the divisor 1. */
hearth_error *hx_config_start_rope(hx_arena *arena, size_t head_size, hx_rope_config *rope);
void hx_rope_scale_linearly(hx_rope_config *rope, double factor);
/* Sets the divisors from `yarn`, and makes the context as long as that stretches it. */
void hx_rope_scale_as_yarn(hx_rope_config *rope, size_t *context);
double hx_yarn_magnitude(double factor, double weight);
/* `factor` is how far LongRoPE stretches the original context. */
double hx_long_rope_magnitude(double factor, size_t original_context);
hearth_error *hx_refuse_rope_scaling(hx_string type);

/* `head` is what shows that the model has one. */
hearth_error *hx_refuse_scoring_decoder(const char *head);

#endif
