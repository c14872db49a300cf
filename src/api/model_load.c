/* Makes a model ready to run: budget, tokenizer, settings, provider. What can fail quickly comes first. */
#include "api/onnx_graph.h"
#include "base/number.h"
#include "base/options.h"
#include "base/os/machine.h"
#include "generate/exported_tier.h"
#include "providers/cpu/provider.h"

/* What the budget leaves beyond the least memory, with so many `copies` of the weights; SIZE_MAX without one. */
static hearth_error *spare_memory(const hearth_model *model, size_t copies, size_t *bytes) {
    uint64_t budget = hx_option_uint(model->options, HX_OPTION_MEMORY);
    uint64_t weights = (uint64_t)copies * model->memory.weights;
    uint64_t least = hx_model_least_memory(model) - model->memory.weights + weights;
    *bytes = SIZE_MAX;
    if (!hx_option_is_set(model->options, HX_OPTION_MEMORY))
        return NULL;
    if (least > budget)
        return hx_error(HEARTH_OUT_OF_MEMORY,
                        "the model needs at least %s (%s of weights), over the memory budget of %s; raise `memory`, "
                        "or use a smaller or quantised model",
                        hx_format_bytes(least).text, hx_format_bytes(weights).text, hx_format_bytes(budget).text);
    *bytes = (size_t)HX_MIN(budget - least, SIZE_MAX / 2);
    return NULL;
}

/* An ONNX graph is of use as a session even if Hearth cannot read its tokenizer. */
static bool can_do_without_tokenizer(const hearth_model *model, hearth_status status) {
    if (hx_option_text(model->options, HX_OPTION_TOKENIZER))
        return false;
    return status == HEARTH_NOT_FOUND || (status == HEARTH_UNSUPPORTED && model->is_onnx);
}

static hearth_error *load_tokenizer(hearth_model *model) {
    hearth_error *error = hx_tokenizer_load(model->files, model->options, &model->tokenizer);
    if (error && can_do_without_tokenizer(model, hearth_error_status(error))) {
        model->no_tokenizer = error;
        return NULL;
    }
    HX_TRY(error);
    size_t rows = model->is_encoder ? model->encoder.vocabulary : model->decoder.vocabulary;
    size_t end_count;
    HX_TRY(hx_check_tokenizer_size(model->tokenizer, rows));
    const int32_t *end_tokens = hx_tokenizer_end_tokens(model->tokenizer->core, &end_count);
    for (size_t i = 0; i < end_count; i++)
        HX_TRY(hx_token_set_add(&model->end_tokens, end_tokens[i], rows));
    return NULL;
}

