#include "cli/system.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/os/file.h"

static void (*interrupt_handler)(void);

static void handle_signal(int number) {
    (void)number;
    int saved = errno;
    interrupt_handler();
    errno = saved;
}

void hx_system_start(void (*on_interrupt)(void)) {
    /* A closed stream's number would go to the next file opened, and our output with it. */
    for (int stream = HX_STDIN; stream <= HX_STDERR; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", O_RDONLY);

    /* Without these the write fails instead, which its caller can explain. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    /* ONNX Runtime would otherwise report its start, unless the user has decided. The library may not set this. */
    setenv("ORT_DISABLE_TELEMETRY", "1", 0);

    /* No SA_RESTART: the line editor's read must return. */
    interrupt_handler = on_interrupt;
    struct sigaction action = {.sa_handler = handle_signal};
    sigaction(SIGINT, &action, NULL);
}

hearth_error *hx_system_read_arguments(hx_arena *arena, int *count, char ***words) {
    (void)arena, (void)count, (void)words;
    return NULL;
}

bool hx_system_is_terminal(hx_stream stream) {
    return isatty((int)stream);
}

static bool await(hx_stream stream, int milliseconds) {
    struct pollfd wanted = {.fd = (int)stream, .events = stream == HX_STDIN ? POLLIN : POLLOUT};
    return poll(&wanted, 1, milliseconds) != 0;
}

/* A parent may have left the stream non-blocking. */
static bool should_retry(hx_stream stream) {
    return errno == EINTR || (errno == EAGAIN && await(stream, -1));
}

int hx_system_write(hx_stream stream, hx_string bytes) {
    for (size_t done = 0; done < bytes.size;) {
        ssize_t written = write((int)stream, bytes.data + done, bytes.size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (!should_retry(stream))
            return errno;
    }
    return 0;
}

void hx_system_exit(int code) {
    _exit(code);
}

size_t hx_system_columns(void) {
    struct winsize size;
    return ioctl(HX_STDERR, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

bool hx_system_takes_escapes(void) {
    const char *terminal = hx_system_variable("TERM");
    return hx_system_is_terminal(HX_STDERR) && !(terminal && strcmp(terminal, "dumb") == 0);
}

bool hx_system_await_input(int milliseconds) {
    return await(HX_STDIN, milliseconds);
}

hearth_error *hx_system_open_input(const char *path, int *input) {
    *input = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    return *input < 0 ? hx_error(HEARTH_INVALID_INPUT, "cannot open %s: %s", path, strerror(errno)) : NULL;
}

void hx_system_close_input(int input) {
    if (input > HX_STDERR)
        close(input);
}

hearth_error *hx_system_read(int input, const char *name, char *bytes, size_t capacity, size_t *count) {
    ssize_t received;
    while ((received = read(input, bytes, capacity)) < 0)
        if (input == HX_STDIN ? !should_retry(HX_STDIN) : errno != EINTR)
            return hx_error(HEARTH_INVALID_INPUT, "cannot read %s: %s", name, strerror(errno));
    *count = (size_t)received;
    return NULL;
}

const char *hx_system_variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

hearth_error *hx_system_cache_folder(hx_arena *arena, const char **folder) {
    const char *caches = hx_system_variable("XDG_CACHE_HOME"), *home = hx_system_variable("HOME");
    *folder = hx_system_variable("HEARTH_CACHE");
    if (*folder || (!caches && !home))
        return NULL;
    *folder = caches ? hx_path_join(arena, caches, "hearth") : hx_path_join(arena, home, ".cache/hearth");
    return *folder ? NULL : hx_no_memory();
}
