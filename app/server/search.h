/* The search options that OpenAI's and Ollama's routes set alike. */
#ifndef HX_SERVER_SEARCH_H
#define HX_SERVER_SEARCH_H

#include "server/field.h"

enum { HX_MOST_TOP_LOGPROBS = 20 };

/* Whatever a model's files might say otherwise: one answer, with every token in the draw, ended only by the context. */
hearth_error *hx_search_reset(hx_exchange *exchange);
hearth_error *hx_search_set_count(hx_exchange *exchange, const char *option, int64_t count);
/* Reads the member "stop", a string or a list, without the empty strings that a blank form leaves. If none is left,
 * the model's own stay unless `may_clear`. */
hearth_error *hx_search_take_stops(const hx_field *object, bool may_clear);
/* The server's own `max_tokens` cuts a request's, and more beams or answers than it was started with are refused. */
hearth_error *hx_search_keep_within_limits(hx_exchange *exchange);

#endif
