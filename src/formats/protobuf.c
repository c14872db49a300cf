#include "formats/protobuf.h"

#include <pb_decode.h>

static pb_istream_t stream_over(hx_string bytes) {
    return pb_istream_from_buffer((const pb_byte_t *)bytes.data, bytes.size);
}

static hx_string last_bytes(hx_string bytes, size_t count) {
    return (hx_string){bytes.data + (bytes.size - count), count};
}

static bool read_number(pb_istream_t *stream, hx_wire_type wire, uint64_t *value) {
    uint32_t narrow = 0;
    switch (wire) {
    case HX_WIRE_VARINT:
    case HX_WIRE_BYTES:
        return pb_decode_varint(stream, value);
    case HX_WIRE_64_BITS:
        return pb_decode_fixed64(stream, value);
    case HX_WIRE_32_BITS:
        if (!pb_decode_fixed32(stream, &narrow))
            return false;
        *value = narrow;
        return true;
    }
    return false;
}

bool hx_protobuf_number(hx_string *rest, hx_wire_type wire, uint64_t *value) {
    pb_istream_t stream = stream_over(*rest);
    if (!read_number(&stream, wire, value))
        return false;
    *rest = last_bytes(*rest, stream.bytes_left);
    return true;
}

bool hx_protobuf_field(hx_string *rest, hx_field *field) {
    pb_istream_t stream = stream_over(*rest);
    pb_wire_type_t wire;
    bool at_end;
    *field = (hx_field){.bytes = {"", 0}};
    if (!pb_decode_tag(&stream, &wire, &field->number, &at_end) || !field->number)
        return false;
    field->wire = (hx_wire_type)wire;
    if (!read_number(&stream, field->wire, &field->value))
        return false;
    if (field->wire == HX_WIRE_BYTES) {
        if (field->value > stream.bytes_left)
            return false;
        field->bytes = (hx_string){last_bytes(*rest, stream.bytes_left).data, (size_t)field->value};
    }
    *rest = last_bytes(*rest, stream.bytes_left - field->bytes.size);
    return true;
}
