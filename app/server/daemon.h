/* HTTP, by libmicrohttpd: a thread for each connection, and one more for the route that answers it. */
#ifndef HX_SERVER_DAEMON_H
#define HX_SERVER_DAEMON_H

#include "server/server.h"

typedef struct hx_daemon hx_daemon;

/* Takes the listening socket over. */
hearth_error *hx_daemon_start(hx_server *server, int socket, hx_daemon **daemon);
/* New connections are refused; open ones go on. */
void hx_daemon_stop_listening(hx_daemon *daemon);
/* Call it after that. It closes the connections. */
void hx_daemon_free(hx_daemon *daemon);

#endif
