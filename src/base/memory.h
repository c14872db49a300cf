/* Every heap allocation goes through here. A size that overflows fails as an allocation does: with NULL. */
#ifndef HX_BASE_MEMORY_H
#define HX_BASE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HX_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define HX_MIN(a, b) ((a) < (b) ? (a) : (b))
#define HX_MAX(a, b) ((a) > (b) ? (a) : (b))

/* Zeroed. A count of 0 still gives a block. */
void *hx_alloc(size_t count, size_t size);
void *hx_realloc(void *block, size_t count, size_t size);
void hx_free(void *block);
char *hx_strdup(const char *text);
/* Copies exactly `size` bytes and adds a NUL. */
char *hx_strndup(const char *text, size_t size);

/* Makes the array that `items_pointer` points to hold `needed` items, growing by doubling. New items are not zeroed.
 * On failure the array is as it was. */
bool hx_reserve(void *items_pointer, size_t *capacity, size_t needed, size_t item_size);
#define HX_RESERVE(items, capacity, needed) hx_reserve((void *)&(items), &(capacity), (needed), sizeof *(items))

/* Checked arithmetic: false on overflow. */
static inline bool hx_add(size_t a, size_t b, size_t *sum) {
    return !__builtin_add_overflow(a, b, sum);
}

static inline bool hx_multiply(size_t a, size_t b, size_t *product) {
    return !__builtin_mul_overflow(a, b, product);
}

static inline size_t hx_divide_up(size_t value, size_t step) {
    return value / step + (value % step != 0);
}

static inline size_t hx_round_up(size_t value, size_t step) {
    return hx_divide_up(value, step) * step;
}

#endif
