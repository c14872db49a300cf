/* One line of a text, or one record of a CSV file, whose quoted cells may span lines. */
#ifndef HX_CLI_ROWS_RECORD_H
#define HX_CLI_ROWS_RECORD_H

#include "base/arena.h"
#include "base/text.h"

/* Two delimiters that split nothing. Only the second reads quotes. */
enum { HX_PLAIN_LINES = '\0', HX_ONE_COLUMN = '\n' };

typedef struct hx_cell {
    hx_string raw;   /* as in the file */
    hx_string value; /* without its quotes, or else trimmed */
    bool is_quoted;
    bool is_unclosed; /* it opens a quote and never closes it */
} hx_cell;

typedef struct hx_record {
    hx_string raw, line_end;
    hx_cell *cells;
    size_t count;  /* at least 1 */
    size_t filled; /* cells that are not blank */
    size_t width;  /* up to the last of those */
} hx_record;

/* The size of the first record with its line end; 0 if there is none, or if more text could change it. */
size_t hx_record_size(hx_string text, char delimiter, bool is_last);
/* Borrows the text, which is one record. */
hearth_error *hx_record_split(hx_arena *arena, hx_string text, char delimiter, hx_record *record);
/* "" past the last cell. */
hx_string hx_record_value(const hx_record *record, size_t column);

/* Without white space at either end, no-break spaces and stray byte-order marks included. */
hx_string hx_cell_trim(hx_string text);

#endif
