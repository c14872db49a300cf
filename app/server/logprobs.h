/* Tokens and their log-probabilities, as OpenAI and Ollama write them. */
#ifndef HX_SERVER_LOGPROBS_H
#define HX_SERVER_LOGPROBS_H

#include "server/generate.h"

/* Empty for an id that only pads the model's vocabulary. */
hx_string hx_logprob_piece(const hx_answers *answers, int32_t token);
/* Replaces `text` with the piece. One that is not whole characters is `prefix` and then \xNN for each byte. */
void hx_logprob_spell(hx_buffer *text, hx_string piece, const char *prefix);
/* JSON has no minus infinity, so that is -9999. */
void hx_logprob_put_value(hx_json_writer *out, const char *key, float logprob);
/* An array of {"token", "logprob", "bytes", "top_logprobs"}, for the answer's rows `rows[first]` to `rows[end - 1]`. */
void hx_logprob_put_rows(hx_json_writer *out, const char *key, const hx_answers *answers, const hearth_answer *answer,
                         const size_t *rows, size_t first, size_t end);

#endif
