#include "models/encoder_config.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "models/config.h"

static double number_of(const hx_model_files *files, const char *key, double otherwise) {
    if (files->format != HX_FORMAT_GGUF)
        return hx_number_or(files->config, key, otherwise);
    hx_gguf_number(&files->gguf, key, &otherwise);
    return otherwise;
}

static hearth_error *read_size(const hx_model_files *files, const char *key, size_t *size) {
    return hx_config_size(key, number_of(files, key, NAN), 1, size);
}

/* GGUF drops a dimension of 1. A tensor that is missing counts `otherwise`, and is refused when it is read. */
static hearth_error *count_rows(const hx_model_files *files, const hx_encoder_family *family, hx_encoder_role role,
                                size_t otherwise, size_t *rows) {
    hx_tensor_name name = hx_encoder_tensor_name(files, family, role, 0, false);
    const hx_stored_tensor *tensor = hx_tensor_index_find(&files->tensors, name.text);
    *rows = otherwise;
    return tensor ? hx_config_size(name.text, tensor->shape.rank > 1 ? (double)tensor->shape.dims[0] : 1, 1, rows)
                  : NULL;
}

static hearth_error *read_activation(const char *name, hx_activation *activation) {
    static const struct {
        const char *name;
        hx_activation activation;
    } known[] = {{"gelu", HX_GELU},           {"gelu_python", HX_GELU},
                 {"gelu_new", HX_GELU_TANH},  {"gelu_pytorch_tanh", HX_GELU_TANH},
                 {"gelu_fast", HX_GELU_TANH}, {"relu", HX_RELU},
                 {"silu", HX_SILU},           {"swish", HX_SILU}};
    for (size_t i = 0; i < HX_COUNT(known); i++) {
        *activation = known[i].activation;
        if (!name || strcmp(name, known[i].name) == 0)
            return NULL;
    }
    return hx_error(HEARTH_UNSUPPORTED,
                    "the activation \"%.200s\" is not supported; use a model with gelu, relu or silu", name);
}

static hearth_error *refuse_variants(const hx_json *json) {
    const char *positions = hx_json_text(hx_json_get(json, "position_embedding_type"));
    if (positions && strcmp(positions, "absolute") != 0)
        return hx_error(HEARTH_UNSUPPORTED,
                        "the position embedding \"%.200s\" is not supported; use an ONNX export of this model",
                        positions);
    if (hx_json_bool(hx_json_get(json, "is_decoder"), false))
        return hx_error(HEARTH_UNSUPPORTED, "an encoder trained as a decoder (is_decoder) is not supported; use "
                                            "an ONNX export of this model");
    return NULL;
}

bool hx_names_text_classifier(const hx_json *config) {
    const hx_json *names = hx_json_get(config, "architectures");
    return hx_json_is(names, HX_JSON_ARRAY) && names->count &&
           hx_string_ends_with(names->items[0].text, "ForSequenceClassification");
}

/* A head that labels each token has the same names as one that labels the text. */
static hearth_error *count_classes(const hx_model_files *files, hx_encoder_config *config) {
    bool is_classifier = hx_names_text_classifier(files->config);
    if (!is_classifier && hx_json_get(files->config, "architectures"))
        return NULL;
    return count_rows(files, config->family, HX_PART_CLASSIFIER, is_classifier, &config->classes);
}

static hearth_error *read_positions(const hx_model_files *files, hx_encoder_config *config) {
    HX_TRY(read_size(files, config->family->names->context, &config->positions));
    if (config->family->positions_follow_padding)
        HX_TRY(hx_config_size("pad_token_id", number_of(files, "pad_token_id", 1) + 1, 0, &config->first_position));
    if (config->first_position >= config->positions)
        return hx_error(HEARTH_DAMAGED, "the setting pad_token_id leaves no positions; download the model again");
    return NULL;
}

hearth_error *hx_encoder_config_read(const hx_model_files *files, const hx_encoder_family *family,
                                     hx_encoder_config *config) {
    const hx_encoder_names *names = family->names;
    *config = (hx_encoder_config){.family = family, .epsilon = 1e-12, .activation = HX_GELU};
    HX_TRY(refuse_variants(files->config));
    HX_TRY(read_size(files, names->layers, &config->layers));
    HX_TRY(read_size(files, names->width, &config->width));
    HX_TRY(read_size(files, names->feed_forward, &config->feed_forward));
    HX_TRY(read_size(files, names->heads, &config->heads));
    if (config->width % config->heads)
        return hx_error(HEARTH_DAMAGED, "%zu attention heads cannot share a width of %zu; download the model again",
                        config->heads, config->width);
    HX_TRY(read_positions(files, config));
    if (names->epsilon)
        HX_TRY(hx_config_positive(names->epsilon, number_of(files, names->epsilon, config->epsilon), &config->epsilon));
    if (names->activation)
        HX_TRY(read_activation(hx_json_text(hx_json_get(files->config, names->activation)), &config->activation));
    HX_TRY(count_rows(files, family, HX_PART_WORDS, 1, &config->vocabulary));
    if (family->default_types)
        HX_TRY(count_rows(files, family, HX_PART_TYPES, family->default_types, &config->types));
    return count_classes(files, config);
}
