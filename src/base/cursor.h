/* The one way to read untrusted binary data: little-endian, unaligned and bounds-checked. A read past the end sets
 * `failed` and gives zeros, as does every later read, so check once after a run of them. */
#ifndef HX_BASE_CURSOR_H
#define HX_BASE_CURSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct hx_cursor {
    const uint8_t *data;
    size_t size, offset;
    bool failed;
} hx_cursor;

hx_cursor hx_cursor_over(const void *data, size_t size);
size_t hx_cursor_remaining(const hx_cursor *cursor);
/* Steps over `count` items and returns the first, or NULL. */
const uint8_t *hx_cursor_take(hx_cursor *cursor, uint64_t count, size_t item_size);
uint8_t hx_cursor_u8(hx_cursor *cursor);
uint16_t hx_cursor_u16(hx_cursor *cursor);
uint32_t hx_cursor_u32(hx_cursor *cursor);
uint64_t hx_cursor_u64(hx_cursor *cursor);
float hx_cursor_f32(hx_cursor *cursor);
double hx_cursor_f64(hx_cursor *cursor);

/* Up to 8 bytes that are known to be there. */
static inline uint64_t hx_little_endian(const void *bytes, size_t size) {
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "Hearth needs a little-endian processor");
    uint64_t value = 0;
    memcpy(&value, bytes, size);
    return value;
}

#endif
