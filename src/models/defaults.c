#include "models/defaults.h"

#include <stdio.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/options.h"
#include "models/genai_config.h"

enum { MOST_END_TOKENS = 1024 };

static const struct {
    hx_option option;
    const char *gguf_key;
} search_keys[] = {
    {HX_OPTION_DO_SAMPLE, NULL},
    {HX_OPTION_TEMPERATURE, "general.sampling.temp"},
    {HX_OPTION_TOP_K, "general.sampling.top_k"},
    {HX_OPTION_TOP_P, "general.sampling.top_p"},
    {HX_OPTION_REPETITION_PENALTY, "general.sampling.penalty_repeat"},
    {HX_OPTION_MIN_P, "general.sampling.min_p"},
    {HX_OPTION_NO_REPEAT_NGRAM_SIZE, NULL},
    {HX_OPTION_NUM_BEAMS, NULL},
    {HX_OPTION_NUM_BEAM_GROUPS, NULL},
    {HX_OPTION_NUM_RETURN_SEQUENCES, NULL},
    {HX_OPTION_LENGTH_PENALTY, NULL},
    {HX_OPTION_EARLY_STOPPING, NULL},
    {HX_OPTION_DIVERSITY_PENALTY, NULL},
    {HX_OPTION_SEED, NULL},
    {HX_OPTION_MIN_LENGTH, NULL},
    {HX_OPTION_MAX_LENGTH, NULL},
};

hearth_error *hx_token_set_add(hx_token_set *set, int64_t id, size_t vocabulary) {
    if (id < 0 || (uint64_t)id >= vocabulary)
        return NULL;
    for (size_t i = 0; i < set->count; i++)
        if (set->ids[i] == id)
            return NULL;
    if (set->count == MOST_END_TOKENS)
        return hx_error(HEARTH_DAMAGED, "the model names over %d end tokens; download it again", MOST_END_TOKENS);
    if (!HX_RESERVE(set->ids, set->capacity, set->count + 1))
        return hx_no_memory();
    set->ids[set->count++] = (int32_t)id;
    return NULL;
}

static hearth_error *add_json_end_tokens(const hx_json *given, size_t vocabulary, hx_token_set *end_tokens) {
    bool is_list = hx_json_is(given, HX_JSON_ARRAY);
    for (size_t i = 0; i < (is_list ? given->count : 1); i++) {
        int64_t id = -1;
        hx_json_int(is_list ? &given->items[i] : given, &id);
        HX_TRY(hx_token_set_add(end_tokens, id, vocabulary));
    }
    return NULL;
}

hearth_error *hx_read_end_tokens(const hx_model_files *files, size_t vocabulary, hx_token_set *end_tokens) {
    int64_t id = -1;
    if (files->format == HX_FORMAT_GGUF)
        hx_gguf_int(&files->gguf, "tokenizer.ggml.eos_token_id", &id);
    HX_TRY(hx_token_set_add(end_tokens, id, vocabulary));
    HX_TRY(add_json_end_tokens(hx_genai_end_tokens(files->genai_config), vocabulary, end_tokens));
    HX_TRY(add_json_end_tokens(hx_json_get(files->config, "eos_token_id"), vocabulary, end_tokens));
    const hx_gguf_value *listed = hx_gguf_find(&files->gguf, "tokenizer.ggml.eos_token_ids"); /* Ollama's */
    for (hx_gguf_value ids = listed ? *listed : (hx_gguf_value){0}; hx_gguf_next_int(&ids, &id);)
        HX_TRY(hx_token_set_add(end_tokens, id, vocabulary));
    HX_TRY(add_json_end_tokens(hx_json_get(hx_json_get(files->config, "text_config"), "eos_token_id"), vocabulary,
                               end_tokens));
    return add_json_end_tokens(hx_json_get(files->generation_config, "eos_token_id"), vocabulary, end_tokens);
}

static hearth_error *read_search_key(const hx_model_files *files, size_t index, hearth_options *defaults) {
    hx_option option = search_keys[index].option;
    if (files->format != HX_FORMAT_GGUF) {
        const hx_json *value = files->genai_config ? hx_genai_search_value(files->genai_config, option)
                                                   : hx_json_get(files->generation_config, hx_option_name(option));
        return value ? hx_option_set_json(defaults, option, value) : NULL;
    }
    double number;
    if (!search_keys[index].gguf_key || !hx_gguf_number(&files->gguf, search_keys[index].gguf_key, &number))
        return NULL;
    hx_number_text text = hx_format_float((float)number);
    return hx_option_set_json(defaults, option, &(hx_json){.kind = HX_JSON_NUMBER, .text = hx_string_of(text.text)});
}

static hearth_error *pass_over(hearth_error *error, const hearth_options *caller) {
    if (!error || hearth_error_status(error) == HEARTH_OUT_OF_MEMORY)
        return error;
    hx_notice(caller, "ignoring a default in the model's files: %s", hearth_error_message(error));
    hearth_error_free(error);
    return NULL;
}

