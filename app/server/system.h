/* The server's own calls to the operating system: sockets, waiting and signals. */
#ifndef HX_SERVER_SYSTEM_H
#define HX_SERVER_SYSTEM_H

#include "base/number.h"

/* Readies the process for many threads and open files. */
void hx_process_prepare_to_serve(void);
/* 0 if unknown. */
uint64_t hx_resident_memory(void);
/* Nanoseconds since 1970, as RFC 3339 in UTC. */
hx_number_text hx_format_utc(int64_t nanoseconds);

typedef struct hx_listener {
    int socket;
    unsigned port;
} hx_listener;

/* Whether every address of a host name or address is on loopback. */
hearth_error *hx_host_is_loopback(const char *host, bool *is_loopback);
/* Without a look-up: whether the text is itself such an address. */
bool hx_is_loopback_address(const char *text);
hearth_error *hx_listen(const char *host, unsigned port, hx_listener *listener);
/* Makes small writes leave at once. */
void hx_socket_never_delay(int socket);
/* Ends all traffic and wakes whoever waits on the socket, which stays open. */
void hx_socket_shut(int socket);
void hx_socket_close(int socket);

/* A bell wakes a thread that also waits on a socket. Close it as a socket. */
hearth_error *hx_bell_create(int *bell);
void hx_bell_ring(int bell);
/* The first SIGTERM (on Windows, Ctrl-C) rings it, and a second one ends the process. */
void hx_bell_ring_on_termination(int bell);

typedef enum hx_waking { HX_BELL_RANG, HX_PEER_LEFT, HX_NOTHING_HAPPENED } hx_waking;

/* `socket` may be -1. */
hx_waking hx_bell_await(int bell, int socket, double seconds);

#endif
