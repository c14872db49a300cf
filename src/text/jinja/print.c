#include "text/jinja/print.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/number.h"

void hx_jinja_append_escaped(hx_jinja *jinja, jinja_value *text, jinja_value string, jinja_escaper *escaper) {
    size_t copied = 0;
    for (size_t at = 0; at < string.size && jinja_spend(jinja, 1);) {
        size_t start = at;
        jinja_escape escape = escaper(hx_jinja_read_character(jinja_bytes(string), &at));
        if (!escape.text[0] || !jinja_spend(jinja, 8))
            continue;
        hx_jinja_append(jinja, text, jinja_part(string, copied, start));
        hx_jinja_append_bytes(jinja, text, hx_string_of(escape.text), jinja_origin_at(string, start));
        copied = at;
    }
    hx_jinja_append(jinja, text, jinja_part(string, copied, string.size));
}

static jinja_escape escape_for_html(uint32_t character) {
    switch (character) {
    case '&':
        return (jinja_escape){"&amp;"};
    case '<':
        return (jinja_escape){"&lt;"};
    case '>':
        return (jinja_escape){"&gt;"};
    case '"':
        return (jinja_escape){"&#34;"};
    case '\'':
        return (jinja_escape){"&#39;"};
    default:
        return (jinja_escape){""};
    }
}

jinja_value hx_jinja_escape_html(hx_jinja *jinja, jinja_value value) {
    if (value.flavour == JINJA_MARKUP)
        return value;
    jinja_value markup = {.kind = JINJA_STRING, .flavour = JINJA_MARKUP};
    hx_jinja_append_escaped(jinja, &markup, hx_jinja_print(jinja, value), escape_for_html);
    return markup;
}

static jinja_escape escape_in_double_quotes(uint32_t character) {
    jinja_escape escape = {""};
    if (character == '\\' || character == '\n' || character == '\r' || character == '\t') {
        const char *letter = character == '\n' ? "n" : character == '\r' ? "r" : character == '\t' ? "t" : "\\";
        snprintf(escape.text, sizeof escape.text, "\\%s", letter);
    } else if (!hx_jinja_is_printable(character)) {
        const char *format = character < 0x100 ? "\\x%02x" : character < 0x10000 ? "\\u%04x" : "\\U%08x";
        snprintf(escape.text, sizeof escape.text, format, (unsigned)character);
    }
    return escape;
}

static jinja_escape escape_in_single_quotes(uint32_t character) {
    return character == '\'' ? (jinja_escape){"\\'"} : escape_in_double_quotes(character);
}

static void append_quoted(hx_jinja *jinja, jinja_value *text, jinja_value string) {
    hx_string bytes = jinja_bytes(string);
    bool is_double = memchr(bytes.data, '\'', bytes.size) && !memchr(bytes.data, '"', bytes.size);
    bool is_markup = string.flavour == JINJA_MARKUP;
    hx_jinja_append_literal(jinja, text, is_markup ? "Markup(" : "");
    hx_jinja_append_literal(jinja, text, is_double ? "\"" : "'");
    hx_jinja_append_escaped(jinja, text, string, is_double ? escape_in_double_quotes : escape_in_single_quotes);
    hx_jinja_append_literal(jinja, text, is_double ? "\"" : "'");
    hx_jinja_append_literal(jinja, text, is_markup ? ")" : "");
}

static void append_collection(hx_jinja *jinja, jinja_value *text, jinja_value collection) {
    static const char *const brackets[][2] = {
        [JINJA_LIST] = {"[", "]"},
        [JINJA_TUPLE] = {"(", ")"},
        [JINJA_DICT_KEYS] = {"dict_keys([", "])"},
        [JINJA_DICT_VALUES] = {"dict_values([", "])"},
        [JINJA_DICT_ITEMS] = {"dict_items([", "])"},
        [JINJA_DICT] = {"{", "}"},
    };
    hx_jinja_append_literal(jinja, text, brackets[collection.kind][0]);
    for (size_t i = 0; i < collection.size && jinja_descend(jinja); i++) {
        if (i > 0)
            hx_jinja_append_literal(jinja, text, collection.kind == JINJA_DICT && i % 2 == 1 ? ": " : ", ");
        hx_jinja_append_repr(jinja, text, jinja_item(collection, i));
    }
    if (collection.kind == JINJA_TUPLE && collection.size == 1)
        hx_jinja_append_literal(jinja, text, ",");
    hx_jinja_append_literal(jinja, text, brackets[collection.kind][1]);
}

static void append_number(hx_jinja *jinja, jinja_value *text, jinja_value number) {
    hx_number_text digits;
    if (number.kind == JINJA_FLOAT)
        digits = hx_format_double(number.number);
    else
        snprintf(digits.text, sizeof digits.text, "%" PRId64, number.integer);
    jinja_spend(jinja, number.kind == JINJA_FLOAT ? 500 : 10);
    hx_jinja_append_literal(jinja, text, digits.text);
}

void hx_jinja_append_repr(hx_jinja *jinja, jinja_value *text, jinja_value value) {
    if (value.kind == JINJA_UNDEFINED || value.kind == JINJA_NONE) {
        hx_jinja_append_literal(jinja, text, value.kind == JINJA_NONE ? "None" : "Undefined");
    } else if (value.kind == JINJA_BOOLEAN) {
        hx_jinja_append_literal(jinja, text, value.integer ? "True" : "False");
    } else if (value.kind == JINJA_HUGE_INTEGER) {
        hx_jinja_append(jinja, text, value);
    } else if (jinja_is_number(value)) {
        append_number(jinja, text, value);
    } else if (value.kind == JINJA_STRING) {
        append_quoted(jinja, text, value);
    } else if (jinja_is_collection(value) && value.kind != JINJA_RANGE) {
        append_collection(jinja, text, value);
    } else if (value.kind == JINJA_NAMESPACE) {
        hx_jinja_append_literal(jinja, text, "<Namespace ");
        append_collection(jinja, text, jinja_slots(value)[JINJA_SLOT_CONTENT]);
        hx_jinja_append_literal(jinja, text, ">");
    } else {
        /* Python prints most of these with their address. */
        hx_jinja_append_literal(jinja, text, "<");
        hx_jinja_append_literal(jinja, text, hx_jinja_kind_name(value));
        hx_jinja_append_literal(jinja, text, ">");
    }
}

void hx_jinja_append_printed(hx_jinja *jinja, jinja_value *text, jinja_value value) {
    if (value.kind == JINJA_STRING)
        hx_jinja_append(jinja, text, value);
    else if (value.kind != JINJA_UNDEFINED)
        hx_jinja_append_repr(jinja, text, value);
}

jinja_value hx_jinja_print(hx_jinja *jinja, jinja_value value) {
    if (value.kind == JINJA_STRING)
        return value;
    jinja_value text = jinja_empty(JINJA_STRING);
    hx_jinja_append_printed(jinja, &text, value);
    return text;
}
