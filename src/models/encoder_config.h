/* An encoder's settings, the same whichever container they came from. */
#ifndef HX_MODELS_ENCODER_CONFIG_H
#define HX_MODELS_ENCODER_CONFIG_H

#include "models/encoder_family.h"

typedef struct hx_encoder_config {
    const hx_encoder_family *family;
    size_t layers, width, feed_forward, heads;
    size_t vocabulary, types;
    size_t positions, first_position; /* the rows of their table, and the first that a text uses */
    double epsilon;
    hx_activation activation;
    size_t classes; /* 0 without a head */
} hx_encoder_config;

hearth_error *hx_encoder_config_read(const hx_model_files *files, const hx_encoder_family *family,
                                     hx_encoder_config *config);
/* Whether config.json names a model that labels whole texts. Takes NULL. */
bool hx_names_text_classifier(const hx_json *config);

#endif
