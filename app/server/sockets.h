/* Sockets as every system has them, for the files behind system.h. A Windows socket fits an int too. */
#ifndef HX_SERVER_SOCKETS_H
#define HX_SERVER_SOCKETS_H

#ifdef _WIN32
#include <winsock2.h>
#include <ws2tcpip.h>

#define HX_SOCKET_ERROR(name) WSA##name
/* Windows' SO_REUSEADDR would take a port from another server. */
#define HX_CLAIM_PORT SO_EXCLUSIVEADDRUSE
#define SHUT_RDWR SD_BOTH
#define poll WSAPoll
#else
#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#define HX_SOCKET_ERROR(name) name
#define HX_CLAIM_PORT SO_REUSEADDR
#endif

/* As getaddrinfo. Returns NULL, or why it failed. */
const char *hx_socket_look_up(const char *host, const char *service, const struct addrinfo *hints,
                              struct addrinfo **addresses);
/* One that never blocks, and that no child inherits. -1 on failure. */
int hx_socket_open(int family, int type);
/* The code of this thread's last failed call, such as HX_SOCKET_ERROR(EACCES). */
int hx_socket_failure(void);
const char *hx_socket_reason(int code);

#endif
