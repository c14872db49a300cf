#include "text/grammar/regex_reader.h"

#include <string.h>

#include "base/digit.h"
#include "base/memory.h"

enum { MOST_CATEGORIES = 64 }; /* each is a pass over Unicode */
#define A_SET UINT32_MAX

hx_term hx_regex_refuse(hx_regex_reader *reader, const char *what) {
    return hx_grammar_fail(reader->grammar, hx_error(HEARTH_INVALID_INPUT, "the pattern /%.*s/ has %s; rewrite it",
                                                     HX_QUOTE(reader->pattern), what));
}

bool hx_regex_has_more(const hx_regex_reader *reader) {
    return reader->at < reader->pattern.size && !hx_grammar_failed(reader->grammar);
}

bool hx_regex_take(hx_regex_reader *reader, const char *text) {
    bool is_next = hx_string_starts_with(hx_substring(reader->pattern, reader->at, reader->pattern.size), text);
    reader->at += is_next ? strlen(text) : 0;
    return is_next;
}

static uint32_t read_literal(hx_regex_reader *reader) {
    if (!hx_regex_has_more(reader))
        return hx_regex_refuse(reader, "an unfinished class or escape");
    hx_character character = hx_character_at(reader->pattern, reader->at);
    reader->at += character.size;
    return character.code == HX_STRAY_BYTE ? hx_regex_refuse(reader, "bytes that are not UTF-8") : character.code;
}

/* So many digits, or with 0 those up to a closing brace. */
static uint32_t read_hex(hx_regex_reader *reader, size_t count) {
    uint32_t code = 0;
    for (size_t i = 0; count ? i < count : i == 0 || !hx_regex_take(reader, "}"); i++) {
        int digit = hx_digit_value((int)read_literal(reader));
        code = code * 16 + (uint32_t)digit;
        if (digit >= 16 || code > HX_LAST_CHARACTER)
            return hx_regex_refuse(reader, "a wrong hexadecimal escape");
    }
    return code;
}

static uint32_t read_unicode_escape(hx_regex_reader *reader) {
    uint32_t code = read_hex(reader, hx_regex_take(reader, "{") ? 0 : 4);
    if (code >> 10 != 0xD800 >> 10 || !hx_regex_take(reader, "\\u"))
        return code;
    uint32_t low = read_hex(reader, 4);
    return low >> 10 == 0xDC00 >> 10 ? 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF))
                                     : hx_regex_refuse(reader, "half of a surrogate pair");
}

static void add_category(hx_regex_reader *reader, hx_characters *set, hx_string name) {
    if (++reader->categories > MOST_CATEGORIES)
        hx_regex_refuse(reader, "too many Unicode classes");
    else if (!hx_characters_add_category(reader->grammar, set, name))
        hx_regex_refuse(reader, "a \\p{...} that is no general category, such as L or Nd");
}

static void add_pairs(hx_regex_reader *reader, hx_characters *set, const char *pairs) {
    for (; *pairs; pairs += 2)
        hx_characters_add(reader->grammar, set, (uint32_t)pairs[0], (uint32_t)pairs[1]);
}

/* `is_wide` adds what only one of the dialects takes. */
static void add_shorthand(hx_regex_reader *reader, hx_characters *set, uint32_t letter, bool is_wide) {
    if (letter == 'p') {
        bool is_braced = hx_regex_take(reader, "{");
        size_t start = reader->at;
        while (hx_regex_has_more(reader) && reader->pattern.data[reader->at] != '}')
            reader->at++;
        hx_string name = hx_substring(reader->pattern, start, reader->at);
        add_category(reader, set, is_braced && hx_regex_take(reader, "}") ? name : hx_string_of(""));
        return;
    }
    add_pairs(reader, set, letter == 'd' ? "09" : letter == 'w' ? "09AZ__az" : "\t\r  ");
    if (is_wide && letter == 's') {
        add_pairs(reader, set, "\x1C\x1F");
        hx_characters_add(reader->grammar, set, 0xFEFF, 0xFEFF);
        for (size_t i = 0; i < hx_whitespace_characters.count; i++)
            hx_characters_add(reader->grammar, set, hx_whitespace_characters.ranges[i].first,
                              hx_whitespace_characters.ranges[i].last);
    } else if (is_wide) {
        add_category(reader, set, hx_string_of(letter == 'd' ? "Nd" : "N"));
        /* What is unassigned here may be a letter or digit to a newer validator. */
        add_category(reader, set, hx_string_of("Cn"));
        if (letter == 'w')
            add_category(reader, set, hx_string_of("L"));
    }
}

