/* Strings and numbers, as Python spells them. */
#include "text/jinja/lexer.h"

#include <string.h>

#include "base/digit.h"
#include "base/number.h"
#include "text/jinja/strings.h"

static char byte_at(hx_string source, size_t offset) {
    return (char)(offset < source.size ? source.data[offset] : '\0');
}

static int digit_at(hx_string source, size_t offset) {
    return hx_digit_value(byte_at(source, offset));
}

static uint32_t read_code(hx_jinja *jinja, hx_string source, size_t *offset, int base, int fewest, int most) {
    uint32_t code = 0;
    int count = 0;
    for (; count < most && digit_at(source, *offset) < base; count++)
        code = code * (uint32_t)base + (uint32_t)digit_at(source, (*offset)++);
    if (count >= fewest && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF))
        return code;
    JINJA_FAIL(jinja, "a string has an escape that stands for no character");
    return 0;
}

/* Reads what follows a backslash. An unknown escape keeps it. */
static void read_escape(hx_jinja *jinja, hx_string source, size_t *offset, jinja_value *text) {
    static const char letters[] = "\\'\"abfnrtv", meanings[] = "\\'\"\a\b\f\n\r\t\v";
    char letter = byte_at(source, *offset);
    const char *simple = letter ? strchr(letters, letter) : NULL;
    int hex_digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    *offset += simple || hex_digits > 0 || letter == '\n';
    uint32_t character = '\\';
    if (simple)
        character = (uint32_t)meanings[simple - letters];
    else if (hex_digits > 0)
        character = read_code(jinja, source, offset, 16, hex_digits, hex_digits);
    else if (letter >= '0' && letter <= '7')
        character = read_code(jinja, source, offset, 8, 1, 3);
    else if (letter == 'N')
        JINJA_FAIL(jinja, "a string names a character with \\N, which Hearth lacks");
    if (letter != '\n')
        hx_jinja_append_character(jinja, text, character, JINJA_FROM_TEMPLATE);
}

jinja_value hx_jinja_read_string(hx_jinja *jinja, hx_string source, size_t *offset) {
    jinja_value text = jinja_empty(JINJA_STRING);
    char quote = source.data[(*offset)++];
    while (jinja_ok(jinja)) {
        size_t start = *offset;
        while (*offset < source.size && source.data[*offset] != quote && source.data[*offset] != '\\')
            ++*offset;
        hx_jinja_append_bytes(jinja, &text, (hx_string){source.data + start, *offset - start}, JINJA_FROM_TEMPLATE);
        if (*offset == source.size)
            return JINJA_FAIL(jinja, "a string is never closed");
        if (source.data[(*offset)++] == quote)
            break;
        read_escape(jinja, source, offset, &text);
    }
    return text;
}

static size_t end_of_digits(hx_string source, size_t offset, int base) {
    while (digit_at(source, offset) < base)
        offset += byte_at(source, offset + 1) == '_' && digit_at(source, offset + 2) < base ? 2 : 1;
    return offset;
}

bool hx_jinja_read_digits(hx_string source, size_t *offset, int base, int64_t *number) {
    size_t start = *offset;
    *offset = end_of_digits(source, start, base);
    *number = 0;
    for (size_t at = start; at < *offset; at++)
        if (source.data[at] != '_' && (__builtin_mul_overflow(*number, base, number) ||
                                       __builtin_add_overflow(*number, digit_at(source, at), number)))
            return false;
    return *offset > start;
}

static size_t end_of_float(hx_string source, size_t end) {
    if (byte_at(source, end) == '.' && digit_at(source, end + 1) < 10)
        end = end_of_digits(source, end + 1, 10);
    if ((byte_at(source, end) | 0x20) != 'e')
        return end;
    size_t exponent = end + 1 + (byte_at(source, end + 1) == '+' || byte_at(source, end + 1) == '-');
    return digit_at(source, exponent) < 10 ? end_of_digits(source, exponent, 10) : end;
}

static jinja_value read_float(hx_jinja *jinja, hx_string spelling) {
    jinja_value digits = hx_jinja_replace(jinja, hx_jinja_string(jinja, spelling, JINJA_FROM_TEMPLATE),
                                          hx_jinja_literal(jinja, "_"), jinja_empty(JINJA_STRING), -1);
    double number;
    return hx_parse_double(jinja_bytes(digits), &number) ? jinja_float(number) : JINJA_FAIL(jinja, "a bad number");
}

jinja_value hx_jinja_read_number(hx_jinja *jinja, hx_string source, size_t *offset) {
    size_t start = *offset, whole_end = end_of_digits(source, start, 10), float_end = end_of_float(source, whole_end);
    /* In `pairs.0.1`, both numbers are indices. */
    if (float_end > whole_end && (start == 0 || source.data[start - 1] != '.')) {
        *offset = float_end;
        return read_float(jinja, (hx_string){source.data + start, float_end - start});
    }
    int prefix = source.data[start] == '0' ? byte_at(source, start + 1) | 0x20 : 0;
    int base = prefix == 'x' ? 16 : prefix == 'o' ? 8 : prefix == 'b' ? 2 : 10;
    *offset += base == 10 ? 0 : 2;
    int64_t integer;
    if (!hx_jinja_read_digits(source, offset, base, &integer) || (base == 10 && prefix && integer != 0))
        return JINJA_FAIL(jinja, "an integer is malformed or beyond 64 bits");
    return jinja_integer(integer);
}
