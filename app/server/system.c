#include "server/system.h"

#include <arpa/inet.h>
#include <errno.h>
#include <malloc.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "base/number.h"
#include "base/os/file.h"

void hx_process_prepare_to_serve(void) {
#ifdef M_ARENA_MAX
    /* glibc would make eight heaps for each core, and requests' threads would grow each to its own peak in turn. */
    mallopt(M_ARENA_MAX, 2);
#endif
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

hx_number_text hx_format_utc(int64_t nanoseconds) {
    hx_number_text spelled;
    uint64_t since = nanoseconds > 0 ? (uint64_t)nanoseconds : 0;
    time_t seconds = (time_t)(since / 1000000000);
    struct tm date = {0};
    gmtime_r(&seconds, &date);
    size_t size = strftime(spelled.text, sizeof spelled.text, "%Y-%m-%dT%H:%M:%S", &date);
    snprintf(spelled.text + size, sizeof spelled.text - size, ".%06uZ", (unsigned)(since % 1000000000 / 1000));
    return spelled;
}

uint64_t hx_resident_memory(void) {
    hx_buffer text = {0};
    uint64_t pages = 0;
    if (hx_error_ignore(hx_file_read("/proc/self/statm", 256, &text))) {
        hx_string rest = hx_string_of(hx_buffer_text(&text));
        hx_string_split(&rest, ' ');
        hx_parse_uint(hx_string_split(&rest, ' '), &pages);
    }
    hx_buffer_free(&text);
    return pages * (uint64_t)sysconf(_SC_PAGESIZE);
}

static hearth_error *look_up(const char *host, unsigned port, int flags, struct addrinfo **addresses) {
    char service[16];
    snprintf(service, sizeof service, "%u", port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV | flags};
    int code = getaddrinfo(host, service, &hints, addresses);
    return code ? hx_error(HEARTH_INVALID_INPUT, "--host '%s' is no address: %s", host, gai_strerror(code)) : NULL;
}

static hearth_error *check_loopback(const char *host, int flags, bool *is_loopback) {
    struct addrinfo *addresses;
    *is_loopback = false;
    HX_TRY(look_up(host, 0, flags, &addresses));
    *is_loopback = true;
    for (const struct addrinfo *address = addresses; address; address = address->ai_next) {
        const struct sockaddr_in *four = (const void *)address->ai_addr;
        const struct sockaddr_in6 *six = (const void *)address->ai_addr;
        *is_loopback &= address->ai_family == AF_INET ? ntohl(four->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET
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

/* Returns 0 or an errno value. */
static int listen_at(const struct addrinfo *address, hx_listener *listener) {
    union {
        struct sockaddr any;
        struct sockaddr_in four;
        struct sockaddr_in6 six;
    } bound = {.six = {0}};
    socklen_t size = sizeof bound;
    int opened = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (opened < 0)
        return errno;
    if (setsockopt(opened, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(opened, address->ai_addr, address->ai_addrlen) != 0 || listen(opened, SOMAXCONN) != 0 ||
        getsockname(opened, &bound.any, &size) != 0) {
        int code = errno;
        close(opened);
        return code;
    }
    *listener = (hx_listener){opened, ntohs(address->ai_family == AF_INET ? bound.four.sin_port : bound.six.sin6_port)};
    return 0;
}

hearth_error *hx_listen(const char *host, unsigned port, hx_listener *listener) {
    struct addrinfo *addresses;
    HX_TRY(look_up(host, port, 0, &addresses));
    int code = EADDRNOTAVAIL;
    for (const struct addrinfo *address = addresses; address && code && code != EADDRINUSE; address = address->ai_next)
        code = listen_at(address, listener);
    freeaddrinfo(addresses);
    if (!code)
        return NULL;
    return hx_error(HEARTH_NETWORK, "cannot listen on port %u of %s: %s; choose another --%s", port, host,
                    strerror(code), code == EADDRINUSE || code == EACCES ? "port" : "host");
}

void hx_socket_never_delay(int socket) {
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
}

void hx_socket_shut(int socket) {
    shutdown(socket, SHUT_RDWR);
}

void hx_socket_close(int socket) {
    close(socket);
}

hearth_error *hx_bell_create(int *bell) {
    *bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return *bell < 0 ? hx_error(HEARTH_SYSTEM, "cannot open an event file: %s", strerror(errno)) : NULL;
}

void hx_bell_ring(int bell) {
    eventfd_write(bell, 1);
}

static volatile sig_atomic_t termination_bell;

static void handle_termination(int number) {
    (void)number;
    int saved = errno;
    hx_bell_ring(termination_bell);
    errno = saved;
}

void hx_bell_ring_on_termination(int bell) {
    termination_bell = bell;
    struct sigaction action = {.sa_handler = handle_termination, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGTERM, &action, NULL);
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
