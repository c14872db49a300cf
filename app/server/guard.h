/* Who may ask. These checks read the head alone, so they come before any work. */
#ifndef HX_SERVER_GUARD_H
#define HX_SERVER_GUARD_H

#include "server/exchange.h"

/* Each takes the value of its header, or NULL. */

/* A web page can point a name of its own at loopback, and then counts as the same origin. */
hearth_error *hx_check_host(hx_exchange *exchange, const char *host);
/* Lets an allowed origin read the reply. */
hearth_error *hx_check_origin(hx_exchange *exchange, const char *origin, const char *host);
hearth_error *hx_check_key(hx_exchange *exchange, const char *authorization);

#endif
