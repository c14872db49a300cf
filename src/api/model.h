/* The public model handle, as the rest of the API sees it. */
#ifndef HX_API_MODEL_H
#define HX_API_MODEL_H

#include "api/providers.h"
#include "api/tokenizer.h"
#include "base/os/thread.h"
#include "delegate/delegate.h"
#include "exec/executor.h"
#include "exec/profile.h"
#include "generate/language.h"
#include "generate/scheduler.h"
#include "graph/exported_decoder.h"
#include "graph/port.h"
#include "models/defaults.h"
#include "models/tensor_names.h"
#include "tasks/backbone.h"
#include "tasks/images.h"

typedef struct hx_memory_needs {
    size_t weights;
    size_t by_type[HX_TYPE_COUNT];
    size_t kv_per_token;
    size_t step; /* the activations of the largest paged step */
} hx_memory_needs;

typedef struct hx_ports {
    const hx_port *items;
    size_t count;
} hx_ports;

/* An ONNX graph with its own inputs and outputs, and what runs it. */
typedef struct hx_as_exported {
    hx_graph graph;
    hx_provider *provider;
    hx_executor *executor;
    hx_budget budget;
} hx_as_exported;

struct hearth_model {
    atomic_size_t references;
    hearth_options *options; /* as opened */
    hx_model_files *files;   /* kept for ONNX, and for a device that reads them in place */
    hx_delegate *delegate;   /* NULL unless ONNX Runtime has it: `as_exported` then has no nodes and no provider */
    hx_provider_choice choice;
    hx_gpu_share share; /* of the graph that it was opened with */

    /* What the headers tell: from here to `is_loaded`. */
    const char *format;
    bool is_onnx;
    const char *architecture; /* NULL unless it is a decoder or an encoder */
    size_t parameters, layers, imported_nodes;
    hx_buffer ollama_parameters; /* a JSON object, or empty */
    hx_ports inputs, outputs;
    hx_decoder decoder;         /* the sizes of any decoder, and the graph of a paged one */
    hearth_error *not_decoder;  /* why it is none */
    hearth_error *not_paged;    /* why it has no paged graph; set for a model that is no decoder too */
    hx_exported_decoder roles;  /* of an ONNX decoder's ports */
    hx_as_exported as_exported; /* of ONNX; a paged or packed model has it from its first session on */
    bool is_headless;           /* a decoder that can only embed */
    bool is_encoder, is_packed;
    hx_encoder encoder;                /* the sizes of any encoder, and the graph of a packed one */
    hx_exported_encoder encoder_roles; /* of an ONNX encoder's ports */
    hx_recipe recipe;                  /* of an encoder or a paged decoder */
    hearth_error *no_recipe;           /* why it cannot embed, rerank or label texts without a chat */
    hx_arena adapter_arena;
    uint64_t adapter_hash;
    bool classifies_images;
    hx_image_model images;
    hx_page_layout page_layout;
    size_t step_tokens;
    hx_memory_needs memory;
    hx_provider *provider; /* the CPU's, for the paged or packed graph */

    /* What loading adds. */
    bool is_loaded;
    bool is_only_described;         /* it never will be, and its weights may not be there to read */
    atomic_bool has_noted_idle_cut; /* so that a generator for each row does not repeat it */
    hearth_tokenizer *tokenizer;
    hearth_error *no_tokenizer; /* why there is none: a model without one still takes token ids */
    hearth_options *search_defaults;
    hx_token_set end_tokens;
    hx_tier *tier;
    hx_prompt_store store;
    hx_profile *profile; /* NULL unless the option is on */
    hearth_model *draft;
    hx_language language;
    hx_scheduler_settings scheduling; /* without the store */
    hx_backbone *backbone;            /* from the first task on */
    hx_lock *lock;                    /* guards the making of `as_exported` and `backbone` */
};

/* Offers the model's files to an ort:NAME entry, which is the caller's or else genai_config.json's. On success the
 * model has its `delegate`, and reading it next needs none of its operators. The error is the reason, and changes
 * nothing. */
hearth_error *hx_model_try_delegate(hearth_model *model, hx_string entry, bool is_models_wish);
/* Frees and zeroes what the headers told, so that a model which is not loaded can be read again. */
void hx_model_forget_reading(hearth_model *model);

/* The stages of opening, on a model that has its options and files. */
hearth_error *hx_model_read_and_place(hearth_model *model);
hearth_error *hx_model_load(hearth_model *model);
/* For one provider. */
hearth_error *hx_model_read(hearth_model *model);
/* A part of reading, before the graph is fused. `names` are the family's own, or NULL. */
hearth_error *hx_model_add_adapters(hearth_model *model, const hx_role_name *names);
/* The adapter that the options or else the model's defaults name, as HX_DECODER_ADAPTERS has it. */
hearth_error *hx_model_choose_adapter(const hearth_model *model, const hearth_options *options, uint32_t *adapter);
/* Parts of loading. The store is NULL unless the options name its folder; `fingerprint` is as in hx_weight_source. A
 * draft model takes its share of the `spare` memory. */
hx_prompt_store *hx_model_open_store(hearth_model *model, uint64_t fingerprint);
hearth_error *hx_model_load_draft(hearth_model *model, size_t *spare);
/* Takes over a failure of the recipe. A model that can still chat or run in a session keeps it as `no_recipe`. */
hearth_error *hx_model_settle_recipe(hearth_model *model, hearth_error *error);
/* Makes `as_exported` of a loaded ONNX model ready to run, unless it is. */
hearth_error *hx_model_load_as_exported(hearth_model *model);
void hx_as_exported_free(hx_as_exported *as_exported);

/* A model that can be described but not run. Its graph's weights cannot be read. */
hearth_error *hx_model_read_headers(const char *path, const hearth_options *options, hearth_model **model);
hearth_model *hx_model_retain(hearth_model *model);

/* The graph that the model was opened with. */
static inline const hx_graph *hx_model_graph(const hearth_model *model) {
    if (model->is_packed)
        return &model->encoder.graph;
    return model->not_paged ? &model->as_exported.graph : &model->decoder.graph;
}

/* Whether that graph is paged or packed, and so runs on a plan. */
static inline bool hx_model_has_plan(const hearth_model *model) {
    return model->is_packed || !model->not_paged;
}

/* What runs a paged or packed graph. */
static inline hx_provider *hx_model_provider(const hearth_model *model) {
    return model->share.provider ? model->share.provider : model->provider;
}

static inline bool hx_model_has_roles(const hearth_model *model) {
    return model->is_onnx && !model->not_decoder;
}

/* The least memory that the model runs in: weights and, when paged, one step and one page of cache. */
size_t hx_model_least_memory(const hearth_model *model);
/* What it is made for: "run", "classify", "embed" or "rerank"; NULL if it takes no text. */
const char *hx_model_task(const hearth_model *model);
hearth_error *hx_model_require_decoder(const hearth_model *model);
hearth_error *hx_model_require_tokenizer(const hearth_model *model);
hearth_error *hx_model_check_token(const hearth_model *model, int64_t token);
hearth_error *hx_model_check_tokens(const hearth_model *model, const int32_t *tokens, size_t count);

#endif
