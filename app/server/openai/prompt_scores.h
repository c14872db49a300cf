/* The log-probabilities of a prompt's own tokens, for a completion that echoes it. */
#ifndef HX_SERVER_OPENAI_PROMPT_SCORES_H
#define HX_SERVER_OPENAI_PROMPT_SCORES_H

#include "server/generate.h"

/* Fills a row of `width` for each of the ask's tokens, as in hearth_answer. Nothing predicts the first token, so its
 * row holds only that token. */
hearth_error *hx_score_prompt(hx_exchange *exchange, const hx_ask *ask, size_t width, hearth_logprob *rows);

#endif
