#include "base/json_writer.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/number.h"
#include "base/utf8.h"

static void append_escape(hx_buffer *buffer, uint8_t byte) {
    static const char meanings[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    const char *known = memchr(meanings, byte, sizeof meanings - 1);
    if (known)
        hx_buffer_format(buffer, "\\%c", letters[known - meanings]);
    else
        hx_buffer_format(buffer, "\\u%04x", byte);
}

void hx_json_append_quoted(hx_buffer *buffer, hx_string string) {
    hx_buffer_append_byte(buffer, '"');
    size_t start = 0;
    for (size_t i = 0; i < string.size; i++) {
        uint8_t byte = (uint8_t)string.data[i];
        if (byte >= ' ' && byte != '"' && byte != '\\')
            continue;
        hx_utf8_append_lossy(buffer, string.data + start, i - start);
        append_escape(buffer, byte);
        start = i + 1;
    }
    if (start < string.size)
        hx_utf8_append_lossy(buffer, string.data + start, string.size - start);
    hx_buffer_append_byte(buffer, '"');
}

/* Writes what comes before a value, and returns where the value goes. */
static hx_buffer *start_member(hx_json_writer *writer, const hx_string *key) {
    if (writer->needs_comma)
        hx_buffer_append_byte(&writer->buffer, ',');
    if (key) {
        hx_json_append_quoted(&writer->buffer, *key);
        hx_buffer_append_byte(&writer->buffer, ':');
    }
    writer->needs_comma = true;
    return &writer->buffer;
}

static hx_buffer *start_value(hx_json_writer *writer, const char *key) {
    hx_string name = hx_string_of(key);
    return start_member(writer, key ? &name : NULL);
}

static void put_bracket(hx_json_writer *writer, char bracket) {
    hx_buffer_append_byte(&writer->buffer, bracket);
    writer->needs_comma = bracket == '}' || bracket == ']';
}

void hx_json_begin_object(hx_json_writer *writer, const char *key) {
    start_value(writer, key);
    put_bracket(writer, '{');
}

void hx_json_end_object(hx_json_writer *writer) {
    put_bracket(writer, '}');
}

void hx_json_begin_array(hx_json_writer *writer, const char *key) {
    start_value(writer, key);
    put_bracket(writer, '[');
}

void hx_json_end_array(hx_json_writer *writer) {
    put_bracket(writer, ']');
}

void hx_json_put_text(hx_json_writer *writer, const char *key, const char *text) {
    if (text)
        hx_json_put_string(writer, key, hx_string_of(text));
    else
        hx_buffer_append_text(start_value(writer, key), "null");
}

void hx_json_put_string(hx_json_writer *writer, const char *key, hx_string string) {
    hx_json_append_quoted(start_value(writer, key), string);
}

void hx_json_put_bool(hx_json_writer *writer, const char *key, bool value) {
    hx_buffer_append_text(start_value(writer, key), value ? "true" : "false");
}

void hx_json_put_int(hx_json_writer *writer, const char *key, int64_t value) {
    hx_buffer_format(start_value(writer, key), "%" PRId64, value);
}

void hx_json_put_uint(hx_json_writer *writer, const char *key, uint64_t value) {
    hx_buffer_format(start_value(writer, key), "%" PRIu64, value);
}

void hx_json_put_double(hx_json_writer *writer, const char *key, double value) {
    if (isfinite(value))
        hx_buffer_append_text(start_value(writer, key), hx_format_double(value).text);
    else
        hx_json_put_text(writer, key, isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity");
}

void hx_json_put_float(hx_json_writer *writer, const char *key, float value) {
    if (isfinite(value))
        hx_buffer_append_text(start_value(writer, key), hx_format_float(value).text);
    else
        hx_json_put_double(writer, key, value);
}

static bool is_non_finite(const hx_json *value) {
    return value->kind == HX_JSON_NUMBER &&
           (hx_string_is(value->text, "NaN") || hx_string_ends_with(value->text, "Infinity"));
}

static void append_tree(hx_json_writer *writer, const hx_json *tree) {
    if (!tree || tree->kind == HX_JSON_NULL) {
        hx_buffer_append_text(&writer->buffer, "null");
    } else if (tree->kind == HX_JSON_STRING || is_non_finite(tree)) {
        hx_json_append_quoted(&writer->buffer, tree->text);
    } else if (tree->kind == HX_JSON_ARRAY || tree->kind == HX_JSON_OBJECT) {
        bool is_object = tree->kind == HX_JSON_OBJECT;
        put_bracket(writer, is_object ? '{' : '[');
        for (size_t i = 0; i < tree->count; i++) {
            start_member(writer, is_object ? &tree->items[i].key : NULL);
            append_tree(writer, &tree->items[i]);
        }
        put_bracket(writer, is_object ? '}' : ']');
    } else {
        hx_buffer_append(&writer->buffer, tree->text.data, tree->text.size);
    }
}

void hx_json_put_tree(hx_json_writer *writer, const char *key, const hx_json *tree) {
    start_value(writer, key);
    append_tree(writer, tree);
}
