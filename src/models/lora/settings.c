#include "models/lora/settings.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "formats/folder.h"

enum { PEFT_DEFAULT_ALPHA = 8 };

static hearth_error *check_gguf(const hx_gguf *gguf) {
    hx_string type = hx_string_of("");
    if (!hx_gguf_string(gguf, "adapter.type", &type))
        return hx_error(HEARTH_INVALID_INPUT, "this GGUF file is no adapter; name one that was converted from a LoRA");
    if (!hx_string_is(type, "lora"))
        return hx_error(HEARTH_UNSUPPORTED, "its type is \"%.*s\", and only LoRA is supported" HX_MERGE_IT,
                        HX_QUOTE(type));
    if (hx_gguf_find(gguf, "adapter.alora.invocation_tokens"))
        return hx_error(HEARTH_UNSUPPORTED, "activated LoRA is not supported; use a plain LoRA adapter");
    return NULL;
}

static bool is_on(const hx_json *setting) {
    return setting && (setting->count || hx_json_bool(setting, false));
}

/* With the others PEFT changes the base weights whenever it loads the adapter. */
static bool keeps_base_weights(const char *initialisation) {
    static const char *const harmless[] = {"gaussian", "eva", "orthogonal"};
    for (size_t i = 0; i < HX_COUNT(harmless); i++)
        if (hx_string_equal_any_case(hx_string_of(initialisation), hx_string_of(harmless[i])))
            return true;
    return false;
}

static hearth_error *check_peft(const hx_json *config) {
    static const char *const variants[] = {
        "use_dora",          "use_qalora",        "use_bdlora",   "lora_bias",   "alora_invocation_tokens",
        "layer_replication", "target_parameters", "arrow_config", "kasa_config", "trainable_token_indices"};
    const char *type = hx_json_text(hx_json_get(config, "peft_type"));
    const char *initialisation = hx_json_text(hx_json_get(config, "init_lora_weights"));
    if (!type)
        return hx_error(HEARTH_UNSUPPORTED, HX_ADAPTER_CONFIG " has no peft_type, so PEFT did not save it" HX_MERGE_IT);
    if (strcmp(type, "LORA") != 0)
        return hx_error(HEARTH_UNSUPPORTED, "its peft_type is %.100s, and only LORA is supported" HX_MERGE_IT, type);
    for (size_t i = 0; i < HX_COUNT(variants); i++)
        if (is_on(hx_json_get(config, variants[i])))
            return hx_error(HEARTH_UNSUPPORTED, HX_ADAPTER_CONFIG " sets %s, which is not supported" HX_MERGE_IT,
                            variants[i]);
    if (initialisation && !keeps_base_weights(initialisation))
        return hx_error(HEARTH_UNSUPPORTED,
                        "its init_lora_weights is \"%.100s\", which may need changed base weights" HX_MERGE_IT,
                        initialisation);
    return NULL;
}

hearth_error *hx_lora_check_settings(const hx_model_files *adapter) {
    return adapter->format == HX_FORMAT_GGUF ? check_gguf(&adapter->gguf) : check_peft(adapter->config);
}

/* PEFT takes a key as a regular expression for the name's last parts. This reads the names and anchored names that
 * people write there. */
static hearth_error *names_module(hx_string key, hx_string module, bool *matches) {
    bool is_anchored = hx_string_starts_with(key, "^");
    if (strpbrk(key.data + is_anchored, "^*+?|()[]{}$"))
        return hx_error(HEARTH_UNSUPPORTED,
                        "the alpha_pattern \"%.*s\" is a regular expression; list the modules' names there instead",
                        HX_QUOTE(key));
    size_t left = module.size;
    *matches = true;
    for (size_t i = key.size; *matches && i-- > is_anchored;)
        if (key.data[i] != '\\')
            *matches = left && module.data[--left] == key.data[i];
    *matches = *matches && (!left || (!is_anchored && module.data[left - 1] == '.'));
    return NULL;
}

static hearth_error *peft_scale(const hx_json *config, hx_string module, size_t rank, double *scale) {
    const hx_json *given = hx_json_get(config, "lora_alpha"), *patterns = hx_json_get(config, "alpha_pattern");
    bool matches = false;
    for (size_t i = 0; hx_json_is(patterns, HX_JSON_OBJECT) && i < patterns->count && !matches; i++) {
        HX_TRY(names_module(patterns->items[i].key, module, &matches));
        given = matches ? &patterns->items[i] : given;
    }
    double alpha = given ? NAN : PEFT_DEFAULT_ALPHA;
    hx_json_double(given, &alpha);
    *scale = alpha / (hx_json_bool(hx_json_get(config, "use_rslora"), false) ? sqrt((double)rank) : (double)rank);
    return NULL;
}

hearth_error *hx_lora_scale(const hx_model_files *adapter, hx_string module, size_t rank, float *scale) {
    double exact = 1, alpha = 0;
    if (adapter->format != HX_FORMAT_GGUF)
        HX_TRY(peft_scale(adapter->config, module, rank, &exact));
    else if (hx_gguf_number(&adapter->gguf, "adapter.lora.alpha", &alpha) && alpha != 0)
        exact = alpha / (double)rank;
    *scale = (float)exact;
    return isfinite(*scale) ? NULL : hx_error(HEARTH_DAMAGED, "its alpha is no finite number; save the adapter again");
}
