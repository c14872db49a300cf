#include "cli/settings.h"

#include "base/options.h"
#include "base/os/file.h"
#include "cli/input.h"
#include "cli/output.h"
#include "cli/system.h"

static hearth_error *set_defaults(hx_arena *arena, hearth_options *options) {
    hearth_options_on_notice(options, hx_note_callback, NULL);
    const char *cache;
    HX_TRY(hx_system_cache_folder(arena, &cache));
    if (!cache)
        return NULL;
    const char *packs = hx_path_join(arena, cache, "packs");
    return packs ? hearth_options_set(options, "pack_cache", packs) : hx_no_memory();
}

static hearth_error *read_config(hx_arena *arena, hearth_options *options) {
    const char *path = hx_system_variable("HEARTH_CONFIG");
    if (!path)
        return NULL;
    hx_string json;
    HX_TRY(hx_read_text(arena, path, &json));
    return hx_error_context(hearth_options_set_json(options, json.data), "%s", path);
}

hearth_error *hx_settings_apply(hx_call *call) {
    hearth_options *flags = call->options;
    hearth_error *error = hearth_options_create(&call->options);
    if (!error)
        error = set_defaults(&call->arena, call->options);
    if (!error)
        error = hx_error_context(read_config(&call->arena, call->options), "HEARTH_CONFIG");
    if (!error)
        error = hx_options_overlay(call->options, flags);
    hearth_options_free(flags);
    HX_TRY(error);

    /* The library opens this file itself. */
    if (!hx_names_stdin(hx_option_text(call->options, HX_OPTION_CHAT_TEMPLATE)))
        return NULL;
    HX_TRY(hx_claim_stdin());
    return hearth_options_set(call->options, "chat_template", HX_STDIN_PATH);
}
