#include "service/remote_body.h"

#include "base/memory.h"
#include "base/options.h"

/* As the local side settles it, where no model's files have a say. */
static bool samples(const hearth_options *options) {
    bool asks = hx_option_is_set(options, HX_OPTION_DO_SAMPLE) ? hx_option_bool(options, HX_OPTION_DO_SAMPLE)
                                                               : hx_option_is_set(options, HX_OPTION_TEMPERATURE);
    return asks && hx_option_number(options, HX_OPTION_TEMPERATURE) > 0 &&
           hx_option_uint(options, HX_OPTION_TOP_K) != 1;
}

static bool has_items(const hearth_options *options, hx_option option) {
    size_t count;
    hx_option_list(options, option, &count);
    return count > 0;
}

/* Whether the remote can do as a set option says: it has a field, or its value changes nothing. An option that is not
 * named here is refused unless it has its default. */
static bool can_honour(const hearth_options *options, hx_option option, bool is_chat) {
    switch (option) {
    case HX_OPTION_DO_SAMPLE:
    case HX_OPTION_TEMPERATURE:
    case HX_OPTION_TOP_P:
    case HX_OPTION_PRESENCE_PENALTY:
    case HX_OPTION_FREQUENCY_PENALTY:
    case HX_OPTION_NUM_RETURN_SEQUENCES:
    case HX_OPTION_MAX_TOKENS:
    case HX_OPTION_SEED:
    case HX_OPTION_STOP:
    case HX_OPTION_LOGPROBS:
    /* These concern only speed, the local context, other tasks, or an option that is refused itself. */
    case HX_OPTION_SPECULATE:
    case HX_OPTION_CACHE_PROMPT:
    case HX_OPTION_PAST_PRESENT_SHARE_BUFFER:
    case HX_OPTION_TRUNCATE:
    case HX_OPTION_SHOW_SCHEMA:
    case HX_OPTION_REPETITION_WINDOW:
    case HX_OPTION_LENGTH_PENALTY:
    case HX_OPTION_EARLY_STOPPING:
    case HX_OPTION_POOLING:
    case HX_OPTION_NORMALIZE:
    case HX_OPTION_PREFIX:
    case HX_OPTION_DIMENSIONS:
    case HX_OPTION_LABEL:
    case HX_OPTION_ASPECT:
        return true;
    case HX_OPTION_JSON_SCHEMA:
        return is_chat;
    case HX_OPTION_TOP_K:
    case HX_OPTION_MIN_P:
        return !samples(options) || (!hx_option_uint(options, option) && hx_option_number(options, option) == 0);
    case HX_OPTION_MAX_LENGTH:
        return hx_option_uint(options, option) == INT64_MAX;
    case HX_OPTION_NUM_BEAM_GROUPS:
        return hx_option_uint(options, option) == 1;
    case HX_OPTION_USE_ADAPTER:
        return hx_option_is(options, option, "none");
    default:
        return !has_items(options, option) && hx_option_uint(options, option) == hx_option_uint(NULL, option) &&
               hx_option_number(options, option) == hx_option_number(NULL, option);
    }
}

static hearth_error *refuse(const char *what, const char *name) {
    return hx_error(HEARTH_INVALID_INPUT,
                    "%s`%.200s` cannot be sent to a remote, whose API has no field for it; drop "
                    "it, or use the local model",
                    what, name);
}

static hearth_error *check_options(const hearth_options *options, bool is_chat) {
    for (hx_option option = 0; option < HX_OPTION_COUNT; option++) {
        if (hearth_option_at(option)->scope != HEARTH_SCOPE_CALL || !hx_option_is_set(options, option) ||
            can_honour(options, option, is_chat))
            continue;
        if (option == HX_OPTION_LOGIT_BIAS)
            return hx_error(HEARTH_INVALID_INPUT, "`logit_bias` cannot be sent to a remote, whose tokens are not the "
                                                  "local model's; drop it, or use the local model");
        return refuse(option == HX_OPTION_JSON_SCHEMA ? "with a raw prompt, " : "", hx_option_name(option));
    }
    return NULL;
}

static void put_sampling(const hearth_options *options, hx_json_writer *body) {
    static const hx_option numbers[] = {HX_OPTION_TOP_P, HX_OPTION_PRESENCE_PENALTY, HX_OPTION_FREQUENCY_PENALTY};
    hx_json_put_double(body, "temperature", samples(options) ? hx_option_number(options, HX_OPTION_TEMPERATURE) : 0);
    for (const hx_option *option = numbers; option < numbers + HX_COUNT(numbers); option++)
        if (hx_option_number(options, *option) != hx_option_number(NULL, *option))
            hx_json_put_double(body, hx_option_name(*option), hx_option_number(options, *option));
    if (hx_option_is_set(options, HX_OPTION_SEED))
        hx_json_put_int(body, "seed", (int64_t)hx_option_uint(options, HX_OPTION_SEED));
    if (hx_option_uint(options, HX_OPTION_NUM_RETURN_SEQUENCES) > 1)
        hx_json_put_uint(body, "n", hx_option_uint(options, HX_OPTION_NUM_RETURN_SEQUENCES));
}

