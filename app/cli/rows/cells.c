#include "cli/rows/cells.h"

#include "cli/rows/numbers.h"
#include "cli/rows/sample.h"

static hearth_error *empty(hx_row *row) {
    row->is_empty = true;
    return hx_error(HEARTH_INVALID_INPUT, "empty row");
}

static hearth_error *pick_cells(hx_row *row, const hx_layout *layout) {
    const hx_record *record = &row->record;
    bool is_short = false;
    for (size_t i = 0; i < layout->column_count; i++) {
        row->cells[i] = hx_record_value(record, layout->columns[i]);
        is_short |= layout->columns[i] >= record->count;
    }
    /* Files with tabs seldom quote. */
    for (size_t i = 0; i < record->count && layout->delimiter != '\t'; i++)
        if (record->cells[i].is_unclosed)
            return hx_error(HEARTH_INVALID_INPUT, "cell %zu opens a quote and does not close it", i + 1);
    if (is_short || record->width > layout->width)
        return hx_error(HEARTH_INVALID_INPUT, "expected %zu cells, got %zu%s", layout->width, record->count,
                        is_short ? "" : "; put quotes around a cell that holds the delimiter");
    return NULL;
}

static const hx_json *find_member(const hx_json *object, hx_string name) {
    const hx_json *near = NULL;
    for (size_t i = object->count; i--;) {
        if (hx_string_equal(object->items[i].key, name))
            return &object->items[i];
        if (hx_names_match(object->items[i].key, name))
            near = &object->items[i];
    }
    return near;
}

static hearth_error *pick_members(hx_row *row, const hx_layout *layout) {
    hx_string line = row->record.cells[0].value;
    const hx_json *object;
    HX_TRY(hx_error_context(hx_json_parse(&row->arena, line.data, line.size, &object), "not JSON"));
    if (object->kind != HX_JSON_OBJECT)
        return hx_error(HEARTH_INVALID_INPUT, "expected a JSON object");
    row->object = object;
    for (size_t i = 0; i < layout->column_count; i++) {
        const char *name = layout->column_names[i];
        const hx_json *member = find_member(object, hx_string_of(name));
        if (hx_json_is(member, HX_JSON_ARRAY) || hx_json_is(member, HX_JSON_OBJECT))
            return hx_error(HEARTH_INVALID_INPUT, "column %s: expected a text or a number, got a list or object", name);
        if (!member && layout->column_count == 1 && object->count)
            return hx_error(HEARTH_INVALID_INPUT, "there is no column %s", name);
        row->cells[i] = member && member->kind != HX_JSON_NULL ? member->text : hx_string_of("");
    }
    return NULL;
}

static hearth_error *join_cells(hx_row *row, size_t count) {
    hx_buffer joined = {0};
    for (size_t i = 0; i < count; i++) {
        hx_string cell = hx_cell_trim(row->cells[i]);
        hx_buffer_append_text(&joined, joined.size && cell.size ? "\n" : "");
        hx_buffer_append(&joined, cell.data, cell.size);
    }
    row->text = (hx_string){hx_arena_strndup(&row->arena, hx_buffer_text(&joined), joined.size), joined.size};
    bool has_memory = row->text.data && !joined.failed;
    hx_buffer_free(&joined);
    return !has_memory ? hx_no_memory() : row->text.size ? NULL : empty(row);
}

/* Such as a row of units or notes. One missing value alone may be the model's to fill in. */
static bool has_no_values(const hx_row *row, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (hx_number_read(row->cells[i], '.').kind != HX_MISSING_NUMBER)
            return false;
    return count > 1;
}

hearth_error *hx_row_fill(hx_row *row, const hx_layout *layout, hx_string text, bool is_table) {
    text.data = hx_arena_strndup(&row->arena, text.data, text.size);
    row->cells = hx_arena_alloc(&row->arena, layout->column_count, sizeof *row->cells);
    if (!text.data || !row->cells)
        return hx_no_memory();
    HX_TRY(hx_record_split(&row->arena, text, layout->delimiter, &row->record));
    if (!row->record.filled)
        return empty(row);
    HX_TRY(layout->format == HX_FORMAT_JSON_LINES ? pick_members(row, layout) : pick_cells(row, layout));
    if (!is_table)
        return join_cells(row, layout->column_count);
    return has_no_values(row, layout->column_count) ? empty(row) : NULL;
}
