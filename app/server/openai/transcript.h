/* Writes the chat that the library takes, message by message, from the forms of either of OpenAI's APIs. */
#ifndef HX_SERVER_OPENAI_TRANSCRIPT_H
#define HX_SERVER_OPENAI_TRANSCRIPT_H

#include "server/field.h"

typedef struct hx_transcript {
    hx_json_writer out; /* a message's further members may be put here right after it is opened */
    const char *role;   /* of the open message; NULL before the first */
    hx_buffer content, reasoning;
    bool has_calls;
} hx_transcript;

/* Writes the messages, ends them, and adds the chat's other members. */
typedef hearth_error *hx_transcript_filler(hx_transcript *transcript, const hx_field *body);

/* `chat` lasts as long as the exchange. The body's "chat_template_kwargs" become the template's variables. */
hearth_error *hx_transcript_write(const hx_field *body, hx_transcript_filler *fill, const char **chat);

/* With `joins`, an open message of the same role goes on instead. Templates know no developer, so that is the system,
 * and joins it: many read only the first system message. */
void hx_transcript_open(hx_transcript *transcript, const char *role, bool joins);
/* Adds a string or a list of text parts, which may be absent, as a new paragraph of `content` or `reasoning`. */
hearth_error *hx_transcript_add_text(hx_buffer *text, const hx_field *content);
/* `function` has the "name" and the "arguments". */
hearth_error *hx_transcript_add_call(hx_transcript *transcript, hx_string id, const hx_field *function);
void hx_transcript_end_messages(hx_transcript *transcript);

/* These follow the messages. */

typedef enum hx_tool_form {
    HX_TOOLS_NESTED, /* "tools", each with a "function": Chat Completions */
    HX_TOOLS_FLAT,   /* "tools", each of which is the function: Responses */
    HX_TOOLS_LEGACY  /* "functions" and "function_call" */
} hx_tool_form;

hearth_error *hx_transcript_add_tools(hx_transcript *transcript, const hx_field *body, hx_tool_form form);
hearth_error *hx_transcript_add_effort(hx_transcript *transcript, const hx_field *object, const char *key);

#endif
