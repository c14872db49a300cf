/* OpenAI's parameters as call options. */
#ifndef HX_SERVER_OPENAI_OPTIONS_H
#define HX_SERVER_OPENAI_OPTIONS_H

#include "server/generate.h"
#include "server/search.h"

enum { HX_MOST_CHOICES = 128 };

/* Sets OpenAI's defaults, and then the call options that the body names. `logprobs` and the count of answers are left
 * to the route. `limit_key` names the route's own limit of new tokens, which wins over max_tokens. */
hearth_error *hx_openai_take_options(const hx_field *body, const char *limit_key);
/* Reads "n", or Hearth's name for it. */
hearth_error *hx_openai_read_choices(const hx_field *body, int64_t most, size_t *count);
/* Asks for `wanted` answers. Greedy ones would all be the same, so `distinct` is then 1, for the route to repeat. */
hearth_error *hx_openai_ask_for(hx_exchange *exchange, size_t wanted, size_t *distinct);
/* Reads a "response_format", or a "text.format", whose schema is not nested. It may be absent. */
hearth_error *hx_openai_take_format(const hx_field *format, bool is_nested);

/* hx_generate, which also finds the field at fault when the library refuses a schema or an option. `format_path` is
 * that of the route's format, or NULL. */
hearth_error *hx_openai_generate(hx_exchange *exchange, const hx_ask *ask, const char *format_path);

#endif
