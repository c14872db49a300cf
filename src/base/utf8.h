#ifndef HX_BASE_UTF8_H
#define HX_BASE_UTF8_H

#include "base/text.h"

/* Reads one character and returns its size, or 0 if the text does not start with a whole, valid one. */
size_t hx_utf8_decode(const char *text, size_t size, uint32_t *code_point);
size_t hx_utf8_encode(uint32_t code_point, char bytes[4]);
/* The size of the longest valid start of the text. */
size_t hx_utf8_valid_size(const char *text, size_t size);
bool hx_is_utf8(hx_string text);
/* How many bytes at the end begin a character that more bytes could complete: 0 to 3. */
size_t hx_utf8_unfinished_size(const char *text, size_t size);
/* Appends the text with one U+FFFD for each maximal invalid part, as Python and Rust do. */
void hx_utf8_append_lossy(hx_buffer *buffer, const char *text, size_t size);
/* Likewise, but safe to show on one line: white space becomes spaces, and other control characters U+FFFD. */
void hx_utf8_append_printable(hx_buffer *buffer, const char *text, size_t size);

#endif
