/* Small steps for taking names, addresses and headers apart. Letters are ASCII. */
#ifndef HX_NET_WORDS_H
#define HX_NET_WORDS_H

#include "base/text.h"

static inline bool hx_net_is_digit(char c) {
    return c >= '0' && c <= '9';
}

static inline hx_string hx_net_skip(hx_string text, size_t count) {
    return (hx_string){text.data + count, text.size - count};
}

/* Both ignore case. */
bool hx_net_begins(hx_string text, const char *prefix);
bool hx_net_drop_prefix(hx_string *text, const char *prefix);
/* Appends the text percent-encoded, but for letters, digits and the characters of `kept`. */
void hx_net_append_escaped(hx_buffer *buffer, const char *text, const char *kept);
void hx_net_append_unescaped(hx_buffer *buffer, hx_string text);
/* Whether it holds only letters, digits and the characters of `others`. */
bool hx_net_is_word(hx_string text, const char *others);

#endif
