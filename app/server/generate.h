/* Generating for a route: the queue, the choice of local or remote, cancellation, X-Hearth-Source and the metrics. */
#ifndef HX_SERVER_GENERATE_H
#define HX_SERVER_GENERATE_H

#include "hearth_net.h"
#include "server/shelf.h"

/* The answers so far. Their texts and lists only grow, but may move between calls of the callback. */
typedef struct hx_answers {
    const hearth_answer *const *items;
    size_t count;                  /* `num_return_sequences`; it may be 0 until a beam search is done */
    bool is_done;                  /* true in the last call alone, when every answer has its finish_reason */
    const char *source;            /* "local" or "remote" */
    const hearth_request *request; /* for hearth_request_piece, which spells either side's tokens */
    hearth_result result;          /* whole once done; `new_tokens` counts all the answers */
    double wait_seconds;           /* in the queue and loading the model */
} hx_answers;

/* An error ends the generation, and hx_generate returns it. */
typedef hearth_error *hx_answers_callback(hx_exchange *exchange, const hx_answers *answers, void *user);

typedef struct hx_ask {
    const hx_served_model *model; /* from hx_model_choose */
    /* The prompt is the first of these that is not NULL. */
    const char *chat; /* as for hearth_generator_set_chat */
    const int32_t *tokens;
    size_t token_count;
    hx_string text;    /* continued without the template; BOS is added and control tokens are parsed */
    const char *field; /* to blame for a prompt that is wrong or too long, such as "messages" */
    /* Runs on the route's thread after each step, and at least once unless the generation fails. The answers are gone
     * when hx_generate returns, so the call with `is_done` writes the reply. */
    hx_answers_callback *on_answers;
    void *user;
} hx_ask;

/* Generates under the exchange's options. A route may call it again, for another prompt of the same request. */
hearth_error *hx_generate(hx_exchange *exchange, const hx_ask *ask);
/* Whether the route lets a remote answer. It refuses options that OpenAI's API cannot carry. */
bool hx_has_remote(const hx_exchange *exchange);

#endif
