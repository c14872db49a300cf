#include "cli/rows/layout.h"

#include <string.h>

#include "base/memory.h"
#include "cli/rows/columns.h"

/* In order of preference: commas are also found inside numbers and sentences. */
static const char delimiters[] = "\t;|,";

typedef struct detector {
    hx_call *call;
    const hx_source *source;
    const hx_rows_need *need;
    const char *const *names; /* to look for: those of --column, or else the model's */
    size_t name_count;
    bool names_are_given;
    hx_arena scratch;
    hx_layout *layout;
} detector;

static hearth_error *gather_names(detector *d) {
    const char **names = hx_arena_alloc(&d->scratch, d->call->flag_count, sizeof *names);
    if (!names)
        return hx_no_memory();
    for (size_t i = 0; i < d->call->flag_count; i++)
        if (strcmp(d->call->flags[i].name, "column") == 0)
            names[d->name_count++] = d->call->flags[i].value;
    d->names = names;
    d->names_are_given = d->name_count > 0;
    if (d->need && d->names_are_given && d->need->count && d->need->count != d->name_count)
        return hx_error(HEARTH_INVALID_INPUT, "the model takes %zu columns, but --column names %zu; give it for each",
                        d->need->count, d->name_count);
    if (d->need && !d->names_are_given && d->need->names) {
        d->names = d->need->names;
        d->name_count = d->need->count;
    }
    return NULL;
}

static hearth_error *add_name(detector *d, hx_string name) {
    name = hx_cell_trim(name);
    name.data = hx_arena_strndup(&d->call->arena, name.data, name.size);
    d->layout->names[d->layout->name_count++] = name;
    return name.data ? NULL : hx_no_memory();
}

static bool has_any_name(const detector *d) {
    for (size_t i = 0; i < d->name_count * d->layout->name_count; i++)
        if (hx_names_match(d->layout->names[i / d->name_count], hx_string_of(d->names[i % d->name_count])))
            return true;
    return false;
}

/* `sample` is NULL where columns have no positions. */
static hearth_error *choose_columns(detector *d, const hx_sample *sample) {
    hx_layout *layout = d->layout;
    hx_arena *arena = &d->call->arena;
    size_t room = HX_MAX(layout->width, d->name_count);
    layout->columns = hx_arena_alloc(arena, room, sizeof *layout->columns);
    layout->column_names = hx_arena_alloc(arena, room, sizeof *layout->column_names);
    if (!layout->columns || !layout->column_names)
        return hx_no_memory();
    if (d->names_are_given || has_any_name(d))
        HX_TRY(hx_columns_by_name(layout, d->names, d->name_count));
    else if (d->need && sample)
        HX_TRY(hx_columns_by_position(arena, sample, d->need, layout));
    else
        return hx_columns_refuse(layout, "this is a table", "say which to read with --column NAME");
    for (size_t i = 0; i < layout->column_count; i++) {
        size_t column = layout->columns[i];
        layout->column_names[i] =
            column < layout->name_count ? layout->names[column].data : hx_arena_format(arena, "%zu", column + 1);
        if (!layout->column_names[i])
            return hx_no_memory();
    }
    return NULL;
}

/* ---- JSON Lines ---- */

static hearth_error *add_keys(detector *d, const hx_json *object) {
    hx_layout *layout = d->layout;
    for (size_t i = 0; i < object->count && layout->name_count < HX_MOST_KEYS; i++) {
        size_t known = 0;
        while (known < layout->name_count && !hx_string_equal(layout->names[known], hx_cell_trim(object->items[i].key)))
            known++;
        if (known == layout->name_count)
            HX_TRY(add_name(d, object->items[i].key));
    }
    return NULL;
}

static hearth_error *detect_json_lines(detector *d, const hx_sample *lines) {
    hx_layout *layout = d->layout;
    layout->format = HX_FORMAT_JSON_LINES;
    if (!(layout->names = hx_arena_alloc(&d->call->arena, HX_MOST_KEYS, sizeof *layout->names)))
        return hx_no_memory();
    for (size_t i = 0; i < lines->count; i++) {
        hx_string line = lines->records[i].cells[0].value;
        const hx_json *object;
        hearth_error_free(hx_json_parse(&d->scratch, line.data, line.size, &object));
        if (hx_json_is(object, HX_JSON_OBJECT))
            HX_TRY(add_keys(d, object));
    }
    /* The first line is longer than the sample, so the names are taken on trust. */
    for (size_t i = 0; !lines->count && i < HX_MIN(d->name_count, HX_MOST_KEYS); i++)
        HX_TRY(add_name(d, hx_string_of(d->names[i])));
    if (!layout->name_count)
        return hx_error(HEARTH_INVALID_INPUT,
                        "no line is a whole JSON object; put one on each line, as jq -c does ('.[]' splits an array)");
    layout->width = layout->name_count;
    return choose_columns(d, NULL);
}

