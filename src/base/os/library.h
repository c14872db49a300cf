/* Shared libraries that are opened at run time, such as drivers. */
#ifndef HX_BASE_OS_LIBRARY_H
#define HX_BASE_OS_LIBRARY_H

#include "base/error.h"

typedef struct hx_library hx_library;
typedef void hx_function(void);

/* A bare name is looked for where the system keeps libraries. The library stays for the life of the process, since
 * drivers leave threads and exit handlers behind. Fails with HEARTH_DEVICE. */
hearth_error *hx_library_open(const char *name, hx_library **library);
/* NULL if it has none of that name. */
hx_function *hx_library_function(hx_library *library, const char *name);

#endif
