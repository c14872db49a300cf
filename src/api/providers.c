#include "api/providers.h"

#include "api/drivers.h"
#include "base/options.h"
#include "delegate/entry.h"

static hearth_error *check_entry(hx_string entry) {
    if (hx_is_ort_entry(entry)) {
        hx_arena scratch = {0};
        hearth_error *error = hx_ort_entry_parse(&scratch, entry, &(hx_ort_entry){0});
        hx_arena_free(&scratch);
        return error;
    }
    if (hx_string_is(entry, "auto") || hx_string_is(entry, "cpu") || hx_is_gpu_entry(entry))
        return NULL;
    return hx_error(HEARTH_INVALID_INPUT,
                    "there is no provider \"%.*s\"; use auto, or a list of cpu, cuda, vulkan and ort:NAME",
                    HX_QUOTE(entry));
}

hearth_error *hx_choose_provider(hx_provider_choice *choice, hx_entry_trier *try_entry, void *context) {
    const char *text = hx_option_text(choice->options, HX_OPTION_PROVIDER);
    hx_string asked = hx_string_of(text ? text : "");
    for (hx_string list = asked; list.size;)
        HX_TRY(check_entry(hx_split_provider_text(&list, ',')));
    for (hx_string list = asked; list.size && !choice->name;) {
        hx_string entry = hx_split_provider_text(&list, ',');
        if (!hx_string_is(entry, "cpu"))
            HX_TRY(try_entry(context, entry));
        if (hx_string_is(entry, "cpu") || hx_string_is(entry, "auto"))
            break;
    }
    choice->name = choice->name ? choice->name : "cpu";
    return NULL;
}

static hearth_error *add_fallback(hx_provider_choice *choice, hx_string name, hx_asker asker, const char *verb,
                                  const hearth_error *reason) {
    const char *why = hearth_error_message(reason);
    if (asker != HX_ASKED_BY_AUTO && hx_option_bool(choice->options, HX_OPTION_REQUIRE_PROVIDER))
        return hx_error(HEARTH_DEVICE, "the provider %.*s %s: %s; use another, or turn `require_provider` off",
                        HX_QUOTE(name), verb, why);
    if (choice->fallback_count == HX_MOST_FALLBACKS)
        return NULL;
    hx_fallback fallback = {name, hx_arena_format(&choice->texts, "%s", why),
                            asker == HX_ASKED_BY_AUTO && hearth_error_status(reason) == HEARTH_NOT_FOUND};
    if (!fallback.reason)
        return hx_no_memory();
    choice->fallbacks[choice->fallback_count++] = fallback;
    return NULL;
}

hearth_error *hx_skip_entry(hx_provider_choice *choice, hx_string entry, hx_asker asker, hearth_error *reason) {
    hearth_error *error = add_fallback(choice, hx_split_provider_text(&entry, ';'), asker, "is unavailable", reason);
    hearth_error_free(reason);
    return error;
}

hearth_error *hx_choose_share(hx_provider_choice *choice, const hx_gpu_share *share, hx_asker asker) {
    choice->name = share->gpu->driver->name;
    choice->asker = asker;
    if (!share->placement.shortfall)
        return NULL;
    return add_fallback(choice, hx_string_of(choice->name), asker, "cannot run it all", share->placement.shortfall);
}

void hx_announce_choice(const hx_provider_choice *choice, const hx_gpu *gpu) {
    hx_buffer text = {0};
    if (gpu)
        hx_buffer_format(&text, " (%s%s)", gpu->name,
                         gpu->kind == HX_SOFTWARE_GPU ? ", which is software, and slow" : "");
    for (const hx_fallback *next = choice->fallbacks; next < choice->fallbacks + choice->fallback_count; next++)
        if (!next->is_quiet)
            hx_buffer_format(&text, "; %.*s %s: %s", HX_QUOTE(next->provider),
                             gpu && next->provider.data == choice->name ? "leaves a part to cpu" : "is unavailable",
                             next->reason);
    if (text.size)
        hx_notice(choice->options, "running on %s%s", choice->name, hx_buffer_text(&text));
    hx_buffer_free(&text);
}
