/* A request's JSON body, within limits. */
#ifndef HX_SERVER_BODY_H
#define HX_SERVER_BODY_H

#include "server/exchange.h"

enum { HX_LARGEST_BODY = 8 << 20, HX_DEEPEST_BODY = 64, HX_MOST_BODY_VALUES = 500000 };

/* Sets the exchange's `body`. */
hearth_error *hx_body_parse(hx_exchange *exchange, hx_string text);

#endif
