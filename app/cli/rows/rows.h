/* Many rows: a text per line, CSV or JSON Lines, streamed through a command and written back with its results.
 *
 *     hx_rows *rows;
 *     HX_TRY(hx_rows_open(call, &rows));         // before the model, so that a wrong file fails at once
 *     error = ... open the model, describe the job ...
 *     if (!error)
 *         error = hx_rows_process(rows, &job, 64, run_batch, state);
 *     return hx_rows_close(rows, error);         // the command's own result
 */
#ifndef HX_CLI_ROWS_ROWS_H
#define HX_CLI_ROWS_ROWS_H

#include "cli/command.h"
#include "cli/rows/record.h"

/* For a command's table of flags. */
// clang-format off
#define HX_ROWS_TABLE_FLAGS \
    {"column", "NAME", "A column of the CSV or JSON Lines file to read; repeat it for several"}, \
    {"no-header", NULL, "The CSV file's first row is data; --column then counts from 1"}, \
    {"output", "FILE", "Write here instead of to stdout, whole or not at all"}
#define HX_ROWS_FLAGS \
    {"file", "FILE", "Many rows: a text per line, or CSV or JSON Lines with --column"}, HX_ROWS_TABLE_FLAGS
// clang-format on

typedef struct hx_rows hx_rows;

typedef struct hx_row {
    hx_string text;   /* the chosen cells, trimmed and joined by line ends; ends in a NUL */
    hx_string *cells; /* the chosen cells, one by one */

    /* The command sets one of these. */
    hx_json_writer result; /* one value for each of the job's fields, in their order, with NULL for a key */
    hearth_error *error;   /* the row takes it over */

    /* The rest is the module's. */
    hx_arena arena;
    hx_record record;
    const hx_json *object; /* of a JSON line */
    const float *vector;
    size_t vector_size, line;
    uint64_t end; /* in the text */
    bool is_empty;
} hx_row;

/* One result. JSON gets it under its name. A table gets one column, or with `parts` one for each item of the array
 * or object, named NAME_PART. */
typedef struct hx_row_field {
    const char *name;
    const char *const *parts;
    size_t part_count;
} hx_row_field;

/* What --json prints without --output. The last two add "errors", and have null for a row without a result. */
typedef enum hx_rows_json {
    HX_ROWS_LIST,       /* an object for each row: its `index` and its fields, or its `error` */
    HX_ROWS_EMBEDDINGS, /* {"embeddings": [...]}, of the one field; also, --output X.npy saves a matrix */
    HX_ROWS_OUTPUTS     /* {"outputs": {FIELD: [...]}} */
} hx_rows_json;

/* It is first read when the first row is written. */
typedef struct hx_rows_job {
    const hx_row_field *fields;
    size_t field_count;
    hx_rows_json json;
    bool is_paced; /* no result depends on its batch, so batches may be sized to show progress about once a second */
} hx_rows_job;

/* Opens --file. Without that flag `rows` is NULL, and --column and --no-header are refused. */
hearth_error *hx_rows_open(hx_call *call, hx_rows **rows);

/* What a model needs of a table. --column comes first, then names, then positions. */
typedef struct hx_rows_need {
    const char *const *names; /* one for each column, or NULL */
    size_t count;             /* of columns; 0 for any number */
    bool numbers_only;
} hx_rows_need;

hearth_error *hx_rows_open_table(hx_call *call, const char *path, const hx_rows_need *need, hx_rows **rows);
/* Of the chosen columns. */
size_t hx_rows_column_count(const hx_rows *rows);
const char *hx_rows_column_name(const hx_rows *rows, size_t column);
/* A cell respelled as hx_element_parse takes it, in the row's arena. A missing value is "NaN". */
hearth_error *hx_rows_number(const hx_rows *rows, hx_row *row, size_t column, hx_string *plain);

/* Copies a vector as the result of a job with one field. */
hearth_error *hx_row_put_vector(hx_row *row, const float *vector, size_t size);

/* Gets no empty or broken row. If it fails for its input, each of the rows is tried alone and keeps its own error;
 * any other failure ends the command. */
typedef hearth_error *hx_rows_batch_runner(hx_row *const *batch, size_t count, void *user);
hearth_error *hx_rows_process(hx_rows *rows, const hx_rows_job *job, size_t batch_size, hx_rows_batch_runner *run,
                              void *user);

/* The same by hand. `row` is NULL at the end; one that comes with an `error` is only to be written. */
hearth_error *hx_rows_read(hx_rows *rows, hx_row **row);
/* Takes rows in the order read. */
hearth_error *hx_rows_write(hx_rows *rows, const hx_rows_job *job, hx_row *const *batch, size_t count);
void hx_row_free(hx_row *row);
/* Whether an error is the row's fault, and so leaves the other rows to go on. */
bool hx_is_row_error(const hearth_error *error);

/* Frees the rows, which may be NULL, and passes `error` on. Without one it finishes the output, and fails if any but
 * an empty row did. */
hearth_error *hx_rows_close(hx_rows *rows, hearth_error *error);

#endif
