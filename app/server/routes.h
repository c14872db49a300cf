/* The table of routes. */
#ifndef HX_SERVER_ROUTES_H
#define HX_SERVER_ROUTES_H

#include "server/exchange.h"

typedef struct hx_route {
    const char *method; /* "POST", or "GET", which answers HEAD too */
    const char *path;   /* a final '*' matches any rest */
    hearth_error *(*run)(hx_exchange *exchange);
    hx_dialect dialect;
    bool is_open; /* needs no key, because it tells nothing of models or their use */
} hx_route;

/* Ends with a NULL path. */
extern const hx_route hx_routes[];

/* NULL if no row has this path. */
const hx_route *hx_route_find(const char *path);

#endif
