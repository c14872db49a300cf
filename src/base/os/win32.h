/* What the Windows files share. */
#ifndef HX_BASE_OS_WIN32_H
#define HX_BASE_OS_WIN32_H

#include <windows.h>

#include "base/os/file.h"

#ifndef ERROR_DIRECTORY_NOT_SUPPORTED /* which older headers lack */
#define ERROR_DIRECTORY_NOT_SUPPORTED 336L
#endif

/* "cannot ACTION SUBJECT: REASON", for a value of GetLastError. */
HX_NEVER_NULL hearth_error *hx_windows_error(DWORD code, const char *action, const char *subject);

/* These give text for hx_free, or NULL and a value for GetLastError. */
char *hx_narrow(const wchar_t *text);
wchar_t *hx_widen(const char *text);

/* Room for the longest that Windows takes, so that looking at a path never fails for lack of memory. */
enum { HX_WIDE_PATH_SIZE = 32768 };
typedef wchar_t hx_wide_path[HX_WIDE_PATH_SIZE];
/* Makes it absolute, and of the form that has no limit of 260 characters. On failure GetLastError says why. */
bool hx_widen_path(const char *path, hx_wide_path wide);

/* As CreateFileW. It opens folders too, and leaves others free to write, rename and delete, as POSIX does. The name
 * "/dev/stdin" is standard input. */
HANDLE hx_windows_open(const char *path, DWORD access, DWORD disposition, DWORD flags);
/* Likewise makes a file that must be new, or a folder. A private one admits only this user. */
HANDLE hx_windows_create_file(const char *path, DWORD access, bool is_private);
hx_path_kind hx_windows_kind_of(HANDLE file);

/* These return 0, or a value of GetLastError. */
DWORD hx_windows_create_folder(const char *path, bool is_private);
DWORD hx_windows_identify(HANDLE file, hx_file_identity *identity);
/* Replaces `to`. */
DWORD hx_windows_rename(const char *from, const char *to);
/* From the file's position. `count` is 0 at its end. */
DWORD hx_windows_read(HANDLE file, void *bytes, size_t capacity, size_t *count);
DWORD hx_windows_write(HANDLE file, const void *bytes, size_t size);
DWORD hx_windows_seek(HANDLE file, uint64_t offset);

/* Windows counts tenths of a microsecond from 1601. */
#define HX_TICKS_BEFORE_1970 116444736000000000

static inline int64_t hx_nanoseconds_from_ticks(int64_t ticks) {
    /* Unsigned, so that a date centuries away wraps around. */
    return (int64_t)(((uint64_t)ticks - HX_TICKS_BEFORE_1970) * 100);
}

static inline int64_t hx_ticks_from_nanoseconds(int64_t nanoseconds) {
    return nanoseconds / 100 + HX_TICKS_BEFORE_1970;
}

#endif
