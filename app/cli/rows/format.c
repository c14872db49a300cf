#include "cli/rows/format.h"

#include <string.h>

#include "base/memory.h"
#include "base/number.h"

static bool is_taken(const hx_layout *layout, const hx_json *object, hx_string name) {
    for (size_t i = 0; i < layout->name_count; i++)
        if (hx_string_equal_any_case(layout->names[i], name))
            return true;
    for (size_t i = 0; object && i < object->count; i++)
        if (hx_string_equal(object->items[i].key, name))
            return true;
    return false;
}

const char *hx_format_free_name(hx_arena *arena, const hx_layout *layout, const hx_json *object, const char *name) {
    const char *tried = name;
    for (size_t number = 1; tried && is_taken(layout, object, hx_string_of(tried)); number++)
        tried = number == 1 ? hx_arena_format(arena, "hearth_%s", name)
                            : hx_arena_format(arena, "hearth_%s_%zu", name, number);
    return tried;
}

static char delimiter_of(const hx_layout *layout) {
    if (layout->delimiter == HX_ONE_COLUMN)
        return layout->decimal_mark == ',' ? ';' : ',';
    return (char)(layout->delimiter == HX_PLAIN_LINES ? '\t' : layout->delimiter);
}

static bool has_any(hx_string text, const char *bytes) {
    for (; *bytes; bytes++)
        if (memchr(text.data, *bytes, text.size))
            return true;
    return false;
}

static void append_quoted(hx_buffer *out, const char *prefix, hx_string text) {
    hx_buffer_format(out, "\"%s", prefix);
    for (size_t i = 0; i < text.size; i++)
        hx_buffer_append(out, text.data[i] == '"' ? "\"\"" : text.data + i, 1 + (text.data[i] == '"'));
    hx_buffer_append_byte(out, '"');
}

void hx_format_own_cells(hx_buffer *out, const hx_layout *layout, const hx_record *record) {
    char delimiter[] = {delimiter_of(layout), '\0'};
    for (size_t i = 0; i < layout->width; i++) {
        hx_buffer_append_text(out, i ? delimiter : "");
        if (i >= record->count)
            continue;
        const hx_cell *cell = &record->cells[i];
        hx_string raw = cell->raw;
        /* Surplus cells join the last one, so that the added cells stay under their names. */
        bool has_surplus = i + 1 == layout->width && record->width > layout->width;
        if (has_surplus)
            raw.size = (size_t)(record->raw.data + record->raw.size - raw.data);
        if (has_surplus || cell->is_unclosed ||
            (layout->delimiter == HX_ONE_COLUMN && !cell->is_quoted && has_any(raw, delimiter)))
            append_quoted(out, "", raw);
        else
            hx_buffer_append(out, raw.data, raw.size);
    }
}

/* One line stays one line. */
static void append_escaped(hx_buffer *out, hx_string text) {
    static const char meanings[] = "\n\r\t\\", letters[] = "nrt\\";
    for (size_t i = 0; i < text.size; i++) {
        const char *known = memchr(meanings, text.data[i], sizeof meanings - 1);
        if (known)
            hx_buffer_format(out, "\\%c", letters[known - meanings]);
        else
            hx_buffer_append_byte(out, text.data[i]);
    }
}

static void append_cell(hx_buffer *out, const hx_layout *layout, const char *prefix, hx_string text) {
    char delimiter[] = {delimiter_of(layout), '\0'};
    hx_buffer_append_text(out, delimiter);
    /* A spreadsheet in another language may split at another delimiter. */
    if (layout->format == HX_FORMAT_CSV && (has_any(text, "\",;\t\r\n") || has_any(text, delimiter))) {
        append_quoted(out, prefix, text);
        return;
    }
    hx_buffer_append_text(out, prefix);
    if (layout->format == HX_FORMAT_LINES)
        append_escaped(out, text);
    else
        hx_buffer_append(out, text.data, text.size);
}

static bool would_be_formula(hx_string text) {
    hx_string start = hx_cell_trim(text);
    double number;
    /* Lines have no quoting of their own, but a spreadsheet would strip these quotes. */
    while (hx_string_starts_with(start, "\""))
        start = (hx_string){start.data + 1, start.size - 1};
    return start.size && has_any((hx_string){start.data, 1}, "=+-@") && !hx_parse_double(text, &number) &&
           !hx_string_is(text, "-Infinity");
}

void hx_format_text_cell(hx_buffer *out, const hx_layout *layout, hx_string text) {
    append_cell(out, layout, would_be_formula(text) ? "'" : "", text);
}

static void append_number(hx_buffer *out, const hx_layout *layout, hx_string number) {
    hx_buffer_append_byte(out, delimiter_of(layout));
    bool takes_comma = layout->decimal_mark == ',' && delimiter_of(layout) != ',';
    for (size_t i = 0; i < number.size; i++)
        hx_buffer_append_byte(out, (char)(takes_comma && number.data[i] == '.' ? ',' : number.data[i]));
}

static void append_value(hx_buffer *out, const hx_layout *layout, const hx_json *value) {
    if (value && value->kind == HX_JSON_NUMBER) {
        append_number(out, layout, value->text);
    } else if (hx_json_is(value, HX_JSON_ARRAY) || hx_json_is(value, HX_JSON_OBJECT)) {
        hx_json_writer json = {0};
        hx_json_put_tree(&json, NULL, value);
        append_cell(out, layout, "", (hx_string){hx_buffer_text(&json.buffer), json.buffer.size});
        out->failed |= json.buffer.failed;
        hx_buffer_free(&json.buffer);
    } else {
        hx_format_text_cell(out, layout, value && value->kind != HX_JSON_NULL ? value->text : hx_string_of(""));
    }
}

/* A value that lacks the field's parts goes whole into the first cell. */
void hx_format_field_cells(hx_buffer *out, const hx_layout *layout, const hx_row_field *field, const hx_json *value) {
    bool is_split = value && field->part_count && value->count == field->part_count;
    for (size_t i = 0; i < HX_MAX(field->part_count, 1); i++)
        append_value(out, layout, is_split ? &value->items[i] : i ? NULL : value);
}

void hx_format_json_line(hx_buffer *out, const hx_row *row, hx_string added) {
    hx_string own = row->record.cells[0].value;
    if (row->object) {
        hx_buffer_append(out, own.data, own.size - 1);
        hx_buffer_append_text(out, row->object->count ? "," : "");
    } else {
        hx_buffer_append_text(out, own.size ? "{\"line\":" : "{");
        if (own.size)
            hx_json_append_quoted(out, own);
        hx_buffer_append_text(out, own.size ? "," : "");
    }
    hx_buffer_append(out, added.data + 1, added.size - 1);
}
