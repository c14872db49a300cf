/* The routes that embed, rerank, classify and tokenize. */
#ifndef HX_SERVER_TASKS_ROUTES_H
#define HX_SERVER_TASKS_ROUTES_H

#include "server/exchange.h"

hearth_error *hx_route_embeddings(hx_exchange *exchange);
hearth_error *hx_route_rerank(hx_exchange *exchange);
hearth_error *hx_route_classify(hx_exchange *exchange);
hearth_error *hx_route_tokenize(hx_exchange *exchange);
hearth_error *hx_route_detokenize(hx_exchange *exchange);

#endif
