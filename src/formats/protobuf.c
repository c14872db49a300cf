#include "formats/protobuf.h"

#include "base/cursor.h"

/* Seven bits to a byte, the lowest first. The tenth byte has room for one. */
static uint64_t read_varint(hx_cursor *cursor) {
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = hx_cursor_u8(cursor);
        cursor->failed |= shift == 63 && byte > 1;
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80 || cursor->failed)
            return value;
    }
}

static bool read_number(hx_cursor *cursor, hx_wire_type wire, uint64_t *value) {
    uint64_t number = 0;
    if (wire == HX_WIRE_VARINT || wire == HX_WIRE_BYTES)
        number = read_varint(cursor);
    else if (wire == HX_WIRE_64_BITS)
        number = hx_cursor_u64(cursor);
    else if (wire == HX_WIRE_32_BITS)
        number = hx_cursor_u32(cursor);
    else
        cursor->failed = true;
    if (!cursor->failed)
        *value = number;
    return !cursor->failed;
}

static hx_string unread(const hx_cursor *cursor) {
    return (hx_string){(const char *)cursor->data + cursor->offset, hx_cursor_remaining(cursor)};
}

bool hx_protobuf_number(hx_string *rest, hx_wire_type wire, uint64_t *value) {
    hx_cursor cursor = hx_cursor_over(rest->data, rest->size);
    if (!read_number(&cursor, wire, value))
        return false;
    *rest = unread(&cursor);
    return true;
}

bool hx_protobuf_field(hx_string *rest, hx_field *field) {
    hx_cursor cursor = hx_cursor_over(rest->data, rest->size);
    *field = (hx_field){.bytes = {"", 0}};
    uint64_t tag = read_varint(&cursor);
    if (cursor.failed || tag > UINT32_MAX || tag >> 3 == 0)
        return false;
    field->number = (uint32_t)(tag >> 3);
    field->wire = (hx_wire_type)(tag & 7);
    if (!read_number(&cursor, field->wire, &field->value))
        return false;
    if (field->wire == HX_WIRE_BYTES) {
        const uint8_t *bytes = hx_cursor_take(&cursor, field->value, 1);
        if (!bytes)
            return false;
        field->bytes = (hx_string){(const char *)bytes, (size_t)field->value};
    }
    *rest = unread(&cursor);
    return true;
}
