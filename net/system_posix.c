#include "system.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "base/os/posix.h"

static hearth_error *failure(const char *action, const char *path) {
    return hx_error_as(hx_system_error(errno, action, path), HEARTH_SYSTEM);
}

const char *hx_net_variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

const char *hx_net_home(void) {
    return hx_net_variable("HOME");
}

void hx_net_sleep(double seconds) {
    struct timespec time = {.tv_sec = (time_t)seconds};
    time.tv_nsec = (long)((seconds - (double)time.tv_sec) * 1e9);
    nanosleep(&time, NULL);
}

static sigset_t broken_pipe(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGPIPE);
    return set;
}

bool hx_net_mute_broken_pipes(void) {
#ifdef __APPLE__ /* where libcurl turns the signal off for each socket */
    return false;
#else
    sigset_t set = broken_pipe(), before;
    return pthread_sigmask(SIG_BLOCK, &set, &before) == 0 && !sigismember(&before, SIGPIPE);
#endif
}

void hx_net_unmute_broken_pipes(bool is_muted) {
    sigset_t set = broken_pipe();
    if (!is_muted)
        return;
#ifndef __APPLE__
    sigtimedwait(&set, NULL, &(struct timespec){0});
#endif
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}

static hearth_error *open_with(const char *path, int access, hx_net_file *file) {
    int descriptor = open(path, access | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (descriptor < 0)
        return failure("write", path);
    *file = (hx_net_file){path, descriptor};
    return NULL;
}

hearth_error *hx_net_file_open(const char *path, hx_net_file *file) {
    return open_with(path, O_RDWR, file);
}

hearth_error *hx_net_file_open_lock(const char *path, hx_net_file *file) {
    /* NFS locks only what is open for writing; elsewhere reading is enough for another user's file. */
    return open_with(path, access(path, W_OK) != 0 && errno == EACCES ? O_RDONLY : O_RDWR, file);
}

bool hx_net_file_try_lock(const hx_net_file *file, bool exclusive) {
    return flock(file->descriptor, (exclusive ? LOCK_EX : LOCK_SH) | LOCK_NB) == 0 ||
           (errno != EWOULDBLOCK && errno != EINTR);
}

hearth_error *hx_net_file_read(const hx_net_file *file, uint64_t offset, void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t count = pread(file->descriptor, (char *)data + done, size - done, (off_t)(offset + done));
        if (count == 0)
            return hx_error(HEARTH_SYSTEM, "cannot read %s: another program cut it short", file->path);
        if (count < 0 && errno != EINTR)
            return failure("read", file->path);
        done += count > 0 ? (size_t)count : 0;
    }
    return NULL;
}

/* Growing past `ulimit -f` raises a signal that would end the host. */
static hearth_error *check_size_limit(const hx_net_file *file, uint64_t size) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY || size <= limit.rlim_cur)
        return NULL;
    errno = EFBIG;
    return failure("write", file->path);
}

hearth_error *hx_net_file_write(const hx_net_file *file, uint64_t offset, const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        /* A write that starts below the limit only comes short. */
        HX_TRY(check_size_limit(file, offset + done + 1));
        ssize_t count = pwrite(file->descriptor, (const char *)data + done, size - done, (off_t)(offset + done));
        if (count < 0 && errno != EINTR)
            return failure("write", file->path);
        done += count > 0 ? (size_t)count : 0;
    }
    return NULL;
}

hearth_error *hx_net_file_resize(const hx_net_file *file, uint64_t size) {
    HX_TRY(check_size_limit(file, size));
    return ftruncate(file->descriptor, (off_t)size) == 0 ? NULL : failure("write", file->path);
}

hearth_error *hx_net_file_publish(const hx_net_file *file, const char *path) {
    if (fsync(file->descriptor) != 0 && errno != EINVAL)
        return failure("write", file->path);
    return rename(file->path, path) == 0 ? NULL : failure("write", path);
}

void hx_net_file_close(hx_net_file *file) {
    if (file->path)
        close(file->descriptor);
    *file = (hx_net_file){0};
}

hearth_error *hx_net_link(const char *path, const char *target, const char *source) {
    if (symlink(target, path) == 0)
        return NULL;
    if (errno == EEXIST && (unlink(path) == 0 || errno == ENOENT) && (symlink(target, path) == 0 || errno == EEXIST))
        return NULL;
    if ((errno == EPERM || errno == EOPNOTSUPP || errno == ENOSYS) && rename(source, path) == 0)
        return NULL;
    return failure("write", path);
}

bool hx_net_is_link(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

bool hx_net_is_hard_linked(const char *path) {
    (void)path;
    return false;
}

bool hx_net_read_link(const char *path, char *target, size_t size) {
    ssize_t count = readlink(path, target, size);
    if (count < 0 || (size_t)count >= size)
        return false;
    target[count] = '\0';
    return true;
}

bool hx_net_remove_folder(const char *path) {
    return rmdir(path) == 0;
}

const char *hx_net_temporary_folder(void) {
    const char *folder = hx_net_variable("TMPDIR");
#ifdef __ANDROID__
    return folder ? folder : "/data/local/tmp";
#else
    return folder ? folder : "/tmp";
#endif
}

hearth_error *hx_net_make_unique_folder(char *path) {
    return mkdtemp(path) ? NULL : failure("make", path);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status;
    (void)kind;
    (void)place;
    return remove(path);
}

void hx_net_remove_tree(const char *path) {
    enum { OPEN_FOLDERS = 8 };
    nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}
