#include "system.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/os/machine.h"
#include "base/os/variable_windows.h"

#include <winioctl.h>

static hearth_error *failure(DWORD code, const char *action, const char *path) {
    return code ? hx_error_as(hx_windows_error(code, action, path), HEARTH_SYSTEM) : NULL;
}

const char *hx_net_variable(const char *name) {
    return hx_windows_variable(name);
}

/* Not HOME, which Python and Ollama ignore here too. */
const char *hx_net_home(void) {
    return hx_net_variable("USERPROFILE");
}

void hx_net_sleep(double seconds) {
    Sleep((DWORD)ceil(1000 * seconds));
}

bool hx_net_mute_broken_pipes(void) {
    return false;
}

void hx_net_unmute_broken_pipes(bool is_muted) {
    (void)is_muted;
}

static HANDLE handle_of(const hx_net_file *file) {
    return LongToHandle(file->descriptor);
}

static hearth_error *open_with(const char *path, DWORD access, hx_net_file *file) {
    HANDLE handle = hx_windows_open(path, access, OPEN_ALWAYS, FILE_FLAG_OPEN_REPARSE_POINT);
    if (handle == INVALID_HANDLE_VALUE)
        return failure(GetLastError(), "write", path);
    *file = (hx_net_file){path, HandleToLong(handle)};
    return NULL;
}

hearth_error *hx_net_file_open(const char *path, hx_net_file *file) {
    return open_with(path, GENERIC_READ | GENERIC_WRITE, file);
}

hearth_error *hx_net_file_open_lock(const char *path, hx_net_file *file) {
    return open_with(path, GENERIC_READ, file);
}

/* The first byte, which is what huggingface_hub locks. */
bool hx_net_file_try_lock(const hx_net_file *file, bool exclusive) {
    DWORD flags = LOCKFILE_FAIL_IMMEDIATELY | (exclusive ? LOCKFILE_EXCLUSIVE_LOCK : 0);
    return LockFileEx(handle_of(file), flags, 0, 1, 0, &(OVERLAPPED){0}) || GetLastError() != ERROR_LOCK_VIOLATION;
}

hearth_error *hx_net_file_read(const hx_net_file *file, uint64_t offset, void *data, size_t size) {
    HX_TRY(failure(hx_windows_seek(handle_of(file), offset), "read", file->path));
    for (size_t done = 0, count; done < size; done += count) {
        HX_TRY(failure(hx_windows_read(handle_of(file), (char *)data + done, size - done, &count), "read", file->path));
        if (count == 0)
            return hx_error(HEARTH_SYSTEM, "cannot read %s: another program cut it short", file->path);
    }
    return NULL;
}

hearth_error *hx_net_file_write(const hx_net_file *file, uint64_t offset, const void *data, size_t size) {
    HX_TRY(failure(hx_windows_seek(handle_of(file), offset), "write", file->path));
    return failure(hx_windows_write(handle_of(file), data, size), "write", file->path);
}

hearth_error *hx_net_file_resize(const hx_net_file *file, uint64_t size) {
    DWORD unused;
    /* Otherwise NTFS would write out the zeros. */
    if (size)
        DeviceIoControl(handle_of(file), FSCTL_SET_SPARSE, NULL, 0, NULL, 0, &unused, NULL);
    HX_TRY(failure(hx_windows_seek(handle_of(file), size), "write", file->path));
    return SetEndOfFile(handle_of(file)) ? NULL : failure(GetLastError(), "write", file->path);
}

hearth_error *hx_net_file_publish(const hx_net_file *file, const char *path) {
    if (!FlushFileBuffers(handle_of(file)))
        return failure(GetLastError(), "write", file->path);
    return failure(hx_windows_rename(file->path, path), "write", path);
}

void hx_net_file_close(hx_net_file *file) {
    if (file->path)
        CloseHandle(handle_of(file));
    *file = (hx_net_file){0};
}

static DWORD make_hard_link(const char *path, const char *source) {
    hx_wide_path wide, wide_source;
    bool is_made =
        hx_widen_path(path, wide) && hx_widen_path(source, wide_source) && CreateHardLinkW(wide, wide_source, NULL);
    return is_made ? 0 : GetLastError();
}

