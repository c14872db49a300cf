#include "base/os/file.h"

#include <string.h>
#include <wchar.h>

#include "base/memory.h"
#include "base/os/file_parts.h"
#include "base/os/machine.h"
#include "base/os/win32.h"

/* Opening a named pipe only to look at it would use up its one connection. */
static bool is_named_pipe(const char *path) {
    const char prefix[] = "\\\\.\\pipe\\";
    return hx_string_equal_any_case((hx_string){path, HX_MIN(strlen(path), sizeof prefix - 1)}, hx_string_of(prefix));
}

hx_path_kind hx_path_kind_of(const char *path) {
    if (is_named_pipe(path))
        return HX_PATH_OTHER;
    HANDLE file = hx_windows_open(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, 0);
    if (file == INVALID_HANDLE_VALUE)
        return HX_PATH_MISSING;
    hx_path_kind kind = hx_windows_kind_of(file);
    CloseHandle(file);
    return kind;
}

hearth_error *hx_path_examine(const char *path, hx_path_kind *kind) {
    *kind = hx_path_kind_of(path);
    DWORD code = *kind == HX_PATH_MISSING ? GetLastError() : ERROR_SUCCESS;
    bool has_failed = code == ERROR_NOT_ENOUGH_MEMORY || code == ERROR_NO_SYSTEM_RESOURCES || code == ERROR_CRC ||
                      code == ERROR_IO_DEVICE || code == ERROR_NETNAME_DELETED || code == ERROR_UNEXP_NET_ERR;
    return has_failed ? hx_windows_error(code, "open", path) : NULL;
}

hearth_error *hx_file_identify(const char *path, hx_file_identity *identity) {
    *identity = (hx_file_identity){0};
    if (is_named_pipe(path))
        return NULL;
    HANDLE file = hx_windows_open(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, 0);
    if (file == INVALID_HANDLE_VALUE)
        return hx_windows_error(GetLastError(), "open", path);
    DWORD code = hx_windows_identify(file, identity);
    CloseHandle(file);
    return code ? hx_windows_error(code, "open", path) : NULL;
}

static hearth_error *read_some(void *file, const char *path, void *bytes, size_t capacity, size_t *count) {
    DWORD code = hx_windows_read(file, bytes, capacity, count);
    return code ? hx_windows_error(code, "read", path) : NULL;
}

hearth_error *hx_file_read(const char *path, size_t limit, hx_buffer *content) {
    HANDLE file = hx_windows_open(path, GENERIC_READ, OPEN_EXISTING, 0);
    if (file == INVALID_HANDLE_VALUE)
        return hx_windows_error(GetLastError(), "open", path);
    hx_file_identity identity;
    hx_windows_identify(file, &identity);
    hearth_error *error = hx_read_to_end(&(hx_open_input){path, identity.size, read_some, file}, limit, content);
    CloseHandle(file);
    return error;
}

hearth_error *hx_file_read_start(const char *path, void *bytes, size_t capacity, size_t *size) {
    *size = 0;
    HANDLE file = hx_windows_open(path, GENERIC_READ, OPEN_EXISTING, 0);
    if (file == INVALID_HANDLE_VALUE)
        return hx_windows_error(GetLastError(), "read", path);
    hearth_error *error = hx_windows_kind_of(file) == HX_PATH_OTHER ? hx_not_a_file(path, false)
                                                                    : read_some(file, path, bytes, capacity, size);
    CloseHandle(file);
    return error;
}

hearth_error *hx_file_remove(const char *path) {
    hx_wide_path wide;
    return hx_widen_path(path, wide) && DeleteFileW(wide) ? NULL : hx_windows_error(GetLastError(), "remove", path);
}

void hx_file_touch(const char *path) {
    HANDLE file = hx_windows_open(path, FILE_WRITE_ATTRIBUTES, OPEN_EXISTING, 0);
    if (file == INVALID_HANDLE_VALUE)
        return;
    LARGE_INTEGER now = {.QuadPart = hx_ticks_from_nanoseconds(hx_wall_clock_ns())};
    FILE_BASIC_INFO times = {.LastAccessTime = now, .ChangeTime = now};
    SetFileInformationByHandle(file, FileBasicInfo, &times, sizeof times);
    CloseHandle(file);
}

/* Recursion goes as deep as the path has missing parts. */
static hearth_error *create_folders(hx_arena *arena, const char *path, bool is_private) {
    if (hx_path_kind_of(path) == HX_PATH_FOLDER)
        return NULL;
    const char *parent = hx_path_parent(arena, path);
    if (!parent)
        return hx_no_memory();
    if (strlen(parent) < strlen(path))
        HX_TRY(create_folders(arena, parent, false));
    DWORD code = hx_windows_create_folder(path, is_private);
    if (!code || hx_path_kind_of(path) == HX_PATH_FOLDER)
        return NULL;
    code = code == ERROR_ALREADY_EXISTS ? ERROR_DIRECTORY : code;
    return hx_error_as(hx_windows_error(code, "create the folder", path), HEARTH_SYSTEM);
}

static hearth_error *create_folder(const char *path, bool is_private) {
    hx_arena arena = {0};
    hearth_error *error = create_folders(&arena, path, is_private);
    hx_arena_free(&arena);
    return error;
}

hearth_error *hx_folder_create(const char *path) {
    return create_folder(path, false);
}

hearth_error *hx_folder_create_private(const char *path) {
    return create_folder(path, true);
}

static hearth_error *read_names(HANDLE search, WIN32_FIND_DATAW *entry, const char *path, hx_name_list *list) {
    do {
        char *name = hx_narrow(entry->cFileName);
        hearth_error *error = name ? hx_name_list_add(list, name) : hx_no_memory();
        hx_free(name);
        HX_TRY(error);
    } while (FindNextFileW(search, entry));
    return GetLastError() == ERROR_NO_MORE_FILES ? NULL : hx_windows_error(GetLastError(), "list", path);
}

hearth_error *hx_folder_read_names(const char *path, hx_name_list *list) {
    const char *pattern = *path ? hx_path_join(list->arena, path, "*") : "";
    if (!pattern)
        return hx_no_memory();
    WIN32_FIND_DATAW entry;
    hx_wide_path wide;
    HANDLE search = hx_widen_path(pattern, wide) ? FindFirstFileW(wide, &entry) : INVALID_HANDLE_VALUE;
    DWORD code = GetLastError();
    if (search == INVALID_HANDLE_VALUE) {
        /* An empty root lacks even ".". */
        bool is_empty = code == ERROR_FILE_NOT_FOUND && hx_path_kind_of(path) == HX_PATH_FOLDER;
        return is_empty ? NULL : hx_windows_error(code, "list", path);
    }
    hearth_error *error = read_names(search, &entry, path, list);
    FindClose(search);
    return error;
}

uint64_t hx_folder_free_space(const char *path) {
    hx_wide_path wide;
    ULARGE_INTEGER spare, total;
    if (!hx_widen_path(path, wide))
        return UINT64_MAX;
    /* A share must end in a backslash. */
    size_t size = wcslen(wide);
    if (wide[size - 1] != L'\\' && size + 1 < HX_WIDE_PATH_SIZE)
        wmemcpy(wide + size, L"\\", 2);
    bool is_known = GetDiskFreeSpaceExW(wide, &spare, &total, NULL) && total.QuadPart;
    return is_known ? spare.QuadPart : UINT64_MAX;
}
