/* Builds the header of a GGUF file. A zeroed writer is ready; it remembers a failed allocation until the end. */
#ifndef HX_FORMATS_GGUF_WRITER_H
#define HX_FORMATS_GGUF_WRITER_H

#include "formats/gguf.h"

enum { HX_GGUF_ALIGNMENT = 32 };

typedef struct hx_gguf_writer {
    const char *scope; /* what the next keys start with, before a dot; NULL for nothing */
    hx_buffer keys, tensors;
    uint64_t key_count, tensor_count;
    uint64_t data_size; /* of the tensors so far, each padded to the alignment */
} hx_gguf_writer;

/* `type` is U32, I32, F32 or BOOL. */
void hx_gguf_put_number(hx_gguf_writer *writer, const char *key, hx_gguf_type type, double value);
void hx_gguf_put_string(hx_gguf_writer *writer, const char *key, hx_string value);
/* Exactly `count` items must follow. */
void hx_gguf_put_array(hx_gguf_writer *writer, const char *key, hx_gguf_type type, size_t count);
void hx_gguf_add_number(hx_gguf_writer *writer, hx_gguf_type type, double item);
void hx_gguf_add_string(hx_gguf_writer *writer, hx_string item);
/* Another file's value, under its own key. */
void hx_gguf_put_copy(hx_gguf_writer *writer, const hx_gguf_value *value);
void hx_gguf_put_tensor(hx_gguf_writer *writer, const char *name, hx_type type, const hx_shape *shape);

/* Appends all that comes before the tensors' data. */
hearth_error *hx_gguf_write_header(const hx_gguf_writer *writer, hx_buffer *header);
void hx_gguf_writer_free(hx_gguf_writer *writer);

#endif
