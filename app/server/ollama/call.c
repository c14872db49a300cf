/* Ollama's settings as Hearth's options. */
#include "server/ollama/call.h"

#include <string.h>

#include "base/memory.h"
#include "base/options.h"
#include "base/os/machine.h"
#include "server/search.h"

enum { USUAL_WINDOW = 64 };

/* Ollama samples by its own defaults, whatever a generation_config.json says. */
static const char defaults[] = "{\"temperature\": 0.8, \"top_p\": 0.9}";
/* OpenAI's API cannot carry these, so they would keep a request from ever reaching a remote. */
static const char local_defaults[] = "{\"top_k\": 40, \"truncate\": true}";

/* "stop" is not among them. It has Hearth's name and meaning, and a Modelfile's must stay the model's own, which unlike
 * a request's may go with a format. */
static const struct {
    const char *name, *option;
    const char *if_negative; /* the option's value then; "" unsets it, and with NULL it is an error */
} settings[] = {
    {"temperature", "temperature", NULL},
    {"top_k", "top_k", "0"},
    {"top_p", "top_p", NULL},
    {"min_p", "min_p", NULL},
    {"repeat_penalty", "repetition_penalty", NULL},
    {"presence_penalty", "presence_penalty", NULL},
    {"frequency_penalty", "frequency_penalty", NULL},
    {"seed", "seed", ""},
    {"num_predict", "max_tokens", ""},
};

static hearth_error *refuse_missing_samplers(const hx_field *options) {
    static const struct {
        const char *name;
        double off;
    } missing[] = {{"typical_p", 1}, {"num_return_sequences", 1}};
    for (size_t i = 0; i < HX_COUNT(missing); i++) {
        double value = missing[i].off;
        hx_json_double(hx_json_get(options->value, missing[i].name), &value);
        if (value != missing[i].off)
            return hx_field_refuse_member(options, missing[i].name, "is not supported; leave it out");
    }
    return NULL;
}

static hearth_error *take_settings(hx_exchange *exchange, const hx_json *from) {
    for (size_t i = 0; i < HX_COUNT(settings); i++) {
        const hx_json *value = hx_json_get(from, settings[i].name);
        double number = 0;
        hx_json_double(value, &number);
        const char *instead = number < 0 ? settings[i].if_negative : NULL;
        if (!instead)
            HX_TRY(hx_exchange_set_option(exchange, settings[i].option, value, settings[i].name));
        else
            HX_TRY(hearth_options_set(exchange->options, settings[i].option, *instead ? instead : NULL));
    }
    return NULL;
}

/* In "repeat_last_n", 0 turns the penalty off and -1 is the whole sequence. */
static hearth_error *take_window(const hx_json *modelfile, const hx_field *given) {
    hearth_options *options = given->exchange->options;
    int64_t window = USUAL_WINDOW;
    hx_json_int(hx_json_get(modelfile, "repeat_last_n"), &window);
    HX_TRY(hx_field_integer(given, "repeat_last_n", -1, INT32_MAX, &window));
    if (!window || hx_option_number(options, HX_OPTION_REPETITION_PENALTY) == 1)
        return hearth_options_set(options, "repetition_penalty", "1");
    return hx_search_set_count(given->exchange, "repetition_window", HX_MAX(window, 0));
}

static hearth_error *take_options(const hx_ollama_call *call) {
    hx_exchange *exchange = call->body.exchange;
    const hx_json *modelfile = hx_json_get(call->model->description, "ollama_parameters");
    hx_field given;
    const char *taken[HX_COUNT(settings) + 2] = {"stop"};
    for (size_t i = 0; i < HX_COUNT(settings); i++)
        taken[i + 1] = settings[i].name;
    HX_TRY(hx_field_optional(&call->body, "options", HX_JSON_OBJECT, &given));
    HX_TRY(refuse_missing_samplers(&given));
    HX_TRY(hx_search_reset(exchange));
    HX_TRY(hearth_options_set_json(exchange->options, defaults));
    if (!hx_has_remote(exchange))
        HX_TRY(hearth_options_set_json(exchange->options, local_defaults));
    HX_TRY(take_settings(exchange, modelfile));
    HX_TRY(take_settings(exchange, given.value));
    HX_TRY(take_window(modelfile, &given));
    HX_TRY(hx_search_take_stops(&given, true));
    return hx_exchange_take_options(exchange, given.value, taken);
}

static hearth_error *take_format(const hx_field *body) {
    const hx_json *format = hx_json_get(body->value, "format");
    const char *word = hx_json_text(format);
    if (!format || (word && !*word))
        return NULL;
    if (word ? strcmp(word, "json") != 0 : !hx_json_is(format, HX_JSON_OBJECT))
        return hx_field_refuse_member(body, "format", "must be \"json\" or a JSON Schema");
    /* Ollama leaves the prompt as it is. */
    if (!hx_option_is_set(body->exchange->options, HX_OPTION_SHOW_SCHEMA))
        HX_TRY(hearth_options_set(body->exchange->options, "show_schema", "false"));
    return word ? hearth_options_set(body->exchange->options, "json_schema", "{\"type\": \"object\"}")
                : hx_exchange_set_option(body->exchange, "json_schema", format, "format");
}

static hearth_error *take_logprobs(const hx_field *body) {
    bool is_wanted = false;
    int64_t alternatives = 0;
    HX_TRY(hx_field_flag(body, "logprobs", &is_wanted));
    HX_TRY(hx_field_integer(body, "top_logprobs", 0, HX_MOST_TOP_LOGPROBS, &alternatives));
    return is_wanted ? hx_search_set_count(body->exchange, "logprobs", alternatives) : NULL;
}

hearth_error *hx_ollama_call_begin(hx_exchange *exchange, bool is_chat, hx_ollama_call *call) {
    *call = (hx_ollama_call){hx_field_body(exchange), .start = hx_seconds(), .is_chat = is_chat, .streams = true};
    HX_TRY(hx_model_choose(exchange, HX_JOB_GENERATE, &call->model));
    HX_TRY(hx_field_flag(&call->body, "stream", &call->streams));
    HX_TRY(take_options(call));
    HX_TRY(take_format(&call->body));
    HX_TRY(take_logprobs(&call->body));
    return hx_exchange_set_option(exchange, "truncate", hx_json_get(exchange->body, "truncate"), NULL);
}
