#include "text/reply/style.h"

#include <string.h>

#include "base/memory.h"

static bool mentions(hx_string template, const char *text) {
    return hx_string_find(template, hx_string_of(text)) != SIZE_MAX;
}

hx_reply_style hx_reply_style_of(hx_string template) {
    static const struct {
        const char *sign;
        hx_call_style call;
    } calls[] = {
        {"<tool_call>", {HX_CALL_OBJECT, "<tool_call>", "</tool_call>"}},
        {"<|tool_call>", {HX_CALL_GEMMA, "<|tool_call>", "<tool_call|>"}},
        {"[ARGS]", {HX_CALL_NAMED, "[TOOL_CALLS]", ""}},
        {"[TOOL_CALLS]", {HX_CALL_LIST, "[TOOL_CALLS]", ""}},
        {"<|/tool|>", {HX_CALL_LIST, "<|tool_call|>", "<|/tool_call|>"}},
        {"<|tool_call|>", {HX_CALL_LIST, "<|tool_call|>", ""}},
        {"functools", {HX_CALL_LIST, "functools", ""}},
        {"ipython", {HX_CALL_BARE, "<|python_tag|>", ""}},
    };
    static const char *const thoughts[][2] = {
        {"<think>", "</think>"}, {"<|channel>thought", "<channel|>"}, {"[THINK]", "[/THINK]"}};
    hx_reply_style style = {calls[0].call, HX_TOOLS_BY_US, thoughts[0][0], thoughts[0][1], false};
    if (mentions(template, "tools"))
        style.display = mentions(template, "message['tools']") ? HX_TOOLS_BY_SYSTEM_MESSAGE : HX_TOOLS_BY_TEMPLATE;
    for (size_t i = HX_COUNT(calls); style.display != HX_TOOLS_BY_US && i-- > 0;)
        if (mentions(template, calls[i].sign))
            style.call = calls[i].call;
    for (size_t i = 0; i < HX_COUNT(thoughts) && !style.thinks; i++)
        if (mentions(template, thoughts[i][1])) {
            style.think_open = thoughts[i][0];
            style.think_close = thoughts[i][1];
            style.thinks = true;
        }
    return style;
}

size_t hx_reply_marker_size(hx_string text) {
    static const char *const markers[] = {
        "<tool_call>",    "</tool_call>", "<|tool_call>",   "<tool_call|>", "<|\"|>",   "[TOOL_CALLS]",
        "[CALL_ID]",      "[ARGS]",       "<|python_tag|>", "<think>",      "</think>", "<|tool_call|>",
        "<|/tool_call|>", "<|channel>",   "<channel|>",     "[THINK]",      "[/THINK]"};
    for (size_t i = 0; i < HX_COUNT(markers); i++)
        if (hx_string_starts_with(text, markers[i]))
            return strlen(markers[i]);
    return 0;
}
