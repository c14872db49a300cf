#include "cli/rows/rows.h"

#include <string.h>

#include "base/memory.h"
#include "base/os/machine.h"
#include "cli/input.h"
#include "cli/output.h"
#include "cli/output_path.h"
#include "cli/rows/cells.h"
#include "cli/rows/format.h"
#include "cli/rows/numbers.h"
#include "cli/rows/writer.h"

/* A batch of long rows ends early, so that memory stays bounded. */
enum { MOST_BATCH_BYTES = 4 << 20, FIRST_PACED_ROWS = 4 };

struct hx_rows {
    hx_source source;
    hx_layout layout;
    hx_rows_writer writer;
    bool is_table;
    size_t failed;
    const char *first_failure;
};

/* ---- Opening ---- */

static hearth_error *read_opening(hx_rows *rows) {
    const hx_layout *layout = &rows->layout;
    hx_buffer *opening = &rows->writer.opening;
    hx_string text;
    for (size_t i = 0; i < layout->title_count; i++) {
        HX_TRY(hx_source_take(&rows->source, layout->delimiter, &text));
        hx_buffer_append(opening, text.data, text.size);
    }
    if (layout->has_header) {
        hx_record header;
        HX_TRY(hx_source_take(&rows->source, layout->delimiter, &text));
        HX_TRY(hx_record_split(&rows->writer.call->arena, text, layout->delimiter, &header));
        hx_format_own_cells(opening, layout, &header);
    }
    return hx_buffer_check(opening);
}

static hearth_error *start(hx_call *call, const char *path, const hx_rows_need *need, hx_rows *rows) {
    const char *output = hx_flag_text(call, "output"), *decimal = hx_flag_text(call, "decimal");
    rows->is_table = need != NULL;
    rows->writer = (hx_rows_writer){call, &rows->layout, .path = hx_names_stdin(output) ? NULL : output};
    if (decimal && strcmp(decimal, ".") != 0 && strcmp(decimal, ",") != 0)
        return hx_error(HEARTH_INVALID_INPUT, "--decimal must be '.' or ',', not '%s'", decimal);
    if (rows->writer.path)
        HX_TRY(hx_check_output_path(call, "output", path));
    HX_TRY(hx_source_open(&rows->source, path));
    HX_TRY(hx_layout_detect(call, &rows->source, need, &rows->layout));
    if (decimal)
        rows->layout.decimal_mark = *decimal;
    rows->writer.marks_encoding = rows->source.decoder.saw_other_than_plain_utf8;
    HX_TRY(read_opening(rows));
    return rows->writer.path ? hx_new_file_create(output, &rows->writer.file) : NULL;
}

hearth_error *hx_rows_open_table(hx_call *call, const char *path, const hx_rows_need *need, hx_rows **rows) {
    if (!(*rows = hx_arena_alloc(&call->arena, 1, sizeof **rows)))
        return hx_no_memory();
    hearth_error *error = start(call, path, need, *rows);
    if (error) {
        error = hx_rows_close(*rows, error);
        *rows = NULL;
    }
    return error;
}

hearth_error *hx_rows_open(hx_call *call, hx_rows **rows) {
    const char *path = hx_flag_text(call, "file");
    *rows = NULL;
    if (path)
        return hx_rows_open_table(call, path, NULL, rows);
    if (hx_flag_text(call, "column") || hx_flag_text(call, "no-header"))
        return hx_error(HEARTH_INVALID_INPUT, "--column and --no-header are about a file of rows; add --file FILE");
    return NULL;
}

size_t hx_rows_column_count(const hx_rows *rows) {
    return rows->layout.column_count;
}

const char *hx_rows_column_name(const hx_rows *rows, size_t column) {
    return rows->layout.column_names[column];
}

/* ---- Rows ---- */

bool hx_is_row_error(const hearth_error *error) {
    return hearth_error_status(error) == HEARTH_INVALID_INPUT || hearth_error_status(error) == HEARTH_CONTEXT_EXCEEDED;
}

/* Gives the row an error that is its own, and passes any other on. */
static hearth_error *blame(hx_row *row, hearth_error *error) {
    if (!error || !hx_is_row_error(error))
        return error;
    hearth_error_free(row->error);
    row->error = error;
    return NULL;
}

hearth_error *hx_rows_read(hx_rows *rows, hx_row **row) {
    size_t line = rows->source.line;
    hx_string text = {0};
    *row = NULL;
    if (!hx_print_failed())
        HX_TRY(hx_source_take(&rows->source, rows->layout.delimiter, &text));
    if (!text.size)
        return NULL;
    hx_row *read = hx_alloc(1, sizeof *read);
    if (!read)
        return hx_no_memory();
    read->line = line;
    read->end = rows->source.taken;
    hearth_error *error = blame(read, hx_row_fill(read, &rows->layout, text, rows->is_table));
    if (error)
        hx_row_free(read);
    else
        *row = read;
    return error;
}

void hx_row_free(hx_row *row) {
    if (!row)
        return;
    hearth_error_free(row->error);
    hx_buffer_free(&row->result.buffer);
    hx_arena_free(&row->arena);
    hx_free(row);
}

