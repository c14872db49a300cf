/* A request, and what its two sides do for it. */
#ifndef HX_NET_SERVICE_REQUEST_H
#define HX_NET_SERVICE_REQUEST_H

#include "service/remote_answers.h"
#include "service/service.h"

enum { HX_MOST_ANSWERS = 256 }; /* of `num_return_sequences` */

typedef struct hx_prompt {
    enum { HX_PROMPT_CHAT, HX_PROMPT_TEXT, HX_PROMPT_TOKENS } kind;
    hx_string text; /* a chat's ends in a NUL */
    const int32_t *tokens;
    size_t token_count;
} hx_prompt;

struct hearth_request {
    hearth_service *service;
    hearth_request_settings settings;
    hearth_options *options; /* the caller's over the service's */
    atomic_bool cancelled;
    hearth_generator *_Atomic generator; /* kept between calls, with the work on its prompt */
    atomic_int cancellers;               /* who may be using it just now */
    hearth_model *model;                 /* borrowed */
    hearth_tokenizer *tokenizer;

    /* Of the last call. */
    hx_side side;
    bool is_last_side;
    bool has_begun; /* `side` can no longer change */
    bool is_ended;  /* by the callback */
    hx_remote_answers remote;
    /* What the remote said of its failure. That may quote the prompt, so no notice has it. */
    hx_buffer complaint;
};

/* Settles the source, and tells it the first time. */
void hx_request_begin(hearth_request *request);
/* Hands over an answer that has changed, unless the callback has ended the call. */
void hx_request_show(hearth_request *request, size_t index, const hearth_answer *answer);

hearth_error *hx_local_answer(hearth_request *request, const hx_prompt *prompt);
/* Lets go of the model, and of all that was made with it. */
void hx_local_release(hearth_request *request);
hearth_error *hx_remote_answer(hearth_request *request, const hx_prompt *prompt);
void hx_local_result(const hearth_request *request, hearth_result *result);

#endif
