#include "server/openai/transcript.h"

#include <string.h>

#include "base/memory.h"

static void put_buffer(hx_json_writer *out, const char *key, hx_buffer *text) {
    out->buffer.failed |= text->failed;
    hx_json_put_string(out, key, (hx_string){hx_buffer_text(text), text->size});
    hx_buffer_cut(text, 0);
}

static void close_message(hx_transcript *transcript) {
    if (!transcript->role)
        return;
    if (transcript->has_calls)
        hx_json_end_array(&transcript->out);
    transcript->has_calls = false;
    put_buffer(&transcript->out, "content", &transcript->content);
    if (transcript->reasoning.size || transcript->reasoning.failed)
        put_buffer(&transcript->out, "reasoning_content", &transcript->reasoning);
    hx_json_end_object(&transcript->out);
}

void hx_transcript_open(hx_transcript *transcript, const char *role, bool joins) {
    if (strcmp(role, "developer") == 0) {
        role = "system";
        joins = true;
    }
    if (joins && transcript->role && strcmp(transcript->role, role) == 0)
        return;
    close_message(transcript);
    transcript->role = role;
    hx_json_begin_object(&transcript->out, NULL);
    hx_json_put_text(&transcript->out, "role", role);
}

static hearth_error *add_part(hx_buffer *text, const hx_field *part) {
    hx_field type, words;
    HX_TRY(hx_field_expect(part, HX_JSON_OBJECT));
    HX_TRY(hx_field_required(part, "type", HX_JSON_STRING, &type));
    bool is_refusal = hx_string_is(type.value->text, "refusal");
    if (!is_refusal && !hx_string_ends_with(type.value->text, "text"))
        return hx_field_refuse(&type, "is \"%.*s\", but only text is read; leave that part out",
                               HX_QUOTE(type.value->text));
    HX_TRY(hx_field_required(part, is_refusal ? "refusal" : "text", HX_JSON_STRING, &words));
    hx_buffer_append_text(text, part->index > 0 ? "\n" : "");
    hx_buffer_append(text, words.value->text.data, words.value->text.size);
    return NULL;
}

hearth_error *hx_transcript_add_text(hx_buffer *text, const hx_field *content) {
    if (!content->value)
        return NULL;
    if (content->value->kind != HX_JSON_STRING && content->value->kind != HX_JSON_ARRAY)
        return hx_field_refuse(content, "must be a string or an array of text parts");
    if (text->size && (content->value->text.size || content->value->count))
        hx_buffer_append_text(text, "\n\n");
    hx_buffer_append(text, content->value->text.data, content->value->text.size);
    for (size_t i = 0; i < hx_field_count(content); i++) {
        hx_field part = hx_field_item(content, i);
        HX_TRY(add_part(text, &part));
    }
    return NULL;
}

hearth_error *hx_transcript_add_call(hx_transcript *transcript, hx_string id, const hx_field *function) {
    hx_json_writer *out = &transcript->out;
    hx_field name, arguments;
    HX_TRY(hx_field_required(function, "name", HX_JSON_STRING, &name));
    HX_TRY(hx_field_required(function, "arguments", HX_JSON_STRING, &arguments));
    if (!transcript->has_calls)
        hx_json_begin_array(out, "tool_calls");
    transcript->has_calls = true;
    hx_json_begin_object(out, NULL);
    hx_json_put_string(out, "id", id);
    hx_json_put_text(out, "type", "function");
    hx_json_begin_object(out, "function");
    hx_json_put_tree(out, "name", name.value);
    hx_json_put_tree(out, "arguments", arguments.value);
    hx_json_end_object(out);
    hx_json_end_object(out);
    return NULL;
}

void hx_transcript_end_messages(hx_transcript *transcript) {
    close_message(transcript);
    hx_json_end_array(&transcript->out);
}

hearth_error *hx_transcript_add_effort(hx_transcript *transcript, const hx_field *object, const char *key) {
    HX_TRY(hx_field_one_of(object, key, "none, minimal, low, medium, high, xhigh, max"));
    const hx_json *effort = hx_json_get(object->value, key);
    if (effort) {
        hx_json_put_tree(&transcript->out, "reasoning_effort", effort);
        hx_json_put_bool(&transcript->out, "enable_thinking", !hx_string_is(effort->text, "none"));
    }
    return NULL;
}

static hearth_error *add_variables(hx_transcript *transcript, const hx_field *body) {
    static const char *const reserved[] = {"messages", "tools", "tool_choice", "parallel_tool_calls"};
    hx_field variables;
    HX_TRY(hx_field_optional(body, "chat_template_kwargs", HX_JSON_OBJECT, &variables));
    for (size_t i = 0; variables.value && i < variables.value->count; i++) {
        const hx_json *variable = &variables.value->items[i];
        for (size_t j = 0; j < HX_COUNT(reserved); j++)
            if (strcmp(variable->key.data, reserved[j]) == 0)
                return hx_field_refuse(&variables, "cannot set \"%s\"; give it in the request itself", reserved[j]);
        hx_json_put_tree(&transcript->out, variable->key.data, variable);
    }
    return NULL;
}

static hearth_error *write_chat(hx_transcript *transcript, const hx_field *body, hx_transcript_filler *fill,
                                const char **chat) {
    hx_json_writer *out = &transcript->out;
    hx_json_begin_object(out, NULL);
    hx_json_begin_array(out, "messages");
    HX_TRY(fill(transcript, body));
    HX_TRY(add_variables(transcript, body));
    hx_json_end_object(out);
    HX_TRY(hx_buffer_check(&out->buffer));
    *chat = hx_arena_strndup(&body->exchange->arena, out->buffer.data, out->buffer.size);
    return *chat ? NULL : hx_no_memory();
}

hearth_error *hx_transcript_write(const hx_field *body, hx_transcript_filler *fill, const char **chat) {
    hx_transcript transcript = {0};
    hearth_error *error = write_chat(&transcript, body, fill, chat);
    hx_buffer_free(&transcript.out.buffer);
    hx_buffer_free(&transcript.content);
    hx_buffer_free(&transcript.reasoning);
    return error;
}
