#include <stdio.h>

#include "server/openai/options.h"
#include "server/openai/requests.h"
#include "server/openai/transcript.h"

static hearth_error *add_tool_call(hx_transcript *transcript, const hx_field *call) {
    hx_field id, function;
    HX_TRY(hx_field_expect(call, HX_JSON_OBJECT));
    HX_TRY(hx_field_one_of(call, "type", "function"));
    HX_TRY(hx_field_required(call, "id", HX_JSON_STRING, &id));
    HX_TRY(hx_field_required(call, "function", HX_JSON_OBJECT, &function));
    return hx_transcript_add_call(transcript, id.value->text, &function);
}

typedef struct call_id {
    char text[10];
} call_id;

/* A deprecated call has no id, so it is named after its message. Mistral's templates take only nine characters. */
static call_id id_for(size_t message) {
    call_id id;
    snprintf(id.text, sizeof id.text, "call%05zu", message % 100000);
    return id;
}

static hearth_error *add_assistants_members(hx_transcript *transcript, const hx_field *message) {
    hx_field reasoning, refusal, calls, legacy;
    HX_TRY(hx_field_forbid(message, "audio", "only text is read"));
    HX_TRY(hx_field_optional(message, "reasoning_content", HX_JSON_STRING, &reasoning));
    HX_TRY(hx_transcript_add_text(&transcript->reasoning, &reasoning));
    HX_TRY(hx_field_optional(message, "refusal", HX_JSON_STRING, &refusal));
    HX_TRY(hx_transcript_add_text(&transcript->content, &refusal));
    HX_TRY(hx_field_optional(message, "tool_calls", HX_JSON_ARRAY, &calls));
    for (size_t i = 0; i < hx_field_count(&calls); i++) {
        hx_field call = hx_field_item(&calls, i);
        HX_TRY(add_tool_call(transcript, &call));
    }
    HX_TRY(hx_field_optional(message, "function_call", HX_JSON_OBJECT, &legacy));
    call_id id = id_for(message->index);
    return legacy.value ? hx_transcript_add_call(transcript, hx_string_of(id.text), &legacy) : NULL;
}

static hearth_error *add_message(hx_transcript *transcript, const hx_field *message) {
    hx_field role, name, id, content = hx_field_member(message, "content");
    HX_TRY(hx_field_expect(message, HX_JSON_OBJECT));
    HX_TRY(hx_field_required(message, "role", HX_JSON_STRING, &role));
    HX_TRY(hx_field_one_of(message, "role", "system, developer, user, assistant, tool, function"));
    HX_TRY(hx_field_optional(message, "name", HX_JSON_STRING, &name));
    bool is_assistant = hx_field_says(message, "role", "assistant"),
         is_function = hx_field_says(message, "role", "function");
    if (!content.value && !is_assistant && !is_function)
        return hx_field_expect(&content, HX_JSON_STRING);
    hx_transcript_open(transcript, is_function ? "tool" : role.value->text.data, false);
    if (name.value && !hx_field_says(message, "role", "developer"))
        hx_json_put_tree(&transcript->out, "name", name.value);
    if (is_function)
        hx_json_put_text(&transcript->out, "tool_call_id", id_for(message->index - 1).text);
    if (hx_field_says(message, "role", "tool")) {
        HX_TRY(hx_field_required(message, "tool_call_id", HX_JSON_STRING, &id));
        hx_json_put_tree(&transcript->out, "tool_call_id", id.value);
    }
    HX_TRY(hx_transcript_add_text(&transcript->content, &content));
    return is_assistant ? add_assistants_members(transcript, message) : NULL;
}

static bool uses_functions(const hx_field *body) {
    return hx_json_get(body->value, "functions") || hx_json_get(body->value, "function_call");
}

static hearth_error *fill_chat(hx_transcript *transcript, const hx_field *body) {
    hx_field messages;
    HX_TRY(hx_field_required(body, "messages", HX_JSON_ARRAY, &messages));
    if (hx_field_count(&messages) == 0)
        return hx_field_refuse(&messages, "is empty; give at least one message");
    for (size_t i = 0; i < hx_field_count(&messages); i++) {
        hx_field message = hx_field_item(&messages, i);
        HX_TRY(add_message(transcript, &message));
    }
    hx_transcript_end_messages(transcript);
    if (hx_json_get(body->value, "tools") || hx_json_get(body->value, "tool_choice")) {
        HX_TRY(hx_field_forbid(body, "functions", "it cannot be mixed with tools; use tools alone"));
        HX_TRY(hx_field_forbid(body, "function_call", "it cannot be mixed with tools; use tool_choice"));
    }
    HX_TRY(hx_transcript_add_tools(transcript, body, uses_functions(body) ? HX_TOOLS_LEGACY : HX_TOOLS_NESTED));
    return hx_transcript_add_effort(transcript, body, "reasoning_effort");
}

static hearth_error *refuse_what_cannot_be_done(const hx_field *body) {
    hx_field modalities;
    HX_TRY(hx_field_optional(body, "modalities", HX_JSON_ARRAY, &modalities));
    for (size_t i = 0; i < hx_field_count(&modalities); i++)
        if (!hx_string_is(modalities.value->items[i].text, "text"))
            return hx_field_refuse(&modalities, "can hold only \"text\", which is all that is written");
    HX_TRY(hx_field_forbid(body, "audio", "only text is written"));
    HX_TRY(hx_field_forbid(body, "web_search_options", "nothing searches the web here; offer a function that does"));
    HX_TRY(hx_field_forbid(body, "moderation", "nothing is moderated here"));
    return hx_field_one_of(body, "verbosity", "medium");
}

static hearth_error *take_logprobs(const hx_field *body, bool *is_wanted) {
    int64_t alternatives = 0;
    HX_TRY(hx_field_flag(body, "logprobs", is_wanted));
    HX_TRY(hx_field_integer(body, "top_logprobs", 0, HX_MOST_TOP_LOGPROBS, &alternatives));
    if (*is_wanted)
        return hx_search_set_count(body->exchange, "logprobs", alternatives);
    hx_field top = hx_field_member(body, "top_logprobs");
    return alternatives ? hx_field_refuse(&top, "needs logprobs to be true") : NULL;
}

hearth_error *hx_read_chat_request(const hx_field *body, hx_chat_request *request) {
    *request = (hx_chat_request){.uses_functions = uses_functions(body)};
    hx_field format = hx_field_member(body, "response_format");
    HX_TRY(refuse_what_cannot_be_done(body));
    HX_TRY(hx_transcript_write(body, fill_chat, &request->chat));
    HX_TRY(hx_openai_take_options(body, "max_completion_tokens"));
    HX_TRY(hx_openai_take_format(&format, true));
    HX_TRY(take_logprobs(body, &request->wants_logprobs));
    HX_TRY(hx_openai_read_choices(body, HX_MOST_CHOICES, &request->choices));
    return hx_openai_ask_for(body->exchange, request->choices, &request->distinct);
}
