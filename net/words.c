#include "words.h"

#include <string.h>

#include "base/digit.h"

static char lower_case(char c) {
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

bool hx_net_begins(hx_string text, const char *prefix) {
    hx_string start = hx_string_of(prefix);
    return text.size >= start.size && hx_string_equal_any_case((hx_string){text.data, start.size}, start);
}

bool hx_net_drop_prefix(hx_string *text, const char *prefix) {
    if (!hx_net_begins(*text, prefix))
        return false;
    *text = hx_net_skip(*text, strlen(prefix));
    return true;
}

bool hx_net_is_word(hx_string text, const char *others) {
    for (size_t i = 0; i < text.size; i++) {
        char c = lower_case(text.data[i]);
        if (!hx_net_is_digit(c) && !(c >= 'a' && c <= 'z') && !(c && strchr(others, c)))
            return false;
    }
    return true;
}

void hx_net_append_escaped(hx_buffer *buffer, const char *text, const char *kept) {
    for (; *text; text++) {
        if (hx_net_is_word((hx_string){text, 1}, kept))
            hx_buffer_append_byte(buffer, *text);
        else
            hx_buffer_format(buffer, "%%%02X", (unsigned char)*text);
    }
}

void hx_net_append_unescaped(hx_buffer *buffer, hx_string text) {
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (c == '%' && i + 2 < text.size && hx_digit_value(text.data[i + 1]) < 16 &&
            hx_digit_value(text.data[i + 2]) < 16) {
            c = (char)(hx_digit_value(text.data[i + 1]) * 16 + hx_digit_value(text.data[i + 2]));
            i += 2;
        }
        hx_buffer_append_byte(buffer, c);
    }
}
