/* How a model marks its reasoning and its tool calls, as far as its chat template tells. */
#ifndef HX_TEXT_REPLY_STYLE_H
#define HX_TEXT_REPLY_STYLE_H

#include "base/text.h"

typedef enum hx_call_form {
    HX_CALL_OBJECT, /* {"name": ..., "arguments": ...}; or Qwen3-Coder's <function=NAME> */
    HX_CALL_BARE,   /* such an object with "parameters", as the whole answer, and the opener is optional */
    HX_CALL_LIST,   /* an array of such objects */
    HX_CALL_NAMED,  /* NAME[ARGS]{...} */
    HX_CALL_GEMMA   /* call:NAME{key:<|"|>text<|"|>} */
} hx_call_form;

typedef struct hx_call_style {
    hx_call_form form;
    const char *open, *close; /* `close` may be "" */
} hx_call_style;

typedef enum hx_tool_display {
    HX_TOOLS_BY_TEMPLATE,
    HX_TOOLS_BY_SYSTEM_MESSAGE, /* the template wants them as JSON text in that message's "tools" */
    HX_TOOLS_BY_US
} hx_tool_display;

typedef struct hx_reply_style {
    hx_call_style call;
    hx_tool_display display;
    const char *think_open, *think_close;
    bool thinks; /* whether the template knows of reasoning */
} hx_reply_style;

hx_reply_style hx_reply_style_of(hx_string template);
/* The size of the marker at the start of the text, or 0. Any marker may be a control token. */
size_t hx_reply_marker_size(hx_string text);

#endif
