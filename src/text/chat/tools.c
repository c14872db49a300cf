#include "text/chat/tools.h"

const hx_json *hx_tool_member(const hx_json *tool, const char *key) {
    const hx_json *function = hx_json_get(tool, "function");
    return hx_json_get(function ? function : tool, key);
}

bool hx_tool_is_strict(const hx_json *tool) {
    return hx_json_bool(hx_tool_member(tool, "strict"), false);
}

const hx_json *hx_tools_find(const hx_tools *tools, hx_string name) {
    for (size_t i = 0; i < tools->count; i++)
        if (hx_string_equal(hx_tool_member(&tools->items[i], "name")->text, name))
            return &tools->items[i];
    return NULL;
}

static hearth_error *choose_by_name(hx_tools *tools, const hx_json *choice) {
    const hx_json *name = hx_tool_member(choice, "name");
    if (!hx_json_text(name))
        return hx_error(HEARTH_INVALID_INPUT, "the chat's \"tool_choice\" must be \"auto\", \"none\", \"required\" or "
                                              "{\"type\": \"function\", \"function\": {\"name\": ...}}");
    *tools = (hx_tools){hx_tools_find(tools, name->text), 1, .must_call = true, .one_call = true};
    if (!tools->items)
        return hx_error(HEARTH_INVALID_INPUT, "the chat's \"tool_choice\" names \"%.*s\", which is not among its tools",
                        HX_QUOTE(name->text));
    return NULL;
}

hearth_error *hx_tools_read(const hx_json *chat, hx_tools *tools) {
    const hx_json *list = hx_json_get(chat, "tools"), *choice = hx_json_get(chat, "tool_choice");
    *tools = (hx_tools){list ? list->items : NULL, list ? list->count : 0,
                        .one_call = !hx_json_bool(hx_json_get(chat, "parallel_tool_calls"), true)};
    for (size_t i = 0; i < tools->count; i++) {
        const hx_json *name = hx_tool_member(&tools->items[i], "name");
        if (!hx_json_text(name) || name->text.size == 0)
            return hx_error(HEARTH_INVALID_INPUT, "the chat's tools[%zu] needs a \"function\" with a \"name\"", i);
        tools->has_strict |= hx_tool_is_strict(&tools->items[i]);
    }
    if (!choice || hx_string_is(choice->text, "auto"))
        return NULL;
    if (hx_string_is(choice->text, "none")) {
        *tools = (hx_tools){0};
        return NULL;
    }
    if (!hx_string_is(choice->text, "required"))
        return choose_by_name(tools, choice);
    tools->must_call = true;
    return tools->count ? NULL
                        : hx_error(HEARTH_INVALID_INPUT, "the chat's \"tool_choice\" is \"required\", but it has no "
                                                         "tools; give some in \"tools\"");
}
