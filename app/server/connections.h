/* The open connections, each with a time by which its client must have done its part. A limit on idleness alone would
 * let a client keep its place with a byte now and then. */
#ifndef HX_SERVER_CONNECTIONS_H
#define HX_SERVER_CONNECTIONS_H

#include "base/error.h"

enum { HX_MOST_CONNECTIONS = 1024 };

typedef struct hx_connections hx_connections;
typedef struct hx_connection hx_connection;

hearth_error *hx_connections_create(double timeout, hx_connections **connections);
void hx_connections_free(hx_connections *connections);

/* The client then has the timeout to send a head. NULL when there is no place left. */
hx_connection *hx_connection_open(hx_connections *connections, int socket);
/* Call it before the socket is closed. Takes NULL. */
void hx_connection_close(hx_connection *connection);
int hx_connection_socket(const hx_connection *connection);

/* Gives the client the timeout, from now. */
void hx_connection_expect_client(hx_connection *connection);
/* Gives it more time, for so many bytes of a body. */
void hx_connection_credit(hx_connection *connection, size_t bytes);
/* Stops the clock while the client waits for us. */
void hx_connection_excuse_client(hx_connection *connection);

/* Counts a request as in hand until its end. False if the server is draining, and should refuse it. */
bool hx_connection_begin_request(hx_connection *connection);
void hx_connection_end_request(hx_connection *connection);

void hx_connections_drop_late(hx_connections *connections);
/* Returns how many requests are in hand. */
size_t hx_connections_start_draining(hx_connections *connections);

typedef struct hx_connection_count {
    size_t open, requests;
    bool is_draining;
} hx_connection_count;

hx_connection_count hx_connections_count(hx_connections *connections);

#endif
