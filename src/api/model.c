/* The load pipeline: files, settings, graph, passes, memory, tokenizer, provider. What can fail quickly comes first. */
#include "api/model.h"

#include "base/number.h"
#include "base/options.h"
#include "base/os/machine.h"
#include "models/builder.h"
#include "passes/passes.h"

/* Fine-tuning often adds a token or two that the model never gets a row for, and vocabularies are padded to round
 * sizes. Beyond these margins the tokenizer belongs to another model. */
enum { MOST_TOKENS_WITHOUT_ROWS = 8, MOST_PADDING_ROWS = 1024, PADDING_SHARE = 16 };

static hearth_error *build_graph(hearth_model *model, const hx_model_files *files) {
    hx_decoder_config config;
    hearth_error *error = hx_decoder_config_read(files, &config);
    if (!error) {
        model->architecture = config.family->name;
        model->layers = config.layers;
        error = hx_build_decoder(files, &config, model->options, &model->decoder, &model->parameters);
    }
    hx_decoder_config_free(&config);
    model->imported_nodes = model->decoder.graph.node_count;
    return error ? error : hx_optimise(&model->decoder.graph, NULL);
}

static hearth_error *measure_memory(hearth_model *model) {
    const hx_graph *graph = &model->decoder.graph;
    for (size_t i = 0; i < graph->value_count; i++) {
        const hx_tensor *tensor = &graph->values[i].tensor;
        size_t bytes = hx_value_varies(&graph->values[i]) ? 0 : hx_tensor_bytes(tensor);
        model->memory.weights += bytes;
        model->memory.by_type[tensor->type] += bytes;
    }
    hx_type kv_type = hx_option_is(model->options, HX_OPTION_KV_TYPE, "f32") ? HX_F32 : HX_F16;
    HX_TRY(hx_page_layout_of(graph, kv_type, &model->page_layout));
    model->step_tokens = (size_t)hx_option_uint(model->options, HX_OPTION_PREFILL_CHUNK);
    return hx_step_bytes(&model->decoder, HX_MIN(model->step_tokens, model->decoder.context), &model->memory.step);
}

size_t hx_model_least_memory(const hearth_model *model) {
    return model->memory.weights + model->memory.step + model->page_layout.page_bytes;
}

static hearth_error *read_headers(hearth_model *model, const hx_model_files *files) {
    model->format = files->format;
    HX_TRY(hx_error_context(build_graph(model, files), "%s", files->path));
    return measure_memory(model);
}

static hearth_error *cache_budget(const hearth_model *model, size_t *bytes) {
    uint64_t budget = hx_option_uint(model->options, HX_OPTION_MEMORY), least = hx_model_least_memory(model);
    *bytes = SIZE_MAX;
    if (!hx_option_is_set(model->options, HX_OPTION_MEMORY))
        return NULL;
    if (least > budget)
        return hx_error(HEARTH_OUT_OF_MEMORY,
                        "the model needs at least %s (%s of weights), over the memory budget of %s; raise `memory`, "
                        "or use a smaller or quantised model",
                        hx_format_bytes(least).text, hx_format_bytes(model->memory.weights).text,
                        hx_format_bytes(budget).text);
    *bytes = (size_t)HX_MIN(budget - least + model->page_layout.page_bytes, SIZE_MAX);
    return NULL;
}

static hearth_error *load_tokenizer(hearth_model *model, const hx_model_files *files) {
    hearth_error *error = hx_tokenizer_load(files, model->options, &model->tokenizer);
    if (error && hearth_error_status(error) == HEARTH_NOT_FOUND &&
        !hx_option_text(model->options, HX_OPTION_TOKENIZER)) {
        model->no_tokenizer = error;
        return NULL;
    }
    HX_TRY(error);
    size_t tokens = hx_tokenizer_size(model->tokenizer->core), rows = model->decoder.vocabulary, end_count;
    if (tokens > rows + MOST_TOKENS_WITHOUT_ROWS || rows > tokens + HX_MAX(MOST_PADDING_ROWS, rows / PADDING_SHARE))
        return hx_error(HEARTH_DAMAGED,
                        "the tokenizer does not fit the model: it has %zu tokens, and the model a vocabulary of %zu; "
                        "name the model's own with the tokenizer option",
                        tokens, rows);
    const int32_t *end_tokens = hx_tokenizer_end_tokens(model->tokenizer->core, &end_count);
    for (size_t i = 0; i < end_count; i++)
        HX_TRY(hx_token_set_add(&model->end_tokens, end_tokens[i], rows));
    return NULL;
}

/* File times advance in ticks, of up to two seconds on some file systems. Within the tick of its last change a file can
 * change again and keep its identity, so nothing may be cached under that yet. */
static bool has_settled(const hx_model_files *files) {
    const int64_t second = 1000000000;
    for (size_t i = 0; i < files->mapping_count; i++) {
        int64_t changed = files->mappings[i].identity.changed_ns, age = hx_wall_clock_ns() - changed;
        if (age >= 0 && age < (changed % second ? second / 50 : 2 * second))
            return false;
    }
    return true;
}

