#include "base/os/library.h"

#include "base/os/win32.h"

hearth_error *hx_library_open(const char *name, hx_library **library) {
    /* A bare name is looked for beside the program and in System32, never in the current folder. A path's own
     * libraries are looked for beside it too. */
    bool is_bare = hx_path_name(name) == name;
    DWORD places = LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | (is_bare ? 0 : LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR), usual_mode;
    hx_wide_path wide;
    bool is_named =
        is_bare ? MultiByteToWideChar(CP_UTF8, 0, name, -1, wide, HX_WIDE_PATH_SIZE) : hx_widen_path(name, wide);
    DWORD code = GetLastError();
    *library = NULL;
    if (is_named) {
        /* Otherwise a damaged library brings up a dialog. */
        SetThreadErrorMode(SEM_FAILCRITICALERRORS, &usual_mode);
        *library = (hx_library *)LoadLibraryExW(wide, NULL, places);
        code = GetLastError();
        SetThreadErrorMode(usual_mode, NULL);
    }
    return *library ? NULL : hx_error_as(hx_windows_error(code, "load", name), HEARTH_DEVICE);
}

hx_function *hx_library_function(hx_library *library, const char *name) {
    return (hx_function *)GetProcAddress((HMODULE)library, name);
}
