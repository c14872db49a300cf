/* How a file of rows is laid out, told from its start. */
#ifndef HX_CLI_ROWS_LAYOUT_H
#define HX_CLI_ROWS_LAYOUT_H

#include "cli/rows/rows.h"
#include "cli/rows/source.h"

typedef enum hx_rows_format { HX_FORMAT_LINES, HX_FORMAT_CSV, HX_FORMAT_JSON_LINES } hx_rows_format;

enum { HX_MOST_KEYS = 4096 }; /* of JSON Lines, that count as columns */

typedef struct hx_layout {
    hx_rows_format format;
    char delimiter;
    char decimal_mark; /* 0 if the file leaves it open */
    hx_string line_end;
    size_t title_count; /* records before the header, or before the data if there is none */
    bool has_header;
    size_t width;

    /* The file's own column names or keys. */
    hx_string *names;
    size_t name_count;

    /* The chosen columns. */
    size_t *columns;
    const char **column_names;
    size_t column_count;
} hx_layout;

/* `need` is NULL for texts. All that the layout holds is in the call's arena. */
hearth_error *hx_layout_detect(hx_call *call, const hx_source *source, const hx_rows_need *need, hx_layout *layout);

#endif
