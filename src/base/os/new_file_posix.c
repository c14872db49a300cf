#include "base/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/os/file_parts.h"
#include "base/os/machine.h"
#include "base/os/posix.h"

struct hx_new_file {
    int descriptor;
    int failure;   /* the errno of a write that failed */
    bool is_named; /* `unfinished_path` exists */
    bool is_private;
    uint64_t size;
    struct timespec modified;
    const char *path, *unfinished_path;
    const char *descriptor_path; /* the only way to a file that has no name */
    hx_arena arena;
};

static hearth_error *write_error(const hx_new_file *file, int code) {
    return hx_error_as(hx_system_error(code, "write", file->path), HEARTH_SYSTEM);
}

static mode_t mode_of(const hx_new_file *file) {
    return file->is_private ? 0600 : 0666;
}

static bool open_unnamed(hx_new_file *file) {
#if defined(O_TMPFILE) && !defined(__ANDROID__) /* whose apps may not make the link that names it */
    const char *folder = hx_path_parent(&file->arena, file->path);
    file->descriptor = folder ? open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode_of(file)) : -1;
#endif
    if (file->descriptor < 0)
        return false;
    file->descriptor_path = hx_arena_format(&file->arena, "/proc/self/fd/%d", file->descriptor);
    if (file->descriptor_path && access(file->descriptor_path, F_OK) == 0)
        return true;
    close(file->descriptor);
    return false;
}

static hearth_error *open_new(hx_new_file *file, const char *path) {
    file->path = hx_arena_format(&file->arena, "%s", path);
    file->unfinished_path = hx_arena_format(&file->arena, "%s.%016" PRIx64 HX_UNFINISHED_SUFFIX, path, hx_entropy());
    if (!file->path || !file->unfinished_path)
        return hx_no_memory();
    if (open_unnamed(file))
        return NULL;
    file->descriptor = open(file->unfinished_path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode_of(file));
    file->is_named = file->descriptor >= 0;
    return file->is_named ? NULL : write_error(file, errno);
}

static hearth_error *create(const char *path, bool is_private, hx_new_file **file) {
    *file = hx_alloc(1, sizeof **file);
    if (!*file)
        return hx_no_memory();
    (*file)->descriptor = -1;
    (*file)->is_private = is_private;
    (*file)->modified.tv_nsec = UTIME_OMIT;
    hearth_error *error = open_new(*file, path);
    if (error) {
        hx_new_file_discard(*file);
        *file = NULL;
    }
    return error;
}

hearth_error *hx_new_file_create(const char *path, hx_new_file **file) {
    return create(path, false, file);
}

/* Writing past `ulimit -f` raises a signal that would end the host. */
static bool exceeds_size_limit(uint64_t size) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY && size > limit.rlim_cur;
}

hearth_error *hx_new_file_write(hx_new_file *file, const void *data, size_t size) {
    file->size += size;
    if (!file->failure && exceeds_size_limit(file->size))
        file->failure = EFBIG;
    for (size_t done = 0; done < size && !file->failure;) {
        ssize_t count = write(file->descriptor, (const char *)data + done, HX_MIN(size - done, HX_LARGEST_TRANSFER));
        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || errno != EINTR)
            file->failure = count == 0 ? ENOSPC : errno;
    }
    return file->failure ? write_error(file, file->failure) : NULL;
}

hearth_error *hx_new_file_rewrite_start(hx_new_file *file, const void *data, size_t size) {
    errno = ENOSPC; /* for a short write, which sets none */
    if (!file->failure && pwrite(file->descriptor, data, size, 0) != (ssize_t)size)
        file->failure = errno;
    return file->failure ? write_error(file, file->failure) : NULL;
}

void hx_new_file_set_modified(hx_new_file *file, int64_t modified_ns) {
    file->modified = (struct timespec){.tv_sec = modified_ns / 1000000000, .tv_nsec = modified_ns % 1000000000};
}

/* Returns an errno value, or 0. */
static int publish(hx_new_file *file) {
    if (futimens(file->descriptor, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, file->modified}) != 0)
        return errno;
    if (!file->is_private && fsync(file->descriptor) != 0 && errno != EINVAL)
        return errno;
    /* A link cannot replace a file, so the unfinished name comes first. */
    if (!file->is_named &&
        linkat(AT_FDCWD, file->descriptor_path, AT_FDCWD, file->unfinished_path, AT_SYMLINK_FOLLOW) != 0)
        return errno;
    file->is_named = rename(file->unfinished_path, file->path) != 0;
    return file->is_named ? errno : 0;
}

hearth_error *hx_new_file_commit(hx_new_file *file) {
    int failure = file->failure ? file->failure : publish(file);
    hearth_error *error = failure ? write_error(file, failure) : NULL;
    hx_new_file_discard(file);
    return error;
}

void hx_new_file_discard(hx_new_file *file) {
    if (!file)
        return;
    if (file->descriptor >= 0)
        close(file->descriptor);
    if (file->is_named)
        unlink(file->unfinished_path);
    hx_arena_free(&file->arena);
    hx_free(file);
}

hearth_error *hx_file_write_private(const char *path, const void *data, size_t size) {
    hx_new_file *file;
    HX_TRY(create(path, true, &file));
    /* Committing reports it again. */
    hx_error_ignore(hx_new_file_write(file, data, size));
    return hx_new_file_commit(file);
}
