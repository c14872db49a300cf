#include "base/cursor.h"

#include <string.h>

hx_cursor hx_cursor_over(const void *data, size_t size) {
    return data ? (hx_cursor){.data = data, .size = size} : (hx_cursor){.data = (const uint8_t *)""};
}

size_t hx_cursor_remaining(const hx_cursor *cursor) {
    return cursor->failed ? 0 : cursor->size - cursor->offset;
}

const uint8_t *hx_cursor_take(hx_cursor *cursor, uint64_t count, size_t item_size) {
    size_t bytes;
    if (cursor->failed || __builtin_mul_overflow(count, item_size, &bytes) || bytes > cursor->size - cursor->offset) {
        cursor->failed = true;
        return NULL;
    }
    const uint8_t *first = cursor->data + cursor->offset;
    cursor->offset += bytes;
    return first;
}

static uint64_t read_unsigned(hx_cursor *cursor, size_t size) {
    const uint8_t *bytes = hx_cursor_take(cursor, 1, size);
    return bytes ? hx_little_endian(bytes, size) : 0;
}

uint8_t hx_cursor_u8(hx_cursor *cursor) {
    return (uint8_t)read_unsigned(cursor, 1);
}

uint16_t hx_cursor_u16(hx_cursor *cursor) {
    return (uint16_t)read_unsigned(cursor, 2);
}

uint32_t hx_cursor_u32(hx_cursor *cursor) {
    return (uint32_t)read_unsigned(cursor, 4);
}

uint64_t hx_cursor_u64(hx_cursor *cursor) {
    return read_unsigned(cursor, 8);
}

float hx_cursor_f32(hx_cursor *cursor) {
    uint32_t bits = hx_cursor_u32(cursor);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

double hx_cursor_f64(hx_cursor *cursor) {
    uint64_t bits = hx_cursor_u64(cursor);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}
