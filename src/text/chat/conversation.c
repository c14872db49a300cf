#include "text/chat/conversation.h"

#include <string.h>

#include "text/jinja/json.h"
#include "text/jinja/strings.h"

enum { LONGEST_SETTING = 32 };

static hearth_error *check_objects(const hx_json *chat, const char *name) {
    const hx_json *array = hx_json_get(chat, name);
    if (array && array->kind != HX_JSON_ARRAY)
        return hx_error(HEARTH_INVALID_INPUT, "the chat's \"%s\" must be an array of objects", name);
    for (size_t i = 0; array && i < array->count; i++)
        if (array->items[i].kind != HX_JSON_OBJECT)
            return hx_error(HEARTH_INVALID_INPUT, "the chat's %s[%zu] must be an object", name, i);
    return NULL;
}

static hearth_error *check_shape(const hx_json *chat) {
    if (chat->kind != HX_JSON_OBJECT)
        return hx_error(HEARTH_INVALID_INPUT, "a chat must be a JSON object, such as {\"messages\": [...]}");
    HX_TRY(check_objects(chat, "messages"));
    HX_TRY(check_objects(chat, "tools"));
    HX_TRY(check_objects(chat, "documents"));
    const hx_json *messages = hx_json_get(chat, "messages"), *prompt = hx_json_get(chat, "add_generation_prompt");
    if (!messages || messages->count == 0)
        return hx_error(HEARTH_INVALID_INPUT, "the chat has no messages; give at least one in \"messages\"");
    for (size_t i = 0; i < messages->count; i++)
        if (!hx_json_text(hx_json_get(&messages->items[i], "role")))
            return hx_error(HEARTH_INVALID_INPUT, "the chat's messages[%zu] needs a \"role\", such as \"user\"", i);
    if (prompt && prompt->kind != HX_JSON_BOOLEAN)
        return hx_error(HEARTH_INVALID_INPUT, "the chat's \"add_generation_prompt\" must be true or false");
    return NULL;
}

hearth_error *hx_chat_parse(hx_arena *arena, const char *text, const hx_json **chat) {
    HX_TRY(hx_error_context(hx_json_parse(arena, text, strlen(text), chat), "the chat"));
    return check_shape(*chat);
}

static bool is_media(const hx_json *part) {
    const char *type = hx_json_text(hx_json_get(part, "type"));
    return type && (strstr(type, "image") || strstr(type, "audio") || strstr(type, "video"));
}

hearth_error *hx_chat_require_text(const hx_json *chat) {
    const hx_json *messages = hx_json_get(chat, "messages");
    for (size_t i = 0; i < messages->count; i++) {
        const hx_json *parts = hx_json_get(&messages->items[i], "content");
        for (size_t j = 0; hx_json_is(parts, HX_JSON_ARRAY) && j < parts->count; j++)
            if (is_media(&parts->items[j]))
                return hx_error(HEARTH_INVALID_INPUT,
                                "the chat's messages[%zu] has a part of the type \"%.*s\", but only text is read; "
                                "leave that part out",
                                i, HX_QUOTE(hx_json_get(&parts->items[j], "type")->text));
    }
    return NULL;
}

static void set(hx_jinja *jinja, jinja_value *dict, const char *name, jinja_value value) {
    hx_jinja_put(jinja, dict, hx_jinja_literal(jinja, name), value);
}

/* NULL unless `value` is a dict with that key. */
static jinja_value *member(hx_jinja *jinja, jinja_value value, const char *name) {
    return value.kind == JINJA_DICT ? hx_jinja_find_name(jinja, value, hx_string_of(name)) : NULL;
}

/* Lets a string spell control tokens, or a part of one. */
static void trust(hx_jinja *jinja, jinja_value *text) {
    *text = hx_jinja_string(jinja, jinja_bytes(*text), JINJA_FROM_TEMPLATE);
}

static bool is_short_word(hx_string text) {
    for (size_t i = 0; i < text.size && i < LONGEST_SETTING; i++) {
        char byte = text.data[i], letter = (char)(byte | 0x20);
        if ((letter < 'a' || letter > 'z') && (byte < '0' || byte > '9') && byte != '_')
            return false;
    }
    return text.size <= LONGEST_SETTING;
}

jinja_value hx_chat_variables(hx_jinja *jinja, const hx_tokenizer *tokenizer, const hx_json *chat) {
    jinja_value variables = jinja_empty(JINJA_DICT);
    size_t count = 0;
    const hx_named_text *specials = tokenizer ? hx_tokenizer_special_tokens(tokenizer, &count) : NULL;
    for (size_t i = 0; i < count; i++)
        set(jinja, &variables, specials[i].name, hx_jinja_string(jinja, specials[i].text, JINJA_FROM_TEMPLATE));
    set(jinja, &variables, "tools", jinja_none());
    set(jinja, &variables, "documents", jinja_none());
    for (size_t i = 0; i < chat->count && jinja_ok(jinja); i++) {
        const hx_json *item = &chat->items[i];
        if (hx_string_is(item->key, "messages"))
            continue;
        jinja_value value = hx_jinja_from_json(jinja, item);
        /* These are the caller's settings and not content: a special token, or a word such as a reasoning mode. */
        if (value.kind == JINJA_STRING && (hx_string_ends_with(item->key, "_token") || is_short_word(item->text)))
            trust(jinja, &value);
        hx_jinja_put(jinja, &variables, hx_jinja_string(jinja, item->key, JINJA_FROM_DATA), value);
    }
    bool adds_prompt = hx_json_bool(hx_json_get(chat, "add_generation_prompt"), true);
    set(jinja, &variables, "add_generation_prompt", jinja_boolean(adds_prompt));
    return variables;
}

