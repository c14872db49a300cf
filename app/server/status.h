/* The routes that say whether the server is up, and what it serves. */
#ifndef HX_SERVER_STATUS_H
#define HX_SERVER_STATUS_H

#include "server/exchange.h"

hearth_error *hx_route_health(hx_exchange *exchange);
hearth_error *hx_route_models(hx_exchange *exchange);
hearth_error *hx_route_model(hx_exchange *exchange);

#endif
