/* Follows a growing answer: what is new since the last look, and which of its tokens spell its text. */
#ifndef HX_SERVER_OPENAI_PROGRESS_H
#define HX_SERVER_OPENAI_PROGRESS_H

#include "server/generate.h"

/* A zeroed one is ready. */
typedef struct hx_progress {
    size_t text_size, reasoning_size, call_count;
    bool is_finished;
    size_t reasoning_tokens;
    /* With logprobs, the rows of the text's tokens: not those of the reasoning, a call or a stop string. */
    size_t *rows;
    size_t row_count, row_capacity;
    size_t next_token, next_byte; /* where the text so far ends among the tokens */
} hx_progress;

/* It borrows from the answer. */
typedef struct hx_news {
    hx_string text, reasoning;
    size_t first_call, first_row; /* these and all later ones are new */
    bool has_finished;
} hx_news;

/* Call it after every step, for the sake of `rows` and `reasoning_tokens`. */
hearth_error *hx_progress_update(hx_progress *progress, const hx_answers *answers, const hearth_answer *answer,
                                 hx_news *news);
void hx_progress_free(hx_progress *progress);

#endif
