/* The adapters that the `adapter` option names, and the choice among them. */
#include <string.h>

#include "api/model.h"
#include "base/options.h"
#include "models/lora/lora.h"

#define NO_ADAPTER "none"

static hx_string name_of(hx_string entry) {
    return hx_string_split(&entry, '=');
}

/* From 1; 0 if none has that name. */
static size_t number_of(const hx_string *entries, size_t count, hx_string name) {
    for (size_t i = 0; i < count; i++)
        if (hx_string_equal(name_of(entries[i]), name))
            return i + 1;
    return 0;
}

static hearth_error *check_entry(const hx_string *entries, size_t index) {
    hx_string path = entries[index], name = hx_string_split(&path, '=');
    if (!name.size || !path.size)
        return hx_error(HEARTH_INVALID_INPUT, "`adapter` takes NAME=PATH, such as sql=adapters/sql, not \"%.*s\"",
                        HX_QUOTE(entries[index]));
    if (hx_string_is(name, NO_ADAPTER) || number_of(entries, index, name))
        return hx_error(HEARTH_INVALID_INPUT, "`adapter`: the name \"%.*s\" is taken; choose another", HX_QUOTE(name));
    return NULL;
}

static hearth_error *read_adapter(hx_string entry, size_t number, hx_lora_target *target) {
    hx_model_files *files;
    hx_string_split(&entry, '=');
    HX_TRY(hx_adapter_files_open(entry.data, &files));
    hearth_error *error = hx_lora_read(files, number, target);
    hx_model_files_free(files);
    return error;
}

hearth_error *hx_model_add_adapters(hearth_model *model, const hx_role_name *names) {
    size_t count;
    const hx_string *entries = hx_option_list(model->options, HX_OPTION_ADAPTER, &count);
    if (!count)
        return NULL;
    for (size_t i = 0; i < count; i++)
        HX_TRY(check_entry(entries, i));
    if (model->not_paged)
        return hx_error(HEARTH_UNSUPPORTED,
                        "only a decoder in the paged tier takes adapters, and this model is none (%s); merge the "
                        "adapter into it, or use a decoder's GGUF or safetensors form",
                        hearth_error_message(model->not_paged));
    hx_lora_sites sites;
    hx_lora_target target = {&sites, names, hx_lora_interleaves_heads(model->files), count, &model->adapter_arena, 0};
    hearth_error *error = hx_lora_sites_find(&model->decoder.graph, model->layers, &sites);
    for (size_t i = 0; i < count && !error; i++)
        error =
            hx_error_context(read_adapter(entries[i], i + 1, &target), "adapter %.*s", HX_QUOTE(name_of(entries[i])));
    if (!error)
        error = hx_lora_sites_apply(&sites, &model->decoder.graph);
    model->adapter_hash = target.hash;
    hx_lora_sites_free(&sites);
    return error;
}

hearth_error *hx_model_choose_adapter(const hearth_model *model, const hearth_options *options, uint32_t *adapter) {
    size_t count;
    const hx_string *entries = hx_option_list(model->options, HX_OPTION_ADAPTER, &count);
    const char *name = hx_option_text(hx_option_is_set(options, HX_OPTION_USE_ADAPTER) ? options : model->options,
                                      HX_OPTION_USE_ADAPTER);
    *adapter = (uint32_t)number_of(entries, count, hx_string_of(name));
    if (*adapter || strcmp(name, NO_ADAPTER) == 0)
        return NULL;
    hx_buffer names = {0};
    for (size_t i = 0; i < count; i++)
        hx_buffer_format(&names, "%.*s, ", HX_QUOTE(name_of(entries[i])));
    hearth_error *error = hx_error(HEARTH_INVALID_INPUT, "`use_adapter`: the model has no adapter \"%.200s\"; %s%s%s",
                                   name, count ? "choose " : "open it with `adapter` set to NAME=PATH",
                                   hx_buffer_text(&names), count ? "or " NO_ADAPTER : "");
    hx_buffer_free(&names);
    return error;
}
