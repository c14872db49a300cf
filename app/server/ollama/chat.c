/* /api/chat: Ollama's messages become OpenAI's. */
#include "base/memory.h"
#include "server/ollama/call.h"
#include "server/ollama/routes.h"

/* Each result is sought among them. */
enum { MOST_CALLS = 1024 };

typedef struct open_call {
    hx_string name, id;
} open_call;

/* Ollama's calls and results need no ids, but many templates and every remote do. */
typedef struct translation {
    hx_json_writer out;
    open_call *calls; /* those of the last assistant's message that have no result yet */
    size_t open_count, made_ids;
} translation;

static hearth_error *put_arguments(hx_json_writer *out, const hx_json *arguments) {
    hx_json_writer text = {0};
    hx_json_put_tree(&text, NULL, arguments);
    hx_json_put_text(out, "arguments", hx_buffer_text(&text.buffer));
    hearth_error *error = hx_buffer_check(&text.buffer);
    hx_buffer_free(&text.buffer);
    return error;
}

static hearth_error *put_call(translation *chat, const hx_field *call) {
    open_call *open = &chat->calls[chat->open_count++];
    hx_field function, name, arguments;
    HX_TRY(hx_field_text(call, "id", &open->id));
    HX_TRY(hx_field_required(call, "function", HX_JSON_OBJECT, &function));
    HX_TRY(hx_field_required(&function, "name", HX_JSON_STRING, &name));
    HX_TRY(hx_field_optional(&function, "arguments", HX_JSON_OBJECT, &arguments));
    open->name = name.value->text;
    /* Mistral's templates insist on nine letters and digits. */
    const char *made_id = hx_arena_format(&call->exchange->arena, "call%05zu", chat->made_ids++);
    if (!made_id)
        return hx_no_memory();
    if (!open->id.size)
        open->id = hx_string_of(made_id);
    hx_json_begin_object(&chat->out, NULL);
    hx_json_put_string(&chat->out, "id", open->id);
    hx_json_put_text(&chat->out, "type", "function");
    hx_json_begin_object(&chat->out, "function");
    hx_json_put_string(&chat->out, "name", open->name);
    HX_TRY(put_arguments(&chat->out, arguments.value ? arguments.value : &(hx_json){.kind = HX_JSON_OBJECT}));
    hx_json_end_object(&chat->out);
    hx_json_end_object(&chat->out);
    return NULL;
}

static hearth_error *put_calls(translation *chat, const hx_field *message) {
    hx_field calls;
    HX_TRY(hx_field_optional(message, "tool_calls", HX_JSON_ARRAY, &calls));
    if (!hx_field_count(&calls))
        return NULL;
    if (hx_field_count(&calls) > MOST_CALLS)
        return hx_field_refuse(&calls, "has %zu calls; give at most %d", hx_field_count(&calls), MOST_CALLS);
    chat->open_count = 0;
    if (!(chat->calls = hx_arena_alloc(&message->exchange->arena, calls.value->count, sizeof *chat->calls)))
        return hx_no_memory();
    hx_json_begin_array(&chat->out, "tool_calls");
    for (size_t i = 0; i < calls.value->count; i++) {
        hx_field call = hx_field_item(&calls, i);
        HX_TRY(put_call(chat, &call));
    }
    hx_json_end_array(&chat->out);
    return NULL;
}

/* A result belongs to the first open call that agrees with whichever of an id and a name it has. */
static hearth_error *put_result_origin(translation *chat, const hx_field *message) {
    open_call origin = {0};
    HX_TRY(hx_field_text(message, "tool_name", &origin.name));
    HX_TRY(hx_field_text(message, "tool_call_id", &origin.id));
    for (size_t i = 0; i < chat->open_count; i++) {
        const open_call *call = &chat->calls[i];
        if (origin.id.size ? !hx_string_equal(origin.id, call->id)
                           : origin.name.size && !hx_string_equal(origin.name, call->name))
            continue;
        origin = *call;
        for (; i > 0; i--)
            chat->calls[i] = chat->calls[i - 1];
        chat->calls++;
        chat->open_count--;
        break;
    }
    if (origin.name.size)
        hx_json_put_string(&chat->out, "name", origin.name);
    if (origin.id.size)
        hx_json_put_string(&chat->out, "tool_call_id", origin.id);
    return NULL;
}

