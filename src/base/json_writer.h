/* Writes compact JSON that is always valid UTF-8. A zeroed writer is ready; collect the text from `buffer`.
 * `key` names the member inside an object, and is NULL anywhere else. */
#ifndef HX_BASE_JSON_WRITER_H
#define HX_BASE_JSON_WRITER_H

#include "base/json.h"

typedef struct hx_json_writer {
    hx_buffer buffer;
    bool needs_comma;
} hx_json_writer;

void hx_json_begin_object(hx_json_writer *writer, const char *key);
void hx_json_end_object(hx_json_writer *writer);
void hx_json_begin_array(hx_json_writer *writer, const char *key);
void hx_json_end_array(hx_json_writer *writer);
/* A NULL text is null. */
void hx_json_put_text(hx_json_writer *writer, const char *key, const char *text);
void hx_json_put_string(hx_json_writer *writer, const char *key, hx_string string);
void hx_json_put_bool(hx_json_writer *writer, const char *key, bool value);
void hx_json_put_int(hx_json_writer *writer, const char *key, int64_t value);
void hx_json_put_uint(hx_json_writer *writer, const char *key, uint64_t value);
/* Non-finite numbers become the strings "NaN", "Infinity" and "-Infinity". */
void hx_json_put_double(hx_json_writer *writer, const char *key, double value);
void hx_json_put_float(hx_json_writer *writer, const char *key, float value);
void hx_json_put_tree(hx_json_writer *writer, const char *key, const hx_json *tree);

/* Appends a quoted JSON string. */
void hx_json_append_quoted(hx_buffer *buffer, hx_string string);

#endif
