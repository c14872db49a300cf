/* Counting, classes and case, as Python has them. */
#include "text/jinja/strings.h"

#include <string.h>
#include <utf8proc.h>

#include "base/memory.h"
#include "base/utf8.h"

enum { BYTES_COUNTED_PER_STEP = 8 };

/* The characters in Unicode's special rules for case. */
enum {
    CAPITAL_I_WITH_DOT = 0x130,
    APOSTROPHE = 0x2BC,
    DOT_ABOVE = 0x307,
    IOTA_BELOW = 0x345,
    SIGMA = 0x3A3,
    IOTA = 0x3B9,
    FINAL_SIGMA = 0x3C2
};

static bool continues_character(char byte) {
    return ((unsigned char)byte & 0xC0) == 0x80;
}

uint32_t hx_jinja_read_character(hx_string text, size_t *offset) {
    uint32_t character = 0xFFFD;
    size_t size = hx_utf8_decode(text.data + *offset, text.size - *offset, &character);
    *offset += HX_MAX(size, 1);
    return character;
}

size_t hx_jinja_character_before(hx_string text, size_t offset) {
    do
        offset--;
    while (offset > 0 && continues_character(text.data[offset]));
    return offset;
}

size_t hx_jinja_count_characters(hx_jinja *jinja, jinja_value text) {
    if (!jinja_spend(jinja, text.size / BYTES_COUNTED_PER_STEP))
        return 0;
    hx_string bytes = jinja_bytes(text);
    size_t count = 0;
    for (size_t i = 0; i < bytes.size; i++)
        count += !continues_character(bytes.data[i]);
    return count;
}

size_t hx_jinja_character_offset(hx_jinja *jinja, jinja_value text, int64_t index) {
    hx_string bytes = jinja_bytes(text);
    size_t origin = index < 0 ? bytes.size : 0, offset = origin;
    for (; index < 0 && offset > 0; index++)
        offset = hx_jinja_character_before(bytes, offset);
    while (index > 0 && offset < bytes.size) {
        offset++;
        index -= offset == bytes.size || !continues_character(bytes.data[offset]);
    }
    jinja_spend(jinja, (HX_MAX(origin, offset) - HX_MIN(origin, offset)) / 4);
    return offset;
}

static bool is_in_categories(uint32_t character, utf8proc_category_t first, utf8proc_category_t last) {
    utf8proc_category_t category = utf8proc_category((utf8proc_int32_t)character);
    return category >= first && category <= last;
}

bool hx_jinja_is_space(uint32_t character) {
    if (character < 0x80)
        return (character >= '\t' && character <= '\r') || (character >= 0x1C && character <= ' ');
    return character == 0x85 || is_in_categories(character, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

bool hx_jinja_is_letter(uint32_t character) {
    return is_in_categories(character, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LO);
}

bool hx_jinja_is_printable(uint32_t character) {
    return character == ' ' || is_in_categories(character, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_SO);
}

static bool is_cased(uint32_t character) {
    return is_in_categories(character, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LT);
}

static bool belongs(uint32_t character, jinja_class class) {
    switch (class) {
    case JINJA_SPACES:
        return hx_jinja_is_space(character);
    case JINJA_DIGITS:
        return is_in_categories(character, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_ND);
    case JINJA_LETTERS:
        return hx_jinja_is_letter(character);
    case JINJA_LETTERS_AND_NUMBERS:
        return hx_jinja_is_letter(character) || is_in_categories(character, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO);
    case JINJA_LOWER_CASE:
        return is_in_categories(character, UTF8PROC_CATEGORY_LL, UTF8PROC_CATEGORY_LL);
    default:
        return is_in_categories(character, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LU);
    }
}

bool hx_jinja_is_of_class(hx_jinja *jinja, jinja_value text, jinja_class class) {
    bool cased_only = class == JINJA_LOWER_CASE || class == JINJA_UPPER_CASE, found = false;
    for (size_t at = 0; at < text.size && jinja_spend(jinja, 1);) {
        uint32_t character = hx_jinja_read_character(jinja_bytes(text), &at);
        if (belongs(character, class))
            found = true;
        else if (!cased_only || is_cased(character))
            return false;
    }
    return found;
}

static void append_lower(hx_jinja *jinja, jinja_value *text, uint32_t character, jinja_origin origin) {
    hx_jinja_append_character(jinja, text, (uint32_t)utf8proc_tolower((utf8proc_int32_t)character), origin);
    if (character == CAPITAL_I_WITH_DOT)
        hx_jinja_append_character(jinja, text, DOT_ABOVE, origin);
}

/* A letter that folds to several, such as sharp s or a ligature, has their capitals for its own. */
static void append_capital(hx_jinja *jinja, jinja_value *text, uint32_t character, bool as_title, jinja_origin origin) {
    utf8proc_int32_t code = (utf8proc_int32_t)character, letters[4];
    bool has_own_title = utf8proc_category(utf8proc_totitle(code)) == UTF8PROC_CATEGORY_LT;
    utf8proc_ssize_t count = 0;
    if (character >= 0x80 && !belongs(character, JINJA_UPPER_CASE) && !(as_title && has_own_title))
        count = utf8proc_decompose_char(code, letters, HX_COUNT(letters), UTF8PROC_CASEFOLD, NULL);
    if (count < 2 || count > (utf8proc_ssize_t)HX_COUNT(letters)) {
        letters[0] = code;
        count = 1;
    }
    for (utf8proc_ssize_t i = 0; i < count; i++) {
        utf8proc_int32_t letter = letters[i];
        if (!as_title)
            letter = utf8proc_toupper(letter);
        else if (i == 0 || letters[0] == APOSTROPHE)
            letter = utf8proc_totitle(letter);
        else if (letter == IOTA)
            letter = IOTA_BELOW;
        hx_jinja_append_character(jinja, text, (uint32_t)letter, origin);
    }
}

static bool takes_capital(jinja_case change, bool is_first, uint32_t previous) {
    switch (change) {
    case JINJA_CAPITALIZE:
        return is_first;
    case JINJA_TITLE_AS_PYTHON:
        return !is_cased(previous);
    case JINJA_TITLE_AS_JINJA:
        return hx_jinja_is_space(previous) || (previous > 0 && previous < 0x80 && strchr("-({[<", (int)previous));
    default:
        return change == JINJA_TO_UPPER;
    }
}

static bool cased_follows(hx_string text, size_t offset) {
    return offset < text.size && is_cased(hx_jinja_read_character(text, &offset));
}

jinja_value hx_jinja_change_case(hx_jinja *jinja, jinja_value text, jinja_case change) {
    jinja_value changed = {.kind = JINJA_STRING, .flavour = text.flavour};
    hx_string bytes = jinja_bytes(text);
    bool as_title = change == JINJA_CAPITALIZE || change == JINJA_TITLE_AS_PYTHON;
    uint32_t previous = ' ';
    for (size_t at = 0; at < bytes.size && jinja_spend(jinja, 2);) {
        jinja_origin origin = jinja_origin_at(text, at);
        bool is_capital = takes_capital(change, at == 0, previous);
        uint32_t character = hx_jinja_read_character(bytes, &at);
        if (is_capital)
            append_capital(jinja, &changed, character, as_title, origin);
        else if (character == SIGMA && is_cased(previous) && !cased_follows(bytes, at))
            hx_jinja_append_character(jinja, &changed, FINAL_SIGMA, origin);
        else
            append_lower(jinja, &changed, character, origin);
        previous = character;
    }
    return changed;
}
