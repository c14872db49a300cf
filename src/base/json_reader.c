#include "base/json_reader.h"

#include <string.h>

#include "base/digit.h"
#include "base/utf8.h"

enum { END_OF_TEXT = -1 };

static const hx_string nothing = {"", 0};

static const char *here(const hx_json_reader *reader) {
    return (const char *)reader->cursor.data + reader->cursor.offset;
}

static size_t remaining(const hx_json_reader *reader) {
    return reader->cursor.size - reader->cursor.offset;
}

static int peek(const hx_json_reader *reader) {
    return remaining(reader) ? reader->cursor.data[reader->cursor.offset] : END_OF_TEXT;
}

static bool take(hx_json_reader *reader, char byte) {
    bool found = peek(reader) == byte;
    reader->cursor.offset += found;
    return found;
}

static bool take_word(hx_json_reader *reader, const char *word) {
    bool found = hx_string_starts_with((hx_string){here(reader), remaining(reader)}, word);
    reader->cursor.offset += found ? strlen(word) : 0;
    return found;
}

static void skip_space(hx_json_reader *reader) {
    const uint8_t *data = reader->cursor.data;
    size_t at = reader->cursor.offset, size = reader->cursor.size;
    while (at < size && (data[at] == ' ' || data[at] == '\n' || data[at] == '\r' || data[at] == '\t'))
        at++;
    reader->cursor.offset = at;
}

static bool fail(hx_json_reader *reader, const char *problem) {
    size_t line = 1, column = 1;
    for (size_t i = 0; i < reader->cursor.offset; i++) {
        uint8_t byte = reader->cursor.data[i];
        line += byte == '\n';
        column = byte == '\n' ? 1 : column + ((byte & 0xC0) != 0x80);
    }
    reader->error = hx_error(HEARTH_INVALID_INPUT, "invalid JSON at line %zu, column %zu: %s%s", line, column, problem,
                             remaining(reader) ? "" : ", but the text ends");
    return false;
}

/* For a fault between values, where people write things that JSON lacks. */
static bool fail_outside_string(hx_json_reader *reader, const char *problem) {
    if (peek(reader) == '/' || peek(reader) == '#')
        return fail(reader, "JSON has no comments; remove this one");
    return fail(reader, peek(reader) == '`' ? "remove the Markdown fence around the JSON" : problem);
}

/* Steps over the characters of a string that stand for themselves. */
static hx_string take_plain(hx_json_reader *reader) {
    const char *start = here(reader);
    size_t size = 0, limit = remaining(reader);
    while (size < limit) {
        uint8_t byte = (uint8_t)start[size];
        uint32_t code_point;
        size_t step = byte < 0x80 ? byte >= ' ' && byte != '"' && byte != '\\'
                                  : hx_utf8_decode(start + size, limit - size, &code_point);
        if (step == 0)
            break;
        size += step;
    }
    reader->cursor.offset += size;
    return (hx_string){start, size};
}

static bool read_hex(hx_json_reader *reader, uint32_t *unit) {
    *unit = 0;
    for (int i = 0; i < 4; i++, reader->cursor.offset++) {
        int digit = hx_digit_value(peek(reader));
        if (digit >= 16)
            return fail(reader, "expected four hexadecimal digits after \\u");
        *unit = *unit * 16 + (uint32_t)digit;
    }
    return true;
}

static bool read_unicode_escape(hx_json_reader *reader, hx_buffer *storage) {
    uint32_t code_point, low = 0;
    if (!read_hex(reader, &code_point))
        return false;
    if (code_point >= 0xD800 && code_point <= 0xDFFF) {
        if (code_point < 0xDC00 && take_word(reader, "\\u") && !read_hex(reader, &low))
            return false;
        if (low < 0xDC00 || low > 0xDFFF)
            return fail(reader, "expected both halves of a surrogate pair");
        code_point = 0x10000 + ((code_point - 0xD800) << 10) + (low - 0xDC00);
    }
    char bytes[4];
    hx_buffer_append(storage, bytes, hx_utf8_encode(code_point, bytes));
    return true;
}

static bool read_escape(hx_json_reader *reader, hx_buffer *storage) {
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    if (take(reader, 'u'))
        return read_unicode_escape(reader, storage);
    for (size_t i = 0; letters[i]; i++) {
        if (take(reader, letters[i])) {
            hx_buffer_append_byte(storage, meanings[i]);
            return true;
        }
    }
    return fail(reader, "expected one of \" \\ / b f n r t u after a backslash");
}

/* Starts after the opening quote. Only a string with escapes is copied. */
static bool read_string(hx_json_reader *reader, hx_buffer *storage, hx_string *string) {
    hx_string plain = take_plain(reader);
    if (take(reader, '"')) {
        *string = plain;
        return true;
    }
    hx_buffer_cut(storage, 0);
    hx_buffer_append(storage, plain.data, plain.size);
    while (take(reader, '\\')) {
        if (!read_escape(reader, storage))
            return false;
        plain = take_plain(reader);
        hx_buffer_append(storage, plain.data, plain.size);
    }
    if (!take(reader, '"'))
        return fail(reader,
                    peek(reader) >= 0x80 ? "expected UTF-8 text" : "expected a closing quote or an escape such as \\n");
    *string = (hx_string){hx_buffer_text(storage), storage->size};
    reader->error = hx_buffer_check(storage);
    return !reader->error;
}

