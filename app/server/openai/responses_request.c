#include "server/openai/options.h"
#include "server/openai/requests.h"
#include "server/openai/transcript.h"

/* An assistant's reasoning, text and calls are items of their own here, and one message to a template. */
static hearth_error *add_message(hx_transcript *transcript, const hx_field *item) {
    hx_field role, content = hx_field_member(item, "content");
    HX_TRY(hx_field_required(item, "role", HX_JSON_STRING, &role));
    HX_TRY(hx_field_one_of(item, "role", "system, developer, user, assistant"));
    if (!content.value)
        return hx_field_expect(&content, HX_JSON_STRING);
    hx_transcript_open(transcript, role.value->text.data, !hx_field_says(item, "role", "user"));
    return hx_transcript_add_text(&transcript->content, &content);
}

/* Another server's reasoning comes encrypted or as a summary, and neither is what this model thought. */
static hearth_error *add_reasoning(hx_transcript *transcript, const hx_field *item) {
    hx_field content;
    HX_TRY(hx_field_optional(item, "content", HX_JSON_ARRAY, &content));
    if (hx_field_count(&content) == 0)
        return NULL;
    hx_transcript_open(transcript, "assistant", true);
    return hx_transcript_add_text(&transcript->reasoning, &content);
}

static hearth_error *add_call(hx_transcript *transcript, const hx_field *item) {
    hx_field id;
    HX_TRY(hx_field_required(item, "call_id", HX_JSON_STRING, &id));
    hx_transcript_open(transcript, "assistant", true);
    return hx_transcript_add_call(transcript, id.value->text, item);
}

static hearth_error *add_result(hx_transcript *transcript, const hx_field *item) {
    hx_field id, output = hx_field_member(item, "output");
    HX_TRY(hx_field_required(item, "call_id", HX_JSON_STRING, &id));
    if (!output.value)
        return hx_field_expect(&output, HX_JSON_STRING);
    hx_transcript_open(transcript, "tool", false);
    hx_json_put_tree(&transcript->out, "tool_call_id", id.value);
    return hx_transcript_add_text(&transcript->content, &output);
}

static hearth_error *add_item(hx_transcript *transcript, const hx_field *item) {
    HX_TRY(hx_field_expect(item, HX_JSON_OBJECT));
    bool is_bare = !hx_json_get(item->value, "type") && !hx_json_get(item->value, "role");
    if (hx_field_says(item, "type", "item_reference") || (is_bare && hx_json_get(item->value, "id")))
        return hx_field_refuse(
            item, "refers to a stored item, but nothing is stored; set store to false, and send the item itself");
    HX_TRY(hx_field_one_of(item, "type", "message, reasoning, function_call, function_call_output"));
    if (hx_field_says(item, "type", "reasoning"))
        return add_reasoning(transcript, item);
    if (hx_field_says(item, "type", "function_call"))
        return add_call(transcript, item);
    if (hx_field_says(item, "type", "function_call_output"))
        return add_result(transcript, item);
    return add_message(transcript, item);
}

static hearth_error *add_input(hx_transcript *transcript, const hx_field *input) {
    if (hx_json_is(input->value, HX_JSON_STRING)) {
        hx_transcript_open(transcript, "user", false);
        return hx_transcript_add_text(&transcript->content, input);
    }
    if (input->value && input->value->kind != HX_JSON_ARRAY)
        return hx_field_refuse(input, "must be a string or an array of items");
    for (size_t i = 0; i < hx_field_count(input); i++) {
        hx_field item = hx_field_item(input, i);
        HX_TRY(add_item(transcript, &item));
    }
    return transcript->role ? NULL : hx_field_refuse(input, "has no message; give a string or an array of items");
}

