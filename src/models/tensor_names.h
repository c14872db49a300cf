/* The parts of a decoder, and what each container calls their tensors. */
#ifndef HX_MODELS_TENSOR_NAMES_H
#define HX_MODELS_TENSOR_NAMES_H

#include "formats/model_files.h"

typedef enum hx_role {
    HX_ROLE_EMBEDDING,
    HX_ROLE_POSITIONS,
    HX_ROLE_OUTPUT_NORM,
    HX_ROLE_OUTPUT,
    /* Gemma 4 gives each layer an input of its own: a row of a table, plus a projection of the embedding. */
    HX_ROLE_INPUTS_TABLE,
    HX_ROLE_INPUTS_PROJECTION,
    HX_ROLE_INPUTS_NORM,

    HX_FIRST_LAYER_ROLE,
    HX_ROLE_ATTENTION_NORM = HX_FIRST_LAYER_ROLE, /* before any mixer */
    HX_ROLE_QUERY,
    HX_ROLE_KEY,
    HX_ROLE_VALUE,
    HX_ROLE_QUERY_KEY_VALUE, /* the three in one matrix, in that order */
    HX_ROLE_QUERY_NORM,
    HX_ROLE_KEY_NORM,
    HX_ROLE_ATTENTION_OUTPUT,
    HX_ROLE_ATTENTION_OUTPUT_NORM,

    HX_ROLE_CONVOLUTION_INPUT,
    HX_ROLE_CONVOLUTION_TAPS,
    HX_ROLE_CONVOLUTION_OUTPUT,

    /* GGUF orders a delta layer's value heads [head of the group][key head], and transformers the other way round. */
    HX_ROLE_DELTA_INPUT, /* queries, keys, values */
    HX_ROLE_DELTA_GATE,
    HX_ROLE_DELTA_INPUT_GATE,
    HX_ROLE_DELTA_TAPS,
    HX_ROLE_DELTA_STRENGTH,
    HX_ROLE_DELTA_STEP,
    HX_ROLE_DELTA_STRENGTH_STEP,
    HX_ROLE_DELTA_STEP_BIAS,
    HX_ROLE_DELTA_RATE, /* GGUF stores it, and transformers the logarithm of its negative */
    HX_ROLE_DELTA_NORM, /* never stored less 1 */
    HX_ROLE_DELTA_OUTPUT,

    HX_ROLE_FEED_FORWARD_NORM,
    HX_ROLE_GATE,
    HX_ROLE_UP,
    HX_ROLE_GATE_UP,
    HX_ROLE_DOWN,
    HX_ROLE_FEED_FORWARD_OUTPUT_NORM,

    HX_ROLE_ROUTER,
    HX_ROLE_EXPERT_GATE, /* a matrix for each expert */
    HX_ROLE_EXPERT_UP,
    HX_ROLE_EXPERT_DOWN,
    HX_ROLE_STACKED_GATE, /* or one tensor [experts, rows, columns] */
    HX_ROLE_STACKED_UP,
    HX_ROLE_STACKED_DOWN,
    HX_ROLE_FUSED_GATE_UP, /* likewise, as transformers holds them in memory */
    HX_ROLE_FUSED_DOWN,
    /* Of experts beside a dense feed-forward. */
    HX_ROLE_ROUTER_NORM,
    HX_ROLE_EXPERT_FACTORS,
    HX_ROLE_EXPERTS_NORM,
    HX_ROLE_EXPERTS_OUTPUT_NORM,
    HX_ROLE_DENSE_OUTPUT_NORM,

    HX_ROLE_INPUT_GATE,
    HX_ROLE_INPUT_OUTPUT,
    HX_ROLE_INPUT_OUTPUT_NORM,
    HX_ROLE_LAYER_FACTOR,
    HX_ROLE_COUNT
} hx_role;

/* A `#` stands for an expert's number, and a name that ends in `$` takes no suffix. NULL keeps the usual name. */
typedef struct hx_role_name {
    const char *gguf, *safetensors;
} hx_role_name;

/* Where a role's name is that of the list of layers. */
enum { HX_LAYER_LIST = HX_ROLE_COUNT, HX_ROLE_NAME_COUNT };

/* How one model's files spell the names. */
typedef struct hx_naming {
    hx_format format;
    const hx_role_name *own; /* [HX_ROLE_NAME_COUNT] of the family; or NULL */
    const char *trunk;       /* safetensors: what all names but the output matrix's start with */
    const char *head;        /* and what that one's does */
    unsigned respelled;      /* a bit for each of the names that Ollama spells its own way */
} hx_naming;

typedef struct hx_tensor_name {
    char text[128];
} hx_tensor_name;

/* Lists the ways that a format may spell the names, the usual one first. False past the last. */
bool hx_naming_at(hx_format format, const hx_role_name *own, size_t index, hx_naming *naming);
/* Finds the prefixes by the embedding's name. */
hx_naming hx_naming_of(const hx_model_files *files, const hx_role_name *own);

/* `suffix` is "weight" or "bias". */
hx_tensor_name hx_tensor_name_of(const hx_naming *naming, hx_role role, size_t layer, const char *suffix);
hx_tensor_name hx_expert_name_of(const hx_naming *naming, hx_role role, size_t layer, size_t expert);
/* The role's weight; NULL when absent. */
const hx_stored_tensor *hx_find_weight(const hx_model_files *files, const hx_naming *naming, hx_role role,
                                       size_t layer);
/* Whether a tensor belongs to a multimodal model's eyes or ears. */
bool hx_is_of_other_medium(const hx_naming *naming, const char *name);

#endif
