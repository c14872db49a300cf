/* Character properties as Hugging Face tokenizers sees them, whatever Unicode version the system's libraries have. */
#ifndef HX_TEXT_UNICODE_H
#define HX_TEXT_UNICODE_H

#include "base/utf8.h"

/* Stands for a byte that is no part of a valid character. It has no property. */
enum { HX_STRAY_BYTE = 0x110000 };

typedef struct hx_character {
    uint32_t code;
    uint32_t size; /* in bytes; never 0 */
} hx_character;

static inline hx_character hx_character_at(hx_string text, size_t offset) {
    uint32_t code = (uint8_t)text.data[offset];
    if (code < 0x80)
        return (hx_character){code, 1};
    size_t size = hx_utf8_decode(text.data + offset, text.size - offset, &code);
    return size ? (hx_character){code, (uint32_t)size} : (hx_character){HX_STRAY_BYTE, 1};
}

/* The last character of a text that is not empty. */
hx_character hx_last_character(hx_string text);

static inline hx_string hx_substring(hx_string text, size_t start, size_t end) {
    return (hx_string){text.data + start, end - start};
}

typedef struct hx_character_range {
    uint32_t first, last;
} hx_character_range;

typedef struct hx_character_set {
    const hx_character_range *ranges; /* sorted */
    size_t count;
} hx_character_set;

extern const hx_character_set hx_whitespace_characters, hx_numeric_characters, hx_punctuation_characters;
/* Those that a normal form may change, move or join with another. */
extern const hx_character_set hx_normalizable_characters;
/* What BERT's normaliser drops, sets apart, and strips as accents; and the marks that StripAccents strips. */
extern const hx_character_set hx_control_characters, hx_chinese_characters, hx_nonspacing_characters,
    hx_combining_characters;

bool hx_character_set_has(const hx_character_set *set, uint32_t code);
bool hx_is_word_character(uint32_t code);
/* Both in bytes. */
size_t hx_leading_whitespace(hx_string text);
size_t hx_trailing_whitespace(hx_string text);

typedef struct hx_capitals {
    uint32_t first, last, first_small;
} hx_capitals;

/* Those that came after Unicode 14. */
extern const hx_capitals hx_newer_capitals[];
extern const size_t hx_newer_capital_count;

typedef struct hx_stand_in {
    uint32_t first, last, older;
} hx_stand_in;

extern const hx_stand_in hx_stand_ins[];
extern const size_t hx_stand_in_count;

/* A character of the same category and UTF-8 size that Unicode 14 already had: most often `code` itself. */
uint32_t hx_older_equivalent(uint32_t code);

/* Byte-level vocabularies spell each byte as one printable character, all of them below this one. */
enum { HX_BYTE_ALPHABET_END = 0x144 };
uint32_t hx_byte_to_character(uint8_t byte);
/* -1 for a character outside that alphabet. */
int hx_character_to_byte(uint32_t code);

#endif
