#include "base/os/library.h"

#include <dlfcn.h>
#include <string.h>

hearth_error *hx_library_open(const char *name, hx_library **library) {
    *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (*library)
        return NULL;
    const char *reason = dlerror();
    return hx_error(HEARTH_DEVICE, "%s", reason ? reason : name);
}

hx_function *hx_library_function(hx_library *library, const char *name) {
    void *symbol = dlsym(library, name);
    hx_function *function;
    memcpy(&function, &symbol, sizeof function);
    return function;
}
