/* A model family is a row of data: what its layers hold, and what each container calls their tensors. */
#ifndef HX_MODELS_FAMILY_H
#define HX_MODELS_FAMILY_H

#include "formats/model_files.h"

typedef enum hx_role {
    HX_ROLE_EMBEDDING,
    HX_ROLE_OUTPUT_NORM,
    HX_ROLE_OUTPUT,
    HX_FIRST_LAYER_ROLE,
    HX_ROLE_ATTENTION_NORM = HX_FIRST_LAYER_ROLE,
    HX_ROLE_QUERY,
    HX_ROLE_KEY,
    HX_ROLE_VALUE,
    HX_ROLE_QUERY_KEY_VALUE, /* the three in one matrix, in that order */
    HX_ROLE_ATTENTION_OUTPUT,
    HX_ROLE_FEED_FORWARD_NORM,
    HX_ROLE_GATE,
    HX_ROLE_UP,
    HX_ROLE_GATE_UP, /* likewise */
    HX_ROLE_DOWN,
    HX_ROLE_COUNT
} hx_role;

typedef struct hx_family {
    const char *name; /* config.json's model_type, and GGUF's general.architecture */
    bool fused_projections;
    bool sliding_window;
    bool gguf_adjacent_rope; /* the converter reorders each head of Q and K */
    /* For a config.json that leaves them out. */
    size_t default_context;
    double default_epsilon;
} hx_family;

/* Refuses an unknown family by name. */
hearth_error *hx_family_find(hx_string name, const hx_family **family);

typedef struct hx_tensor_name {
    char text[96];
} hx_tensor_name;

/* `suffix` is "weight" or "bias". */
hx_tensor_name hx_tensor_name_of(hx_format format, hx_role role, size_t layer, const char *suffix);
/* Embedding models are saved without the wrapper that generates: no name starts with HX_WRAPPER, and none is lm_head.
 */
#define HX_WRAPPER "model."
bool hx_is_saved_bare(const hx_model_files *files);

#endif
