#include "server/system.h"

#include "server/sockets.h"

#ifdef __linux__
#include <string.h>
#include <sys/eventfd.h>

hearth_error *hx_bell_create(int *bell) {
    *bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return *bell < 0 ? hx_error(HEARTH_SYSTEM, "cannot open an event file: %s", strerror(errno)) : NULL;
}

void hx_bell_ring(int bell) {
    eventfd_write(bell, 1);
}

hx_waking hx_bell_await(int bell, int socket, double seconds) {
    /* Not POLLIN: a client may send its next request early. */
    struct pollfd watched[] = {{.fd = bell, .events = POLLIN}, {.fd = socket, .events = POLLRDHUP}};
    if (poll(watched, 2, (int)(1000 * seconds)) <= 0)
        return HX_NOTHING_HAPPENED;
    if (watched[1].revents)
        return HX_PEER_LEFT;
    eventfd_t rings;
    eventfd_read(bell, &rings);
    return HX_BELL_RANG;
}
#else
/* Elsewhere a bell is a datagram socket on loopback that is connected to itself, and so hears nobody else. */
hearth_error *hx_bell_create(int *bell) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct sockaddr *any = (struct sockaddr *)&address;
    socklen_t size = sizeof address;
    *bell = hx_socket_open(AF_INET, SOCK_DGRAM);
    if (*bell >= 0 && !bind(*bell, any, size) && !getsockname(*bell, any, &size) && !connect(*bell, any, size))
        return NULL;
    hearth_error *error = hx_error(HEARTH_SYSTEM, "cannot open a socket: %s", hx_socket_reason(hx_socket_failure()));
    if (*bell >= 0)
        hx_socket_close(*bell);
    *bell = -1;
    return error;
}

void hx_bell_ring(int bell) {
    send(bell, "", 1, 0);
}

static bool has_left(int socket) {
    char byte;
    int count = (int)recv(socket, &byte, 1, MSG_PEEK);
    return count == 0 || (count < 0 && hx_socket_failure() != HX_SOCKET_ERROR(EWOULDBLOCK));
}

hx_waking hx_bell_await(int bell, int socket, double seconds) {
    const int milliseconds = (int)(1000 * seconds);
    struct pollfd watched[] = {{.fd = bell, .events = POLLIN}, {.fd = socket, .events = POLLIN}};
    if (poll(watched, socket < 0 ? 1 : 2, milliseconds) <= 0)
        return HX_NOTHING_HAPPENED;
    if (watched[1].revents && has_left(socket))
        return HX_PEER_LEFT;
    /* A client that has sent its next request early can no longer be watched. */
    if (!watched[0].revents && poll(watched, 1, milliseconds) <= 0)
        return HX_NOTHING_HAPPENED;
    for (char ring; recv(bell, &ring, 1, 0) > 0;)
        continue;
    return HX_BELL_RANG;
}
#endif
