/* Opens the model that the `draft` option names. */
#include <inttypes.h>
#include <stdio.h>

#include "api/model.h"
#include "base/options.h"

/* Of a GPU that the main model has planned to use, but not yet filled. */
static uint64_t draft_room(const hearth_model *model) {
    return model->share.placement.spare_room / 2;
}

/* Where it runs is the main model's choice. What names that model's files is not. */
static hearth_error *choose_options(const hearth_model *model, size_t budget, hearth_options *options) {
    static const hx_option inherited[] = {HX_OPTION_THREADS,    HX_OPTION_PROVIDER,     HX_OPTION_REQUIRE_PROVIDER,
                                          HX_OPTION_MMAP,       HX_OPTION_QUANTIZE,     HX_OPTION_KERNELS,
                                          HX_OPTION_PACK_CACHE, HX_OPTION_DEVICE_MEMORY};
    HX_TRY(hx_options_overlay(options, model->options));
    for (hx_option option = 0; option < HX_OPTION_COUNT; option++) {
        bool is_inherited = false;
        for (size_t i = 0; i < HX_COUNT(inherited); i++)
            is_inherited |= option == inherited[i];
        if (!is_inherited)
            HX_TRY(hx_option_set_json(options, option, NULL));
    }
    char bytes[32];
    snprintf(bytes, sizeof bytes, "%" PRIu64, HX_MAX(draft_room(model), 1));
    if (model->share.gpu)
        HX_TRY(hearth_options_set(options, "device_memory", bytes));
    snprintf(bytes, sizeof bytes, "%zu", HX_MAX(budget, 1));
    return hearth_options_set(options, "memory", budget == SIZE_MAX ? NULL : bytes);
}

static hearth_error *check_tokenizers(const hearth_model *model, const hearth_model *draft) {
    HX_TRY(hx_model_require_tokenizer(model));
    HX_TRY(hx_model_require_tokenizer(draft));
    const hx_tokenizer *own = model->tokenizer->core, *other = draft->tokenizer->core;
    size_t count = HX_MIN(hx_tokenizer_size(own), hx_tokenizer_size(other)), differing = 0;
    for (size_t i = 0; i < count; i++)
        differing += !hx_string_equal(hx_tokenizer_piece(own, (int32_t)i), hx_tokenizer_piece(other, (int32_t)i));
    /* A base model and its tuned forms spell a few control tokens differently. */
    if (differing > count / 100)
        return hx_error(HEARTH_INVALID_INPUT,
                        "%zu of its %zu tokens differ from the main model's; use a model with the same tokenizer",
                        differing, count);
    return NULL;
}

static void tell_of_draft(const char *message, void *options) {
    hx_notice(options, "the draft model: %s", message);
}

static hearth_error *open_draft(hearth_model *model, const char *path, size_t budget) {
    hearth_options *options;
    if (model->not_paged)
        return hx_error(HEARTH_INVALID_INPUT, "a model that runs as exported cannot speculate; leave `draft` out");
    HX_TRY(hearth_options_create(&options));
    hearth_error *error = choose_options(model, budget, options);
    hearth_options_on_notice(options, tell_of_draft, model->options);
    if (!error)
        error = hearth_model_open(path, options, &model->draft);
    hearth_options_free(options);
    HX_TRY(error);
    if (model->draft->share.gpu)
        model->share.placement.cache_room -= draft_room(model);
    return check_tokenizers(model, model->draft);
}

hearth_error *hx_model_load_draft(hearth_model *model, size_t *spare) {
    const char *name = hx_option_text(model->options, HX_OPTION_DRAFT);
    hx_language *language = &model->language;
    language->speculates = !model->not_paged && !hx_string_is(hx_string_of(name), "none");
    if (!hx_names_draft_model(name))
        return NULL;
    if (*spare != SIZE_MAX)
        *spare /= 2;
    HX_TRY(hx_error_context(open_draft(model, name, *spare), "the draft model"));
    language->draft = &model->draft->language;
    language->draft_cost = (float)model->draft->memory.weights / (float)model->memory.weights;
    return NULL;
}
