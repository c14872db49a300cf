/* The text service answering prompts: what a single `run`, a chat and many rows share. */
#ifndef HX_CLI_ANSWER_H
#define HX_CLI_ANSWER_H

#include "cli/conversation.h"
#include "cli/lazy_model.h"
#include "hearth_net.h"

typedef struct hx_answerer {
    hx_call *call;
    hx_conversation conversation;
    bool raw;               /* each prompt stands alone, with no template */
    bool catches_interrupt; /* Ctrl-C cancels the request */
    hearth_service *service;
    hx_lazy_model *local;
    hearth_request *request;

    /* Of the last answer, as far as it got. */
    hx_buffer text;
    hearth_result result;
    double start, first_token_seconds;
    size_t shown_reasoning;
    bool is_reasoning_open; /* its line on stderr is not ended yet */
} hx_answerer;

/* Makes an answerer that has its call and conversation ready, and opens the model if the route starts with it. Close
 * it on failure too. */
hearth_error *hx_answerer_open(hx_answerer *answerer);
/* Replaces the request, which may be NULL or cancelled. */
hearth_error *hx_answerer_renew(hx_answerer *answerer);
/* Passes `error` on, as hx_close_model does. */
hearth_error *hx_answerer_close(hx_answerer *answerer, hearth_error *error);

/* Adds the prompt, unless it is empty, to the conversation and answers. Without --json the answer streams to stdout. */
hearth_error *hx_answer(hx_answerer *answerer, hx_string prompt);
/* Writes the last answer as the call's result. */
void hx_answer_put_json(const hx_answerer *answerer);

#endif
