#include "text/reply/instructions.h"

#include "base/memory.h"
#include "text/chat/conversation.h"

typedef struct rewriter {
    hx_json_writer out;
    const hx_reply_rules *rules;
    const hx_json *schema;
} rewriter;

static void append_json(hx_buffer *text, const hx_json *value) {
    hx_json_writer writer = {.buffer = *text};
    hx_json_put_tree(&writer, NULL, value);
    *text = writer.buffer;
}

static void start_paragraph(hx_buffer *text) {
    hx_buffer_append_text(text, text->size ? "\n\n" : "");
}

static bool has_role(const hx_json *message, const char *role) {
    return hx_string_is(hx_json_get(message, "role")->text, role);
}

static void describe_tools(hx_buffer *text, const hx_tools *tools) {
    hx_buffer_append_text(text, "You can call these functions:\n<tools>\n");
    for (size_t i = 0; i < tools->count; i++) {
        append_json(text, &tools->items[i]);
        hx_buffer_append_byte(text, '\n');
    }
    hx_buffer_append_text(text, "</tools>\nTo call one, write its name and arguments like this:\n<tool_call>\n"
                                "{\"name\": \"the_function\", \"arguments\": {\"a_parameter\": \"its value\"}}\n"
                                "</tool_call>");
}

static void describe_calls(hx_buffer *text, const hx_call_style *style, const hx_json *calls) {
    bool is_list = style->form == HX_CALL_LIST;
    for (size_t i = 0; i < calls->count; i++) {
        const hx_json *name = hx_tool_member(&calls->items[i], "name");
        const hx_json *arguments = hx_tool_member(&calls->items[i], "arguments");
        hx_buffer_format(text, "%s%s%c{\"name\": ", text->size ? "\n" : "", style->open, is_list ? '[' : '\n');
        hx_json_append_quoted(text, name ? name->text : hx_string_of(""));
        hx_buffer_append_text(text, ", \"arguments\": ");
        if (hx_json_is(arguments, HX_JSON_OBJECT))
            append_json(text, arguments);
        else
            hx_buffer_append_text(text, arguments && arguments->text.size ? arguments->text.data : "{}");
        hx_buffer_format(text, "}%c%s", is_list ? ']' : '\n', style->close);
    }
}

static void append_content(hx_buffer *text, const hx_json *content) {
    if (!content)
        return;
    if (content->kind == HX_JSON_STRING)
        hx_buffer_append(text, content->text.data, content->text.size);
    else if (hx_chat_is_text_parts(content))
        for (size_t i = 0; i < content->count; i++) {
            hx_buffer_append_text(text, i > 0 ? "\n" : "");
            append_content(text, hx_json_get(&content->items[i], "text"));
        }
    else
        append_json(text, content);
}

static void put_buffer(rewriter *rewrite, const char *key, hx_buffer *text) {
    rewrite->out.buffer.failed |= text->failed;
    hx_json_put_string(&rewrite->out, key, (hx_string){hx_buffer_text(text), text->size});
    hx_buffer_free(text);
}

static void copy_members(rewriter *rewrite, const hx_json *object, const char *const *except, size_t count) {
    for (size_t i = 0; i < object->count; i++) {
        bool is_kept = true;
        for (size_t j = 0; j < count; j++)
            is_kept &= !hx_string_is(object->items[i].key, except[j]);
        if (is_kept)
            hx_json_put_tree(&rewrite->out, object->items[i].key.data, &object->items[i]);
    }
}

static void put_tools_member(rewriter *rewrite) {
    const hx_tools *tools = &rewrite->rules->tools;
    hx_buffer text = {0};
    for (size_t i = 0; i < tools->count; i++) {
        const hx_json *function = hx_json_get(&tools->items[i], "function");
        hx_buffer_append_byte(&text, i ? ',' : '[');
        append_json(&text, function ? function : &tools->items[i]);
    }
    hx_buffer_append_byte(&text, ']');
    put_buffer(rewrite, "tools", &text);
}

/* Tools go at the start of the chat and the schema at its end, each inside a message that is there anyway: many
 * templates refuse a system message, or would drop their own for it. `count` is more than 1 for tool results, which
 * become one message from the user. */
