#include <utf8proc.h>

#include "base/utf8.h"
#include "graph/ml_text.h"

enum { SHARP_S = 0xDF, DOTTED_CAPITAL_I = 0x130, CAPITAL_SIGMA = 0x3A3, FINAL_SIGMA = 0x3C2 };

static bool has_case(uint32_t code) {
    utf8proc_category_t category = utf8proc_category((utf8proc_int32_t)code);
    return category == UTF8PROC_CATEGORY_LU || category == UTF8PROC_CATEGORY_LL || category == UTF8PROC_CATEGORY_LT;
}

/* Marks, and the punctuation that can stand inside a word. */
static bool is_case_ignorable(uint32_t code) {
    utf8proc_category_t category = utf8proc_category((utf8proc_int32_t)code);
    return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_ME || category == UTF8PROC_CATEGORY_CF ||
           category == UTF8PROC_CATEGORY_LM || category == UTF8PROC_CATEGORY_SK || code == '\'' || code == '.' ||
           code == ':' || code == 0xB7 || code == 0x387 || code == 0x2018 || code == 0x2019;
}

static bool ends_word(hx_string text, size_t at) {
    uint32_t code;
    for (size_t size; at < text.size && (size = hx_utf8_decode(text.data + at, text.size - at, &code)); at += size)
        if (!is_case_ignorable(code))
            return !has_case(code);
    return true;
}

static uint32_t in_case(uint32_t code, hx_letter_case letter_case) {
    if (letter_case == HX_CASE_LOWER)
        return (uint32_t)utf8proc_tolower((utf8proc_int32_t)code);
    return letter_case == HX_CASE_UPPER && code != SHARP_S ? (uint32_t)utf8proc_toupper((utf8proc_int32_t)code) : code;
}

void hx_append_in_case(hx_buffer *buffer, hx_string text, hx_letter_case letter_case) {
    bool lowers = letter_case == HX_CASE_LOWER, in_word = false;
    for (size_t at = 0; at < text.size;) {
        uint32_t code;
        size_t size = hx_utf8_decode(text.data + at, text.size - at, &code);
        if (size == 0) {
            hx_buffer_append_byte(buffer, text.data[at++]);
            continue;
        }
        at += size;
        char bytes[4];
        bool is_final_sigma = lowers && code == CAPITAL_SIGMA && in_word && ends_word(text, at);
        if (lowers && code == DOTTED_CAPITAL_I)
            hx_buffer_append_text(buffer, "i\xCC\x87");
        else
            hx_buffer_append(buffer, bytes,
                             hx_utf8_encode(is_final_sigma ? FINAL_SIGMA : in_case(code, letter_case), bytes));
        in_word = has_case(code) || (in_word && is_case_ignorable(code));
    }
}
