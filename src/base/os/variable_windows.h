/* The environment in UTF-8, for the network library and the command. It is a header so that the core library, which
 * reads no variable, holds none of it. */
#ifndef HX_BASE_OS_VARIABLE_WINDOWS_H
#define HX_BASE_OS_VARIABLE_WINDOWS_H

#include <string.h>

#include "base/memory.h"
#include "base/os/win32.h"

/* Takes the text over, and returns an equal one that lasts as long as the process. Each is held once. */
static inline const char *hx_keep_for_ever(char *text) {
    static SRWLOCK lock = SRWLOCK_INIT;
    static char **kept;
    static size_t count, capacity;
    AcquireSRWLockExclusive(&lock);
    size_t at = 0;
    while (at < count && strcmp(kept[at], text) != 0)
        at++;
    if (at == count && HX_RESERVE(kept, capacity, count + 1))
        kept[count++] = text;
    else
        hx_free(text);
    const char *lasting = at < count ? kept[at] : NULL;
    ReleaseSRWLockExclusive(&lock);
    return lasting;
}

/* NULL when unset or empty. The C library's getenv has the local code page, and misses what the host sets later. */
static inline const char *hx_windows_variable(const char *name) {
    wchar_t *wide_name = hx_widen(name);
    DWORD capacity = wide_name ? GetEnvironmentVariableW(wide_name, NULL, 0) : 0;
    wchar_t *wide = capacity ? hx_alloc(capacity, sizeof *wide) : NULL;
    DWORD size = wide ? GetEnvironmentVariableW(wide_name, wide, capacity) : 0;
    char *value = size && size < capacity ? hx_narrow(wide) : NULL;
    hx_free(wide_name);
    hx_free(wide);
    return value ? hx_keep_for_ever(value) : NULL;
}

#endif
