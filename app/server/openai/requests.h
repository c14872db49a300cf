/* Reading the two kinds of request that hold a conversation. Each sets the exchange's options and gives the chat. */
#ifndef HX_SERVER_OPENAI_REQUESTS_H
#define HX_SERVER_OPENAI_REQUESTS_H

#include "server/field.h"

typedef struct hx_chat_request {
    const char *chat;
    size_t choices, distinct; /* as for hx_openai_ask_for */
    bool wants_logprobs;
    bool uses_functions; /* the deprecated form of tools, which the reply then has too */
} hx_chat_request;

hearth_error *hx_read_chat_request(const hx_field *body, hx_chat_request *request);
hearth_error *hx_read_responses_request(const hx_field *body, const char **chat);

#endif
