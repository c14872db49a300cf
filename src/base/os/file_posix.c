#include "base/os/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/os/file_parts.h"
#include "base/os/posix.h"

#ifdef __APPLE__
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#endif

hearth_error *hx_system_error(int code, const char *action, const char *subject) {
    bool is_absent = code == ENOENT || code == ENOTDIR;
    hearth_status status = is_absent ? HEARTH_NOT_FOUND : code == ENOMEM ? HEARTH_OUT_OF_MEMORY : HEARTH_SYSTEM;
#if defined(__APPLE__) || defined(__ANDROID__) /* whose reasons are in English in any locale */
    return hx_error(status, "cannot %s %s: %s", action, subject, strerror(code));
#else
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return hx_no_memory();
    hearth_error *error = hx_error(status, "cannot %s %s: %s", action, subject, strerror_l(code, plain));
    freelocale(plain);
    return error;
#endif
}

static int64_t nanoseconds(struct timespec time) {
    /* Unsigned, so that a date centuries away wraps around. */
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}

hx_file_identity hx_identity_from(const struct stat *status) {
    return (hx_file_identity){(uint64_t)status->st_dev, status->st_ino, (uint64_t)status->st_size,
                              nanoseconds(status->st_mtim), nanoseconds(status->st_ctim)};
}

hx_path_kind hx_path_kind_of(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0)
        return HX_PATH_MISSING;
    return S_ISREG(status.st_mode) ? HX_PATH_FILE : S_ISDIR(status.st_mode) ? HX_PATH_FOLDER : HX_PATH_OTHER;
}

hearth_error *hx_path_examine(const char *path, hx_path_kind *kind) {
    *kind = hx_path_kind_of(path);
    /* A sandbox refuses to speak of the files beside one that it grants. */
    bool is_settled = *kind != HX_PATH_MISSING || errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG ||
                      errno == ELOOP || errno == EACCES || errno == EPERM;
    return is_settled ? NULL : hx_system_error(errno, "open", path);
}

hearth_error *hx_file_identify(const char *path, hx_file_identity *identity) {
    struct stat status;
    *identity = (hx_file_identity){0};
    if (stat(path, &status) != 0)
        return hx_system_error(errno, "open", path);
    *identity = hx_identity_from(&status);
    return NULL;
}

static hearth_error *read_some(void *descriptor, const char *path, void *bytes, size_t capacity, size_t *count) {
    ssize_t received;
    while ((received = read(*(int *)descriptor, bytes, HX_MIN(capacity, HX_LARGEST_TRANSFER))) < 0)
        if (errno != EINTR)
            return hx_system_error(errno, "read", path);
    *count = (size_t)received;
    return NULL;
}

hearth_error *hx_file_read(const char *path, size_t limit, hx_buffer *content) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (descriptor < 0)
        return hx_system_error(errno, "open", path);
    struct stat status;
    uint64_t size = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
    hearth_error *error = hx_read_to_end(&(hx_open_input){path, size, read_some, &descriptor}, limit, content);
    close(descriptor);
    return error;
}

hearth_error *hx_file_read_start(const char *path, void *bytes, size_t capacity, size_t *size) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    ssize_t count = descriptor < 0 ? -1 : pread(descriptor, bytes, capacity, 0);
    hearth_error *error = count < 0 ? hx_system_error(errno, "read", path) : NULL;
    *size = count < 0 ? 0 : (size_t)count;
    if (descriptor >= 0)
        close(descriptor);
    return error;
}

hearth_error *hx_file_remove(const char *path) {
    return unlink(path) == 0 ? NULL : hx_system_error(errno, "remove", path);
}

void hx_file_touch(const char *path) {
    utimensat(AT_FDCWD, path, (struct timespec[]){{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_OMIT}}, 0);
}

static hearth_error *create_one_folder(const char *path, mode_t mode) {
    if (mkdir(path, mode) == 0)
        return NULL;
    int code = errno == EEXIST ? ENOTDIR : errno;
    if (hx_path_kind_of(path) == HX_PATH_FOLDER)
        return NULL;
    return hx_error_as(hx_system_error(code, "create the folder", path), HEARTH_SYSTEM);
}

static hearth_error *create_folders(const char *path, mode_t mode) {
    if (hx_path_kind_of(path) == HX_PATH_FOLDER)
        return NULL;
    char *partial = hx_strdup(path);
    if (!partial)
        return hx_no_memory();
    hearth_error *error = NULL;
    for (char *slash = strchr(partial + (*path == '/'), '/'); slash && !error; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        error = create_one_folder(partial, slash[1] ? 0777 : mode);
        *slash = '/';
    }
    hx_free(partial);
    return error ? error : create_one_folder(path, mode);
}

hearth_error *hx_folder_create(const char *path) {
    return create_folders(path, 0777);
}

hearth_error *hx_folder_create_private(const char *path) {
    return create_folders(path, 0700);
}

static hearth_error *read_names(DIR *folder, const char *path, hx_name_list *list) {
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry)
            return errno ? hx_system_error(errno, "list", path) : NULL;
        HX_TRY(hx_name_list_add(list, entry->d_name));
    }
}

hearth_error *hx_folder_read_names(const char *path, hx_name_list *list) {
    DIR *folder = opendir(path);
    if (!folder)
        return hx_system_error(errno, "list", path);
    hearth_error *error = read_names(folder, path, list);
    closedir(folder);
    return error;
}

uint64_t hx_folder_free_space(const char *path) {
    struct statvfs status;
    /* Some network and virtual file systems report no blocks at all. */
    if (statvfs(path, &status) != 0 || status.f_blocks == 0)
        return UINT64_MAX;
    return (uint64_t)status.f_bavail * status.f_frsize;
}
