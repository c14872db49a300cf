/* Reads the GGUF container, versions 2 and 3. Everything points into the file's bytes, which the caller keeps. */
#ifndef HX_FORMATS_GGUF_H
#define HX_FORMATS_GGUF_H

#include "base/cursor.h"
#include "formats/tensor_index.h"

typedef enum hx_gguf_type {
    HX_GGUF_U8,
    HX_GGUF_I8,
    HX_GGUF_U16,
    HX_GGUF_I16,
    HX_GGUF_U32,
    HX_GGUF_I32,
    HX_GGUF_F32,
    HX_GGUF_BOOL,
    HX_GGUF_STRING,
    HX_GGUF_ARRAY,
    HX_GGUF_U64,
    HX_GGUF_I64,
    HX_GGUF_F64
} hx_gguf_type;

/* A copy of a value is an iterator over its items; a scalar has one. */
typedef struct hx_gguf_value {
    hx_gguf_type type; /* of the items */
    bool is_array;
    size_t count;
    hx_cursor items;
    hx_string key;
} hx_gguf_value;

typedef struct hx_gguf {
    hx_gguf_value *values;
    size_t value_count;
    hx_map by_key;
    size_t header_size; /* everything before the tensors' data */
    bool is_header_cut; /* reading failed for want of more of it */
} hx_gguf;

/* Adds the file's tensors to `tensors`. A cut file's error gives the expected and the actual size. Free `gguf` after
 * a failure too. */
hearth_error *hx_gguf_read(const uint8_t *data, size_t size, hx_gguf *gguf, hx_tensor_index *tensors);
void hx_gguf_free(hx_gguf *gguf);

/* ggml's id of a type that it has. */
uint32_t hx_gguf_type_number(hx_type type);

/* NULL when absent. */
const hx_gguf_value *hx_gguf_find(const hx_gguf *gguf, const char *key);

/* Each reads the next item, and is false past the last or for another kind of item. Integers take booleans too, and
 * numbers take integers. */
bool hx_gguf_next_int(hx_gguf_value *iterator, int64_t *item);
bool hx_gguf_next_number(hx_gguf_value *iterator, double *item);
bool hx_gguf_next_string(hx_gguf_value *iterator, hx_string *item);

/* Each is false, with `value` untouched, unless the key holds one such item. */
bool hx_gguf_int(const hx_gguf *gguf, const char *key, int64_t *value);
bool hx_gguf_number(const hx_gguf *gguf, const char *key, double *value);
bool hx_gguf_string(const hx_gguf *gguf, const char *key, hx_string *value);

#endif
