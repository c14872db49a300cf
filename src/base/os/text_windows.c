/* Between Windows' UTF-16 and our UTF-8: text, paths and the reasons for errors. */
#include "base/os/win32.h"

#include <string.h>
#include <wchar.h>

#include "base/memory.h"

static void *allocate(size_t count, size_t size) {
    void *block = hx_alloc(count, size);
    if (!block)
        SetLastError(ERROR_NOT_ENOUGH_MEMORY);
    return block;
}

char *hx_narrow(const wchar_t *text) {
    int size = WideCharToMultiByte(CP_UTF8, 0, text, -1, NULL, 0, NULL, NULL);
    char *narrow = size ? allocate((size_t)size, 1) : NULL;
    if (narrow)
        WideCharToMultiByte(CP_UTF8, 0, text, -1, narrow, size, NULL, NULL);
    return narrow;
}

wchar_t *hx_widen(const char *text) {
    int count = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, NULL, 0);
    wchar_t *wide = count ? allocate((size_t)count, sizeof *wide) : NULL;
    if (wide)
        MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, count);
    return wide;
}

static bool fail_with(DWORD code) {
    SetLastError(code);
    return false;
}

/* The prefix that lifts the limit also turns off the reading of "/" and "..", so those are resolved first. */
bool hx_widen_path(const char *path, hx_wide_path wide) {
    enum { PREFIX_ROOM = 8, CAPACITY = HX_WIDE_PATH_SIZE - PREFIX_ROOM };
    hx_wide_path given;
    if (!*path)
        return fail_with(ERROR_PATH_NOT_FOUND);
    if (!MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, given, CAPACITY))
        return fail_with(GetLastError() == ERROR_NO_UNICODE_TRANSLATION ? GetLastError() : ERROR_INVALID_NAME);
    DWORD size = GetFullPathNameW(given, CAPACITY, wide + PREFIX_ROOM, NULL);
    if (size == 0 || size >= CAPACITY)
        return fail_with(ERROR_INVALID_NAME);
    const wchar_t *rest = wide + PREFIX_ROOM, *prefix = L"\\\\?\\";
    if (wcsncmp(rest, prefix, 4) == 0 || wcsncmp(rest, L"\\\\.\\", 4) == 0) {
        prefix = L"";
    } else if (rest[0] == L'\\') {
        prefix = L"\\\\?\\UNC";
        rest++;
    }
    wmemcpy(wide, prefix, wcslen(prefix));
    wmemmove(wide + wcslen(prefix), rest, wcslen(rest) + 1);
    return true;
}

/* The usual failures read as they do on other systems, and in English whatever the user's language. */
static const struct known_failure {
    DWORD code;
    hearth_status status;
    const char *reason;
} known_failures[] = {
    {ERROR_FILE_NOT_FOUND, HEARTH_NOT_FOUND, "No such file or directory"},
    {ERROR_PATH_NOT_FOUND, HEARTH_NOT_FOUND, "No such file or directory"},
    {ERROR_INVALID_DRIVE, HEARTH_NOT_FOUND, "No such drive"},
    {ERROR_BAD_NETPATH, HEARTH_NOT_FOUND, "No such server"},
    {ERROR_BAD_NET_NAME, HEARTH_NOT_FOUND, "No such share"},
    {ERROR_INVALID_NAME, HEARTH_NOT_FOUND, "Windows allows no such name"},
    {ERROR_NO_UNICODE_TRANSLATION, HEARTH_NOT_FOUND, "The name is not UTF-8"},
    {ERROR_DIRECTORY, HEARTH_NOT_FOUND, "Not a directory"},
    {ERROR_DIRECTORY_NOT_SUPPORTED, HEARTH_SYSTEM, "Is a directory"},
    {ERROR_ACCESS_DENIED, HEARTH_SYSTEM, "Permission denied, or a program has it open"},
    {ERROR_SHARING_VIOLATION, HEARTH_SYSTEM, "Another program has it open"},
    {ERROR_USER_MAPPED_FILE, HEARTH_SYSTEM, "A running program has it loaded"},
    {ERROR_DISK_FULL, HEARTH_SYSTEM, "No space left on device"},
    {ERROR_HANDLE_DISK_FULL, HEARTH_SYSTEM, "No space left on device"},
    {ERROR_NOT_ENOUGH_MEMORY, HEARTH_OUT_OF_MEMORY, "Cannot allocate memory"},
    {ERROR_OUTOFMEMORY, HEARTH_OUT_OF_MEMORY, "Cannot allocate memory"},
    {ERROR_COMMITMENT_LIMIT, HEARTH_OUT_OF_MEMORY, "Cannot allocate memory"},
    {ERROR_MOD_NOT_FOUND, HEARTH_NOT_FOUND, "It, or a library that it needs, was not found"},
    {ERROR_BAD_EXE_FORMAT, HEARTH_SYSTEM, "It is no library for this kind of processor"},
};

static const struct known_failure *find_known(DWORD code) {
    for (size_t i = 0; i < HX_COUNT(known_failures); i++)
        if (known_failures[i].code == code)
            return &known_failures[i];
    return NULL;
}

static void append_reason(DWORD code, hx_buffer *reason) {
    const struct known_failure *known = find_known(code);
    if (known) {
        hx_buffer_append_text(reason, known->reason);
        return;
    }
    const DWORD flags = FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK;
    wchar_t wide[512] = L"";
    DWORD size =
        FormatMessageW(flags, NULL, code, MAKELANGID(LANG_ENGLISH, SUBLANG_ENGLISH_US), wide, HX_COUNT(wide), NULL);
    if (!size)
        size = FormatMessageW(flags, NULL, code, 0, wide, HX_COUNT(wide), NULL);
    while (size && wcschr(L". \r\n", wide[size - 1]))
        wide[--size] = L'\0';
    char *text = size ? hx_narrow(wide) : NULL;
    hx_buffer_format(reason, "%s (Windows error %lu)", text ? text : "It failed", code);
    hx_free(text);
}

hearth_error *hx_windows_error(DWORD code, const char *action, const char *subject) {
    const struct known_failure *known = find_known(code);
    hx_buffer reason = {0};
    append_reason(code, &reason);
    hearth_error *error = reason.failed ? hx_no_memory()
                                        : hx_error(known ? known->status : HEARTH_SYSTEM, "cannot %s %s: %s", action,
                                                   subject, reason.data);
    hx_buffer_free(&reason);
    return error;
}
