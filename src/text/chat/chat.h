/* Chats (see hearth.h) to prompts, as transformers' apply_chat_template makes them. */
#ifndef HX_TEXT_CHAT_H
#define HX_TEXT_CHAT_H

#include "text/tokenizer/tokenizer.h"

/* The source that would render a chat with or without tools, or NULL if there is none. */
const hx_string *hx_chat_template(const hx_tokenizer *tokenizer, bool has_tools);

/* `jinja`, unless NULL, replaces the tokenizer's templates. With it, `tokenizer` may be NULL. */
hearth_error *hx_chat_render(const hx_tokenizer *tokenizer, const char *jinja, const char *chat, hx_buffer *text);

/* Many templates misread OpenAI's text parts, and arguments in a string, without failing. With plain forms they get
 * strings and objects instead, unless they fail on those. */
typedef enum hx_chat_forms { HX_FORMS_AS_GIVEN, HX_PLAIN_FORMS } hx_chat_forms;

/* Replaces `tokens` with the prompt, in which only the template's own text can spell a control token.
 * While the prompt is over `limit` tokens, the oldest turns are left out, and `dropped` counts their messages. Leading
 * system messages and the last turn always stay, so the result may still be over. */
hearth_error *hx_chat_encode(const hx_tokenizer *tokenizer, const char *jinja, const char *chat, hx_chat_forms forms,
                             size_t limit, hx_tokens *tokens, size_t *dropped);

#endif
