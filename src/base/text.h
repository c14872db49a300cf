/* Borrowed strings and growing ones. */
#ifndef HX_BASE_TEXT_H
#define HX_BASE_TEXT_H

#include <stdarg.h>

#include "base/error.h"

/* Borrowed bytes, not always followed by a NUL. */
typedef struct hx_string {
    const char *data;
    size_t size;
} hx_string;

/* The two arguments of "%.*s", cut short enough for a message. */
#define HX_QUOTE(string) (int)((string).size < 200 ? (string).size : 200), (string).data

hx_string hx_string_of(const char *text);
bool hx_string_equal(hx_string a, hx_string b);
bool hx_string_is(hx_string string, const char *text);
/* Folds ASCII letters only. */
bool hx_string_equal_any_case(hx_string a, hx_string b);
bool hx_string_starts_with(hx_string string, const char *prefix);
bool hx_string_ends_with(hx_string string, const char *suffix);
/* The offset of the first `needle`, or SIZE_MAX. */
size_t hx_string_find(hx_string string, hx_string needle);
/* Returns what comes before the first `separator`, or all if there is none, and leaves what follows in `rest`. */
hx_string hx_string_split(hx_string *rest, char separator);
/* Without spaces, tabs and line ends at either end. */
hx_string hx_string_trim(hx_string string);
/* Edits between two short names, to suggest the nearest one. */
size_t hx_edit_distance(const char *a, const char *b);

/* A zeroed buffer is empty and ready. Once it has data, a NUL follows it. A failed allocation is remembered and later
 * appends do nothing, so check once at the end. */
typedef struct hx_buffer {
    char *data;
    size_t size, capacity;
    bool failed;
} hx_buffer;

/* Makes room for `extra` more bytes. False once the buffer has failed. */
bool hx_buffer_reserve(hx_buffer *buffer, size_t extra);
void hx_buffer_append(hx_buffer *buffer, const void *data, size_t size);
void hx_buffer_append_text(hx_buffer *buffer, const char *text);
void hx_buffer_append_byte(hx_buffer *buffer, char byte);
HX_PRINTF(2, 3) void hx_buffer_format(hx_buffer *buffer, const char *format, ...);
HX_PRINTF(2, 0) void hx_buffer_vformat(hx_buffer *buffer, const char *format, va_list arguments);
/* Shortens the buffer. Cutting to 0 also forgets a failure. */
void hx_buffer_cut(hx_buffer *buffer, size_t size);
/* The content; "" when empty. */
const char *hx_buffer_text(const hx_buffer *buffer);
hearth_error *hx_buffer_check(const hx_buffer *buffer);
/* Replaces the content of `copy`. */
hearth_error *hx_buffer_copy(hx_buffer *copy, const hx_buffer *buffer);
/* Moves the content out for hx_free, and leaves the buffer empty, on failure too. `size` may be NULL. */
hearth_error *hx_buffer_take(hx_buffer *buffer, char **text, size_t *size);
void hx_buffer_free(hx_buffer *buffer);

#endif
