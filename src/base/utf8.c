#include "base/utf8.h"

#include "base/cursor.h"

static const char replacement[] = "\xEF\xBF\xBD";

/* 0 for a byte that starts no character. */
static size_t size_from_lead(uint8_t lead) {
    if (lead < 0xC2)
        return lead < 0x80;
    return lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : lead < 0xF5 ? 4 : 0;
}

/* How many of the first bytes fit one character. The second byte's range rules out overlong forms, surrogates and all
 * past U+10FFFF. */
static size_t fitting_size(const char *text, size_t size) {
    uint8_t lead = (uint8_t)text[0];
    size_t whole = size_from_lead(lead), count = whole > 0;
    uint8_t low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    uint8_t high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    for (; count < whole && count < size && (uint8_t)text[count] >= low && (uint8_t)text[count] <= high; count++) {
        low = 0x80;
        high = 0xBF;
    }
    return count;
}

size_t hx_utf8_decode(const char *text, size_t size, uint32_t *code_point) {
    size_t whole = size ? size_from_lead((uint8_t)text[0]) : 0;
    if (whole == 0 || (whole > 1 && fitting_size(text, size) < whole))
        return 0;
    uint32_t value = (uint8_t)text[0] & (0xFFU >> whole);
    for (size_t i = 1; i < whole; i++)
        value = value << 6 | ((uint8_t)text[i] & 0x3F);
    *code_point = value;
    return whole;
}

size_t hx_utf8_encode(uint32_t code_point, char bytes[4]) {
    static const uint8_t leads[] = {0, 0, 0xC0, 0xE0, 0xF0};
    if (code_point > 0x10FFFF || (code_point >= 0xD800 && code_point <= 0xDFFF))
        code_point = 0xFFFD;
    size_t size = code_point < 0x80 ? 1 : code_point < 0x800 ? 2 : code_point < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i > 0; i--, code_point >>= 6)
        bytes[i] = (char)(0x80 | (code_point & 0x3F));
    bytes[0] = (char)(leads[size] | code_point);
    return size;
}

size_t hx_utf8_valid_size(const char *text, size_t size) {
    size_t at = 0;
    while (at < size) {
        uint32_t code_point;
        bool eight_ascii = size - at >= 8 && !(hx_little_endian(text + at, 8) & 0x8080808080808080U);
        size_t step = eight_ascii ? 8 : hx_utf8_decode(text + at, size - at, &code_point);
        if (step == 0)
            break;
        at += step;
    }
    return at;
}

bool hx_is_utf8(hx_string text) {
    return hx_utf8_valid_size(text.data, text.size) == text.size;
}

size_t hx_utf8_unfinished_size(const char *text, size_t size) {
    for (size_t tail = 1; tail <= 3 && tail <= size; tail++) {
        const char *start = text + size - tail;
        if (size_from_lead((uint8_t)*start) > tail && fitting_size(start, tail) == tail)
            return tail;
    }
    return 0;
}

static size_t invalid_part_size(const char *text, size_t size) {
    size_t fitting = fitting_size(text, size);
    return fitting ? fitting : 1;
}

void hx_utf8_append_lossy(hx_buffer *buffer, const char *text, size_t size) {
    for (size_t at = 0; at < size;) {
        size_t valid = hx_utf8_valid_size(text + at, size - at);
        hx_buffer_append(buffer, text + at, valid);
        at += valid;
        if (at < size) {
            hx_buffer_append_text(buffer, replacement);
            at += invalid_part_size(text + at, size - at);
        }
    }
}

void hx_utf8_append_printable(hx_buffer *buffer, const char *text, size_t size) {
    for (size_t at = 0; at < size;) {
        uint32_t code_point = 0;
        size_t step = hx_utf8_decode(text + at, size - at, &code_point);
        if (code_point >= '\t' && code_point <= '\r')
            hx_buffer_append_byte(buffer, ' ');
        else if (code_point < ' ' || (code_point >= 0x7F && code_point <= 0x9F))
            hx_buffer_append_text(buffer, replacement);
        else
            hx_buffer_append(buffer, text + at, step);
        at += step ? step : invalid_part_size(text + at, size - at);
    }
}
