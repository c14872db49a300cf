/* The "logprobs" of a plain completion: four lists, with an item for each token. */
#ifndef HX_SERVER_OPENAI_COMPLETION_ROWS_H
#define HX_SERVER_OPENAI_COMPLETION_ROWS_H

#include "server/generate.h"

typedef struct hx_completion_row {
    const hearth_logprob *logprobs; /* the token, and then its alternatives */
    size_t width;                   /* 0 for a token that nothing predicts */
    size_t offset;                  /* in characters, from the prompt's start */
} hx_completion_row;

/* A zeroed list is empty and ready. Pass `items` to hx_free. */
typedef struct hx_completion_rows {
    hx_completion_row *items;
    size_t count, capacity;
} hx_completion_rows;

size_t hx_count_characters(hx_string text);
/* Adds the rows from hx_score_prompt. `text` is what their tokens stand for. */
hearth_error *hx_completion_rows_add_prompt(hx_completion_rows *rows, const hx_answers *answers, hx_string text,
                                            const hearth_logprob *scores, size_t count, size_t width);
/* Adds the rows from the token `first` on, an end token's too, and moves `offset` past them. */
hearth_error *hx_completion_rows_add_answer(hx_completion_rows *rows, const hx_answers *answers,
                                            const hearth_answer *answer, size_t first, size_t *offset);
/* Writes the object, and empties the list. */
void hx_completion_rows_put(hx_completion_rows *rows, const hx_answers *answers, hx_json_writer *out, const char *key);

#endif
