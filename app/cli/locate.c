#include "cli/locate.h"

#include "base/options.h"
#include "base/os/machine.h"
#include "cli/description.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "cli/progress.h"

static bool show_download(const hearth_progress *progress, void *user) {
    (void)user;
    hx_progress_show(progress->name, progress->done, progress->total, HX_PROGRESS_BYTES);
    return !hx_interrupted();
}

static const hearth_hub_settings settings = {
    .size = sizeof settings, .on_progress = show_download, .on_notice = hx_note_callback};

static hearth_error *end_download(hearth_error *error) {
    hx_progress_clear();
    /* A Ctrl-C that came too late to stop the download still ends the command. */
    if (hx_interrupt_release() && !error)
        hx_interrupt_handle();
    return error;
}

hearth_error *hx_locate(const char *name, uint32_t flags, hearth_hub_model **model) {
    hx_interrupt_catch(NULL);
    return end_download(hearth_hub_resolve(name, flags, &settings, model));
}

hearth_error *hx_inspect_model(hx_call *call, const char *format, char **text) {
    hx_interrupt_catch(NULL);
    return end_download(hearth_hub_inspect(call->operands[0], &settings, call->options, format, text));
}

hearth_error *hx_locate_model(hx_call *call, uint32_t flags, const char **path) {
    hearth_hub_model *model;
    HX_TRY(hx_locate(call->operands[0], flags, &model));
    *path = hx_arena_format(&call->arena, "%s", model->path);
    hearth_free(model);
    return *path ? NULL : hx_no_memory();
}

hearth_error *hx_locate_draft(hearth_options *options) {
    const char *name = hx_option_text(options, HX_OPTION_DRAFT);
    hearth_hub_model *draft;
    if (!hx_names_draft_model(name))
        return NULL;
    HX_TRY(hx_error_context(hx_locate(name, 0, &draft), "--draft"));
    hearth_error *error = hearth_options_set(options, "draft", draft->path);
    hearth_free(draft);
    return error;
}

hearth_error *hx_open_model(hx_call *call, hearth_model **model, double *seconds) {
    const char *path;
    HX_TRY(hx_locate_model(call, 0, &path));
    HX_TRY(hx_locate_draft(call->options));
    hx_progress_show("loading the model", 0, 0, HX_PROGRESS_ITEMS);
    double start = hx_seconds();
    hearth_error *error = hearth_model_open(path, call->options, model);
    if (seconds)
        *seconds = hx_seconds() - start;
    hx_progress_clear();
    if (!error && hx_option_is_set(call->options, HX_OPTION_ADAPTER) &&
        !hx_option_is_set(call->options, HX_OPTION_USE_ADAPTER))
        hx_note_callback("no adapter applies unless `use_adapter` names it", NULL);
    return error;
}

hearth_error *hx_close_model(hx_call *call, hearth_model *model, hearth_error *error) {
    if (model && !error)
        error = hx_report_profile(call, model);
    hearth_model_free(model);
    return error;
}

hearth_error *hx_open_tokenizer(hx_call *call, hearth_tokenizer **tokenizer) {
    const char *path;
    HX_TRY(hx_locate_model(call, HEARTH_HUB_TOKENIZER_ONLY, &path));
    return hearth_tokenizer_open(path, call->options, tokenizer);
}

hearth_error *hx_model_count(const hearth_model *model, const char *key, size_t *count) {
    hx_arena arena = {0};
    const hx_json *description = NULL;
    int64_t value = 0;
    hearth_error *error = hx_describe_model(&arena, model, &description);
    if (!error && !hx_json_int(hx_json_get(description, key), &value))
        error = hx_error(HEARTH_UNSUPPORTED, "this model does not generate text (%s); run it with hearth infer",
                         hx_member_text(description, "tier_reason"));
    *count = (size_t)value;
    hx_arena_free(&arena);
    return error;
}