/* Ollama's penalty sees the last 64 tokens unless told otherwise: 0 is none of them, and -1 all. */
static hearth_error *read_ollama_window(const hx_json *parameters, hearth_options *defaults) {
    int64_t window = 64;
    if (!hx_json_int(hx_json_get(parameters, "repeat_last_n"), &window) && !hx_json_get(parameters, "repeat_penalty"))
        return NULL;
    if (!window)
        return hearth_options_set(defaults, "repetition_penalty", "1");
    char text[16];
    snprintf(text, sizeof text, "%d", window < 0 || window > INT32_MAX ? 0 : (int)window);
    return hearth_options_set(defaults, "repetition_window", text);
}

/* A Modelfile that tunes sampling expects it, with Ollama's defaults for the rest. */
static hearth_error *read_ollama_parameters(const hx_json *parameters, const hearth_options *caller,
                                            hearth_options *defaults) {
    static const struct {
        const char *name;
        hx_option option;
        bool samples;
    } known[] = {
        {"temperature", HX_OPTION_TEMPERATURE, true},
        {"top_k", HX_OPTION_TOP_K, true},
        {"top_p", HX_OPTION_TOP_P, true},
        {"min_p", HX_OPTION_MIN_P, true},
        {"repeat_penalty", HX_OPTION_REPETITION_PENALTY, false},
        {"presence_penalty", HX_OPTION_PRESENCE_PENALTY, false},
        {"frequency_penalty", HX_OPTION_FREQUENCY_PENALTY, false},
        {"seed", HX_OPTION_SEED, false},
        {"num_predict", HX_OPTION_MAX_TOKENS, false},
        {"stop", HX_OPTION_STOP, false},
    };
    for (size_t i = 0; i < HX_COUNT(known); i++)
        if (known[i].samples && hx_json_get(parameters, known[i].name))
            HX_TRY(hearth_options_set_json(
                defaults, "{\"do_sample\": true, \"temperature\": 0.8, \"top_k\": 40, \"top_p\": 0.9}"));
    for (size_t i = 0; i < HX_COUNT(known); i++) {
        const hx_json *value = hx_json_get(parameters, known[i].name);
        int64_t count = 1;
        hx_json_int(value, &count);
        bool means_unset =
            (known[i].option == HX_OPTION_SEED && count < 0) || (known[i].option == HX_OPTION_MAX_TOKENS && count <= 0);
        if (value && !means_unset)
            HX_TRY(pass_over(hx_option_set_json(defaults, known[i].option, value), caller));
    }
    return read_ollama_window(parameters, defaults);
}

static void note_unread_keys(const hx_json *generation_config, const hearth_options *caller) {
    static const char *const bans[] = {"suppress_tokens", "begin_suppress_tokens", "bad_words_ids", "sequence_bias"};
    for (size_t i = 0; i < HX_COUNT(bans); i++) {
        const hx_json *list = hx_json_get(generation_config, bans[i]);
        if (list && list->count)
            hx_notice(caller, "ignoring \"%s\" in the model's generation_config.json; `logit_bias` can ban a token",
                      bans[i]);
    }
    int64_t least = 0;
    if (hx_json_int(hx_json_get(generation_config, "min_new_tokens"), &least) && least > 0)
        hx_notice(caller, "ignoring \"min_new_tokens\" in the model's generation_config.json; set `min_length`");
}

/* It replaces the file's max_length, as in transformers. */
static hearth_error *read_max_new_tokens(const hx_model_files *files, hearth_options *defaults) {
    const hx_json *most = hx_json_get(files->generation_config, "max_new_tokens");
    if (!most || files->genai_config || files->format == HX_FORMAT_GGUF)
        return NULL;
    HX_TRY(hx_option_set_json(defaults, HX_OPTION_MAX_TOKENS, most));
    return hearth_options_set(defaults, hx_option_name(HX_OPTION_MAX_LENGTH), NULL);
}

hearth_error *hx_read_search_defaults(const hx_model_files *files, const hearth_options *caller,
                                      hearth_options *defaults) {
    hx_genai_review(files->genai_config, caller);
    note_unread_keys(files->generation_config, caller);
    for (size_t i = 0; i < HX_COUNT(search_keys); i++)
        HX_TRY(pass_over(read_search_key(files, i, defaults), caller));
    HX_TRY(pass_over(read_max_new_tokens(files, defaults), caller));
    return read_ollama_parameters(files->ollama.parameters, caller, defaults);
}

void hx_put_search_defaults(const hx_model_files *files, hx_gguf_writer *writer) {
    for (size_t i = 0; i < HX_COUNT(search_keys); i++) {
        hx_option option = search_keys[i].option;
        double value = -1;
        hx_json_double(hx_json_get(files->generation_config, hx_option_name(option)), &value);
        if (search_keys[i].gguf_key && value >= 0 && value <= INT32_MAX)
            hx_gguf_put_number(writer, search_keys[i].gguf_key, option == HX_OPTION_TOP_K ? HX_GGUF_I32 : HX_GGUF_F32,
                               value);
    }
}