static void put_limits(const hearth_options *options, const char *length_key, hx_json_writer *body) {
    if (hx_option_is_set(options, HX_OPTION_MAX_TOKENS))
        hx_json_put_uint(body, length_key, hx_option_uint(options, HX_OPTION_MAX_TOKENS));
    size_t count;
    const hx_string *stops = hx_option_list(options, HX_OPTION_STOP, &count);
    if (!count)
        return;
    hx_json_begin_array(body, "stop");
    for (size_t i = 0; i < count; i++)
        hx_json_put_string(body, NULL, stops[i]);
    hx_json_end_array(body);
}

static hearth_error *put_schema(hx_arena *arena, const char *text, hx_json_writer *body) {
    const hx_json *schema;
    HX_TRY(hx_error_context(hx_json_parse(arena, text, hx_string_of(text).size, &schema), "`json_schema`"));
    const char *type = hx_json_text(hx_json_get(schema, "type"));
    bool is_any_object = schema->count == 1 && type && hx_string_is(hx_string_of(type), "object");
    hx_json_begin_object(body, "response_format");
    hx_json_put_text(body, "type", is_any_object ? "json_object" : "json_schema");
    if (!is_any_object) {
        hx_json_begin_object(body, "json_schema");
        hx_json_put_text(body, "name", "answer");
        /* Otherwise the schema would be only advice. */
        hx_json_put_bool(body, "strict", true);
        hx_json_put_tree(body, "schema", schema);
        hx_json_end_object(body);
    }
    hx_json_end_object(body);
    return NULL;
}

static hearth_error *put_member(const hx_json *chat, const hx_json *member, hx_json_writer *body) {
    const hx_json *tools = hx_json_get(chat, "tools");
    bool has_tools = tools && (tools->count || tools->kind != HX_JSON_ARRAY);
    hx_string key = member->key;
    bool is_about_tools =
        hx_string_is(key, "tools") || hx_string_is(key, "tool_choice") || hx_string_is(key, "parallel_tool_calls");
    if (member->kind == HX_JSON_NULL || (is_about_tools && !has_tools) ||
        (hx_string_is(key, "add_generation_prompt") && hx_json_bool(member, false)))
        return NULL;
    /* The effort says the same in the remote's words. */
    if (hx_string_is(key, "enable_thinking") && hx_json_get(chat, "reasoning_effort"))
        return NULL;
    if (!is_about_tools && !hx_string_is(key, "messages") && !hx_string_is(key, "reasoning_effort"))
        return refuse("the template's variable ", key.data);
    hx_json_put_tree(body, key.data, member);
    return NULL;
}

static hearth_error *put_chat(hx_arena *arena, hx_string text, const hearth_options *options, hx_json_writer *body) {
    const hx_json *chat;
    HX_TRY(hx_error_context(hx_json_parse(arena, text.data, text.size, &chat), "the chat"));
    if (!hx_json_is(hx_json_get(chat, "messages"), HX_JSON_ARRAY))
        return hx_error(HEARTH_INVALID_INPUT, "a chat must be a JSON object with an array of \"messages\"");
    for (size_t i = 0; i < chat->count; i++)
        HX_TRY(put_member(chat, &chat->items[i], body));
    if (hx_option_is_set(options, HX_OPTION_LOGPROBS)) {
        hx_json_put_bool(body, "logprobs", true);
        hx_json_put_uint(body, "top_logprobs", hx_option_uint(options, HX_OPTION_LOGPROBS));
    }
    const char *schema = hx_option_text(options, HX_OPTION_JSON_SCHEMA);
    return schema ? put_schema(arena, schema, body) : NULL;
}

static void put_text(hx_string text, const hearth_options *options, hx_json_writer *body) {
    hx_json_put_string(body, "prompt", text);
    if (hx_option_is_set(options, HX_OPTION_LOGPROBS))
        hx_json_put_uint(body, "logprobs", hx_option_uint(options, HX_OPTION_LOGPROBS));
    /* Left out, it would be 16. */
    if (!hx_option_is_set(options, HX_OPTION_MAX_TOKENS))
        hx_json_put_text(body, "max_tokens", NULL);
}

hearth_error *hx_remote_body_write(const hx_endpoint *endpoint, const hx_prompt *prompt, const hearth_options *options,
                                   hx_json_writer *body) {
    bool is_chat = prompt->kind == HX_PROMPT_CHAT;
    if (prompt->kind == HX_PROMPT_TOKENS)
        return hx_error(HEARTH_INVALID_INPUT, "a prompt of token ids cannot be sent to a remote, whose tokens are not "
                                              "the local model's; give it as text");
    HX_TRY(check_options(options, is_chat));
    hx_json_begin_object(body, NULL);
    hx_json_put_text(body, "model", endpoint->model);
    hx_json_put_bool(body, "stream", true);
    hx_json_begin_object(body, "stream_options");
    hx_json_put_bool(body, "include_usage", true);
    hx_json_end_object(body);
    put_sampling(options, body);
    put_limits(options, is_chat && endpoint->refuses_max_tokens ? "max_completion_tokens" : "max_tokens", body);
    hx_arena arena = {0};
    hearth_error *error = NULL;
    if (is_chat)
        error = put_chat(&arena, prompt->text, options, body);
    else
        put_text(prompt->text, options, body);
    hx_arena_free(&arena);
    hx_json_end_object(body);
    return error ? error : hx_buffer_check(&body->buffer);
}
