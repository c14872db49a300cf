/* An encoder family is a row of data, as a decoder family is. */
#ifndef HX_MODELS_ENCODER_FAMILY_H
#define HX_MODELS_ENCODER_FAMILY_H

#include "models/family.h"
#include "tensor/activation.h"

typedef enum hx_encoder_role {
    HX_PART_WORDS,
    HX_PART_POSITIONS,
    HX_PART_TYPES,
    HX_PART_EMBEDDING_NORM,
    HX_PART_POOLER, /* the first of the head's two layers */
    HX_PART_CLASSIFIER,
    HX_FIRST_LAYER_PART,
    HX_PART_QUERY = HX_FIRST_LAYER_PART,
    HX_PART_KEY,
    HX_PART_VALUE,
    HX_PART_ATTENTION_OUTPUT,
    HX_PART_ATTENTION_NORM,
    HX_PART_UP,
    HX_PART_DOWN,
    HX_PART_OUTPUT_NORM,
    HX_PART_COUNT
} hx_encoder_role;

/* What a container calls the settings and the tensors. */
typedef struct hx_encoder_names {
    const char *layers, *width, *feed_forward, *heads, *context, *epsilon, *activation;
    const char *layer; /* before a layer's number */
    const char *parts[HX_PART_COUNT];
} hx_encoder_names;

typedef struct hx_encoder_family {
    const char *name; /* config.json's model_type */
    const hx_encoder_names *names;
    const char *prefix; /* of the tensors below a head */
    const char *pooler, *classifier;
    hx_activation head_activation;
    uint16_t default_types;
    bool positions_follow_padding;
} hx_encoder_family;

/* NULL past the last. */
const hx_encoder_family *hx_encoder_family_at(size_t index);
/* NULL unless the model is of one. GGUF calls them all "bert". */
const hx_encoder_family *hx_encoder_family_of(const hx_model_files *files);
/* The name that these files have for the tensor, or else the one they should have. */
hx_tensor_name hx_encoder_tensor_name(const hx_model_files *files, const hx_encoder_family *family,
                                      hx_encoder_role role, size_t layer, bool is_bias);

#endif
