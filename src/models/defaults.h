/* What a model's files say about generating. */
#ifndef HX_MODELS_DEFAULTS_H
#define HX_MODELS_DEFAULTS_H

#include "formats/gguf_writer.h"
#include "formats/model_files.h"

typedef struct hx_token_set {
    int32_t *ids;
    size_t count, capacity;
} hx_token_set;

/* Leaves out a repeat, and an id outside the vocabulary. */
hearth_error *hx_token_set_add(hx_token_set *set, int64_t id, size_t vocabulary);

/* Adds the end tokens that the model's settings name. */
hearth_error *hx_read_end_tokens(const hx_model_files *files, size_t vocabulary, hx_token_set *end_tokens);
/* Sets the search options that the files give. One out of range is left out, with a notice to `caller`. */
hearth_error *hx_read_search_defaults(const hx_model_files *files, const hearth_options *caller,
                                      hearth_options *defaults);
/* Writes those of a folder that GGUF has keys for. */
void hx_put_search_defaults(const hx_model_files *files, hx_gguf_writer *writer);

#endif