/* In lower case, as Ollama reads it. NULL if it is none that we know. */
static const char *known_role(hx_string role) {
    static const char *const roles[] = {"system", "user", "assistant", "tool"};
    for (size_t i = 0; i < HX_COUNT(roles); i++)
        if (hx_string_equal_any_case(role, hx_string_of(roles[i])))
            return roles[i];
    return NULL;
}

static hearth_error *put_message(translation *chat, const hx_field *message) {
    hx_string role = {"", 0}, content = {"", 0}, thinking = {0};
    HX_TRY(hx_field_expect(message, HX_JSON_OBJECT));
    HX_TRY(hx_field_text(message, "role", &role));
    HX_TRY(hx_field_text(message, "content", &content));
    HX_TRY(hx_field_text(message, "thinking", &thinking));
    HX_TRY(hx_ollama_refuse_images(message));
    if (!known_role(role))
        return hx_field_refuse_member(message, "role", "must be \"system\", \"user\", \"assistant\" or \"tool\"");
    role = hx_string_of(known_role(role));
    hx_json_begin_object(&chat->out, NULL);
    hx_json_put_string(&chat->out, "role", role);
    hx_json_put_string(&chat->out, "content", content);
    if (thinking.size)
        hx_json_put_string(&chat->out, "reasoning_content", thinking);
    HX_TRY(hx_string_is(role, "tool") ? put_result_origin(chat, message) : put_calls(chat, message));
    hx_json_end_object(&chat->out);
    return NULL;
}

/* Ollama goes on with an assistant's message that ends the chat. This is its text, or empty. */
static hx_string begun_answer(const hx_json *messages) {
    const hx_json *last = &messages->items[messages->count - 1], *role = hx_json_get(last, "role");
    const hx_json *content = hx_json_get(last, "content"), *calls = hx_json_get(last, "tool_calls");
    bool is_begun = role && hx_string_equal_any_case(role->text, hx_string_of("assistant")) &&
                    hx_json_is(content, HX_JSON_STRING) && !(calls && calls->count);
    return is_begun ? content->text : (hx_string){0};
}

static hearth_error *translate(const hx_ollama_call *call, const hx_field *messages, bool is_begun, translation *chat) {
    hx_field tools, last = hx_field_item(messages, hx_field_count(messages) - 1);
    HX_TRY(hx_ollama_refuse_images(&last));
    HX_TRY(hx_field_optional(&call->body, "tools", HX_JSON_ARRAY, &tools));
    if (is_begun && (hx_field_count(&tools) || !call->model->path))
        return hx_field_refuse(messages,
                               "ends with the assistant's, which only a local model without tools can continue");
    hx_json_begin_object(&chat->out, NULL);
    hx_json_begin_array(&chat->out, "messages");
    for (size_t i = 0; i < hx_field_count(messages) - is_begun; i++) {
        hx_field message = hx_field_item(messages, i);
        HX_TRY(put_message(chat, &message));
    }
    hx_json_end_array(&chat->out);
    if (hx_field_count(&tools))
        hx_json_put_tree(&chat->out, "tools", tools.value);
    if (is_begun)
        hx_json_put_bool(&chat->out, "enable_thinking", false);
    else
        HX_TRY(hx_ollama_put_thinking(call, &chat->out));
    hx_json_end_object(&chat->out);
    return NULL;
}

hearth_error *hx_ollama_chat(hx_exchange *exchange) {
    hx_field body = hx_field_body(exchange), messages;
    HX_TRY(hx_field_optional(&body, "messages", HX_JSON_ARRAY, &messages));
    if (!hx_field_count(&messages))
        return hx_ollama_load(exchange, true);

    hx_ollama_call call;
    hx_string begun = begun_answer(messages.value);
    translation translated = {0};
    const char *chat = NULL;
    HX_TRY(hx_ollama_call_begin(exchange, true, &call));
    hearth_error *error = translate(&call, &messages, begun.size, &translated);
    HX_TRY(hx_ollama_keep_chat(exchange, error, &translated.out, &chat));
    hx_ask ask = {.chat = begun.size ? NULL : chat, .field = "messages"};
    if (begun.size)
        HX_TRY(hx_ollama_add_tokens(&call, chat, begun, &ask));
    return hx_ollama_answer(&call, ask);
}
