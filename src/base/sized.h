/* The public structs that begin with their `size`. The caller may be built against an earlier or a later release, so
 * only what both sides know is copied. */
#ifndef HX_BASE_SIZED_H
#define HX_BASE_SIZED_H

#include <string.h>

#include "base/error.h"
#include "base/memory.h"

static inline hearth_error *hx_read_sized(void *known, size_t size, const size_t *given, size_t least,
                                          const char *type) {
    memset(known, 0, size);
    if (given && *given < least)
        return hx_error(HEARTH_INVALID_INPUT, "set the settings' size to sizeof(%s)", type);
    if (given)
        memcpy(known, given, HX_MIN(*given, size));
    return NULL;
}

/* `given` may be NULL, and what it lacks is zero. `last_of_first` is the last field that the struct had when it was
 * first released, and so never changes. */
#define HX_READ_SETTINGS(type, last_of_first, given, known)                   \
    hx_read_sized(known, sizeof(type), (const size_t *)(const type *){given}, \
                  offsetof(type, last_of_first) + sizeof((type *)0)->last_of_first, #type)

static inline void hx_give_result(hearth_result known, hearth_result *result) {
    known.size = result->size;
    memcpy(result, &known, HX_MIN(result->size, sizeof known));
}

#endif