static bool take_digits(hx_json_reader *reader) {
    size_t start = reader->cursor.offset;
    while (peek(reader) >= '0' && peek(reader) <= '9')
        reader->cursor.offset++;
    return reader->cursor.offset > start;
}

static bool read_number(hx_json_reader *reader) {
    bool negative = take(reader, '-');
    if (!take(reader, '0') && !take_digits(reader))
        return take_word(reader, "Infinity") || (!negative && take_word(reader, "NaN")) ||
               fail_outside_string(reader, negative ? "expected a digit" : "expected a value");
    if (take(reader, '.') && !take_digits(reader))
        return fail(reader, "expected a digit");
    if (!take(reader, 'e') && !take(reader, 'E'))
        return true;
    if (!take(reader, '+'))
        take(reader, '-');
    return take_digits(reader) || fail(reader, "expected a digit");
}

static hx_json_kind open_container(hx_json_reader *reader, hx_json_kind kind) {
    if (reader->depth == HX_JSON_MAX_DEPTH) {
        fail(reader, "arrays and objects are nested too deeply");
        return HX_JSON_END;
    }
    reader->cursor.offset++;
    reader->in_object[reader->depth++] = kind == HX_JSON_OBJECT;
    reader->after_value = false;
    return kind;
}

static hx_json_kind read_value(hx_json_reader *reader) {
    reader->after_value = true;
    if (take(reader, '"'))
        return read_string(reader, &reader->text_storage, &reader->text) ? HX_JSON_STRING : HX_JSON_END;
    int first = peek(reader);
    if (first == '[' || first == '{')
        return open_container(reader, first == '[' ? HX_JSON_ARRAY : HX_JSON_OBJECT);
    if (first == 'n' && take_word(reader, "null"))
        return HX_JSON_NULL;
    const char *start = here(reader);
    bool is_boolean = (first == 't' && take_word(reader, "true")) || (first == 'f' && take_word(reader, "false"));
    if (!is_boolean && !read_number(reader))
        return HX_JSON_END;
    reader->text = (hx_string){start, (size_t)(here(reader) - start)};
    return is_boolean ? HX_JSON_BOOLEAN : HX_JSON_NUMBER;
}

static bool read_key(hx_json_reader *reader) {
    if (!take(reader, '"'))
        return fail_outside_string(reader, "expected a name in double quotes");
    if (!read_string(reader, &reader->key_storage, &reader->key))
        return false;
    skip_space(reader);
    if (!take(reader, ':'))
        return fail(reader, "expected ':'");
    skip_space(reader);
    return true;
}

/* False at the end of the array or object, and on failure. */
static bool find_next_member(hx_json_reader *reader) {
    bool in_object = reader->in_object[reader->depth - 1];
    char closer = in_object ? '}' : ']';
    if (take(reader, closer)) {
        reader->depth--;
        reader->after_value = true;
        return false;
    }
    if (reader->after_value && !take(reader, ','))
        return fail_outside_string(reader, in_object ? "expected ',' or '}'" : "expected ',' or ']'");
    skip_space(reader);
    if (peek(reader) == closer)
        return fail(reader, "remove the comma before this bracket");
    return !in_object || read_key(reader);
}

/* It starts with a byte-order mark, or with an ASCII character in two bytes. */
static bool looks_like_utf16(const hx_json_reader *reader) {
    const char *start = here(reader);
    return remaining(reader) >= 2 && (peek(reader) >= 0xFE || (start[0] == '\0') != (start[1] == '\0'));
}

void hx_json_reader_start(hx_json_reader *reader, const void *text, size_t size) {
    *reader = (hx_json_reader){.key = nothing, .text = nothing, .cursor = hx_cursor_over(text, size)};
    if (take_word(reader, "\xEF\xBB\xBF"))
        reader->cursor = hx_cursor_over(here(reader), remaining(reader));
    else if (looks_like_utf16(reader))
        fail(reader, "the text looks like UTF-16; save it as UTF-8");
}

hx_json_kind hx_json_next(hx_json_reader *reader) {
    reader->key = reader->text = nothing;
    if (reader->error)
        return HX_JSON_END;
    skip_space(reader);
    if (reader->depth > 0)
        return find_next_member(reader) ? read_value(reader) : HX_JSON_END;
    if (!reader->after_value)
        return read_value(reader);
    if (remaining(reader))
        fail_outside_string(reader, "expected nothing after the value");
    return HX_JSON_END;
}

void hx_json_skip(hx_json_reader *reader, hx_json_kind kind) {
    if (kind != HX_JSON_ARRAY && kind != HX_JSON_OBJECT)
        return;
    for (int depth = reader->depth; depth > 0 && reader->depth >= depth && !reader->error;)
        hx_json_next(reader);
}

hearth_error *hx_json_reader_finish(hx_json_reader *reader) {
    while (!reader->error && (reader->depth > 0 || !reader->after_value || remaining(reader)))
        hx_json_next(reader);
    hearth_error *error = reader->error;
    hx_buffer_free(&reader->key_storage);
    hx_buffer_free(&reader->text_storage);
    reader->error = NULL;
    return error;
}
