/* Ollama's routes, under /api. */
#ifndef HX_SERVER_OLLAMA_ROUTES_H
#define HX_SERVER_OLLAMA_ROUTES_H

#include "server/exchange.h"

hearth_error *hx_ollama_chat(hx_exchange *exchange);
hearth_error *hx_ollama_generate(hx_exchange *exchange);
hearth_error *hx_ollama_embed(hx_exchange *exchange);
hearth_error *hx_ollama_embeddings(hx_exchange *exchange);
hearth_error *hx_ollama_tags(hx_exchange *exchange);
hearth_error *hx_ollama_ps(hx_exchange *exchange);
hearth_error *hx_ollama_show(hx_exchange *exchange);
hearth_error *hx_ollama_version(hx_exchange *exchange);

#endif