/* Returns one character, or adds many to `set` and returns A_SET. */
static uint32_t read_item(hx_regex_reader *reader, hx_characters *set, bool is_wide) {
    static const char letters[] = "nrtfv0", meanings[] = "\n\r\t\f\v";
    if (!hx_regex_take(reader, "\\"))
        return read_literal(reader);
    uint32_t code = read_literal(reader), lower = code | 0x20;
    if ((lower < 'a' || lower > 'z') && (code < '0' || code > '9'))
        return code;
    if (strchr(letters, (int)code))
        return (uint32_t)meanings[strchr(letters, (int)code) - letters];
    if (code == 'x' || code == 'u')
        return code == 'x' ? read_hex(reader, 2) : read_unicode_escape(reader);
    if (!strchr("dwsp", (int)lower))
        return hx_regex_refuse(reader, lower == 'b'                  ? "a word boundary, which cannot be enforced"
                                       : code <= '9' || lower == 'k' ? "a back-reference, which cannot be enforced"
                                                                     : "an unknown escape");
    hx_characters own = {0};
    add_shorthand(reader, &own, lower, is_wide != (code != lower));
    if (code != lower)
        hx_characters_invert(reader->grammar, &own);
    for (size_t i = 0; i < own.count; i++)
        hx_characters_add(reader->grammar, set, own.ranges[i].first, own.ranges[i].last);
    hx_free(own.ranges);
    return A_SET;
}

static void read_class(hx_regex_reader *reader, hx_characters *set) {
    bool is_inverted = hx_regex_take(reader, "^"), is_wide = reader->is_negated != is_inverted;
    if (hx_regex_take(reader, "]"))
        hx_regex_refuse(reader, "a class that starts with an unescaped ]");
    while (!hx_grammar_failed(reader->grammar) && !hx_regex_take(reader, "]")) {
        if (hx_regex_take(reader, "[:alpha:") || hx_regex_take(reader, "[:digit:") || hx_regex_take(reader, "[:alnum:"))
            hx_regex_refuse(reader, "a POSIX class");
        uint32_t first = read_item(reader, set, is_wide), last = first;
        hx_string rest = hx_substring(reader->pattern, reader->at, reader->pattern.size);
        if (first != A_SET && !hx_string_starts_with(rest, "-]") && hx_regex_take(reader, "-"))
            last = read_item(reader, set, is_wide);
        if (first != A_SET && (last == A_SET || last < first))
            hx_regex_refuse(reader, "a range that is out of order");
        else if (first != A_SET)
            hx_characters_add(reader->grammar, set, first, last);
    }
    if (is_inverted)
        hx_characters_invert(reader->grammar, set);
}

hx_term hx_regex_read_character(hx_regex_reader *reader) {
    hx_characters set = {0};
    if (hx_regex_take(reader, "[")) {
        read_class(reader, &set);
    } else if (hx_regex_take(reader, ".")) {
        add_pairs(reader, &set, reader->is_negated ? "\n\n" : "\n\n\r\r");
        if (!reader->is_negated)
            hx_characters_add(reader->grammar, &set, 0x2028, 0x2029);
        hx_characters_invert(reader->grammar, &set);
    } else {
        uint32_t code = read_item(reader, &set, reader->is_negated);
        if (code != A_SET)
            hx_characters_add(reader->grammar, &set, code, code);
    }
    hx_term term = hx_term_characters(reader->grammar, &set, reader->spelling);
    hx_free(set.ranges);
    return term;
}
