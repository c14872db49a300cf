/* A chat's JSON as the variables of a template. */
#ifndef HX_TEXT_CHAT_CONVERSATION_H
#define HX_TEXT_CHAT_CONVERSATION_H

#include "base/json.h"
#include "text/jinja/jinja.h"
#include "text/tokenizer/tokenizer.h"

/* OpenAI's forms that many templates cannot take, and what they become for those. */
enum {
    HX_CHAT_REPAIR_CONTENT = 1,   /* a list of text parts becomes their lines, and no content becomes "" */
    HX_CHAT_REPAIR_ARGUMENTS = 2, /* a call's arguments in a JSON string become the object */
    HX_CHAT_REPAIR_PARTS = 4      /* of the first, only what hx_chat_is_text_parts takes */
};

/* Parses the chat and checks its shape. */
hearth_error *hx_chat_parse(hx_arena *arena, const char *text, const hx_json **chat);
/* Whether a list says no more than its parts' texts. A tool's result may be any other list. */
bool hx_chat_is_text_parts(const hx_json *content);
/* Refuses images, sound and video, which a template would drop or replace by a marker. */
hearth_error *hx_chat_require_text(const hx_json *chat);

/* Every variable but `messages`. `tokenizer` may be NULL. */
jinja_value hx_chat_variables(hx_jinja *jinja, const hx_tokenizer *tokenizer, const hx_json *chat);
/* Adds to `repaired` those of the `repairs` that changed something. */
jinja_value hx_chat_message(hx_jinja *jinja, const hx_json *json, unsigned repairs, unsigned *repaired);

#endif
