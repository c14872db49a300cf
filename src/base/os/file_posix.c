#include "base/os/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/os/posix.h"

hearth_error *hx_system_error(int code, const char *action, const char *subject) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return hx_no_memory();
    bool is_absent = code == ENOENT || code == ENOTDIR;
    hearth_status status = is_absent ? HEARTH_NOT_FOUND : code == ENOMEM ? HEARTH_OUT_OF_MEMORY : HEARTH_SYSTEM;
    hearth_error *error = hx_error(status, "cannot %s %s: %s", action, subject, strerror_l(code, plain));
    freelocale(plain);
    return error;
}

static int64_t nanoseconds(struct timespec time) {
    /* Unsigned, so that a date centuries away wraps around. */
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}

hx_file_identity hx_identity_from(const struct stat *status) {
    return (hx_file_identity){status->st_dev, status->st_ino, (uint64_t)status->st_size, nanoseconds(status->st_mtim),
                              nanoseconds(status->st_ctim)};
}

hx_path_kind hx_path_kind_of(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0)
        return HX_PATH_MISSING;
    return S_ISREG(status.st_mode) ? HX_PATH_FILE : S_ISDIR(status.st_mode) ? HX_PATH_FOLDER : HX_PATH_OTHER;
}

hearth_error *hx_file_identify(const char *path, hx_file_identity *identity) {
    struct stat status;
    *identity = (hx_file_identity){0};
    if (stat(path, &status) != 0)
        return hx_system_error(errno, "open", path);
    *identity = hx_identity_from(&status);
    return NULL;
}

char *hx_path_join(hx_arena *arena, const char *folder, const char *name) {
    bool needs_slash = *folder && !hx_string_ends_with(hx_string_of(folder), "/");
    return hx_arena_format(arena, "%s%s%s", folder, needs_slash ? "/" : "", name);
}

static size_t without_final_slashes(const char *path, size_t size) {
    while (size > 1 && path[size - 1] == '/')
        size--;
    return size;
}

char *hx_path_parent(hx_arena *arena, const char *path) {
    size_t size = without_final_slashes(path, strlen(path));
    while (size > 0 && path[size - 1] != '/')
        size--;
    return size ? hx_arena_strndup(arena, path, without_final_slashes(path, size)) : hx_arena_strndup(arena, ".", 1);
}

const char *hx_path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static hearth_error *read_to_end(int descriptor, const char *path, size_t limit, hx_buffer *content) {
    struct stat status;
    if (fstat(descriptor, &status) == 0 && status.st_size > 0 && (uint64_t)status.st_size <= limit)
        hx_buffer_reserve(content, (size_t)status.st_size + 1);
    for (size_t total = 0; total <= limit;) {
        bool is_full = content->capacity - content->size <= 1;
        if (!hx_buffer_reserve(content, is_full ? 4096 : 0))
            return hx_no_memory();
        ssize_t count = read(descriptor, content->data + content->size, content->capacity - content->size - 1);
        if (count == 0)
            return NULL;
        if (count < 0 && errno != EINTR)
            return hx_system_error(errno, "read", path);
        if (count > 0) {
            total += (size_t)count;
            content->size += (size_t)count;
            content->data[content->size] = '\0';
        }
    }
    return hx_error(HEARTH_INVALID_INPUT, "%s is larger than the limit of %s; check that it is the right file", path,
                    hx_format_bytes(limit).text);
}

hearth_error *hx_file_read(const char *path, size_t limit, hx_buffer *content) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (descriptor < 0)
        return hx_system_error(errno, "open", path);
    hearth_error *error = read_to_end(descriptor, path, limit, content);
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

typedef struct name_list {
    const char **names;
    size_t count, capacity;
} name_list;

static hearth_error *read_names(DIR *folder, const char *path, hx_arena *arena, name_list *list) {
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry)
            return errno ? hx_system_error(errno, "list", path) : NULL;
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        const char *name = hx_arena_strndup(arena, entry->d_name, strlen(entry->d_name));
        if (!name || !HX_RESERVE(list->names, list->capacity, list->count + 1))
            return hx_no_memory();
        list->names[list->count++] = name;
    }
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

hearth_error *hx_folder_list(hx_arena *arena, const char *path, const char ***names, size_t *count) {
    *names = NULL;
    *count = 0;
    DIR *folder = opendir(path);
    if (!folder)
        return hx_system_error(errno, "list", path);
    name_list list = {0};
    hearth_error *error = read_names(folder, path, arena, &list);
    closedir(folder);
    const char **sorted = error ? NULL : hx_arena_copy(arena, list.names, list.count, sizeof *list.names);
    hx_free(list.names);
    if (!sorted)
        return error ? error : hx_no_memory();
    qsort(sorted, list.count, sizeof *sorted, compare_names);
    *names = sorted;
    *count = list.count;
    return NULL;
}

uint64_t hx_folder_free_space(const char *path) {
    struct statvfs status;
    /* Some network and virtual file systems report no blocks at all. */
    if (statvfs(path, &status) != 0 || status.f_blocks == 0)
        return UINT64_MAX;
    return (uint64_t)status.f_bavail * status.f_frsize;
}
