/* Writes rows back with their results: to stdout, to --output, or into the result of --json. */
#ifndef HX_CLI_ROWS_WRITER_H
#define HX_CLI_ROWS_WRITER_H

#include "base/os/file.h"
#include "cli/rows/layout.h"

typedef struct hx_rows_writer {
    hx_call *call;
    const hx_layout *layout;
    const char *path; /* NULL for stdout */
    hx_new_file *file;
    hx_buffer opening; /* the title rows and the header's own cells */
    bool marks_encoding;

    /* Set by hx_rows_writer_begin. */
    enum { HX_WRITE_NOTHING_YET, HX_WRITE_ROWS, HX_WRITE_MATRIX, HX_WRITE_RESULT } mode;
    hx_rows_json json;
    hx_row_field *fields; /* the job's, then "error" */
    size_t field_count;   /* the job's */

    hx_buffer pending;
    hx_json_writer *lists; /* for --json, one for each of `fields` */
    size_t count, matrix_rows, matrix_columns;
} hx_rows_writer;

hearth_error *hx_rows_writer_begin(hx_rows_writer *writer, const hx_rows_job *job);
hearth_error *hx_rows_writer_add(hx_rows_writer *writer, hx_row *row);
hearth_error *hx_rows_writer_flush(hx_rows_writer *writer);
hearth_error *hx_rows_writer_finish(hx_rows_writer *writer, size_t failed);
void hx_rows_writer_free(hx_rows_writer *writer);

#endif
