#include "cli/rows/record.h"

#include <string.h>

#include "base/memory.h"

/* A quote that stays open for longer is a stray one. */
enum { LONGEST_QUOTED_CELL = 16 << 20 };

static bool ends_cell(char byte, char delimiter) {
    return byte == '\n' || byte == '\r' || byte == delimiter;
}

static size_t skip_spaces(hx_string text, size_t at) {
    while (at < text.size && text.data[at] == ' ')
        at++;
    return at;
}

/* The end of a cell that starts at `at`. A quote that does not enclose the whole cell is part of its text, so that
 * one stray quote cannot swallow the rows after it. */
static size_t find_cell_end(hx_string text, size_t at, char delimiter, bool is_last, bool *is_quoted) {
    size_t quote = skip_spaces(text, at);
    *is_quoted = false;
    if (delimiter != HX_PLAIN_LINES && quote < text.size && text.data[quote] == '"') {
        size_t limit = HX_MIN(text.size, at + LONGEST_QUOTED_CELL);
        for (quote++; quote < limit; quote++)
            if (text.data[quote] == '"' && (quote + 1 == text.size || text.data[++quote] != '"')) {
                size_t end = skip_spaces(text, quote + (text.data[quote] == '"'));
                if ((*is_quoted = end == text.size || ends_cell(text.data[end], delimiter)))
                    return end;
                break;
            }
        if (quote >= text.size && !is_last)
            return text.size;
    }
    while (at < text.size && !ends_cell(text.data[at], delimiter))
        at++;
    return at;
}

/* Where the record's line end starts. */
static size_t find_record_end(hx_string text, char delimiter, bool is_last, size_t *cell_count) {
    bool is_quoted;
    *cell_count = 1;
    for (size_t at = 0;; at++, ++*cell_count) {
        at = find_cell_end(text, at, delimiter, is_last, &is_quoted);
        if (at == text.size || ends_cell(text.data[at], '\n'))
            return at;
    }
}

size_t hx_record_size(hx_string text, char delimiter, bool is_last) {
    size_t cell_count, end = find_record_end(text, delimiter, is_last, &cell_count);
    if (end == text.size || (end + 1 == text.size && text.data[end] == '\r'))
        return is_last ? text.size : 0;
    return end + 1 + (text.data[end] == '\r' && text.data[end + 1] == '\n');
}

hx_string hx_cell_trim(hx_string text) {
    static const char *const blanks[] = {"\u00A0", "\u202F", "\u3000", "\u200B", "\uFEFF"};
    for (size_t before = SIZE_MAX; text.size != before;) {
        text = hx_string_trim(text);
        before = text.size;
        for (size_t i = 0; i < HX_COUNT(blanks) && text.size && (text.data[0] | text.data[text.size - 1]) & 0x80; i++) {
            size_t size = strlen(blanks[i]);
            if (hx_string_starts_with(text, blanks[i]))
                text = (hx_string){text.data + size, text.size - size};
            if (hx_string_ends_with(text, blanks[i]))
                text.size -= size;
        }
    }
    return text;
}

/* Its line ends become "\n". The data is NULL without memory. */
static hx_string unquote(hx_arena *arena, hx_string raw) {
    hx_string quoted = hx_string_trim(raw);
    char *value = hx_arena_alloc(arena, quoted.size, 1);
    size_t size = 0;
    for (size_t at = 1; value && at + 1 < quoted.size; at++) {
        char byte = quoted.data[at];
        at += byte == '"' || (byte == '\r' && quoted.data[at + 1] == '\n');
        value[size++] = (char)(byte == '\r' ? '\n' : byte);
    }
    return (hx_string){value, size};
}

static bool opens_lone_quote(hx_string value) {
    return hx_string_starts_with(value, "\"") && !memchr(value.data + 1, '"', value.size - 1);
}

hearth_error *hx_record_split(hx_arena *arena, hx_string text, char delimiter, hx_record *record) {
    *record = (hx_record){0};
    size_t end = find_record_end(text, delimiter, true, &record->count);
    record->raw = (hx_string){text.data, end};
    record->line_end = (hx_string){text.data + end, text.size - end};
    if (!(record->cells = hx_arena_alloc(arena, record->count, sizeof *record->cells)))
        return hx_no_memory();
    for (size_t i = 0, at = 0; i < record->count; i++, at = end + 1) {
        hx_cell *cell = &record->cells[i];
        end = find_cell_end(text, at, delimiter, true, &cell->is_quoted);
        cell->raw = (hx_string){text.data + at, end - at};
        cell->value = cell->is_quoted ? unquote(arena, cell->raw) : hx_cell_trim(cell->raw);
        if (!cell->value.data)
            return hx_no_memory();
        cell->is_unclosed = delimiter != HX_PLAIN_LINES && !cell->is_quoted && opens_lone_quote(cell->value);
        if (hx_cell_trim(cell->value).size) {
            record->filled++;
            record->width = i + 1;
        }
    }
    return NULL;
}

hx_string hx_record_value(const hx_record *record, size_t column) {
    return column < record->count ? record->cells[column].value : hx_string_of("");
}
