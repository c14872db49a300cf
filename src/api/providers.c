#include "api/providers.h"

#include "base/json_writer.h"
#include "base/options.h"
#include "providers/cpu/provider.h"

static const struct {
    const char *name;
    const hx_provider_class *calls; /* NULL for one that other builds have */
} providers[] = {{"cpu", &hx_cpu_provider}, {"cuda", NULL}, {"vulkan", NULL}};

static const char not_built[] = "it is not part of this build";

static hearth_error *find_provider(hx_string name, const hx_provider_class **calls) {
    *calls = hx_string_is(name, "auto") ? &hx_cpu_provider : NULL;
    if (*calls || hx_string_starts_with(name, "ort:"))
        return NULL;
    for (size_t i = 0; i < HX_COUNT(providers); i++)
        if (hx_string_is(name, providers[i].name)) {
            *calls = providers[i].calls;
            return NULL;
        }
    return hx_error(HEARTH_INVALID_INPUT, "there is no provider \"%.*s\"; use auto, or a list of cpu, cuda and vulkan",
                    HX_QUOTE(name));
}

hearth_error *hx_choose_provider(const hearth_options *options, hx_provider_choice *choice) {
    const char *asked = hx_option_text(options, HX_OPTION_PROVIDER);
    *choice = (hx_provider_choice){0};
    for (hx_string list = hx_string_of(asked ? asked : ""); list.size;) {
        hx_string name = hx_string_trim(hx_string_split(&list, ','));
        const hx_provider_class *calls;
        HX_TRY(find_provider(name, &calls));
        if (!choice->chosen && !calls && choice->fallback_count < HX_MOST_FALLBACKS)
            choice->fallbacks[choice->fallback_count++] = (hx_fallback){name, not_built};
        choice->chosen = choice->chosen ? choice->chosen : calls;
    }
    choice->chosen = choice->chosen ? choice->chosen : &hx_cpu_provider;
    if (choice->fallback_count && hx_option_bool(options, HX_OPTION_REQUIRE_PROVIDER))
        return hx_error(HEARTH_DEVICE,
                        "the provider %.*s is unavailable: %s; use another, or turn `require_provider` off",
                        HX_QUOTE(choice->fallbacks[0].provider), choice->fallbacks[0].reason);
    return NULL;
}

void hx_announce_fallbacks(const hx_provider_choice *choice, const hearth_options *options) {
    hx_buffer reasons = {0};
    for (const hx_fallback *skipped = choice->fallbacks; skipped < choice->fallbacks + choice->fallback_count;
         skipped++)
        hx_buffer_format(&reasons, "; %.*s is unavailable: %s", HX_QUOTE(skipped->provider), skipped->reason);
    if (choice->fallback_count)
        hx_notice(options, "running on %s%s", choice->chosen->name, hx_buffer_text(&reasons));
    hx_buffer_free(&reasons);
}

hearth_error *hearth_devices(const hearth_options *options, char **json) {
    hx_json_writer out = {0};
    hx_json_begin_object(&out, NULL);
    hx_json_put_uint(&out, "threads", hx_cpu_thread_count(options));
    hx_json_put_text(&out, "kernels", hx_cpu_kernel_level(options));
    hx_json_begin_array(&out, "providers");
    for (size_t i = 0; i < HX_COUNT(providers); i++) {
        hx_json_begin_object(&out, NULL);
        hx_json_put_text(&out, "name", providers[i].name);
        hx_json_put_bool(&out, "available", providers[i].calls != NULL);
        hx_json_put_text(&out, "reason", providers[i].calls ? NULL : not_built);
        hx_json_end_object(&out);
    }
    hx_json_end_array(&out);
    hx_json_end_object(&out);
    return hx_buffer_take(&out.buffer, json, NULL);
}
