/* Messages typed at the terminal, with editing and a history that stays in memory. */
#ifndef HX_CLI_LINE_EDITOR_H
#define HX_CLI_LINE_EDITOR_H

#include "base/error.h"

typedef struct hx_line_editor hx_line_editor;

hearth_error *hx_line_editor_create(hx_line_editor **editor);
/* One message, which lasts until the next call: NULL at the end of input, and empty after Ctrl-C, which this catches.
 * A paste, or a line that ends in a backslash, gives it several lines. */
hearth_error *hx_line_editor_read(hx_line_editor *editor, const char **message);
void hx_line_editor_free(hx_line_editor *editor);

#endif
