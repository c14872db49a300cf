#include "support/system.h"

#include <fcntl.h>
#include <ftw.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os/file.h"
#include "support/test.h"

char *make_unique_folder(hx_arena *arena, const char *parent) {
    const char *temporary = getenv("TMPDIR");
    char *path = parent ? hx_path_join(arena, parent, "XXXXXX")
                        : hx_path_join(arena, temporary && *temporary ? temporary : "/tmp", "hearth-test-XXXXXX");
    assert_non_null(mkdtemp(path));
    return path;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    remove(path);
    return 0;
}

void remove_tree(const char *path) {
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

FILE *open_file(const char *path, const char *mode) {
    FILE *file = fopen(path, mode);
    assert_non_null(file);
    return file;
}

void move_file(const char *from, const char *to) {
    assert_int_equal(rename(from, to), 0);
}

void resize_file(const char *path, uint64_t size) {
    assert_int_equal(truncate(path, (off_t)size), 0);
}

void set_modified(const char *path, int64_t seconds) {
    assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[]){{.tv_sec = seconds}, {.tv_sec = seconds}}, 0), 0);
}

bool admits_only_its_owner(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && (status.st_mode & 077) == 0;
}

void make_pipe(const char *path) {
    unlink(path);
    assert_int_equal(mkfifo(path, 0600), 0);
}

void make_link(const char *target, const char *path) {
    assert_int_equal(symlink(target, path), 0);
}

void set_variable(const char *name, const char *value) {
    assert_int_equal(value ? setenv(name, value, 1) : unsetenv(name), 0);
}

void pause_for(unsigned milliseconds) {
    usleep(1000 * milliseconds);
}

void *run_with_stack(size_t size, void *(*run)(void *), void *argument) {
    pthread_attr_t attributes;
    pthread_t thread;
    void *result;
    assert_int_equal(pthread_attr_init(&attributes), 0);
    assert_int_equal(pthread_attr_setstacksize(&attributes, size), 0);
    assert_int_equal(pthread_create(&thread, &attributes, run, argument), 0);
    assert_int_equal(pthread_join(thread, &result), 0);
    pthread_attr_destroy(&attributes);
    return result;
}

unsigned start_silent_server(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct sockaddr *any = (struct sockaddr *)&address;
    socklen_t size = sizeof address;
    int server = socket(AF_INET, SOCK_STREAM, 0);
    assert_true(server >= 0 && !bind(server, any, size) && !listen(server, 64) && !getsockname(server, any, &size));
    return ntohs(address.sin_port);
}