/* A symbolic link needs a privilege that most users lack. */
hearth_error *hx_net_link(const char *path, const char *target, const char *source) {
    (void)target;
    DWORD code = make_hard_link(path, source);
    if (code == ERROR_ALREADY_EXISTS && hx_error_ignore(hx_file_remove(path))) {
        code = make_hard_link(path, source);
        code = code == ERROR_ALREADY_EXISTS ? 0 : code; /* another process was quicker */
    }
    return code ? failure(hx_windows_rename(source, path), "write", path) : NULL;
}

bool hx_net_is_hard_linked(const char *path) {
    HANDLE handle = hx_windows_open(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, 0);
    if (handle == INVALID_HANDLE_VALUE)
        return false;
    BY_HANDLE_FILE_INFORMATION about;
    bool is_linked = GetFileInformationByHandle(handle, &about) && about.nNumberOfLinks > 1;
    CloseHandle(handle);
    return is_linked;
}

/* How the file system stores a symbolic link. A junction is the same without `flags`. */
typedef struct link_record {
    DWORD tag;
    WORD size, reserved, target_offset, target_size, shown_offset, shown_size;
    wchar_t flags_and_names[MAXIMUM_REPARSE_DATA_BUFFER_SIZE / sizeof(wchar_t)];
} link_record;

/* huggingface_hub does make links where it may. Returns the target, inside `record`, or NULL. */
static const wchar_t *read_link(const char *path, link_record *record) {
    HANDLE handle = hx_windows_open(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, FILE_FLAG_OPEN_REPARSE_POINT);
    if (handle == INVALID_HANDLE_VALUE)
        return NULL;
    DWORD size;
    bool is_read = DeviceIoControl(handle, FSCTL_GET_REPARSE_POINT, NULL, 0, record, MAXIMUM_REPARSE_DATA_BUFFER_SIZE,
                                   &size, NULL);
    CloseHandle(handle);
    if (!is_read || (record->tag != IO_REPARSE_TAG_SYMLINK && record->tag != IO_REPARSE_TAG_MOUNT_POINT))
        return NULL;
    size_t start =
        (record->target_offset + (record->tag == IO_REPARSE_TAG_SYMLINK ? sizeof(DWORD) : 0)) / sizeof(wchar_t);
    size_t end = start + record->target_size / sizeof(wchar_t);
    if (end >= HX_COUNT(record->flags_and_names))
        return NULL;
    record->flags_and_names[end] = L'\0';
    return record->flags_and_names + start;
}

bool hx_net_is_link(const char *path) {
    link_record record;
    return read_link(path, &record) != NULL;
}

bool hx_net_read_link(const char *path, char *target, size_t size) {
    link_record record;
    const wchar_t *wide = read_link(path, &record);
    return wide && WideCharToMultiByte(CP_UTF8, 0, wide, -1, target, (int)size, NULL, NULL);
}

bool hx_net_remove_folder(const char *path) {
    hx_wide_path wide;
    return hx_widen_path(path, wide) && RemoveDirectoryW(wide);
}

const char *hx_net_temporary_folder(void) {
    static const char *const names[] = {"TMPDIR", "TMP", "TEMP", "USERPROFILE"};
    const char *folder = NULL;
    for (size_t i = 0; i < HX_COUNT(names) && !folder; i++)
        folder = hx_net_variable(names[i]);
    return folder ? folder : ".";
}

hearth_error *hx_net_make_unique_folder(char *path) {
    static const char letters[] = "0123456789abcdefghijklmnopqrstuvwxyz";
    DWORD code = ERROR_ALREADY_EXISTS;
    for (int tries = 0; tries < 100 && code == ERROR_ALREADY_EXISTS; tries++) {
        for (char *at = path + strlen(path) - strlen("XXXXXX"); *at; at++)
            *at = letters[hx_entropy() % strlen(letters)];
        code = hx_windows_create_folder(path, true);
    }
    return failure(code, "make", path);
}

void hx_net_remove_tree(const char *path) {
    hx_arena arena = {0};
    const char **names;
    size_t count = 0;
    if (!hx_net_is_link(path) && hx_path_kind_of(path) == HX_PATH_FOLDER)
        hx_error_ignore(hx_folder_list(&arena, path, &names, &count));
    for (size_t i = 0; i < count; i++) {
        const char *inside = hx_path_join(&arena, path, names[i]);
        if (inside)
            hx_net_remove_tree(inside);
    }
    hx_arena_free(&arena);
    if (!hx_net_remove_folder(path))
        hx_error_ignore(hx_file_remove(path));
}
