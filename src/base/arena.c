#include "base/arena.h"

#include <stdalign.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

enum { SMALLEST_BLOCK = 1 << 10, LARGEST_SHARED_BLOCK = 1 << 18 };

typedef struct hx_arena_block {
    struct hx_arena_block *next;
    size_t used, size;
    alignas(max_align_t) char data[];
} block;

/* Blocks grow with the arena. A large request gets its own, behind the current one, which goes on filling. */
static block *add_block(hx_arena *arena, size_t needed) {
    size_t shared_size = HX_MIN(HX_MAX(arena->allocated, SMALLEST_BLOCK), LARGEST_SHARED_BLOCK);
    bool is_large = needed > shared_size / 4;
    size_t size = is_large ? needed : shared_size, total;
    block *added = hx_add(sizeof *added, size, &total) ? hx_alloc(1, total) : NULL;
    if (!added)
        return NULL;
    block **link = is_large && arena->blocks ? &arena->blocks->next : &arena->blocks;
    added->size = size;
    added->next = *link;
    *link = added;
    arena->allocated += total;
    return added;
}

static void *take(hx_arena *arena, size_t bytes, size_t alignment) {
    block *from = arena->blocks;
    size_t start = from ? (from->used + alignment - 1) & ~(alignment - 1) : 0;
    if (!from || start > from->size || bytes > from->size - start) {
        from = add_block(arena, bytes);
        start = 0;
    }
    if (!from)
        return NULL;
    from->used = start + bytes;
    return from->data + start;
}

void *hx_arena_alloc(hx_arena *arena, size_t count, size_t size) {
    size_t bytes;
    return hx_multiply(count, size, &bytes) ? take(arena, HX_MAX(bytes, 1), alignof(max_align_t)) : NULL;
}

void *hx_arena_copy(hx_arena *arena, const void *items, size_t count, size_t size) {
    void *copy = hx_arena_alloc(arena, count, size);
    if (copy && count && size)
        memcpy(copy, items, count * size);
    return copy;
}

char *hx_arena_strndup(hx_arena *arena, const char *text, size_t size) {
    char *copy = size < SIZE_MAX ? take(arena, size + 1, 1) : NULL;
    if (copy && size)
        memcpy(copy, text, size);
    return copy;
}

char *hx_arena_format(hx_arena *arena, const char *format, ...) {
    hx_buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    hx_buffer_vformat(&text, format, arguments);
    va_end(arguments);
    char *copy = text.failed ? NULL : hx_arena_strndup(arena, text.data, text.size);
    hx_buffer_free(&text);
    return copy;
}

void hx_arena_free(hx_arena *arena) {
    /* The arena may itself live in one of its blocks. */
    block *current = arena->blocks;
    *arena = (hx_arena){0};
    while (current) {
        block *next = current->next;
        hx_free(current);
        current = next;
    }
}
