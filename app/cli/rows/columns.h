/* Which of a table's columns a command reads. */
#ifndef HX_CLI_ROWS_COLUMNS_H
#define HX_CLI_ROWS_COLUMNS_H

#include "cli/rows/sample.h"

/* Each adds to the layout's chosen columns, which have room. */
hearth_error *hx_columns_by_name(hx_layout *layout, const char *const *names, size_t count);
hearth_error *hx_columns_by_position(hx_arena *arena, const hx_sample *sample, const hx_rows_need *need,
                                     hx_layout *layout);
/* Fails with the cause and the cure, and lists the file's columns between them. */
hearth_error *hx_columns_refuse(const hx_layout *layout, const char *cause, const char *cure);

#endif
