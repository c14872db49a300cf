/* One model answering prompts: what a single `run` and a chat share. */
#ifndef HX_CLI_ANSWER_H
#define HX_CLI_ANSWER_H

#include "cli/conversation.h"

typedef struct hx_answerer {
    hx_call *call;
    hx_conversation conversation;
    bool raw; /* each prompt stands alone, with no template */
    hearth_model *model;
    hearth_tokenizer *tokenizer;
    hearth_generator *generator;
    size_t context_length;
    double load_seconds;

    /* Of the last answer, as far as it got. */
    hx_buffer text;
    hearth_result result;
    double first_token_seconds;
} hx_answerer;

/* Opens the call's model for an answerer that has its call and conversation. Close it on failure too. */
hearth_error *hx_answerer_open(hx_answerer *answerer);
/* Passes `error` on, as hx_close_model does. */
hearth_error *hx_answerer_close(hx_answerer *answerer, hearth_error *error);

/* Adds the prompt, unless it is empty, to the conversation and answers. Without --json the answer streams to stdout. */
hearth_error *hx_answer(hx_answerer *answerer, hx_string prompt);
/* Writes the last answer as the call's result. */
void hx_answer_put_json(const hx_answerer *answerer);

#endif