hearth_error *hx_rows_number(const hx_rows *rows, hx_row *row, size_t column, hx_string *plain) {
    hx_string cell = row->cells[column];
    hx_written_number number = hx_number_read(cell, rows->layout.decimal_mark);
    const char *name = hx_rows_column_name(rows, column);
    if (number.kind == HX_NOT_A_NUMBER && cell.size > HX_LONGEST_NUMBER)
        return hx_error(HEARTH_INVALID_INPUT, "column %s: expected a number of at most %d characters, got '%.*s'", name,
                        HX_LONGEST_NUMBER, HX_QUOTE(cell));
    if (number.kind == HX_NOT_A_NUMBER)
        return hx_error(HEARTH_INVALID_INPUT, "column %s: expected a number, got '%.*s'", name, HX_QUOTE(cell));
    if (number.kind == HX_AMBIGUOUS_NUMBER)
        return hx_error(HEARTH_INVALID_INPUT,
                        "column %s: '%.*s' may have decimals or thousands; say which mark is decimal with --decimal",
                        name, HX_QUOTE(cell));
    plain->size = strlen(number.plain);
    plain->data = hx_arena_strndup(&row->arena, number.plain, plain->size);
    return plain->data ? NULL : hx_no_memory();
}

hearth_error *hx_row_put_vector(hx_row *row, const float *vector, size_t size) {
    row->vector = hx_arena_copy(&row->arena, vector, size, sizeof *vector);
    row->vector_size = size;
    return row->vector ? NULL : hx_no_memory();
}

hearth_error *hx_rows_write(hx_rows *rows, const hx_rows_job *job, hx_row *const *batch, size_t count) {
    hx_rows_writer *writer = &rows->writer;
    if (writer->mode == HX_WRITE_NOTHING_YET)
        HX_TRY(hx_rows_writer_begin(writer, job));
    for (size_t i = 0; i < count; i++) {
        hx_row *row = batch[i];
        if (row->error && !row->is_empty && !rows->failed++)
            rows->first_failure =
                hx_arena_format(&writer->call->arena, "line %zu: %s", row->line, hearth_error_message(row->error));
        HX_TRY(hx_rows_writer_add(writer, row));
    }
    HX_TRY(hx_rows_writer_flush(writer));
    hx_source_show_progress(&rows->source, count ? batch[count - 1]->end : 0, writer->count);
    return NULL;
}

/* ---- Batches ---- */

static hearth_error *read_batch(hx_rows *rows, hx_row **batch, size_t most, size_t *count) {
    uint64_t limit = rows->source.taken + MOST_BATCH_BYTES;
    for (*count = 0; *count < most && rows->source.taken < limit; ++*count) {
        HX_TRY(hx_rows_read(rows, &batch[*count]));
        if (!batch[*count])
            break;
    }
    return NULL;
}

/* Halving finds one bad row among many in a few runs. */
static hearth_error *run_or_halve(hx_row *const *batch, size_t count, hx_rows_batch_runner *run, void *user) {
    hearth_error *error = count ? run(batch, count, user) : NULL;
    if (count == 1)
        return blame(*batch, error);
    if (!error || !hx_is_row_error(error))
        return error;
    hearth_error_free(error);
    for (size_t i = 0; i < count; i++) {
        hearth_error_free(batch[i]->error);
        batch[i]->error = NULL;
        batch[i]->result.needs_comma = false;
        hx_buffer_cut(&batch[i]->result.buffer, 0);
    }
    HX_TRY(run_or_halve(batch, count / 2, run, user));
    return run_or_halve(batch + count / 2, count - count / 2, run, user);
}

static size_t paced(size_t size, size_t most, double seconds) {
    return seconds < 0.5 ? HX_MIN(2 * size, most) : seconds > 2 ? (size + 1) / 2 : size;
}

hearth_error *hx_rows_process(hx_rows *rows, const hx_rows_job *job, size_t batch_size, hx_rows_batch_runner *run,
                              void *user) {
    hx_row **batch = hx_alloc(batch_size, 2 * sizeof *batch);
    if (!batch)
        return hx_no_memory();
    hx_row **sound = batch + batch_size;
    hearth_error *error = NULL;
    hx_source_show_progress(&rows->source, 0, 0);
    size_t size = job->is_paced ? HX_MIN(FIRST_PACED_ROWS, batch_size) : batch_size;
    for (size_t count = 1; count && !error;) {
        size_t sound_count = 0;
        double started = hx_seconds();
        error = read_batch(rows, batch, size, &count);
        for (size_t i = 0; i < count; i++)
            if (!batch[i]->error)
                sound[sound_count++] = batch[i];
        if (!error)
            error = run_or_halve(sound, sound_count, run, user);
        if (!error)
            error = hx_rows_write(rows, job, batch, count);
        for (size_t i = 0; i < count; i++)
            hx_row_free(batch[i]);
        if (job->is_paced)
            size = paced(size, batch_size, hx_seconds() - started);
    }
    hx_free(batch);
    return error;
}

hearth_error *hx_rows_close(hx_rows *rows, hearth_error *error) {
    if (!rows)
        return error;
    if (!error)
        error = hx_rows_writer_finish(&rows->writer, rows->failed);
    if (!error)
        error = hx_print_error();
    if (!error && rows->failed) {
        rows->writer.call->result_stands = true;
        error = hx_error(HEARTH_INVALID_INPUT, "%zu of %zu rows failed; the first is %s", rows->failed,
                         rows->writer.count, rows->first_failure ? rows->first_failure : "in the output");
    }
    hx_rows_writer_free(&rows->writer);
    hx_source_close(&rows->source);
    return error;
}
