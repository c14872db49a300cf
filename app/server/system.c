#include "server/system.h"

#include <stdio.h>
#include <time.h>

#include "server/sockets.h"

hx_number_text hx_format_utc(int64_t nanoseconds) {
    hx_number_text spelled;
    uint64_t since = nanoseconds > 0 ? (uint64_t)nanoseconds : 0;
    time_t seconds = (time_t)(since / 1000000000);
    struct tm date = {0};
#ifdef _WIN32
    gmtime_s(&date, &seconds);
#else
    gmtime_r(&seconds, &date);
#endif
    size_t size = strftime(spelled.text, sizeof spelled.text, "%Y-%m-%dT%H:%M:%S", &date);
    snprintf(spelled.text + size, sizeof spelled.text - size, ".%06uZ", (unsigned)(since % 1000000000 / 1000));
    return spelled;
}

static hearth_error *look_up(const char *host, unsigned port, int flags, struct addrinfo **addresses) {
    char service[16];
    snprintf(service, sizeof service, "%u", port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV | flags};
    const char *failure = hx_socket_look_up(host, service, &hints, addresses);
    return failure ? hx_error(HEARTH_INVALID_INPUT, "--host '%s' is no address: %s", host, failure) : NULL;
}

static hearth_error *check_loopback(const char *host, int flags, bool *is_loopback) {
    struct addrinfo *addresses;
    *is_loopback = false;
    HX_TRY(look_up(host, 0, flags, &addresses));
    *is_loopback = true;
    for (const struct addrinfo *address = addresses; address; address = address->ai_next) {
        const struct sockaddr_in *four = (const void *)address->ai_addr;
        const struct sockaddr_in6 *six = (const void *)address->ai_addr;
        *is_loopback &= address->ai_family == AF_INET ? ntohl(four->sin_addr.s_addr) >> 24 == 127
                                                      : IN6_IS_ADDR_LOOPBACK(&six->sin6_addr);
    }
    freeaddrinfo(addresses);
    return NULL;
}

hearth_error *hx_host_is_loopback(const char *host, bool *is_loopback) {
    return check_loopback(host, 0, is_loopback);
}

bool hx_is_loopback_address(const char *text) {
    bool is_loopback;
    return hx_error_ignore(check_loopback(text, AI_NUMERICHOST, &is_loopback)) && is_loopback;
}

static bool turn_on(int socket, int level, int option) {
    return setsockopt(socket, level, option, (const void *)&(int){1}, sizeof(int)) == 0;
}

/* Returns 0 or a value of hx_socket_failure. */
static int listen_at(const struct addrinfo *address, hx_listener *listener) {
    union {
        struct sockaddr any;
        struct sockaddr_in four;
        struct sockaddr_in6 six;
    } bound = {.six = {0}};
    socklen_t size = sizeof bound;
    int opened = hx_socket_open(address->ai_family, SOCK_STREAM);
    if (opened < 0)
        return hx_socket_failure();
    if (!turn_on(opened, SOL_SOCKET, HX_CLAIM_PORT) ||
        bind(opened, address->ai_addr, (socklen_t)address->ai_addrlen) != 0 || listen(opened, SOMAXCONN) != 0 ||
        getsockname(opened, &bound.any, &size) != 0) {
        int code = hx_socket_failure();
        hx_socket_close(opened);
        return code;
    }
    *listener = (hx_listener){opened, ntohs(address->ai_family == AF_INET ? bound.four.sin_port : bound.six.sin6_port)};
    return 0;
}

hearth_error *hx_listen(const char *host, unsigned port, hx_listener *listener) {
    struct addrinfo *addresses;
    HX_TRY(look_up(host, port, 0, &addresses));
    int code = HX_SOCKET_ERROR(EADDRNOTAVAIL);
    for (const struct addrinfo *address = addresses; address && code && code != HX_SOCKET_ERROR(EADDRINUSE);
         address = address->ai_next)
        code = listen_at(address, listener);
    freeaddrinfo(addresses);
    if (!code)
        return NULL;
    bool blames_port = code == HX_SOCKET_ERROR(EADDRINUSE) || code == HX_SOCKET_ERROR(EACCES);
    return hx_error(HEARTH_NETWORK, "cannot listen on port %u of %s: %s; choose another --%s", port, host,
                    hx_socket_reason(code), blames_port ? "port" : "host");
}

void hx_socket_never_delay(int socket) {
    turn_on(socket, IPPROTO_TCP, TCP_NODELAY);
}

void hx_socket_shut(int socket) {
    shutdown(socket, SHUT_RDWR);
}
