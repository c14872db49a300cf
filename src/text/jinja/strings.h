/* Python's strings, in valid UTF-8. Every byte keeps its origin through all of these. */
#ifndef HX_TEXT_JINJA_STRINGS_H
#define HX_TEXT_JINJA_STRINGS_H

#include "text/jinja/value.h"

typedef enum jinja_origin { JINJA_FROM_TEMPLATE, JINJA_FROM_DATA } jinja_origin;

static inline jinja_origin jinja_origin_at(jinja_value text, size_t offset) {
    return (jinja_origin)jinja_bytes(text).data[text.block->capacity + offset];
}

/* ---- Building (strings.c) ---- */

jinja_value hx_jinja_string(hx_jinja *jinja, hx_string bytes, jinja_origin origin);
/* A string of the template's origin. */
jinja_value hx_jinja_literal(hx_jinja *jinja, const char *text);
void hx_jinja_append(hx_jinja *jinja, jinja_value *text, jinja_value piece);
void hx_jinja_append_bytes(hx_jinja *jinja, jinja_value *text, hx_string bytes, jinja_origin origin);
void hx_jinja_append_literal(hx_jinja *jinja, jinja_value *text, const char *literal);
void hx_jinja_append_character(hx_jinja *jinja, jinja_value *text, uint32_t character, jinja_origin origin);
void hx_jinja_append_repeated(hx_jinja *jinja, jinja_value *text, jinja_value piece, int64_t count);
/* `alignment` is '<', '>' or '^'. */
jinja_value hx_jinja_pad(hx_jinja *jinja, jinja_value text, int64_t width, char alignment, jinja_value fill);

/* ---- Characters (characters.c) ---- */

/* Reads the character at `*offset`, and steps over it. */
uint32_t hx_jinja_read_character(hx_string text, size_t *offset);
/* The offset of the character that ends at `offset`. */
size_t hx_jinja_character_before(hx_string text, size_t offset);
size_t hx_jinja_count_characters(hx_jinja *jinja, jinja_value text);
/* The offset of a character, counted from the end if negative, and held within the string. */
size_t hx_jinja_character_offset(hx_jinja *jinja, jinja_value text, int64_t index);
bool hx_jinja_is_space(uint32_t character);
bool hx_jinja_is_letter(uint32_t character);
bool hx_jinja_is_printable(uint32_t character);

typedef enum jinja_class {
    JINJA_SPACES,
    JINJA_DIGITS,
    JINJA_LETTERS,
    JINJA_LETTERS_AND_NUMBERS,
    JINJA_LOWER_CASE,
    JINJA_UPPER_CASE
} jinja_class;

/* As str.isspace and its kin. */
bool hx_jinja_is_of_class(hx_jinja *jinja, jinja_value text, jinja_class class);

typedef enum jinja_case {
    JINJA_TO_LOWER,
    JINJA_TO_UPPER,
    JINJA_CAPITALIZE,
    JINJA_TITLE_AS_PYTHON, /* a word starts after any uncased character */
    JINJA_TITLE_AS_JINJA   /* a word starts after a space, hyphen or opening bracket */
} jinja_case;

jinja_value hx_jinja_change_case(hx_jinja *jinja, jinja_value text, jinja_case change);

/* ---- Searching and cutting (search.c) ---- */

typedef enum jinja_side { JINJA_LEFT = 1, JINJA_RIGHT = 2, JINJA_BOTH = 3 } jinja_side;

/* The offset of the needle nearest to one side, or SIZE_MAX. */
size_t hx_jinja_search(hx_jinja *jinja, jinja_value text, jinja_value needle, jinja_side side);
/* `characters` and `separator` are strings; anything else stands for white space. A negative `limit` is none. */
jinja_value hx_jinja_strip(hx_jinja *jinja, jinja_value text, jinja_value characters, jinja_side sides);
jinja_value hx_jinja_split(hx_jinja *jinja, jinja_value text, jinja_value separator, int64_t limit, jinja_side side);
jinja_value hx_jinja_split_lines(hx_jinja *jinja, jinja_value text, bool keep_ends);
jinja_value hx_jinja_replace(hx_jinja *jinja, jinja_value text, jinja_value old, jinja_value new, int64_t limit);

#endif
