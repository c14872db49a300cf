#include "cli/conversation.h"

#include <string.h>

#include "cli/input.h"
#include "cli/output.h"
#include "cli/sequences.h"

static hearth_error *append(hx_conversation *conversation, const hx_json *message) {
    if (conversation->count == conversation->capacity) {
        size_t capacity = 2 * conversation->capacity + 8;
        hx_json *messages = hx_arena_alloc(conversation->arena, capacity, sizeof *messages);
        if (!messages)
            return hx_no_memory();
        if (conversation->count)
            memcpy(messages, conversation->messages, conversation->count * sizeof *messages);
        conversation->messages = messages;
        conversation->capacity = capacity;
    }
    conversation->messages[conversation->count++] = *message;
    return NULL;
}

/* Frees the writer. */
static hearth_error *parse_written(hx_arena *arena, hx_json_writer *writer, const hx_json **value) {
    hearth_error *error = hx_buffer_check(&writer->buffer);
    if (!error)
        error = hx_json_parse(arena, writer->buffer.data, writer->buffer.size, value);
    hx_buffer_free(&writer->buffer);
    return error;
}

hearth_error *hx_conversation_add(hx_conversation *conversation, const char *role, hx_string content) {
    content.data = hx_arena_strndup(conversation->arena, content.data, content.size);
    const hx_json members[] = {{.kind = HX_JSON_STRING, .key = hx_string_of("role"), .text = hx_string_of(role)},
                               {.kind = HX_JSON_STRING, .key = hx_string_of("content"), .text = content}};
    hx_json message = {.kind = HX_JSON_OBJECT, .count = 2};
    message.items = hx_arena_copy(conversation->arena, members, message.count, sizeof *members);
    return content.data && message.items ? append(conversation, &message) : hx_no_memory();
}

hearth_error *hx_conversation_add_answer(hx_conversation *conversation, hx_string text, const hearth_answer *whole) {
    hx_json_writer writer = {0};
    hx_json_begin_object(&writer, NULL);
    hx_json_put_text(&writer, "role", "assistant");
    hx_json_put_string(&writer, "content", text);
    if (whole && whole->tool_call_count)
        hx_tool_calls_put_json(&writer, "tool_calls", whole);
    hx_json_end_object(&writer);
    const hx_json *message;
    HX_TRY(parse_written(conversation->arena, &writer, &message));
    return append(conversation, message);
}

/* The array in the file that --`name` names, or NULL without that flag. */
static hearth_error *read_array(hx_call *call, const char *name, const char *example, const hx_json **array) {
    const char *path = hx_flag_text(call, name);
    *array = NULL;
    if (!path)
        return NULL;
    HX_TRY(hx_error_context(hx_read_json(&call->arena, path, array), "--%s", name));
    bool is_sound = hx_json_is(*array, HX_JSON_ARRAY);
    for (size_t i = 0; is_sound && i < (*array)->count; i++)
        is_sound = hx_json_is(&(*array)->items[i], HX_JSON_OBJECT);
    if (!is_sound)
        return hx_error(HEARTH_INVALID_INPUT, "--%s: %s must hold a JSON array of objects, such as [%s]", name,
                        hx_input_name(path), example);
    return NULL;
}

static bool is_system(const hx_json *message) {
    const char *role = hx_json_text(hx_json_get(message, "role"));
    return role && strcmp(role, "system") == 0;
}

static hearth_error *put_variable(hx_arena *arena, const char *setting, hx_json_writer *chat) {
    const char *equals = strchr(setting, '=');
    if (!equals || equals == setting)
        return hx_error(HEARTH_INVALID_INPUT, "--var takes NAME=JSON, such as enable_thinking=false, not '%s'",
                        setting);
    const char *name = hx_arena_strndup(arena, setting, (size_t)(equals - setting));
    if (!name)
        return hx_no_memory();
    const hx_json *value;
    HX_TRY(hx_error_context(hx_json_parse(arena, equals + 1, strlen(equals + 1), &value),
                            "--var %s needs JSON, so a text goes in quotes ('%s=\"text\"')", name, name));
    hx_json_put_tree(chat, name, value);
    return NULL;
}

static void put_tool_choice(const char *choice, hx_json_writer *chat) {
    if (strcmp(choice, "auto") == 0 || strcmp(choice, "none") == 0 || strcmp(choice, "required") == 0) {
        hx_json_put_text(chat, "tool_choice", choice);
        return;
    }
    hx_json_begin_object(chat, "tool_choice");
    hx_json_put_text(chat, "type", "function");
    hx_json_begin_object(chat, "function");
    hx_json_put_text(chat, "name", choice);
    hx_json_end_object(chat);
    hx_json_end_object(chat);
}

static hearth_error *write_settings(hx_call *call, hx_json_writer *chat) {
    const char *choice = hx_flag_text(call, "tool-choice");
    if (choice && !hx_flag_text(call, "tools"))
        return hx_error(HEARTH_INVALID_INPUT, "--tool-choice chooses among tools; add --tools FILE, or drop it");
    hx_json_begin_object(chat, NULL);
    if (choice)
        put_tool_choice(choice, chat);
    for (size_t i = 0; i < call->flag_count; i++)
        if (strcmp(call->flags[i].name, "var") == 0)
            HX_TRY(put_variable(&call->arena, call->flags[i].value, chat));
    hx_json_end_object(chat);
    return NULL;
}

static hearth_error *read_settings(hx_call *call, const hx_json **settings) {
    hx_json_writer chat = {0};
    hearth_error *error = write_settings(call, &chat);
    if (!error)
        return parse_written(&call->arena, &chat, settings);
    hx_buffer_free(&chat.buffer);
    return error;
}

hearth_error *hx_conversation_start(hx_call *call, hx_conversation *conversation) {
    *conversation = (hx_conversation){.arena = &call->arena};
    const hx_json *messages;
    HX_TRY(read_array(call, "messages", "{\"role\": \"user\", \"content\": \"Hello\"}", &messages));
    HX_TRY(read_array(call, "tools", "{\"type\": \"function\", \"function\": {...}}", &conversation->tools));
    HX_TRY(read_settings(call, &conversation->settings));
    const char *system = hx_flag_text(call, "system");
    if (system)
        HX_TRY(hx_conversation_add(conversation, "system", hx_string_of(system)));
    for (size_t i = 0; messages && i < messages->count; i++) {
        const hx_json *message = &messages->items[i];
        if (!hx_json_get(message, "content") && !hx_json_get(message, "tool_calls"))
            hx_note("--messages: message %zu has no \"content\"; check its keys", i + 1);
        if (!(i == 0 && system && is_system(message)))
            HX_TRY(append(conversation, message));
    }
    return NULL;
}

void hx_conversation_begin_chat(const hx_conversation *conversation, hx_json_writer *writer) {
    hx_json_begin_object(writer, NULL);
    hx_json_put_tree(writer, "messages",
                     &(hx_json){.kind = HX_JSON_ARRAY, .count = conversation->count, .items = conversation->messages});
    if (conversation->tools)
        hx_json_put_tree(writer, "tools", conversation->tools);
    for (size_t i = 0; i < conversation->settings->count; i++)
        hx_json_put_tree(writer, conversation->settings->items[i].key.data, &conversation->settings->items[i]);
}
