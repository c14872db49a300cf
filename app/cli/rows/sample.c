#include "cli/rows/sample.h"

#include "base/memory.h"
#include "base/number.h"
#include "cli/output.h"
#include "cli/rows/numbers.h"

enum { MOST_RECORDS = 500, MOST_TITLES = 20 };

static void count_votes(hx_sample *sample) {
    for (size_t i = 0; i < sample->count; i++) {
        size_t width = sample->records[i].count, votes = 0;
        for (size_t j = i; j < sample->count; j++)
            votes += sample->records[j].filled && sample->records[j].count == width;
        if (votes > sample->votes || (votes == sample->votes && votes && width > sample->width)) {
            sample->votes = votes;
            sample->width = width;
        }
    }
}

hearth_error *hx_sample_take(hx_arena *arena, const hx_source *source, char delimiter, hx_sample *sample) {
    *sample = (hx_sample){delimiter, hx_arena_alloc(arena, MOST_RECORDS, sizeof *sample->records), .width = 1};
    if (!sample->records)
        return hx_no_memory();
    hx_string rest = hx_source_window(source);
    for (size_t size; sample->count < MOST_RECORDS && (size = hx_record_size(rest, delimiter, source->has_ended));) {
        HX_TRY(hx_record_split(arena, (hx_string){rest.data, size}, delimiter, &sample->records[sample->count++]));
        rest = (hx_string){rest.data + size, rest.size - size};
    }
    count_votes(sample);
    return NULL;
}

/* The next letter or digit in lower case, or 0 at the end. */
static int take_letter(hx_string *name) {
    while (name->size) {
        int byte = (uint8_t)*name->data, lower = byte | 0x20;
        *name = (hx_string){name->data + 1, name->size - 1};
        if (lower >= 'a' && lower <= 'z')
            return lower;
        if (byte >= 0x80 || (byte >= '0' && byte <= '9'))
            return byte;
    }
    return 0;
}

bool hx_names_match(hx_string a, hx_string b) {
    a = hx_cell_trim(a);
    b = hx_cell_trim(b);
    if (hx_string_equal(a, b))
        return true;
    for (size_t count = 0;; count++) {
        int letter = take_letter(&a);
        if (letter != take_letter(&b))
            return false;
        if (!letter)
            return count > 0;
    }
}

static bool has_names(const hx_record *record, const char *const *names, size_t count) {
    for (size_t n = 0, column; n < count; n++) {
        for (column = 0; column < record->count; column++)
            if (hx_names_match(record->cells[column].value, hx_string_of(names[n])))
                break;
        if (column == record->count)
            return false;
    }
    return true;
}

size_t hx_sample_find_header(const hx_sample *sample, const char *const *names, size_t count) {
    size_t found = SIZE_MAX;
    /* A column's number would also be found among the data. */
    uint64_t number;
    for (size_t i = 0; i < count; i++)
        if (hx_parse_uint(hx_string_of(names[i]), &number) && number <= sample->width)
            return SIZE_MAX;
    for (size_t i = 0; i < HX_MIN(sample->count, MOST_TITLES); i++) {
        if (!has_names(&sample->records[i], names, count))
            continue;
        /* A name that stands alone may be a title. */
        if (sample->records[i].filled > 1)
            return i;
        found = HX_MIN(found, i);
    }
    return found;
}

static hx_written_number number_at(const hx_record *record, size_t column) {
    return hx_number_read(hx_record_value(record, column), '.');
}

bool hx_sample_is_numeric(const hx_sample *sample, size_t first, size_t column) {
    size_t numbers = 0, texts = 0;
    for (size_t i = first; i < sample->count; i++) {
        hx_number_kind kind = number_at(&sample->records[i], column).kind;
        numbers += kind == HX_NUMBER;
        texts += kind == HX_NOT_A_NUMBER;
    }
    return numbers && numbers >= texts;
}

static size_t count_kind(const hx_record *record, hx_number_kind kind) {
    size_t count = 0;
    for (size_t column = 0; column < record->count; column++)
        count += number_at(record, column).kind == kind;
    return count;
}

/* pandas names unnamed columns 0, 1, 2. */
static bool counts_from_zero(const hx_record *record) {
    size_t skipped = !record->cells[0].value.size;
    uint64_t number;
    for (size_t i = skipped; i < record->count; i++)
        if (!hx_parse_uint(record->cells[i].value, &number) || number != i - skipped)
            return false;
    return record->filled >= 3;
}

/* Names stand over numbers. A row of data may have a fault in a cell, but not in most. */
static bool is_header(const hx_sample *sample, size_t index) {
    const hx_record *record = &sample->records[index];
    size_t names = 0, numbers = 0;
    for (size_t column = 0; column < record->count; column++) {
        hx_number_kind kind = number_at(record, column).kind;
        numbers += kind == HX_NUMBER;
        names += kind == HX_NOT_A_NUMBER && hx_sample_is_numeric(sample, index + 1, column);
    }
    if (names || (numbers && !counts_from_zero(record)))
        return names > numbers;
    hx_note("the row '%.*s' is taken for the header; if it is data, add --no-header", HX_QUOTE(record->raw));
    return true;
}

void hx_sample_guess_header(const hx_sample *sample, bool may_have_header, hx_layout *layout) {
    size_t end = HX_MIN(sample->count, MOST_TITLES), fullest = 0, start = 0;
    for (size_t i = 0; i < end; i++)
        fullest = HX_MAX(fullest, HX_MIN(sample->records[i].filled, sample->width));
    /* A title fills few cells, with text. */
    for (const hx_record *record = sample->records; start + 1 < end; start++, record++) {
        bool is_full = record->count >= sample->width && 2 * record->filled > fullest;
        if (is_full || count_kind(record, HX_NUMBER) > count_kind(record, HX_NOT_A_NUMBER))
            break;
    }
    layout->has_header = may_have_header && fullest && is_header(sample, start);
    /* Blank lines before data are rows, but after a title they are part of it. */
    bool has_title = layout->has_header;
    for (size_t i = 0; i < start; i++)
        has_title |= may_have_header && sample->records[i].filled;
    layout->title_count = has_title ? start : 0;
}

char hx_sample_decimal_mark(const hx_sample *sample, const hx_layout *layout) {
    bool has_point = false, has_comma = false;
    for (size_t i = layout->title_count + layout->has_header; i < sample->count; i++)
        for (size_t c = 0; c < layout->column_count; c++) {
            char mark = number_at(&sample->records[i], layout->columns[c]).decimal_mark;
            has_point |= mark == '.';
            has_comma |= mark == ',';
        }
    if (has_point != has_comma)
        return has_point ? '.' : ',';
    return has_point || layout->delimiter == ';' ? 0 : '.';
}
