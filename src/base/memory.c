#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#include "hearth.h"

static bool block_size(size_t count, size_t size, size_t *bytes) {
    if (!hx_multiply(count, size, bytes) || *bytes > PTRDIFF_MAX)
        return false;
    *bytes = HX_MAX(*bytes, 1);
    return true;
}

void *hx_alloc(size_t count, size_t size) {
    size_t bytes;
    return block_size(count, size, &bytes) ? calloc(1, bytes) : NULL;
}

void *hx_realloc(void *block, size_t count, size_t size) {
    size_t bytes;
    return block_size(count, size, &bytes) ? realloc(block, bytes) : NULL;
}

void hx_free(void *block) {
    free(block);
}

void hearth_free(void *text_or_array) {
    hx_free(text_or_array);
}

char *hx_strdup(const char *text) {
    return hx_strndup(text, strlen(text));
}

char *hx_strndup(const char *text, size_t size) {
    char *copy = size < SIZE_MAX ? hx_alloc(size + 1, 1) : NULL;
    if (copy && size)
        memcpy(copy, text, size);
    return copy;
}

bool hx_reserve(void *items_pointer, size_t *capacity, size_t needed, size_t item_size) {
    if (needed <= *capacity)
        return true;
    size_t doubled = *capacity <= SIZE_MAX / 2 ? HX_MAX(*capacity * 2, 8) : needed;
    size_t grown = HX_MAX(needed, doubled);
    void *items;
    memcpy(&items, items_pointer, sizeof items);
    items = hx_realloc(items, grown, item_size);
    if (!items)
        return false;
    memcpy(items_pointer, &items, sizeof items);
    *capacity = grown;
    return true;
}
