#include "formats/onnx_reader.h"

#include <string.h>

#include "formats/content.h"

void hx_onnx_fail(hx_onnx_reader *reader, hearth_error *error) {
    if (reader->error)
        hearth_error_free(error);
    else
        reader->error = error;
}

static void fail_as_malformed(hx_onnx_reader *reader) {
    hx_onnx_fail(reader, hx_error(HEARTH_DAMAGED, "the file is not well-formed ONNX" HX_GET_IT_AGAIN));
}

void *hx_onnx_alloc(hx_onnx_reader *reader, size_t count, size_t size) {
    void *block = reader->error ? NULL : hx_arena_alloc(reader->arena, count, size);
    if (!block)
        hx_onnx_fail(reader, hx_no_memory());
    return block;
}

bool hx_onnx_next(hx_onnx_reader *reader, hx_string *rest, uint32_t number, hx_field *field) {
    while (rest->size && !reader->error) {
        if (!hx_protobuf_field(rest, field))
            fail_as_malformed(reader);
        else if (field->number == number)
            return true;
    }
    return false;
}

hx_field hx_onnx_field(hx_onnx_reader *reader, hx_string message, uint32_t number) {
    hx_field last = {.bytes = {"", 0}};
    for (hx_field field; hx_onnx_next(reader, &message, number, &field);)
        last = field;
    return last;
}

void hx_onnx_string_item(__attribute__((unused)) hx_onnx_reader *reader, hx_string bytes, void *item) {
    *(hx_string *)item = bytes;
}

void *hx_onnx_list(hx_onnx_reader *reader, hx_string message, uint32_t number, hx_onnx_item_reader *read,
                   size_t item_size, size_t *count) {
    hx_field field;
    size_t found = 0;
    for (hx_string rest = message; hx_onnx_next(reader, &rest, number, &field);)
        found++;
    char *items = found ? hx_onnx_alloc(reader, found, item_size) : NULL;
    for (size_t i = 0; items && i < found && hx_onnx_next(reader, &message, number, &field); i++)
        read(reader, field.bytes, items + i * item_size);
    *count = reader->error ? 0 : found;
    return items;
}

/* Counts them all, and stores the first `room`. */
static size_t walk_numbers(hx_onnx_reader *reader, hx_string message, uint32_t number, hx_wire_type wire,
                           size_t item_size, char *items, size_t room) {
    size_t count = 0;
    for (hx_field field; hx_onnx_next(reader, &message, number, &field);) {
        bool is_lone = field.wire == wire;
        for (; is_lone || hx_protobuf_number(&field.bytes, wire, &field.value); is_lone = false, count++)
            if (count < room)
                memcpy(items + count * item_size, &field.value, item_size);
        if (field.bytes.size)
            fail_as_malformed(reader);
    }
    return count;
}

void *hx_onnx_numbers(hx_onnx_reader *reader, hx_string message, uint32_t number, hx_wire_type wire, size_t item_size,
                      size_t *count) {
    size_t found = walk_numbers(reader, message, number, wire, item_size, NULL, 0);
    char *items = found ? hx_onnx_alloc(reader, found, item_size) : NULL;
    if (items)
        walk_numbers(reader, message, number, wire, item_size, items, found);
    *count = items ? found : 0;
    return items;
}
