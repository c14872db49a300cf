#include "formats/gguf_writer.h"

#include "base/memory.h"

enum { VERSION = 3 };

static void append_u32(hx_buffer *out, uint32_t value) {
    hx_buffer_append(out, &value, sizeof value);
}

static void append_u64(hx_buffer *out, uint64_t value) {
    hx_buffer_append(out, &value, sizeof value);
}

static void append_string(hx_buffer *out, hx_string text) {
    append_u64(out, text.size);
    hx_buffer_append(out, text.data, text.size);
}

static void start_value(hx_gguf_writer *writer, const char *key, hx_gguf_type type) {
    const char *scope = writer->scope ? writer->scope : "", *dot = writer->scope ? "." : "";
    append_u64(&writer->keys, strlen(scope) + strlen(dot) + strlen(key));
    hx_buffer_format(&writer->keys, "%s%s%s", scope, dot, key);
    append_u32(&writer->keys, type);
    writer->key_count++;
}

void hx_gguf_add_number(hx_gguf_writer *writer, hx_gguf_type type, double item) {
    float narrow = (float)item;
    if (type == HX_GGUF_BOOL)
        hx_buffer_append_byte(&writer->keys, (char)(item != 0));
    else if (type == HX_GGUF_F32)
        hx_buffer_append(&writer->keys, &narrow, sizeof narrow);
    else
        append_u32(&writer->keys, (uint32_t)(int64_t)item);
}

void hx_gguf_add_string(hx_gguf_writer *writer, hx_string item) {
    append_string(&writer->keys, item);
}

void hx_gguf_put_number(hx_gguf_writer *writer, const char *key, hx_gguf_type type, double value) {
    start_value(writer, key, type);
    hx_gguf_add_number(writer, type, value);
}

void hx_gguf_put_string(hx_gguf_writer *writer, const char *key, hx_string value) {
    start_value(writer, key, HX_GGUF_STRING);
    hx_gguf_add_string(writer, value);
}

void hx_gguf_put_array(hx_gguf_writer *writer, const char *key, hx_gguf_type type, size_t count) {
    start_value(writer, key, HX_GGUF_ARRAY);
    append_u32(&writer->keys, type);
    append_u64(&writer->keys, count);
}

void hx_gguf_put_copy(hx_gguf_writer *writer, const hx_gguf_value *value) {
    append_string(&writer->keys, value->key);
    if (value->is_array)
        append_u32(&writer->keys, HX_GGUF_ARRAY);
    append_u32(&writer->keys, value->type);
    if (value->is_array)
        append_u64(&writer->keys, value->count);
    hx_buffer_append(&writer->keys, value->items.data, value->items.size);
    writer->key_count++;
}

void hx_gguf_put_tensor(hx_gguf_writer *writer, const char *name, hx_type type, const hx_shape *shape) {
    append_string(&writer->tensors, hx_string_of(name));
    append_u32(&writer->tensors, (uint32_t)shape->rank);
    for (size_t i = shape->rank; i-- > 0;)
        append_u64(&writer->tensors, shape->dims[i]);
    append_u32(&writer->tensors, hx_gguf_type_number(type));
    append_u64(&writer->tensors, writer->data_size);
    writer->data_size += hx_round_up(hx_type_bytes(type, hx_shape_count(shape)), HX_GGUF_ALIGNMENT);
    writer->tensor_count++;
}

hearth_error *hx_gguf_write_header(const hx_gguf_writer *writer, hx_buffer *header) {
    HX_TRY(hx_buffer_check(&writer->keys));
    HX_TRY(hx_buffer_check(&writer->tensors));
    hx_buffer_append_text(header, "GGUF");
    append_u32(header, VERSION);
    append_u64(header, writer->tensor_count);
    append_u64(header, writer->key_count);
    hx_buffer_append(header, hx_buffer_text(&writer->keys), writer->keys.size);
    hx_buffer_append(header, hx_buffer_text(&writer->tensors), writer->tensors.size);
    while (header->size % HX_GGUF_ALIGNMENT && !header->failed)
        hx_buffer_append_byte(header, 0);
    return hx_buffer_check(header);
}

void hx_gguf_writer_free(hx_gguf_writer *writer) {
    hx_buffer_free(&writer->keys);
    hx_buffer_free(&writer->tensors);
}
