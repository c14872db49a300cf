/* Preloaded into the command, it counts the steps that change a file under MISHAP_FOLDER, and at step MISHAP_STEP says
 * so on stderr and does as MISHAP names:
 *
 *   kill    ends the process with SIGKILL, halfway through a write
 *   stop    suspends it there instead
 *   full    fails that step and all later ones with ENOSPC
 *
 * With MISHAP_NO_LOCKS a lock excludes nobody, as on some network file systems. With MISHAP_BROKEN_PIPE a socket is
 * closed to sending, by a call that does not hold back SIGPIPE, as in some builds of libcurl. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#endif
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) (__extension__(__typeof__(&(name))) dlsym(RTLD_NEXT, #name))

static bool is_watched(const char *path) {
    const char *folder = getenv("MISHAP_FOLDER");
    return folder && strncmp(path, folder, strlen(folder)) == 0;
}

static bool is_watched_file(int descriptor) {
    char link[32], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return readlink(link, path, sizeof path - 1) > 0 && is_watched(path);
}

static bool fails(bool is_step) {
    static atomic_long steps;
    const char *mishap = getenv("MISHAP"), *step = getenv("MISHAP_STEP");
    if (!is_step || !mishap || !step)
        return false;
    long beyond = ++steps - strtol(step, NULL, 10);
    if (beyond == 0)
        fputs("mishap\n", stderr);
    if (beyond >= 0 && strcmp(mishap, "full") == 0) {
        errno = ENOSPC;
        return true;
    }
    if (beyond == 0)
        raise(strcmp(mishap, "kill") == 0 ? SIGKILL : SIGSTOP);
    return false;
}

/* A write of more than a byte takes two steps. */
static size_t part_of(int descriptor, size_t size) {
    static _Thread_local bool is_second_half;
    if (size < 2 || !is_watched_file(descriptor))
        return size;
    is_second_half = !is_second_half;
    return is_second_half ? size / 2 : size;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

ssize_t write(int descriptor, const void *data, size_t size) {
    return fails(is_watched_file(descriptor)) ? -1 : REAL(write)(descriptor, data, part_of(descriptor, size));
}

ssize_t pwrite64(int descriptor, const void *data, size_t size, off64_t offset) {
    /* A header is written over in one piece. */
    struct stat status;
    bool appends = fstat(descriptor, &status) == 0 && offset >= status.st_size;
    if (fails(is_watched_file(descriptor)))
        return -1;
    return REAL(pwrite64)(descriptor, data, appends ? part_of(descriptor, size) : size, offset);
}

ssize_t pwrite(int descriptor, const void *data, size_t size, off_t offset) {
    return pwrite64(descriptor, data, size, offset);
}

int ftruncate64(int descriptor, off64_t size) {
    return fails(is_watched_file(descriptor)) ? -1 : REAL(ftruncate64)(descriptor, size);
}

int ftruncate(int descriptor, off_t size) {
    return ftruncate64(descriptor, size);
}

/* Nothing here outlasts the machine, so it need not wait for the disk. */
int fsync(int descriptor) {
    return fails(is_watched_file(descriptor)) ? -1 : 0;
}

int mkdir(const char *path, mode_t mode) {
    return fails(is_watched(path) && access(path, F_OK) != 0) ? -1 : REAL(mkdir)(path, mode);
}

int rename(const char *from, const char *to) {
    return fails(is_watched(to)) ? -1 : REAL(rename)(from, to);
}

int symlink(const char *target, const char *path) {
    return fails(is_watched(path)) ? -1 : REAL(symlink)(target, path);
}

int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags) {
    return fails(is_watched(to)) ? -1 : REAL(linkat)(from_folder, from, to_folder, to, flags);
}

int flock(int descriptor, int operation) {
    return getenv("MISHAP_NO_LOCKS") ? 0 : REAL(flock)(descriptor, operation);
}

ssize_t send(int socket, const void *data, size_t size, int flags) {
    if (!getenv("MISHAP_BROKEN_PIPE"))
        return REAL(send)(socket, data, size, flags);
    shutdown(socket, SHUT_WR);
    return REAL(send)(socket, data, size, 0);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
