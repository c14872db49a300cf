#ifndef HX_CLI_ROWS_CELLS_H
#define HX_CLI_ROWS_CELLS_H

#include "cli/rows/layout.h"

/* Copies a record's text into the row and finds its chosen cells. An empty or broken row is HEARTH_INVALID_INPUT. */
hearth_error *hx_row_fill(hx_row *row, const hx_layout *layout, hx_string text, bool is_table);

#endif
