#include "server/openai/options.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

static bool has_beams(const hx_json *body) {
    int64_t beams;
    return hx_json_int(hx_json_get(body, "num_beams"), &beams) && beams > 1;
}

/* Whoever asks for beams and gives no temperature wants a search, not a draw. */
static hearth_error *take_temperature(const hx_field *body) {
    hx_field field;
    double temperature = 1;
    HX_TRY(hx_field_optional(body, "temperature", HX_JSON_NUMBER, &field));
    if (hx_json_double(field.value, &temperature) && !(temperature >= 0 && temperature <= 2))
        return hx_field_refuse(&field, "must be a number from 0 to 2");
    HX_TRY(hearth_options_set(body->exchange->options, "temperature", "1"));
    return hearth_options_set(body->exchange->options, "do_sample",
                              field.value || !has_beams(body->value) ? "true" : "false");
}

/* OpenAI's seeds are signed, and Hearth's are not. */
static hearth_error *take_seed(const hx_field *body) {
    const hx_json *value = hx_json_get(body->value, "seed");
    int64_t seed;
    if (!hx_json_int(value, &seed) || seed >= 0)
        return hx_exchange_set_option(body->exchange, "seed", value, "seed");
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, (uint64_t)seed);
    return hearth_options_set(body->exchange->options, "seed", text);
}

/* Unknown keys are ignored, but whoever sends one of these relies on the answer's form. */
static hearth_error *refuse_others_constraints(const hx_field *body) {
    static const char *const keys[] = {"grammar",      "structured_outputs", "guided_json",
                                       "guided_regex", "guided_choice",      "guided_grammar"};
    for (size_t i = 0; i < HX_COUNT(keys); i++)
        HX_TRY(hx_field_forbid(body, keys[i], "constrain the answer with json_schema, regex or choice"));
    return NULL;
}

/* The library's own list of "TOKEN=BIAS" passes. */
static hearth_error *check_biases(const hx_field *body) {
    hx_field biases = hx_field_member(body, "logit_bias");
    if (hx_field_count(&biases) && biases.value->items[0].kind != HX_JSON_STRING)
        return hx_field_refuse(&biases, "must be an object from token ids to biases, such as {\"42\": -100}");
    return NULL;
}

hearth_error *hx_openai_take_options(const hx_field *body, const char *limit_key) {
    static const char *const own[] = {"seed", "stop", "logprobs", "num_return_sequences", NULL};
    hx_exchange *exchange = body->exchange;
    HX_TRY(refuse_others_constraints(body));
    HX_TRY(check_biases(body));
    HX_TRY(hx_search_reset(exchange));
    HX_TRY(take_temperature(body));
    HX_TRY(hx_exchange_take_options(exchange, body->value, own));
    HX_TRY(take_seed(body));
    HX_TRY(hx_search_take_stops(body, false));
    int64_t limit = -1;
    HX_TRY(hx_field_integer(body, limit_key, 0, INT64_MAX, &limit));
    return limit < 0 ? NULL : hx_search_set_count(exchange, "max_tokens", limit);
}

hearth_error *hx_openai_read_choices(const hx_field *body, int64_t most, size_t *count) {
    int64_t number = 1;
    HX_TRY(hx_field_integer(body, "num_return_sequences", 1, most, &number));
    HX_TRY(hx_field_integer(body, "n", 1, most, &number));
    *count = (size_t)number;
    return NULL;
}

hearth_error *hx_openai_ask_for(hx_exchange *exchange, size_t wanted, size_t *distinct) {
    double temperature = 1;
    hx_json_double(hx_json_get(exchange->body, "temperature"), &temperature);
    bool samples = temperature > 0 && hx_json_bool(hx_json_get(exchange->body, "do_sample"), true);
    *distinct = samples || has_beams(exchange->body) ? wanted : 1;
    return hx_search_set_count(exchange, "num_return_sequences", (int64_t)*distinct);
}

/* The format's description is for the model to read, so it joins the schema unless that has its own. */
static hearth_error *take_schema(const hx_field *schema, const hx_json *description) {
    hx_json described = *schema->value;
    if (description && !hx_json_get(&described, "description")) {
        hx_json *members = hx_arena_alloc(&schema->exchange->arena, described.count + 1, sizeof *members);
        if (!members)
            return hx_no_memory();
        members[0] = *description;
        memcpy(members + 1, described.items, described.count++ * sizeof *members);
        described.items = members;
    }
    return hx_exchange_set_option(schema->exchange, "json_schema", &described, hx_field_path(schema));
}

hearth_error *hx_openai_take_format(const hx_field *format, bool is_nested) {
    if (!format->value)
        return NULL;
    HX_TRY(hx_field_expect(format, HX_JSON_OBJECT));
    HX_TRY(hx_field_required(format, "type", HX_JSON_STRING, NULL));
    HX_TRY(hx_field_one_of(format, "type", "text, json_object, json_schema"));
    if (hx_field_says(format, "type", "text"))
        return NULL;
    if (hx_json_get(format->exchange->body, "json_schema"))
        return hx_field_refuse(format, "and json_schema both give a schema; keep one");
    if (is_nested || hx_field_says(format, "type", "json_object"))
        HX_TRY(hx_field_forbid(format, "schema",
                               is_nested ? "set the type to \"json_schema\", and put it in json_schema.schema"
                                         : "set the type to \"json_schema\""));
    hx_field details = *format, schema = {0}, description = {0};
    if (hx_field_says(format, "type", "json_schema")) {
        HX_TRY(is_nested ? hx_field_required(format, "json_schema", HX_JSON_OBJECT, &details) : NULL);
        HX_TRY(hx_field_required(&details, "name", HX_JSON_STRING, NULL));
        HX_TRY((is_nested ? hx_field_optional : hx_field_required)(&details, "schema", HX_JSON_OBJECT, &schema));
        HX_TRY(hx_field_optional(&details, "description", HX_JSON_STRING, &description));
        HX_TRY(hx_field_optional(&details, "strict", HX_JSON_BOOLEAN, NULL));
    }
    if (schema.value)
        return take_schema(&schema, description.value);
    return hearth_options_set_json(format->exchange->options,
                                   "{\"json_schema\": {\"type\": \"object\"}, \"show_schema\": false}");
}

/* The library's message is all that tells which schema of a request it refused. */
static const char *field_at_fault(const hx_json *body, const char *message, const char *format_path) {
    if (hx_string_starts_with(hx_string_of(message), "the tool \"") || strstr(message, "the tools' parameters"))
        return hx_json_get(body, "functions") ? "functions" : "tools";
    if (strstr(message, "`num_return_sequences`") && hx_json_get(body, "n"))
        return "n";
    if (!strstr(message, "the schema") && !strstr(message, "the constraint") && !strstr(message, "the pattern /") &&
        !strstr(message, "`json_schema`"))
        return NULL;
    return hx_json_get(body, "json_schema") ? "json_schema" : hx_json_get(body, "regex") ? "regex" : format_path;
}

hearth_error *hx_openai_generate(hx_exchange *exchange, const hx_ask *ask, const char *format_path) {
    hearth_error *error = hx_generate(exchange, ask);
    if (hearth_error_status(error) != HEARTH_INVALID_INPUT)
        return error;
    const char *field = field_at_fault(exchange->body, hearth_error_message(error), format_path);
    return field ? hx_blame(exchange, field, error) : error;
}
