#include "api/providers.h"

#include "api/model.h"
#include "api/ort_devices.h"
#include "base/json_writer.h"
#include "base/options.h"
#include "models/genai_config.h"
#include "providers/cpu/provider.h"

static const struct {
    const char *name;
    const hx_provider_class *calls; /* NULL for one that other builds have */
} providers[] = {{"cpu", &hx_cpu_provider}, {"cuda", NULL}, {"vulkan", NULL}};

static const char not_built[] = "it is not part of this build";

static hearth_error *find_provider(hx_string name, const hx_provider_class **calls) {
    *calls = hx_string_is(name, "auto") ? &hx_cpu_provider : NULL;
    if (*calls)
        return NULL;
    if (hx_is_ort_entry(name)) {
        hx_arena scratch = {0};
        hearth_error *error = hx_ort_entry_parse(&scratch, name, &(hx_ort_entry){0});
        hx_arena_free(&scratch);
        return error;
    }
    for (size_t i = 0; i < HX_COUNT(providers); i++)
        if (hx_string_is(name, providers[i].name)) {
            *calls = providers[i].calls;
            return NULL;
        }
    return hx_error(HEARTH_INVALID_INPUT,
                    "there is no provider \"%.*s\"; use auto, or a list of cpu, cuda, vulkan and ort:NAME",
                    HX_QUOTE(name));
}

typedef struct chooser {
    hx_provider_choice *choice;
    hearth_model *model; /* NULL if there is none */
    bool is_required;
} chooser;

/* Chooses the entry, or gives the reason. */
static hearth_error *try_delegate(const chooser *self, hx_string entry, bool is_models_wish, const char **reason) {
    hearth_model *model = self->model;
    *reason = HX_ONLY_ONNX_IS_DELEGATED;
    if (!model)
        return NULL;
    hearth_error *error = hx_model_try_delegate(model, entry, is_models_wish);
    if (!error)
        self->choice->chosen = hx_delegate_class(model->delegate);
    if (!error || hearth_error_status(error) == HEARTH_OUT_OF_MEMORY)
        return error;
    *reason = hx_arena_format(&model->choice_texts, "%s", hearth_error_message(error));
    hearth_error_free(error);
    return *reason ? NULL : hx_no_memory();
}

static hearth_error *try_entry(const chooser *self, hx_string entry, bool is_models_wish) {
    hx_provider_choice *choice = self->choice;
    const char *reason = not_built;
    HX_TRY(find_provider(entry, &choice->chosen));
    if (hx_is_ort_entry(entry))
        HX_TRY(try_delegate(self, entry, is_models_wish, &reason));
    if (choice->chosen)
        return NULL;
    hx_string name = hx_split_provider_text(&entry, ';');
    if (self->is_required)
        return hx_error(HEARTH_DEVICE,
                        "the provider %.*s is unavailable: %s; use another, or turn `require_provider` off",
                        HX_QUOTE(name), reason);
    if (choice->fallback_count < HX_MOST_FALLBACKS)
        choice->fallbacks[choice->fallback_count++] = (hx_fallback){name, reason};
    return NULL;
}

static hearth_error *try_models_wishes(const chooser *self) {
    const char *wishes = hx_genai_providers(self->model->files->genai_config, &self->model->choice_texts);
    if (!wishes)
        return hx_no_memory();
    for (hx_string list = hx_string_of(wishes); list.size && !self->choice->chosen;)
        HX_TRY(try_entry(self, hx_split_provider_text(&list, ','), true));
    return NULL;
}

static hearth_error *choose(const hearth_options *options, hearth_model *model, hx_provider_choice *choice) {
    const char *text = hx_option_text(options, HX_OPTION_PROVIDER);
    hx_string asked = hx_string_of(text ? text : "");
    chooser self = {choice, model, hx_option_bool(options, HX_OPTION_REQUIRE_PROVIDER)};
    *choice = (hx_provider_choice){0};
    for (hx_string list = asked; list.size;) {
        const hx_provider_class *calls;
        HX_TRY(find_provider(hx_split_provider_text(&list, ','), &calls));
    }
    for (hx_string list = asked; list.size && !choice->chosen;) {
        hx_string entry = hx_split_provider_text(&list, ',');
        if (model && model->files->genai_config && hx_string_is(entry, "auto"))
            HX_TRY(try_models_wishes(&self));
        if (!choice->chosen)
            HX_TRY(try_entry(&self, entry, false));
    }
    choice->chosen = choice->chosen ? choice->chosen : &hx_cpu_provider;
    return NULL;
}

hearth_error *hx_choose_provider(const hearth_options *options, hx_provider_choice *choice) {
    return choose(options, NULL, choice);
}

hearth_error *hx_choose_provider_for(hearth_model *model) {
    return choose(model->options, model, &model->choice);
}

hearth_error *hx_explain_refusal(const hearth_model *model, hearth_error *error) {
    if (!error || hearth_error_status(error) != HEARTH_UNSUPPORTED || !model->is_onnx || model->delegate)
        return error;
    for (size_t i = model->choice.fallback_count; i--;) {
        const hx_fallback *skipped = &model->choice.fallbacks[i];
        if (hx_is_ort_entry(skipped->provider))
            error = hx_error_context(error, "%.*s is unavailable (%s)", HX_QUOTE(skipped->provider), skipped->reason);
    }
    return error;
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
    hx_put_ort_devices(&out, options);
    hx_json_end_array(&out);
    hx_json_end_object(&out);
    return hx_buffer_take(&out.buffer, json, NULL);
}
