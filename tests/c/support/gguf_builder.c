#include "support/gguf_builder.h"

#include <string.h>

#include "base/memory.h"
#include "support/scratch.h"
#include "support/test.h"

static const size_t item_sizes[] = {
    [HX_GGUF_U8] = 1,  [HX_GGUF_I8] = 1,   [HX_GGUF_U16] = 2, [HX_GGUF_I16] = 2, [HX_GGUF_U32] = 4, [HX_GGUF_I32] = 4,
    [HX_GGUF_F32] = 4, [HX_GGUF_BOOL] = 1, [HX_GGUF_U64] = 8, [HX_GGUF_I64] = 8, [HX_GGUF_F64] = 8,
};

static void put_u32(hx_buffer *buffer, uint32_t value) {
    hx_buffer_append(buffer, &value, sizeof value);
}

static void put_u64(hx_buffer *buffer, uint64_t value) {
    hx_buffer_append(buffer, &value, sizeof value);
}

static void put_string(hx_buffer *buffer, const char *text) {
    put_u64(buffer, strlen(text));
    hx_buffer_append_text(buffer, text);
}

static void put_zeros(hx_buffer *buffer, size_t count) {
    for (size_t i = 0; i < count; i++)
        hx_buffer_append_byte(buffer, 0);
}

static void pad(const gguf_builder *builder, hx_buffer *buffer) {
    put_zeros(buffer, hx_round_up(buffer->size, builder->alignment ? builder->alignment : 32) - buffer->size);
}

static void start_key(gguf_builder *builder, const char *key, hx_gguf_type type) {
    builder->key_count++;
    put_string(&builder->keys, key);
    put_u32(&builder->keys, type);
}

static void start_array(gguf_builder *builder, const char *key, hx_gguf_type type, size_t count) {
    start_key(builder, key, HX_GGUF_ARRAY);
    put_u32(&builder->keys, type);
    put_u64(&builder->keys, count);
}

void gguf_add_scalar(gguf_builder *builder, const char *key, hx_gguf_type type, const void *value) {
    start_key(builder, key, type);
    hx_buffer_append(&builder->keys, value, item_sizes[type]);
}

void gguf_add_array(gguf_builder *builder, const char *key, hx_gguf_type type, const void *items, size_t count) {
    start_array(builder, key, type, count);
    hx_buffer_append(&builder->keys, items, count * item_sizes[type]);
}

void gguf_add_u32(gguf_builder *builder, const char *key, uint32_t value) {
    gguf_add_scalar(builder, key, HX_GGUF_U32, &value);
}

void gguf_add_f32(gguf_builder *builder, const char *key, float value) {
    gguf_add_scalar(builder, key, HX_GGUF_F32, &value);
}

void gguf_add_bool(gguf_builder *builder, const char *key, bool value) {
    gguf_add_scalar(builder, key, HX_GGUF_BOOL, &value);
}

void gguf_add_string(gguf_builder *builder, const char *key, const char *value) {
    start_key(builder, key, HX_GGUF_STRING);
    put_string(&builder->keys, value);
}

void gguf_add_strings(gguf_builder *builder, const char *key, const char *const *items, size_t count) {
    start_array(builder, key, HX_GGUF_STRING, count);
    for (size_t i = 0; i < count; i++)
        put_string(&builder->keys, items[i]);
}

void gguf_add_raw_tensor(gguf_builder *builder, const char *name, uint32_t type_id, hx_shape shape, const void *data,
                         size_t size) {
    builder->tensor_count++;
    put_string(&builder->records, name);
    put_u32(&builder->records, (uint32_t)shape.rank);
    for (size_t i = shape.rank; i-- > 0;)
        put_u64(&builder->records, shape.dims[i]);
    put_u32(&builder->records, type_id);
    pad(builder, &builder->data);
    put_u64(&builder->records, builder->data.size);
    if (data)
        hx_buffer_append(&builder->data, data, size);
    else
        put_zeros(&builder->data, size);
}

void gguf_add_tensor(gguf_builder *builder, const char *name, hx_type type, hx_shape shape, const void *data) {
    static const uint32_t type_ids[HX_TYPE_COUNT] = {
        [HX_F32] = 0, [HX_F16] = 1, [HX_Q4_0] = 2, [HX_Q8_0] = 8, [HX_Q6_K] = 14, [HX_I32] = 26, [HX_BF16] = 30,
    };
    gguf_add_raw_tensor(builder, name, type_ids[type], shape, data, hx_type_bytes(type, hx_shape_count(&shape)));
}

static void move_into(hx_buffer *file, hx_buffer *part) {
    assert_false(part->failed);
    hx_buffer_append(file, part->data, part->size);
    hx_buffer_free(part);
}

hx_buffer gguf_finish(gguf_builder *builder) {
    hx_buffer file = {0};
    hx_buffer_append_text(&file, "GGUF");
    put_u32(&file, 3);
    put_u64(&file, builder->tensor_count);
    put_u64(&file, builder->key_count);
    move_into(&file, &builder->keys);
    move_into(&file, &builder->records);
    if (builder->tensor_count)
        pad(builder, &file);
    move_into(&file, &builder->data);
    assert_false(file.failed);
    *builder = (gguf_builder){0};
    return file;
}

const char *gguf_save(gguf_builder *builder, const char *folder, const char *name) {
    hx_buffer file = gguf_finish(builder);
    const char *path = scratch_file(folder, name, file.data, file.size);
    hx_buffer_free(&file);
    return path;
}
