#include "text/tokenizer/unicode.h"

#include <utf8proc.h>

#include "base/memory.h"

static const hx_character_range whitespace[] = {
    {0x0009, 0x000D}, {0x0020, 0x0020}, {0x0085, 0x0085}, {0x00A0, 0x00A0}, {0x1680, 0x1680},
    {0x2000, 0x200A}, {0x2028, 0x2029}, {0x202F, 0x202F}, {0x205F, 0x205F}, {0x3000, 0x3000},
};
const hx_character_set hx_whitespace_characters = {whitespace, HX_COUNT(whitespace)};

hx_character hx_last_character(hx_string text) {
    for (size_t size = 1; size <= HX_MIN(text.size, 4); size++) {
        hx_character character = hx_character_at(text, text.size - size);
        if (character.size == size && character.code != HX_STRAY_BYTE)
            return character;
    }
    return (hx_character){HX_STRAY_BYTE, 1};
}

bool hx_character_set_has(const hx_character_set *set, uint32_t code) {
    size_t low = 0, high = set->count;
    /* ASCII, the common case, is decided by the first few ranges. */
    if (code < 0x80) {
        while (low < high && set->ranges[low].last < code)
            low++;
        high = low;
    }
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (set->ranges[middle].last < code)
            low = middle + 1;
        else
            high = middle;
    }
    return low < set->count && set->ranges[low].first <= code;
}

uint32_t hx_older_equivalent(uint32_t code) {
    size_t low = 0, high = code < hx_stand_ins[0].first ? 0 : hx_stand_in_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (hx_stand_ins[middle].last < code)
            low = middle + 1;
        else if (hx_stand_ins[middle].first > code)
            high = middle;
        else
            return hx_stand_ins[middle].older;
    }
    return code;
}

bool hx_is_word_character(uint32_t code) {
    static const hx_character_range joiners_and_enclosed_letters[] = {
        {0x200C, 0x200D}, {0x24B6, 0x24E9}, {0x1F130, 0x1F149}, {0x1F150, 0x1F169}, {0x1F170, 0x1F189}};
    static const hx_character_set others = {joiners_and_enclosed_letters, HX_COUNT(joiners_and_enclosed_letters)};
    utf8proc_category_t category = utf8proc_category((utf8proc_int32_t)hx_older_equivalent(code));
    bool letter_mark_or_digit = category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NL;
    return letter_mark_or_digit || category == UTF8PROC_CATEGORY_PC || hx_character_set_has(&others, code);
}

size_t hx_leading_whitespace(hx_string text) {
    size_t size = 0;
    while (size < text.size) {
        hx_character character = hx_character_at(text, size);
        if (!hx_character_set_has(&hx_whitespace_characters, character.code))
            break;
        size += character.size;
    }
    return size;
}

size_t hx_trailing_whitespace(hx_string text) {
    size_t end = text.size;
    while (end > 0) {
        hx_character character = hx_last_character(hx_substring(text, 0, end));
        if (!hx_character_set_has(&hx_whitespace_characters, character.code))
            break;
        end -= character.size;
    }
    return text.size - end;
}

/* Printable Latin-1 stands for itself. The other bytes (0 to space, delete to no-break space, and the soft hyphen)
 * take the characters from U+0100 on, in order. */
enum { FIRST_CONTROL = 0x100, FIRST_UPPER_CONTROL = 0x121, SOFT_HYPHEN = 0x143 };

uint32_t hx_byte_to_character(uint8_t byte) {
    if (byte <= ' ')
        return FIRST_CONTROL + byte;
    if (byte >= 0x7F && byte <= 0xA0)
        return FIRST_UPPER_CONTROL + byte - 0x7F;
    return byte == 0xAD ? SOFT_HYPHEN : byte;
}

int hx_character_to_byte(uint32_t code) {
    if (code < FIRST_CONTROL)
        return hx_byte_to_character((uint8_t)code) == code ? (int)code : -1;
    if (code < FIRST_UPPER_CONTROL)
        return (int)code - FIRST_CONTROL;
    if (code < SOFT_HYPHEN)
        return (int)code - FIRST_UPPER_CONTROL + 0x7F;
    return code == SOFT_HYPHEN ? 0xAD : -1;
}
