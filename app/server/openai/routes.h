/* OpenAI's routes that generate text. */
#ifndef HX_SERVER_OPENAI_H
#define HX_SERVER_OPENAI_H

#include "server/exchange.h"

hearth_error *hx_route_chat_completions(hx_exchange *exchange);
hearth_error *hx_route_completions(hx_exchange *exchange);
hearth_error *hx_route_responses(hx_exchange *exchange);

#endif
