/* The user's files, where "-" is stdin. What is read lives in the arena and ends in a NUL. Every failure to read is
 * HEARTH_INVALID_INPUT. */
#ifndef HX_CLI_INPUT_H
#define HX_CLI_INPUT_H

#include "base/json.h"

/* Far above any context, and stops an endless pipe before it takes all the memory. */
enum { HX_MOST_INPUT_BYTES = 256 << 20 };

/* Takes NULL. */
bool hx_names_stdin(const char *path);
/* What a message calls the file. */
const char *hx_input_name(const char *path);
/* Fails the second time, since stdin has only one content. The readers below call it themselves. */
hearth_error *hx_claim_stdin(void);
bool hx_stdin_is_claimed(void);

hearth_error *hx_read_stdin_bytes(hx_arena *arena, hx_string *bytes);
/* As base/saved_text.h converts it. */
hearth_error *hx_read_text(hx_arena *arena, const char *path, hx_string *text);
hearth_error *hx_read_json(hx_arena *arena, const char *path, const hx_json **root);

#endif
