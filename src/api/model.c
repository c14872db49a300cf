/* The model handle. model_provider.c, model_read.c and model_load.c fill it. */
#include "api/model.h"

#include <string.h>

#include "base/arguments.h"
#include "base/options.h"

static hearth_error *fill(hearth_model *model, const hearth_options *options) {
    HX_TRY(hx_options_copy(options, &model->options));
    HX_TRY(hx_model_read_and_place(model));
    if (!model->is_only_described)
        HX_TRY(hx_model_load(model));
    if (!model->is_onnx && !hx_gpu_share_counts(&model->share).weight_bytes_in_place) {
        hx_model_files_free(model->files);
        model->files = NULL;
    }
    return NULL;
}

/* Takes the files over. */
static hearth_error *create(hx_model_files *files, const hearth_options *options, bool only_describes,
                            hearth_model **created) {
    hearth_model *model = hx_alloc(1, sizeof *model);
    if (!model) {
        hx_model_files_free(files);
        return hx_no_memory();
    }
    atomic_init(&model->references, 1);
    model->files = files;
    model->is_only_described = only_describes;
    hearth_error *error = fill(model, options);
    if (error)
        hearth_model_free(model);
    else
        *created = model;
    return error;
}

static hearth_error *create_from_path(const char *path, hx_mapping_mode mode, const hearth_options *options,
                                      bool only_describes, hearth_model **model) {
    hx_model_files *files;
    HX_OUTPUT(model);
    HX_REQUIRE(path);
    HX_TRY(hx_model_files_open(path, mode, &files));
    return create(files, options, only_describes, model);
}

hearth_error *hearth_model_open(const char *path, const hearth_options *options, hearth_model **model) {
    return create_from_path(path, hx_option_bool(options, HX_OPTION_MMAP) ? HX_MAP : HX_MAP_COPY, options, false,
                            model);
}

hearth_error *hx_model_read_headers(const char *path, const hearth_options *options, hearth_model **model) {
    return create_from_path(path, HX_MAP, options, true, model);
}

hearth_error *hearth_model_open_memory(const void *data, size_t size, const hearth_options *options,
                                       hearth_model **model) {
    hx_model_files *files;
    HX_OUTPUT(model);
    HX_REQUIRE(data);
    HX_TRY(hx_model_files_open_memory(data, size, &files));
    return create(files, options, false, model);
}

hearth_model *hx_model_retain(hearth_model *model) {
    atomic_fetch_add(&model->references, 1);
    return model;
}

void hx_model_forget_reading(hearth_model *model) {
    hx_as_exported_free(&model->as_exported);
    if (model->provider)
        model->provider->calls->destroy(model->provider);
    hx_buffer_free(&model->ollama_parameters);
    hx_page_layout_free(&model->page_layout);
    hx_graph_free(&model->decoder.graph);
    hx_arena_free(&model->adapter_arena);
    hx_graph_free(&model->encoder.graph);
    hx_recipe_free(&model->recipe);
    hx_recipe_free(&model->images.classes);
    hearth_error_free(model->no_recipe);
    hearth_error_free(model->not_decoder);
    hearth_error_free(model->not_paged);
    memset((char *)model + offsetof(hearth_model, format), 0,
           offsetof(hearth_model, is_loaded) - offsetof(hearth_model, format));
}

void hearth_model_free(hearth_model *model) {
    if (!model || atomic_fetch_sub(&model->references, 1) > 1)
        return;
    if (model->backbone)
        model->backbone->destroy(model->backbone);
    hx_tier_free(model->tier);
    hearth_model_free(model->draft);
    hx_gpu_share_free(&model->share);
    hx_model_forget_reading(model);
    hx_delegate_free(model->delegate);
    hx_arena_free(&model->choice.texts);
    hx_lock_free(model->lock);
    hx_profile_free(model->profile);
    hx_free(model->end_tokens.ids);
    hearth_options_free(model->search_defaults);
    hearth_error_free(model->no_tokenizer);
    hearth_tokenizer_free(model->tokenizer);
    hx_model_files_free(model->files);
    hearth_options_free(model->options);
    hx_free(model);
}

const char *hx_model_task(const hearth_model *model) {
    if (model->classifies_images)
        return "classify";
    if (!model->not_decoder)
        return model->recipe.names_pooling || model->is_headless ? "embed" : "run";
    if (!model->is_encoder)
        return NULL;
    if (model->encoder.output != HX_TEXT_LOGITS)
        return "embed";
    return model->encoder.width == 1 ? "rerank" : "classify";
}

hearth_error *hx_model_require_decoder(const hearth_model *model) {
    if (model->is_headless)
        return hx_error(
            HEARTH_UNSUPPORTED,
            "this model was saved without its output layer, so it does not generate text; use hearth embed");
    if (!model->not_decoder)
        return NULL;
    if (model->is_encoder)
        return hx_error(HEARTH_UNSUPPORTED, "this model is an encoder, which does not generate text; use hearth %s",
                        hx_model_task(model));
    if (model->classifies_images)
        return hx_error(HEARTH_UNSUPPORTED,
                        "this model labels images, and does not generate text; use hearth classify");
    return hx_error(HEARTH_UNSUPPORTED, "this model does not generate text (%s); run it with a session or hearth infer",
                    hearth_error_message(model->not_decoder));
}

hearth_error *hx_model_require_tokenizer(const hearth_model *model) {
    if (model->tokenizer)
        return NULL;
    if (!model->no_tokenizer)
        return hx_model_require_decoder(model);
    return hx_error(hearth_error_status(model->no_tokenizer), "%s", hearth_error_message(model->no_tokenizer));
}

hearth_error *hearth_model_tokenizer(hearth_model *model, hearth_tokenizer **tokenizer) {
    HX_OUTPUT(tokenizer);
    HX_REQUIRE(model);
    *tokenizer = model->tokenizer ? hx_tokenizer_retain(model->tokenizer) : NULL;
    return hx_model_require_tokenizer(model);
}

hearth_error *hx_model_check_token(const hearth_model *model, int64_t token) {
    if (token >= 0 && (uint64_t)token < model->decoder.vocabulary)
        return NULL;
    return hx_error(HEARTH_INVALID_INPUT, "token %lld is outside the model's vocabulary; use ids from 0 to %zu",
                    (long long)token, model->decoder.vocabulary - 1);
}

hearth_error *hx_model_check_tokens(const hearth_model *model, const int32_t *tokens, size_t count) {
    HX_REQUIRE_ARRAY(tokens, count);
    for (size_t i = 0; i < count; i++)
        HX_TRY(hx_model_check_token(model, tokens[i]));
    return NULL;
}