static void put_message(rewriter *rewrite, const hx_json *message, size_t count, bool is_first, bool gets_schema) {
    const hx_reply_rules *rules = rewrite->rules;
    bool is_ours = rules->style.display != HX_TOOLS_BY_TEMPLATE, is_system = has_role(message, "system");
    bool gets_tools = is_first && rules->tools.count > 0 && rules->style.display == HX_TOOLS_BY_US;
    bool is_result = rules->style.display == HX_TOOLS_BY_US && has_role(message, "tool");
    const hx_json *calls = is_ours ? hx_json_get(message, "tool_calls") : NULL;
    hx_json_begin_object(&rewrite->out, NULL);
    if (is_first && is_system && rules->tools.count > 0 && rules->style.display == HX_TOOLS_BY_SYSTEM_MESSAGE)
        put_tools_member(rewrite);
    if (!gets_tools && !gets_schema && !is_result && !calls) {
        copy_members(rewrite, message, NULL, 0);
        hx_json_end_object(&rewrite->out);
        return;
    }
    hx_buffer text = {0};
    if (gets_tools && !is_system) {
        describe_tools(&text, &rules->tools);
        start_paragraph(&text);
    }
    for (size_t i = 0; i < count; i++) {
        hx_buffer_append_text(&text, !is_result ? "" : i ? "\n<tool_response>\n" : "<tool_response>\n");
        append_content(&text, hx_json_get(&message[i], "content"));
        hx_buffer_append_text(&text, is_result ? "\n</tool_response>" : "");
    }
    if (calls)
        describe_calls(&text, &rules->style.call, calls);
    if (gets_tools && is_system) {
        start_paragraph(&text);
        describe_tools(&text, &rules->tools);
    }
    if (gets_schema) {
        start_paragraph(&text);
        hx_buffer_append_text(&text, "Answer in JSON that follows this schema:\n");
        append_json(&text, rewrite->schema);
    }
    copy_members(rewrite, message, (const char *const[]){"role", "content", "tool_calls"}, calls ? 3 : 2);
    hx_json_put_text(&rewrite->out, "role", is_result ? "user" : hx_json_text(hx_json_get(message, "role")));
    put_buffer(rewrite, "content", &text);
    hx_json_end_object(&rewrite->out);
}

static void put_messages(rewriter *rewrite, const hx_json *messages) {
    static const hx_json members[] = {{.kind = HX_JSON_STRING, .key = {"role", 4}, .text = {"system", 6}},
                                      {.kind = HX_JSON_STRING, .key = {"content", 7}, .text = {"", 0}}};
    const hx_reply_rules *rules = rewrite->rules;
    bool needs_system = rules->tools.count > 0 && rules->style.display == HX_TOOLS_BY_SYSTEM_MESSAGE &&
                        !has_role(&messages->items[0], "system");
    size_t last_user = messages->count - 1;
    while (last_user > 0 && !has_role(&messages->items[last_user], "user"))
        last_user--;
    hx_json_begin_array(&rewrite->out, "messages");
    if (needs_system)
        put_message(rewrite, &(hx_json){.kind = HX_JSON_OBJECT, .count = 2, .items = members}, 1, true, false);
    for (size_t i = 0, count; i < messages->count; i += count) {
        const hx_json *message = &messages->items[i];
        bool joins = rules->style.display == HX_TOOLS_BY_US && has_role(message, "tool");
        for (count = 1; joins && i + count < messages->count && has_role(message + count, "tool");)
            count++;
        put_message(rewrite, message, count, i == 0, rewrite->schema && i == last_user);
    }
    hx_json_end_array(&rewrite->out);
}

hearth_error *hx_chat_instruct(const hx_json *chat, const hx_reply_rules *rules, const hx_json *schema, char **text) {
    rewriter rewrite = {.rules = rules, .schema = schema};
    hx_json_begin_object(&rewrite.out, NULL);
    copy_members(&rewrite, chat, (const char *const[]){"messages", "tools"}, rules->tools.count > 0 ? 1 : 2);
    put_messages(&rewrite, hx_json_get(chat, "messages"));
    hx_json_end_object(&rewrite.out);
    return hx_buffer_take(&rewrite.out.buffer, text, NULL);
}
