/* Ollama's chat templates are written in Go's text/template. They run here as the Jinja that means the same. */
#ifndef HX_TEXT_CHAT_GO_TEMPLATE_H
#define HX_TEXT_CHAT_GO_TEMPLATE_H

#include "base/text.h"

/* Appends to `jinja`. A function that has no counterpart fails only the chats that reach it. */
hearth_error *hx_go_template_translate(hx_string source, hx_buffer *jinja);

#endif