/* ---- CSV ---- */

/* Excel's first line "sep=;". 0 without one. */
static char declared_delimiter(hx_string text) {
    bool declares = text.size > 5 && hx_string_starts_with(text, "sep=") && strchr("\r\n", text.data[5]);
    return (char)(declares ? text.data[4] : 0);
}

/* A header with the names counts most, and the more the wider it is; then rows of equal width. */
static size_t merit_of(const hx_sample *sample, size_t header) {
    size_t evenness = sample->width > 1 ? sample->votes : 0;
    return header == SIZE_MAX ? evenness : sample->records[header].count << 16 | evenness;
}

static hearth_error *choose_delimiter(detector *d, hx_sample *best, size_t *header) {
    char declared[] = {declared_delimiter(hx_source_window(d->source)), '\0'};
    bool seeks_names = d->name_count && !hx_flag_text(d->call, "no-header");
    *header = SIZE_MAX;
    for (const char *delimiter = *declared ? declared : delimiters; *delimiter; delimiter++) {
        hx_sample sample;
        HX_TRY(hx_sample_take(&d->scratch, d->source, *delimiter, &sample));
        size_t found = seeks_names ? hx_sample_find_header(&sample, d->names, d->name_count) : SIZE_MAX;
        if (!best->records || merit_of(&sample, found) > merit_of(best, *header)) {
            *best = sample;
            *header = found;
        }
    }
    /* Under a header of one cell, commas are part of the text or the number. */
    size_t width = *header == SIZE_MAX ? best->width : best->records[*header].count;
    return width == 1 ? hx_sample_take(&d->scratch, d->source, HX_ONE_COLUMN, best) : NULL;
}

static hearth_error *detect_csv(detector *d) {
    hx_layout *layout = d->layout;
    hx_sample sample = {0};
    size_t header;
    HX_TRY(choose_delimiter(d, &sample, &header));
    if (!sample.count)
        return hx_error(HEARTH_INVALID_INPUT, "the first row is too long; check that this is a CSV file");
    layout->format = HX_FORMAT_CSV;
    layout->delimiter = sample.delimiter;
    layout->has_header = header != SIZE_MAX;
    layout->title_count = header;
    if (!layout->has_header)
        hx_sample_guess_header(&sample, !hx_flag_text(d->call, "no-header"), layout);
    const hx_record *first = &sample.records[layout->title_count];
    layout->width = layout->has_header ? first->count : sample.width;
    if (!(layout->names = hx_arena_alloc(&d->call->arena, layout->width, sizeof *layout->names)))
        return hx_no_memory();
    for (size_t i = 0; layout->has_header && i < first->count; i++)
        HX_TRY(add_name(d, first->cells[i].value));
    HX_TRY(choose_columns(d, &sample));
    layout->decimal_mark = hx_sample_decimal_mark(&sample, layout);
    return NULL;
}

/* ---- The format ---- */

static bool has_suffix(const char *name, const char *suffix) {
    return hx_string_equal_any_case(hx_string_of(strrchr(name, '.') ? strrchr(name, '.') : ""), hx_string_of(suffix));
}

static bool looks_like_json(hx_string text) {
    if (hx_string_starts_with(text, "["))
        text = hx_string_trim((hx_string){text.data + 1, text.size - 1});
    return hx_string_starts_with(text, "{");
}

static hearth_error *detect(detector *d) {
    hx_string text = hx_cell_trim(hx_source_window(d->source));
    hx_sample lines;
    HX_TRY(gather_names(d));
    HX_TRY(hx_sample_take(&d->scratch, d->source, HX_PLAIN_LINES, &lines));
    if (lines.count && hx_string_is(lines.records[0].line_end, "\r\n"))
        d->layout->line_end = hx_string_of("\r\n");
    const char *name = d->source->name;
    bool is_named_json = has_suffix(name, ".jsonl") || has_suffix(name, ".ndjson");
    if (!d->need && !d->names_are_given && !is_named_json && !has_suffix(name, ".csv") && !has_suffix(name, ".tsv"))
        return NULL;
    if (!text.size)
        return hx_error(HEARTH_INVALID_INPUT, "the file is empty; check that it is the right one");
    return is_named_json || looks_like_json(text) ? detect_json_lines(d, &lines) : detect_csv(d);
}

hearth_error *hx_layout_detect(hx_call *call, const hx_source *source, const hx_rows_need *need, hx_layout *layout) {
    static size_t only_column[] = {0};
    *layout = (hx_layout){HX_FORMAT_LINES, HX_PLAIN_LINES, '.', hx_string_of("\n"), .width = 1};
    detector d = {call, source, need, .layout = layout};
    hearth_error *error = detect(&d);
    hx_arena_free(&d.scratch);
    if (layout->format == HX_FORMAT_LINES) {
        layout->columns = only_column;
        layout->column_count = 1;
    }
    return hx_error_context(error, "%s", source->name);
}