/* Some templates build a control token around the role, as in '<|' + role + '|>'. Only known roles may do that: any
 * word would let the role "end" close a turn. */
static bool is_usual_role(hx_string role) {
    static const char *const roles[] = {"system",       "developer", "user",    "human",      "assistant",
                                        "model",        "chatbot",   "tool",    "tool_call",  "tool_response",
                                        "tool_results", "function",  "ipython", "observation"};
    for (size_t i = 0; i < HX_COUNT(roles); i++)
        if (hx_string_equal_any_case(role, hx_string_of(roles[i])))
            return true;
    return false;
}

/* As transformers does, this drops a message's null members, and offers its reasoning under both of the names that
 * templates read. */
static jinja_value normalise(hx_jinja *jinja, jinja_value given) {
    static const char *const reasoning_names[] = {"reasoning_content", "thinking", "reasoning"};
    jinja_value message = jinja_empty(JINJA_DICT), reasoning = jinja_none();
    for (size_t i = 0; i < HX_COUNT(reasoning_names) && reasoning.kind == JINJA_NONE; i++) {
        const jinja_value *found = member(jinja, given, reasoning_names[i]);
        reasoning = found ? *found : reasoning;
    }
    if (reasoning.kind != JINJA_NONE)
        set(jinja, &message, "thinking", reasoning);
    for (size_t i = 0; i < given.size && jinja_ok(jinja); i += 2)
        if (jinja_item(given, i + 1).kind != JINJA_NONE)
            hx_jinja_put(jinja, &message, jinja_item(given, i), jinja_item(given, i + 1));
    if (reasoning.kind != JINJA_NONE)
        set(jinja, &message, "reasoning_content", reasoning);
    return message;
}

static bool repair_content(hx_jinja *jinja, jinja_value *message) {
    const jinja_value *content = member(jinja, *message, "content");
    if (content && content->kind != JINJA_LIST)
        return false;
    jinja_value lines = jinja_empty(JINJA_STRING);
    for (size_t i = 0; content && i < content->size; i++) {
        const jinja_value *text = member(jinja, jinja_item(*content, i), "text");
        if (!text || text->kind != JINJA_STRING)
            return false;
        hx_jinja_append_bytes(jinja, &lines, hx_string_of(i > 0 ? "\n" : ""), JINJA_FROM_DATA);
        hx_jinja_append(jinja, &lines, *text);
    }
    set(jinja, message, "content", lines);
    return true;
}

bool hx_chat_is_text_parts(const hx_json *content) {
    bool are_text = hx_json_is(content, HX_JSON_ARRAY);
    for (size_t i = 0; are_text && i < content->count; i++) {
        const hx_json *part = &content->items[i];
        const char *type = hx_json_text(hx_json_get(part, "type"));
        are_text = hx_json_text(hx_json_get(part, "text")) &&
                   (part->count == 1 || hx_string_ends_with(hx_string_of(type), "text"));
    }
    return are_text;
}

static bool parse_arguments(hx_jinja *jinja, jinja_value *arguments) {
    /* Some clients send "" for a call without arguments. */
    hx_string text = arguments->size > 0 ? jinja_bytes(*arguments) : hx_string_of("{}");
    hx_arena arena = {0};
    const hx_json *parsed = NULL;
    hearth_error *error = hx_json_parse(&arena, text.data, text.size, &parsed);
    bool is_object = !error && parsed->kind == HX_JSON_OBJECT;
    if (is_object)
        *arguments = hx_jinja_from_json(jinja, parsed);
    else if (error && hearth_error_status(error) == HEARTH_OUT_OF_MEMORY)
        hx_jinja_out_of_memory(jinja);
    hearth_error_free(error);
    hx_arena_free(&arena);
    return is_object;
}

static bool repair_arguments(hx_jinja *jinja, jinja_value message) {
    const jinja_value *calls = member(jinja, message, "tool_calls");
    bool has_changed = false;
    for (size_t i = 0; calls && calls->kind == JINJA_LIST && i < calls->size; i++) {
        const jinja_value *function = member(jinja, jinja_item(*calls, i), "function");
        jinja_value *arguments = member(jinja, function ? *function : jinja_item(*calls, i), "arguments");
        if (arguments && arguments->kind == JINJA_STRING)
            has_changed |= parse_arguments(jinja, arguments);
    }
    return has_changed;
}

jinja_value hx_chat_message(hx_jinja *jinja, const hx_json *json, unsigned repairs, unsigned *repaired) {
    jinja_value message = normalise(jinja, hx_jinja_from_json(jinja, json));
    jinja_value *role = member(jinja, message, "role");
    if (role && is_usual_role(jinja_bytes(*role)))
        trust(jinja, role);
    if ((repairs & HX_CHAT_REPAIR_PARTS) && hx_chat_is_text_parts(hx_json_get(json, "content")) &&
        repair_content(jinja, &message))
        *repaired |= HX_CHAT_REPAIR_PARTS;
    if ((repairs & HX_CHAT_REPAIR_CONTENT) && repair_content(jinja, &message))
        *repaired |= HX_CHAT_REPAIR_CONTENT;
    if ((repairs & HX_CHAT_REPAIR_ARGUMENTS) && repair_arguments(jinja, message))
        *repaired |= HX_CHAT_REPAIR_ARGUMENTS;
    return message;
}
