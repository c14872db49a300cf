/* Messages and tools, gathered from flags and turns, and written as the chat that the library takes. */
#ifndef HX_CLI_CONVERSATION_H
#define HX_CLI_CONVERSATION_H

#include "cli/command.h"

typedef struct hx_conversation {
    hx_arena *arena; /* holds all of it */
    hx_json *messages;
    size_t count, capacity;
    const hx_json *tools;    /* or NULL */
    const hx_json *settings; /* an object of the chat's other members */
} hx_conversation;

/* Starts from the call's --messages, --system, --tools, --tool-choice and --var. */
hearth_error *hx_conversation_start(hx_call *call, hx_conversation *conversation);
hearth_error *hx_conversation_add(hx_conversation *conversation, const char *role, hx_string content);
/* `whole`, unless NULL, gives the answer's tool calls. */
hearth_error *hx_conversation_add_answer(hx_conversation *conversation, hx_string text, const hearth_answer *whole);
/* Opens the chat's object and leaves it open for more members. */
void hx_conversation_begin_chat(const hx_conversation *conversation, hx_json_writer *writer);

#endif
