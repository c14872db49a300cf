#include "server/system.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>
#ifdef __APPLE__
#include <mach/mach.h>
#else
#include <malloc.h>
#endif

#include "base/memory.h"
#include "base/os/file.h"
#include "server/sockets.h"

void hx_process_prepare_to_serve(void) {
#ifdef M_ARENA_MAX
    /* glibc would make eight heaps for each core, and requests' threads would grow each to its own peak in turn. */
    mallopt(M_ARENA_MAX, 2);
#endif
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
#ifdef __APPLE__ /* which refuses the unlimited number that it offers */
        files.rlim_max = HX_MIN(files.rlim_max, OPEN_MAX);
#endif
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

#ifdef __APPLE__
uint64_t hx_resident_memory(void) {
    mach_task_basic_info_data_t task;
    mach_msg_type_number_t count = MACH_TASK_BASIC_INFO_COUNT;
    kern_return_t result = task_info(mach_task_self(), MACH_TASK_BASIC_INFO, (task_info_t)&task, &count);
    return result == KERN_SUCCESS ? task.resident_size : 0;
}
#else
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
#endif

const char *hx_socket_look_up(const char *host, const char *service, const struct addrinfo *hints,
                              struct addrinfo **addresses) {
    int code = getaddrinfo(host, service, hints, addresses);
    return code ? gai_strerror(code) : NULL;
}

int hx_socket_open(int family, int type) {
    int opened = socket(family, type, 0);
    if (opened >= 0) {
        fcntl(opened, F_SETFD, FD_CLOEXEC);
        fcntl(opened, F_SETFL, O_NONBLOCK);
    }
    return opened;
}

void hx_socket_close(int socket) {
    close(socket);
}

int hx_socket_failure(void) {
    return errno;
}

const char *hx_socket_reason(int code) {
    return strerror(code);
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
