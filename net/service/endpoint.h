/* What all requests share of the remote: its address and key, open connections, and when to leave it alone. */
#ifndef HX_NET_SERVICE_ENDPOINT_H
#define HX_NET_SERVICE_ENDPOINT_H

#include "base/arena.h"
#include "http.h"
#include "service/service.h"

enum { HX_IDLE_CLIENTS = 8 };

typedef struct hx_endpoint {
    hx_arena arena;
    const char *chat_url, *text_url;
    const char *model;
    const char *key; /* may be NULL */
    double timeout;
    atomic_bool refuses_max_tokens; /* it wants the newer name, which many others would ignore */

    hx_lock *lock; /* over the rest */
    hx_http *idle[HX_IDLE_CLIENTS];
    size_t idle_count;
    double held_until, stalling_until; /* by hx_seconds */
} hx_endpoint;

/* Free it on failure too. */
hearth_error *hx_endpoint_create(const hearth_service_settings *settings, hx_endpoint **endpoint);
void hx_endpoint_free(hx_endpoint *endpoint);

/* Lends a client to one thread. */
hearth_error *hx_endpoint_take(hx_endpoint *endpoint, hx_http **http);
void hx_endpoint_give_back(hx_endpoint *endpoint, hx_http *http);

/* The remote has asked for no requests during so many seconds. */
void hx_endpoint_hold(hx_endpoint *endpoint, double seconds);
/* The seconds left of that; 0 if none. */
double hx_endpoint_hold_left(hx_endpoint *endpoint);
/* A request has timed out. For one more timeout's length, the next ones had better not wait for it. */
void hx_endpoint_note_stall(hx_endpoint *endpoint);
bool hx_endpoint_is_stalling(hx_endpoint *endpoint);

#endif
