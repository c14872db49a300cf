#include "cli/rows/columns.h"

#include <stdio.h>

#include "base/memory.h"
#include "base/number.h"
#include "cli/output.h"

enum { MOST_NAMES_LISTED = 12 };

/* `columns` is NULL for the first `count`. */
static void list_names(hx_buffer *text, const hx_layout *layout, const size_t *columns, size_t count) {
    for (size_t i = 0; i < HX_MIN(count, MOST_NAMES_LISTED); i++) {
        size_t column = columns ? columns[i] : i;
        hx_buffer_append_text(text, i ? ", " : "");
        if (column < layout->name_count)
            hx_buffer_format(text, "'%.*s'", HX_QUOTE(layout->names[column]));
        else
            hx_buffer_format(text, "%zu", column + 1);
    }
    if (count > MOST_NAMES_LISTED)
        hx_buffer_format(text, " and %zu more", count - MOST_NAMES_LISTED);
}

hearth_error *hx_columns_refuse(const hx_layout *layout, const char *cause, const char *cure) {
    hx_buffer names = {0};
    list_names(&names, layout, NULL, layout->width);
    hearth_error *error =
        hx_error(HEARTH_INVALID_INPUT, "%s; its columns are %s; %s", cause, names.size ? names.data : "none", cure);
    hx_buffer_free(&names);
    return error;
}

static size_t count_matches(const hx_layout *layout, bool (*match)(hx_string, hx_string), hx_string name,
                            size_t *column) {
    size_t count = 0;
    for (size_t i = 0; i < layout->name_count; i++)
        if (match(layout->names[i], name) && !count++)
            *column = i;
    return count;
}

static hearth_error *find_column(const hx_layout *layout, hx_string name, size_t *column) {
    size_t count = count_matches(layout, hx_string_equal, name, column);
    if (!count)
        count = count_matches(layout, hx_names_match, name, column);
    uint64_t number;
    if (!count && layout->format == HX_FORMAT_CSV && hx_parse_uint(name, &number) && number - 1 < layout->width) {
        *column = (size_t)number - 1;
        return NULL;
    }
    if (count == 1)
        return NULL;
    if (!count && layout->format == HX_FORMAT_JSON_LINES && layout->name_count == HX_MOST_KEYS)
        return hx_error(HEARTH_INVALID_INPUT, "'%.*s' is not among the first %d keys; put it earlier in the line",
                        HX_QUOTE(name), HX_MOST_KEYS);
    char cause[256];
    snprintf(cause, sizeof cause, "%s '%.*s'", count ? "several columns are named" : "there is no column",
             HX_QUOTE(name));
    return hx_columns_refuse(layout, cause,
                             count ? "rename one, or give --column its number"
                                   : "check the file's header, or choose with --column");
}

hearth_error *hx_columns_by_name(hx_layout *layout, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        HX_TRY(find_column(layout, hx_string_of(names[i]), &layout->columns[layout->column_count++]));
    return NULL;
}

/* Each step leaves out more columns that cannot be the model's. */
typedef enum narrowing { NOT_BLANK, NOT_TEXT, NOT_ROW_NUMBERS, NARROWING_COUNT } narrowing;

static bool is_blank(const hx_sample *sample, size_t first, size_t column) {
    for (size_t i = first; i < sample->count; i++)
        if (hx_cell_trim(hx_record_value(&sample->records[i], column)).size)
            return false;
    return true;
}

static bool names_row_numbers(hx_string name) {
    static const char *const names[] = {"", "#", "id", "index", "row", "row id", "no", "nr", "Unnamed: 0"};
    for (size_t i = 0; i < HX_COUNT(names); i++)
        if (hx_names_match(name, hx_string_of(names[i])))
            return true;
    return false;
}

static void narrow(const hx_sample *sample, const hx_rows_need *need, narrowing step, hx_layout *layout) {
    size_t first = layout->title_count + layout->has_header;
    layout->column_count = 0;
    for (size_t column = 0; column < layout->width; column++) {
        /* A named column that is blank so far may be a feature that is often missing. */
        bool is_left_out = is_blank(sample, layout->title_count, column) ||
                           (step >= NOT_TEXT && need->numbers_only && !is_blank(sample, first, column) &&
                            !hx_sample_is_numeric(sample, first, column)) ||
                           (step >= NOT_ROW_NUMBERS && layout->has_header && names_row_numbers(layout->names[column]));
        if (!is_left_out)
            layout->columns[layout->column_count++] = column;
    }
}

static bool fits(const hx_sample *sample, const hx_rows_need *need, hx_layout *layout) {
    for (narrowing step = need->count ? NOT_BLANK : NOT_ROW_NUMBERS; step < NARROWING_COUNT; step++) {
        narrow(sample, need, step, layout);
        if (need->count ? layout->column_count == need->count : layout->column_count > 0)
            return true;
    }
    /* A last column that is left blank awaits the answer. */
    size_t first = layout->title_count + layout->has_header;
    while (layout->column_count > need->count && is_blank(sample, first, layout->columns[layout->column_count - 1]))
        if (--layout->column_count == need->count)
            return need->count > 0;
    if (layout->has_header || layout->width != need->count)
        return false;
    for (layout->column_count = 0; layout->column_count < need->count; layout->column_count++)
        layout->columns[layout->column_count] = layout->column_count;
    return true;
}

hearth_error *hx_columns_by_position(hx_arena *arena, const hx_sample *sample, const hx_rows_need *need,
                                     hx_layout *layout) {
    if (!fits(sample, need, layout)) {
        const char *cause = hx_arena_format(arena, "the model takes %zu column%s, but %zu could be meant",
                                            HX_MAX(need->count, 1), need->count > 1 ? "s" : "", layout->column_count);
        const char *cure = layout->width > need->count
                               ? "give --column for each, in the model's order"
                               : "add the missing ones, with commas, semicolons or tabs between";
        return cause ? hx_columns_refuse(layout, cause, cure) : hx_no_memory();
    }
    if (!layout->has_header && layout->column_count == layout->width)
        return NULL;
    hx_buffer names = {0};
    list_names(&names, layout, layout->columns, layout->column_count);
    hx_note("reading by position, from %s (--column chooses others)", hx_buffer_text(&names));
    hx_buffer_free(&names);
    return NULL;
}