static hearth_error *load_text_settings(hearth_model *model) {
    HX_TRY(load_tokenizer(model));
    HX_TRY(hx_read_end_tokens(model->files, model->decoder.vocabulary, &model->end_tokens));
    HX_TRY(hearth_options_create(&model->search_defaults));
    return hx_read_search_defaults(model->files, model->options, model->search_defaults);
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

static uint64_t fingerprint_of(const hearth_model *model) {
    return hx_option_bool(model->options, HX_OPTION_MMAP) && has_settled(model->files) ? model->files->fingerprint : 0;
}

static hx_weight_source source_of(const hearth_model *model, bool stays) {
    return (hx_weight_source){fingerprint_of(model), release_pages, model->files, stays};
}

/* A device can still refuse memory that it has called free. The CPU then takes it all. */
static hearth_error *load_share(hearth_model *model, hx_provider *cpu) {
    hx_provider_choice *choice = &model->choice;
    hx_weight_source source = source_of(model, true);
    hearth_error *reason = hx_gpu_share_load(&model->share, cpu, &source);
    if (!reason) {
        model->share.provider->profile = model->profile;
        return NULL;
    }
    hx_string name = hx_string_of(choice->name);
    choice->fallback_count -= model->share.placement.shortfall != NULL;
    choice->name = cpu->calls->name;
    hx_gpu_share_free(&model->share);
    return hx_skip_entry(choice, name, choice->asker, reason);
}

static hearth_error *prepare_cpu(const hearth_model *model, hx_provider *cpu, const hx_graph *graph) {
    hx_weight_source source = source_of(model, model->is_onnx);
    cpu->profile = model->profile;
    return cpu->calls->prepare(cpu, graph, &source);
}

/* For the graph that the model was opened with. */
static hearth_error *load_weights(hearth_model *model) {
    hx_provider **cpu = hx_model_has_plan(model) ? &model->provider : &model->as_exported.provider;
    if (model->delegate) {
        hx_announce_choice(&model->choice, NULL);
        return NULL;
    }
    if (!*cpu)
        HX_TRY(hx_cpu_provider.create(model->options, cpu));
    if (model->share.gpu)
        HX_TRY(load_share(model, *cpu));
    hx_announce_choice(&model->choice, model->share.gpu);
    return prepare_cpu(model, *cpu, model->share.gpu ? &model->share.placement.rest : hx_model_graph(model));
}

static hx_scheduler_settings choose_scheduling(const hearth_model *model, size_t spare) {
    const hx_page_layout *layout = &model->page_layout;
    hx_scheduler_settings settings = {model->step_tokens,
                                      spare == SIZE_MAX ? spare : spare + hx_least_cache_bytes(layout),
                                      .options = model->options};
    uint64_t pages = hx_gpu_page_room(&model->share.placement);
    if (pages >= settings.cache_bytes / HX_MAX(layout->page_bytes, 1))
        return settings;
    bool is_required = hx_option_bool(model->options, HX_OPTION_REQUIRE_PROVIDER);
    *(is_required ? &settings.cache_bytes : &settings.fast_bytes) = (size_t)pages * layout->page_bytes;
    return settings;
}

static hearth_error *start_scheduler(hearth_model *model, size_t spare) {
    hx_scheduler_settings settings = model->scheduling = choose_scheduling(model, spare);
    settings.store = hx_model_open_store(model, fingerprint_of(model));
    return hx_scheduler_create(&model->decoder, &model->page_layout, hx_model_provider(model), settings, &model->tier);
}

/* `device` is NULL unless one has a share of that graph. */
static hearth_error *start_executor(hearth_model *model, hx_provider *device, size_t spare) {
    hx_as_exported *exported = &model->as_exported;
    exported->budget.limit = spare;
    HX_TRY(hx_executor_create(&exported->graph, device ? device : exported->provider, &exported->budget,
                              &exported->executor));
    if (model->delegate)
        hx_executor_hand_over(exported->executor, hx_delegate_run, model->delegate);
    if (model->delegate && model->profile)
        hx_notice(model->options, "`profile` sees no operators inside ONNX Runtime");
    return NULL;
}

static void describe_language(hearth_model *model) {
    hx_language *language = &model->language;
    language->tier = model->tier;
    language->tokenizer = model->tokenizer ? model->tokenizer->core : NULL;
    language->vocabulary = model->decoder.vocabulary;
    language->context = model->decoder.context;
    language->ends = (hx_token_span){model->end_tokens.ids, model->end_tokens.count};
}

hearth_error *hx_model_load(hearth_model *model) {
    size_t spare;
    uint32_t default_adapter;
    HX_TRY(hx_model_choose_adapter(model, NULL, &default_adapter));
    HX_TRY(spare_memory(model, 1, &spare));
    HX_TRY(hx_lock_create(&model->lock));
    if (hx_option_bool(model->options, HX_OPTION_PROFILE))
        HX_TRY(hx_profile_create(&model->profile));
    if (!model->not_decoder)
        HX_TRY(load_text_settings(model));
    if (!model->not_decoder)
        HX_TRY(hx_model_load_draft(model, &spare));
    if (model->is_encoder)
        HX_TRY(load_tokenizer(model));
    if (!model->no_recipe)
        HX_TRY(hx_model_settle_recipe(model, hx_recipe_load_weights(&model->recipe)));
    HX_TRY(load_weights(model));
    if (!model->is_packed)
        HX_TRY(model->not_paged ? start_executor(model, model->share.provider, spare) : start_scheduler(model, spare));
    if (model->not_paged && !model->not_decoder && hx_option_text(model->options, HX_OPTION_PROMPT_CACHE))
        hx_notice(model->options, "`prompt_cache` has no effect on a model that runs as exported");
    if (model->not_paged && !model->not_decoder)
        HX_TRY(hx_exported_tier_create(&model->roles, model->as_exported.executor, &model->as_exported.budget,
                                       model->step_tokens, &model->tier));
    describe_language(model);
    model->is_loaded = true;
    return NULL;
}

static hearth_error *add_as_exported(hearth_model *model) {
    size_t spare;
    HX_TRY(hx_error_context(spare_memory(model, 2, &spare),
                            "a session on a paged model holds the weights again, unless `tier` is exported"));
    if (model->share.gpu && hx_option_bool(model->options, HX_OPTION_REQUIRE_PROVIDER))
        return hx_error(HEARTH_DEVICE, "a session on a paged model runs on the CPU; set `tier` to exported, or turn "
                                       "`require_provider` off");
    if (model->share.gpu)
        hx_notice(model->options, "a session on a paged model runs on cpu, unless `tier` is exported");
    HX_TRY(hx_reread_onnx_graph(model));
    HX_TRY(prepare_cpu(model, model->as_exported.provider, &model->as_exported.graph));
    return start_executor(model, NULL, spare);
}

hearth_error *hx_model_load_as_exported(hearth_model *model) {
    hx_lock_acquire(model->lock);
    hearth_error *error = model->as_exported.executor ? NULL : add_as_exported(model);
    if (error)
        hx_as_exported_free(&model->as_exported);
    hx_lock_release(model->lock);
    return error;
}

void hx_as_exported_free(hx_as_exported *as_exported) {
    hx_executor_free(as_exported->executor);
    if (as_exported->provider)
        as_exported->provider->calls->destroy(as_exported->provider);
    hx_graph_free(&as_exported->graph);
    as_exported->executor = NULL;
    as_exported->provider = NULL;
}
