/* What the parts of the ONNX reader share. The first failure sticks, and ends every walk. */
#ifndef HX_FORMATS_ONNX_READER_H
#define HX_FORMATS_ONNX_READER_H

#include "formats/onnx.h"
#include "formats/protobuf.h"

typedef struct hx_onnx_reader {
    hx_arena *arena;
    hearth_error *error;
    size_t depth;
    hx_onnx_tensor *external;
} hx_onnx_reader;

/* Takes `error` over. */
void hx_onnx_fail(hx_onnx_reader *reader, hearth_error *error);
/* NULL after a failure. */
void *hx_onnx_alloc(hx_onnx_reader *reader, size_t count, size_t size);
/* Moves to the next field with this number. */
bool hx_onnx_next(hx_onnx_reader *reader, hx_string *rest, uint32_t number, hx_field *field);
/* The last field with this number, as protobuf has it. An absent one has number 0, value 0 and no bytes. */
hx_field hx_onnx_field(hx_onnx_reader *reader, hx_string message, uint32_t number);

typedef void hx_onnx_item_reader(hx_onnx_reader *reader, hx_string bytes, void *item);
hx_onnx_item_reader hx_onnx_string_item, hx_onnx_tensor_item;

/* The items of a repeated field. After a failure the count is 0. */
void *hx_onnx_list(hx_onnx_reader *reader, hx_string message, uint32_t number, hx_onnx_item_reader *read,
                   size_t item_size, size_t *count);
#define HX_ONNX_LIST(reader, message, number, read, items, count) \
    ((items) = hx_onnx_list(reader, message, number, read, sizeof *(items), &(count)))
/* Likewise for numbers, packed or not, each cut to `item_size` bytes. */
void *hx_onnx_numbers(hx_onnx_reader *reader, hx_string message, uint32_t number, hx_wire_type wire, size_t item_size,
                      size_t *count);

#endif
