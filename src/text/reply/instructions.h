/* Tells a model what its template would not: the schema of its answer, and its tools. All of it is message content,
 * so none of it can forge a turn. */
#ifndef HX_TEXT_REPLY_INSTRUCTIONS_H
#define HX_TEXT_REPLY_INSTRUCTIONS_H

#include "text/reply/reply.h"

/* The chat as the template is to get it, for hx_free. `schema` may be NULL. */
hearth_error *hx_chat_instruct(const hx_json *chat, const hx_reply_rules *rules, const hx_json *schema, char **text);

#endif