static hearth_error *fill_chat(hx_transcript *transcript, const hx_field *body) {
    hx_field instructions, reasoning, input = hx_field_member(body, "input");
    HX_TRY(hx_field_optional(body, "instructions", HX_JSON_STRING, &instructions));
    if (instructions.value && instructions.value->text.size) {
        hx_transcript_open(transcript, "system", false);
        HX_TRY(hx_transcript_add_text(&transcript->content, &instructions));
    }
    HX_TRY(add_input(transcript, &input));
    hx_transcript_end_messages(transcript);
    HX_TRY(hx_transcript_add_tools(transcript, body, HX_TOOLS_FLAT));
    HX_TRY(hx_field_optional(body, "reasoning", HX_JSON_OBJECT, &reasoning));
    HX_TRY(hx_field_one_of(&reasoning, "summary", "auto, concise, detailed"));
    return hx_transcript_add_effort(transcript, &reasoning, "effort");
}

static hearth_error *refuse_what_cannot_be_done(const hx_field *body) {
    static const char stateless[] = "nothing is stored; send the whole conversation in input";
    hx_field cache = hx_field_member(body, "prompt_cache_options");
    HX_TRY(hx_field_forbid(body, "previous_response_id", stateless));
    HX_TRY(hx_field_forbid(body, "conversation", stateless));
    HX_TRY(hx_field_forbid(body, "prompt", stateless));
    HX_TRY(
        hx_field_forbid(body, "background", "nothing is stored to fetch later; wait for the response, or stream it"));
    HX_TRY(hx_field_forbid(body, "context_management", "nothing is compacted; set truncation to \"auto\" instead"));
    HX_TRY(hx_field_forbid(body, "moderation", "nothing is moderated here"));
    return hx_field_forbid(&cache, "prewarm", "every request warms the cache; set max_output_tokens to 1 instead");
}

static hearth_error *take_logprobs(const hx_field *body) {
    hx_field include;
    int64_t alternatives = 0;
    HX_TRY(hx_field_integer(body, "top_logprobs", 0, HX_MOST_TOP_LOGPROBS, &alternatives));
    HX_TRY(hx_field_optional(body, "include", HX_JSON_ARRAY, &include));
    bool is_wanted = alternatives > 0;
    for (size_t i = 0; i < hx_field_count(&include); i++)
        is_wanted |= hx_string_is(include.value->items[i].text, "message.output_text.logprobs");
    if (is_wanted)
        return hx_search_set_count(body->exchange, "logprobs", alternatives);
    return hx_field_forbid(body, "logprobs", "add \"message.output_text.logprobs\" to include");
}

/* They mean nothing here, but the response repeats them. */
static hearth_error *check_labels(const hx_field *body) {
    hx_field metadata;
    HX_TRY(hx_field_optional(body, "metadata", HX_JSON_OBJECT, &metadata));
    for (size_t i = 0; metadata.value && i < metadata.value->count; i++)
        if (metadata.value->items[i].kind != HX_JSON_STRING)
            return hx_field_refuse(&metadata, "can hold only strings");
    return hx_field_optional(body, "user", HX_JSON_STRING, NULL);
}

hearth_error *hx_read_responses_request(const hx_field *body, const char **chat) {
    hx_field text;
    size_t count;
    HX_TRY(refuse_what_cannot_be_done(body));
    HX_TRY(hx_transcript_write(body, fill_chat, chat));
    HX_TRY(hx_openai_take_options(body, "max_output_tokens"));
    HX_TRY(check_labels(body));
    HX_TRY(hx_field_optional(body, "text", HX_JSON_OBJECT, &text));
    HX_TRY(hx_field_one_of(&text, "verbosity", "medium"));
    hx_field format = hx_field_member(&text, "format");
    HX_TRY(hx_openai_take_format(&format, false));
    HX_TRY(hx_field_one_of(body, "truncation", "auto, disabled"));
    if (hx_field_says(body, "truncation", "auto"))
        HX_TRY(hearth_options_set(body->exchange->options, "truncate", "true"));
    HX_TRY(take_logprobs(body));
    HX_TRY(hx_openai_read_choices(body, 1, &count));
    return hx_openai_ask_for(body->exchange, 1, &count);
}