static void release_pages(const void *files, const void *start, size_t size) {
    hx_model_files_release(files, start, size);
}

static hearth_error *load(hearth_model *model, const hx_model_files *files) {
    bool may_cache = hx_option_bool(model->options, HX_OPTION_MMAP) && has_settled(files);
    hx_weight_source source = {may_cache ? files->fingerprint : 0, release_pages, files};
    hx_scheduler_limits limits;
    HX_TRY(read_headers(model, files));
    limits.step_tokens = model->step_tokens;
    HX_TRY(cache_budget(model, &limits.cache_bytes));
    HX_TRY(load_tokenizer(model, files));
    HX_TRY(hx_read_end_tokens(files, model->decoder.vocabulary, &model->end_tokens));
    HX_TRY(hearth_options_create(&model->search_defaults));
    HX_TRY(hx_read_search_defaults(files, model->options, model->search_defaults));
    hx_announce_fallbacks(&model->choice, model->options);
    HX_TRY(model->choice.chosen->create(model->options, &model->provider));
    HX_TRY(model->provider->calls->prepare(model->provider, &model->decoder.graph, &source));
    return hx_scheduler_create(&model->decoder, &model->page_layout, model->provider, limits, &model->scheduler);
}

typedef hearth_error *model_stage(hearth_model *model, const hx_model_files *files);

static hearth_error *fill(hearth_model *model, const hx_model_files *files, const hearth_options *options,
                          model_stage *stage) {
    atomic_init(&model->references, 1);
    HX_TRY(hx_options_copy(options, &model->options));
    HX_TRY(hx_choose_provider(model->options, &model->choice));
    return stage(model, files);
}

/* Frees the files: a loaded model has all that it needs of them. */
static hearth_error *create(hx_model_files *files, const hearth_options *options, model_stage *stage,
                            hearth_model **model) {
    *model = hx_alloc(1, sizeof **model);
    hearth_error *error = *model ? fill(*model, files, options, stage) : hx_no_memory();
    hx_model_files_free(files);
    if (error) {
        hearth_model_free(*model);
        *model = NULL;
    }
    return error;
}

static hearth_error *create_from_path(const char *path, hx_mapping_mode mode, const hearth_options *options,
                                      model_stage *stage, hearth_model **model) {
    hx_model_files *files;
    *model = NULL;
    if (!path)
        return hx_error(HEARTH_INVALID_INPUT, "the model's path is NULL");
    HX_TRY(hx_model_files_open(path, mode, &files));
    return create(files, options, stage, model);
}

hearth_error *hearth_model_open(const char *path, const hearth_options *options, hearth_model **model) {
    return create_from_path(path, hx_option_bool(options, HX_OPTION_MMAP) ? HX_MAP : HX_MAP_COPY, options, load, model);
}

hearth_error *hx_model_read_headers(const char *path, const hearth_options *options, hearth_model **model) {
    return create_from_path(path, HX_MAP, options, read_headers, model);
}

hearth_error *hearth_model_open_memory(const void *data, size_t size, const hearth_options *options,
                                       hearth_model **model) {
    hx_model_files *files;
    *model = NULL;
    if (!data)
        return hx_error(HEARTH_INVALID_INPUT, "the model's data is NULL");
    HX_TRY(hx_model_files_open_memory(data, size, &files));
    return create(files, options, load, model);
}

hearth_model *hx_model_retain(hearth_model *model) {
    atomic_fetch_add(&model->references, 1);
    return model;
}

void hearth_model_free(hearth_model *model) {
    if (!model || atomic_fetch_sub(&model->references, 1) > 1)
        return;
    hx_scheduler_free(model->scheduler);
    if (model->provider)
        model->provider->calls->destroy(model->provider);
    hx_free(model->end_tokens.ids);
    hearth_options_free(model->search_defaults);
    hearth_error_free(model->no_tokenizer);
    hearth_tokenizer_free(model->tokenizer);
    hx_page_layout_free(&model->page_layout);
    hx_graph_free(&model->decoder.graph);
    hearth_options_free(model->options);
    hx_free(model);
}

hearth_error *hx_model_require_tokenizer(const hearth_model *model) {
    return model->tokenizer ? NULL : hx_error(HEARTH_NOT_FOUND, "%s", hearth_error_message(model->no_tokenizer));
}

hearth_error *hearth_model_tokenizer(hearth_model *model, hearth_tokenizer **tokenizer) {
    *tokenizer = model->tokenizer ? hx_tokenizer_retain(model->tokenizer) : NULL;
    return hx_model_require_tokenizer(model);
}

hearth_error *hx_model_check_tokens(const hearth_model *model, const int32_t *tokens, size_t count) {
    if (count && !tokens)
        return hx_error(HEARTH_INVALID_INPUT, "the tokens are NULL");
    for (size_t i = 0; i < count; i++)
        if (tokens[i] < 0 || (size_t)tokens[i] >= model->decoder.vocabulary)
            return hx_error(HEARTH_INVALID_INPUT, "token %d is outside the model's vocabulary; use ids from 0 to %zu",
                            tokens[i], model->decoder.vocabulary - 1);
    return NULL;
}
