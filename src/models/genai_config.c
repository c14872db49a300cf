#include "models/genai_config.h"

#include "base/memory.h"

enum { MOST_NOTICES = 8, MOST_PROVIDERS = 8 };

/* Each list has a space after every key. */
static const char top_keys[] = "model search speculative engine ";
static const char model_keys[] =
    "type vocab_size context_length decoder bos_token_id eos_token_id pad_token_id sep_token_id "
    "decoder_start_token_id bot_token_id eot_token_id bor_token_id eor_token_id ";
static const char decoder_keys[] =
    "filename head_size hidden_size num_attention_heads num_key_value_heads num_hidden_layers layer_types "
    "inputs outputs session_options run_options sliding_window ";
static const char search_keys[] =
    "do_sample temperature top_k top_p repetition_penalty min_length max_length num_beams num_return_sequences "
    "no_repeat_ngram_size length_penalty early_stopping diversity_penalty past_present_share_buffer random_seed "
    "batch_size chunk_size ";

/* GenAI's names, in any case. */
static const struct {
    const char *name, *entry;
} providers[] = {{"cpu", "cpu"},
                 {"cuda", "cuda"},
                 {"dml", "ort:directml"},
                 {"qnn", "ort:qnn"},
                 {"openvino", "ort:openvino"},
                 {"coreml", "ort:coreml"},
                 {"rocm", "ort:rocm"},
                 {"migraphx", "ort:migraphx"},
                 {"amdgpu", "ort:migraphx"},
                 {"webgpu", "ort:webgpu"},
                 {"vitisai", "ort:vitisai"},
                 {"nvtensorrtrtx", "ort:nvtensorrtrtx"}};

/* Other settings can name libraries to load and files to write, so a model may only choose among these. */
static const struct {
    const char *provider, *key, *value;
} device_choices[] = {{"openvino", "device_type", "CPU"},
                      {"openvino", "device_type", "GPU"},
                      {"openvino", "device_type", "NPU"},
                      {"qnn", "backend_type", "gpu"},
                      {"qnn", "backend_type", "htp"}};

static bool is_listed(hx_string key, const char *list) {
    for (hx_string rest = hx_string_of(list); rest.size;)
        if (hx_string_equal(hx_string_split(&rest, ' '), key))
            return true;
    return false;
}

static void review_keys(const hx_json *object, const char *path, const char *known, const hearth_options *caller) {
    for (size_t i = 0, notices = 0; hx_json_is(object, HX_JSON_OBJECT) && i < object->count; i++)
        if (!is_listed(object->items[i].key, known) && notices++ < MOST_NOTICES)
            hx_notice(caller, "ignoring the unfamiliar key %s%.*s in genai_config.json", path,
                      HX_QUOTE(object->items[i].key));
}

static double number_of(const hx_json *object, const char *key, double otherwise) {
    hx_json_double(hx_json_get(object, key), &otherwise);
    return otherwise;
}

/* The list has an object for each provider, whose one member has its name and its settings. NULL past the end. */
static const hx_json *provider_at(const hx_json *config, size_t index) {
    static const hx_json nameless = {.key = {"", 0}};
    const hx_json *decoder = hx_json_get(hx_json_get(config, "model"), "decoder");
    const hx_json *list = hx_json_get(hx_json_get(decoder, "session_options"), "provider_options");
    if (!hx_json_is(list, HX_JSON_ARRAY) || index >= HX_MIN(list->count, MOST_PROVIDERS))
        return NULL;
    const hx_json *item = &list->items[index];
    return hx_json_is(item, HX_JSON_OBJECT) && item->count ? item->items : &nameless;
}

static const char *entry_for(hx_string name) {
    for (size_t i = 0; i < HX_COUNT(providers); i++)
        if (hx_string_equal_any_case(name, hx_string_of(providers[i].name)))
            return providers[i].entry;
    return NULL;
}

const char *hx_genai_providers(const hx_json *config, hx_arena *arena) {
    hx_buffer list = {0};
    const hx_json *provider;
    for (size_t index = 0; (provider = provider_at(config, index)) != NULL; index++) {
        if (!entry_for(provider->key))
            continue;
        hx_buffer_format(&list, "%s%s", list.size ? "," : "", entry_for(provider->key));
        for (size_t i = 0; i < HX_COUNT(device_choices); i++) {
            const char *value = hx_json_text(hx_json_get(provider, device_choices[i].key));
            if (value && hx_string_equal_any_case(provider->key, hx_string_of(device_choices[i].provider)) &&
                hx_string_equal_any_case(hx_string_of(value), hx_string_of(device_choices[i].value)))
                hx_buffer_format(&list, ";%s=%s", device_choices[i].key, device_choices[i].value);
        }
    }
    const char *text = list.failed ? NULL : hx_arena_format(arena, "%s", hx_buffer_text(&list));
    hx_buffer_free(&list);
    return text;
}

void hx_genai_review(const hx_json *config, const hearth_options *caller) {
    const hx_json *model = hx_json_get(config, "model"), *decoder = hx_json_get(model, "decoder");
    const hx_json *search = hx_json_get(config, "search");
    review_keys(config, "", top_keys, caller);
    review_keys(model, "model.", model_keys, caller);
    review_keys(decoder, "model.decoder.", decoder_keys, caller);
    review_keys(search, "search.", search_keys, caller);
    if (hx_json_get(hx_json_get(decoder, "session_options"), "custom_ops_library"))
        hx_notice(caller, "ignoring custom_ops_library in genai_config.json: Hearth loads no code that a model names");
    const hx_json *provider;
    for (size_t i = 0; (provider = provider_at(config, i)) != NULL; i++)
        if (provider->key.size && !entry_for(provider->key))
            hx_notice(caller, "ignoring the unfamiliar provider %.*s in genai_config.json", HX_QUOTE(provider->key));
}

const hx_json *hx_genai_search_value(const hx_json *config, hx_option option) {
    static const hx_json one = {.kind = HX_JSON_NUMBER, .text = {"1", 1}};
    const hx_json *search = hx_json_get(config, "search"), *value = hx_json_get(search, hx_option_name(option));
    double number = number_of(search, hx_option_name(option), -1);
    if (option == HX_OPTION_SEED)
        return number_of(search, "random_seed", -1) < 0 ? NULL : hx_json_get(search, "random_seed");
    /* A top_p of 0, the default, cuts nothing after a top_k, and leaves one token without one. */
    if (option == HX_OPTION_TOP_K && number == 0 && number_of(search, "top_p", 0) == 0)
        return &one;
    if (number == 0 && (option == HX_OPTION_TOP_P || option == HX_OPTION_MAX_LENGTH))
        return NULL;
    /* The builder writes the context here, which sets no limit of its own. */
    if (option == HX_OPTION_MAX_LENGTH && number == number_of(hx_json_get(config, "model"), "context_length", 0))
        return NULL;
    return value;
}

const hx_json *hx_genai_end_tokens(const hx_json *config) {
    const hx_json *model = hx_json_get(config, "model"), *given = hx_json_get(model, "eos_token_id");
    return given ? given : hx_json_get(model, "pad_token_id");
}
