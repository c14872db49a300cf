/* A streaming JSON reader. Strict RFC 8259, except that it skips a byte-order mark and reads Python's NaN, Infinity
 * and -Infinity as numbers. Numbers stay text. */
#ifndef HX_BASE_JSON_READER_H
#define HX_BASE_JSON_READER_H

#include "base/cursor.h"
#include "base/text.h"

enum { HX_JSON_MAX_DEPTH = 256 };

typedef enum hx_json_kind {
    HX_JSON_NULL,
    HX_JSON_BOOLEAN,
    HX_JSON_NUMBER,
    HX_JSON_STRING,
    HX_JSON_ARRAY,
    HX_JSON_OBJECT,
    HX_JSON_END /* of an array, an object or the text; also all that follows a failure */
} hx_json_kind;

typedef struct hx_json_reader {
    /* What hx_json_next last read, unescaped and valid UTF-8. They last until the next call. */
    hx_string key;  /* inside an object */
    hx_string text; /* of a string or number; "true" or "false" */

    hx_cursor cursor;
    hx_buffer key_storage, text_storage;
    hearth_error *error;
    int depth;
    bool after_value;
    bool in_object[HX_JSON_MAX_DEPTH];
} hx_json_reader;

void hx_json_reader_start(hx_json_reader *reader, const void *text, size_t size);
/* Reads one value, or only the opening of an array or object, whose members and HX_JSON_END follow. */
hx_json_kind hx_json_next(hx_json_reader *reader);
/* Steps over the rest of the value for which hx_json_next returned `kind`. */
void hx_json_skip(hx_json_reader *reader, hx_json_kind kind);
/* Checks the rest of the text and frees the reader. Bad syntax is HEARTH_INVALID_INPUT, with its line and column. */
hearth_error *hx_json_reader_finish(hx_json_reader *reader);

#endif
