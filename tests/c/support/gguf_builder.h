/* Writes GGUF files for tests. It checks nothing, so it can write damaged ones too. A zeroed builder is ready. */
#ifndef TESTS_SUPPORT_GGUF_BUILDER_H
#define TESTS_SUPPORT_GGUF_BUILDER_H

#include "formats/gguf.h"

typedef struct gguf_builder {
    hx_buffer keys, records, data;
    uint64_t key_count, tensor_count;
    size_t alignment; /* 0 means 32; for any other, add general.alignment too */
} gguf_builder;

void gguf_add_u32(gguf_builder *builder, const char *key, uint32_t value);
void gguf_add_f32(gguf_builder *builder, const char *key, float value);
void gguf_add_bool(gguf_builder *builder, const char *key, bool value);
void gguf_add_string(gguf_builder *builder, const char *key, const char *value);
void gguf_add_strings(gguf_builder *builder, const char *key, const char *const *items, size_t count);
/* For every type of fixed size. */
void gguf_add_scalar(gguf_builder *builder, const char *key, hx_gguf_type type, const void *value);
void gguf_add_array(gguf_builder *builder, const char *key, hx_gguf_type type, const void *items, size_t count);

/* The shape is outermost first, as everywhere in Hearth. NULL data means zeros. */
void gguf_add_tensor(gguf_builder *builder, const char *name, hx_type type, hx_shape shape, const void *data);
/* Takes ggml's own type id, and `size` bytes whatever the shape. */
void gguf_add_raw_tensor(gguf_builder *builder, const char *name, uint32_t type_id, hx_shape shape, const void *data,
                         size_t size);

/* Both leave the builder empty. Free the buffer with hx_buffer_free. */
hx_buffer gguf_finish(gguf_builder *builder);
/* Writes into a scratch folder, and returns the path. */
const char *gguf_save(gguf_builder *builder, const char *folder, const char *name);

#endif
