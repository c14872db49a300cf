#include "base/os/file.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/os/machine.h"
#include "base/os/win32.h"

struct hx_new_file {
    HANDLE handle;
    DWORD failure; /* of a write */
    bool exists;   /* under `unfinished_path` */
    bool is_private, is_doomed;
    uint64_t size;
    FILE_BASIC_INFO times; /* a zero leaves one alone */
    const char *path, *unfinished_path;
    hx_arena arena;
};

static hearth_error *write_error(const hx_new_file *file, DWORD code) {
    return code ? hx_error_as(hx_windows_error(code, "write", file->path), HEARTH_SYSTEM) : NULL;
}

/* Windows deletes a doomed file when it is closed, even by the end of a killed process. */
static bool set_doomed(HANDLE handle, bool is_doomed) {
    FILE_DISPOSITION_INFO fate = {is_doomed};
    return SetFileInformationByHandle(handle, FileDispositionInfo, &fate, sizeof fate);
}

static hearth_error *open_new(hx_new_file *file, const char *path) {
    file->path = hx_arena_format(&file->arena, "%s", path);
    file->unfinished_path = hx_arena_format(&file->arena, "%s.%016" PRIx64 HX_UNFINISHED_SUFFIX, path, hx_entropy());
    if (!file->path || !file->unfinished_path)
        return hx_no_memory();
    file->handle = hx_windows_create_file(file->unfinished_path, GENERIC_WRITE | DELETE, file->is_private);
    if (file->handle == INVALID_HANDLE_VALUE)
        return write_error(file, GetLastError());
    file->exists = true;
    file->is_doomed = set_doomed(file->handle, true);
    return NULL;
}

static hearth_error *create(const char *path, bool is_private, hx_new_file **file) {
    *file = hx_alloc(1, sizeof **file);
    if (!*file)
        return hx_no_memory();
    (*file)->handle = INVALID_HANDLE_VALUE;
    (*file)->is_private = is_private;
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

static hearth_error *write_at(hx_new_file *file, uint64_t offset, const void *data, size_t size) {
    if (!file->failure)
        file->failure = hx_windows_seek(file->handle, offset);
    if (!file->failure)
        file->failure = hx_windows_write(file->handle, data, size);
    return write_error(file, file->failure);
}

hearth_error *hx_new_file_write(hx_new_file *file, const void *data, size_t size) {
    file->size += size;
    return write_at(file, file->size - size, data, size);
}

hearth_error *hx_new_file_rewrite_start(hx_new_file *file, const void *data, size_t size) {
    return write_at(file, 0, data, size);
}

void hx_new_file_set_modified(hx_new_file *file, int64_t modified_ns) {
    file->times.LastWriteTime.QuadPart = hx_ticks_from_nanoseconds(modified_ns);
}

static DWORD publish(hx_new_file *file) {
    if (!SetFileInformationByHandle(file->handle, FileBasicInfo, &file->times, sizeof file->times) ||
        (!file->is_private && !FlushFileBuffers(file->handle)) || (file->is_doomed && !set_doomed(file->handle, false)))
        return GetLastError();
    CloseHandle(file->handle);
    file->handle = INVALID_HANDLE_VALUE;
    DWORD code = hx_windows_rename(file->unfinished_path, file->path);
    file->exists = code != 0;
    return code;
}

hearth_error *hx_new_file_commit(hx_new_file *file) {
    hearth_error *error = write_error(file, file->failure ? file->failure : publish(file));
    hx_new_file_discard(file);
    return error;
}

void hx_new_file_discard(hx_new_file *file) {
    if (!file)
        return;
    if (file->handle != INVALID_HANDLE_VALUE)
        CloseHandle(file->handle);
    if (file->exists)
        hx_error_ignore(hx_file_remove(file->unfinished_path));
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
