/* The tools of a chat, and what its "tool_choice" asks for. */
#ifndef HX_TEXT_CHAT_TOOLS_H
#define HX_TEXT_CHAT_TOOLS_H

#include "base/json.h"

/* It borrows from the chat. Under a "tool_choice" of "none" it is zeroed, as for a chat without tools. */
typedef struct hx_tools {
    const hx_json *items; /* those that may be called */
    size_t count;
    bool must_call, one_call, has_strict;
} hx_tools;

hearth_error *hx_tools_read(const hx_json *chat, hx_tools *tools);
/* A tool's "name" or "parameters", or NULL. OpenAI nests them in "function", and others do not. */
const hx_json *hx_tool_member(const hx_json *tool, const char *key);
/* Whether its arguments must satisfy its schema even where the model may choose not to call it. */
bool hx_tool_is_strict(const hx_json *tool);
const hx_json *hx_tools_find(const hx_tools *tools, hx_string name);

#endif
