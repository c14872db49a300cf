/* Results go to stdout; notices and errors to stderr. On a terminal, control characters other than line ends and tabs
 * are replaced, so text from a model or a file is safe to pass. A failed write is reported when the command ends. */
#ifndef HX_CLI_OUTPUT_H
#define HX_CLI_OUTPUT_H

#include "base/text.h"

void hx_print_string(hx_string text);
HX_PRINTF(1, 2) void hx_print(const char *format, ...);
/* Prints a whole result. Only a terminal gets a final line end that the text lacks. */
void hx_print_exactly(hx_string text);
/* Prints cells, given row by row, as aligned columns. */
void hx_print_table(const char *const *cells, size_t rows, size_t columns);
/* True once a write to stdout has failed, so that work for it can stop. */
bool hx_print_failed(void);
/* That failure, unless the reader merely left, as `head` does. */
hearth_error *hx_print_error(void);

/* Whole lines on stderr, as they are. */
HX_PRINTF(1, 2) void hx_say(const char *format, ...);
/* One line on stderr, worded as an error's message is. */
HX_PRINTF(1, 2) void hx_note(const char *format, ...);
/* A hearth_notice_callback that does the same. */
void hx_note_callback(const char *message, void *user);
void hx_note_error(const hearth_error *error);
/* Replaces the terminal's last line, until the next output takes it away. Does nothing off a terminal. */
void hx_show_status(const char *text);
/* Sends an escape sequence of our own, if stderr is a terminal that takes them. */
void hx_terminal_control(const char *sequence);

#endif
