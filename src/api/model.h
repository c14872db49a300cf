/* The public model handle, as the rest of the API sees it. */
#ifndef HX_API_MODEL_H
#define HX_API_MODEL_H

#include "api/providers.h"
#include "api/tokenizer.h"
#include "generate/scheduler.h"
#include "models/defaults.h"

typedef struct hx_memory_needs {
    size_t weights;
    size_t by_type[HX_TYPE_COUNT];
    size_t step; /* the activations of the largest step */
} hx_memory_needs;

struct hearth_model {
    atomic_size_t references;
    hearth_options *options; /* as opened */

    /* What the headers tell. */
    hx_format format;
    const char *architecture;
    size_t parameters, layers, imported_nodes;
    hx_decoder decoder;
    hx_page_layout page_layout;
    size_t step_tokens;
    hx_memory_needs memory;
    hx_provider_choice choice;

    /* What loading adds. */
    hearth_tokenizer *tokenizer;
    hearth_error *no_tokenizer; /* why there is none: a model without one still takes token ids */
    hearth_options *search_defaults;
    hx_token_set end_tokens;
    hx_provider *provider;
    hx_scheduler *scheduler;
};

/* A model that can be described but not run. Its graph's weights cannot be read. */
hearth_error *hx_model_read_headers(const char *path, const hearth_options *options, hearth_model **model);
hearth_model *hx_model_retain(hearth_model *model);

/* The least memory that the model runs in: weights, one step and one page of cache. */
size_t hx_model_least_memory(const hearth_model *model);
hearth_error *hx_model_require_tokenizer(const hearth_model *model);
hearth_error *hx_model_check_tokens(const hearth_model *model, const int32_t *tokens, size_t count);

#endif
