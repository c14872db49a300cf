/* One sample or beam: a prompt, and the answer so far. */
#ifndef HX_GENERATE_ANSWER_H
#define HX_GENERATE_ANSWER_H

#include "generate/reading.h"

/* A zeroed one may be restarted, copied to or freed. */
typedef struct hx_answer {
    hx_tokens tokens; /* the prompt's too; once it has a new one, with room for a draft */
    size_t prompt_length;
    hx_answer_text text;
    hx_reading reading;
    hearth_logprob *logprobs; /* [choices][logprobs_per_token] */
    size_t logprob_capacity;
    float total;               /* of its choices' log-probabilities, when there are several answers */
    size_t choices;            /* its new tokens, and an end token */
    const char *finish_reason; /* NULL until it is done */
    int32_t end_token;         /* HEARTH_NO_TOKEN unless one finished it */
    bool continues;
    bool needs_rereading; /* a failure left `text` and `reading` fit only to be shown */
    hearth_answer shown;
} hx_answer;

/* Makes all its tokens the prompt. With `continues` the text goes on from the prompt's, and keeps a leading space. */
void hx_answer_restart(hx_answer *answer, const hx_language *language, const hx_search *search, bool continues);
hearth_error *hx_answer_copy(hx_answer *copy, const hx_answer *answer, const hx_search *search);
void hx_answer_free(hx_answer *answer);

/* How many more tokens the limits allow. */
size_t hx_answer_room(const hx_answer *answer, const hx_language *language, const hx_search *search);
/* What the next choice follows and may be. It lasts until the answer changes. */
hearth_error *hx_answer_history(hx_answer *answer, const hx_language *language, hx_history *history);

/* A token, and what it was chosen from. */
typedef struct hx_choice {
    int32_t token;
    const float *logits;
    float normaliser; /* needed with logprobs */
} hx_choice;

/* Adds the token, unless it is an end token, and sees whether that finishes the answer. A failure adds nothing. */
hearth_error *hx_answer_push(hx_answer *answer, const hx_language *language, const hx_search *search, hx_choice choice);
/* Makes the text and the reading of an unfinished answer anew from its tokens. */
hearth_error *hx_answer_reread(hx_answer *answer, const hx_language *language, const hx_search *search);
/* Whether both are constrained and say the same, in whatever tokens. */
bool hx_answer_respells(const hx_answer *answer, const hx_answer *other);
/* The total, with the length penalty. */
float hx_answer_score(const hx_answer *answer, const hx_search *search);
/* It lasts until the answer changes. */
const hearth_answer *hx_answer_show(hx_answer *answer, const hx_search *search);

#endif
