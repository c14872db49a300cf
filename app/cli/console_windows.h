/* The Windows console speaks UTF-16 whatever its code page, so Hearth never has to change that. */
#ifndef HX_CLI_CONSOLE_WINDOWS_H
#define HX_CLI_CONSOLE_WINDOWS_H

#include "base/os/win32.h"

/* Returns 0, or a value of GetLastError. Safe beside other threads, and it allocates nothing. */
DWORD hx_console_write(HANDLE console, hx_string text);

typedef enum hx_line_end { HX_LINE_ENTERED, HX_LINE_DROPPED, HX_INPUT_ENDED } hx_line_end;

/* Appends a line typed on stdin, with the console's own editing and history, but not its end. Ctrl-C drops it. Ctrl-D
 * or Ctrl-Z on an empty line ends the input. */
hx_line_end hx_console_read_line(hx_buffer *line);
/* Whether typed or pasted characters are waiting. */
bool hx_console_has_input(void);

#endif
