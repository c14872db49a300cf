/* A row's text with results added, in the format that it came in. */
#ifndef HX_CLI_ROWS_FORMAT_H
#define HX_CLI_ROWS_FORMAT_H

#include "cli/rows/layout.h"

/* The name, or if the file has that one, "hearth_NAME", then "hearth_NAME_2". `object` may be NULL. NULL without
 * memory. */
const char *hx_format_free_name(hx_arena *arena, const hx_layout *layout, const hx_json *object, const char *name);

/* For a table or lines. A record's own cells, made as many as the table is wide. */
void hx_format_own_cells(hx_buffer *out, const hx_layout *layout, const hx_record *record);
/* These start each cell with a delimiter. */
void hx_format_text_cell(hx_buffer *out, const hx_layout *layout, hx_string text);
/* `value` is NULL for blank cells. */
void hx_format_field_cells(hx_buffer *out, const hx_layout *layout, const hx_row_field *field, const hx_json *value);

/* A JSON line with the members of `added`, a JSON object's text, after its own. */
void hx_format_json_line(hx_buffer *out, const hx_row *row, hx_string added);

#endif
