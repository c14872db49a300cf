/* Many small allocations with one lifetime. A zeroed arena is empty and ready. */
#ifndef HX_BASE_ARENA_H
#define HX_BASE_ARENA_H

#include "base/error.h"

typedef struct hx_arena {
    struct hx_arena_block *blocks;
    size_t allocated; /* bytes taken from the heap, for callers that enforce a limit */
} hx_arena;

/* Zeroed and aligned for any type. Each returns NULL when memory runs out. */
void *hx_arena_alloc(hx_arena *arena, size_t count, size_t size);
void *hx_arena_copy(hx_arena *arena, const void *items, size_t count, size_t size);
/* Copies exactly `size` bytes and adds a NUL. */
char *hx_arena_strndup(hx_arena *arena, const char *text, size_t size);
HX_PRINTF(2, 3) char *hx_arena_format(hx_arena *arena, const char *format, ...);
void hx_arena_free(hx_arena *arena);

#endif
