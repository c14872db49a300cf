/* The HTTP server: what it is started with, and what its parts share. */
#ifndef HX_SERVER_SERVER_H
#define HX_SERVER_SERVER_H

#include "hearth_net.h"
#include "server/shelf.h"

typedef struct hx_names {
    const char **items;
    size_t count;
} hx_names;

/* All that it points to must outlast the server. */
typedef struct hx_server_settings {
    const char *host;
    size_t port;
    const char *key; /* or NULL */
    hx_names allowed_hosts, allowed_origins;
    size_t timeout; /* seconds that a client may stall */
    hx_shelf_settings shelf;
    hearth_service *service;
    const char *only_source; /* "local" or "remote"; NULL if the service may choose */
    /* Hears the port, once requests are taken. */
    void (*on_listening)(unsigned port, void *user);
    void *user;
} hx_server_settings;

typedef struct hx_server {
    hx_server_settings settings;
    bool is_on_loopback;
    hx_shelf *shelf;
    struct hx_connections *connections;
    struct hx_metrics *metrics;
} hx_server;

/* Serves until SIGTERM, and then until the requests in hand are answered. */
hearth_error *hx_serve(const hx_server_settings *settings);

#endif
