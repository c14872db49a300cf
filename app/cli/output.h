/* Results go to stdout; notices and errors to stderr. On a terminal, control characters other than line ends and tabs
 * are replaced, so text from a model or a file is safe to pass. A failed write is reported when the command ends. */
#ifndef HX_CLI_OUTPUT_H
#define HX_CLI_OUTPUT_H

#include "base/text.h"

void hx_print_string(hx_string text);
HX_PRINTF(1, 2) void hx_print(const char *format, ...);
/* Prints cells, given row by row, as aligned columns. */
void hx_print_table(const char *const *cells, size_t rows, size_t columns);
/* False once a write to stdout has failed. */
bool hx_print_flush(void);

/* One line on stderr, worded as an error's message is. */
HX_PRINTF(1, 2) void hx_note(const char *format, ...);
/* A hearth_notice_callback that does the same. */
void hx_note_callback(const char *message, void *user);

#endif
