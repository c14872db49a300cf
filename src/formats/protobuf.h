/* Walks the fields of a protobuf message without copying them. */
#ifndef HX_FORMATS_PROTOBUF_H
#define HX_FORMATS_PROTOBUF_H

#include "base/text.h"

typedef enum hx_wire_type { HX_WIRE_VARINT, HX_WIRE_64_BITS, HX_WIRE_BYTES, HX_WIRE_32_BITS = 5 } hx_wire_type;

typedef struct hx_field {
    uint32_t number;
    hx_wire_type wire;
    uint64_t value;  /* a number's bits, or the length that the bytes claim */
    hx_string bytes; /* empty for a number */
} hx_field;

/* Each moves `rest` past what it has read. False, with `rest` as it was, at the end and for a malformed or cut one. */
bool hx_protobuf_field(hx_string *rest, hx_field *field);
bool hx_protobuf_number(hx_string *rest, hx_wire_type wire, uint64_t *value);

#endif
