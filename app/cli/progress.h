/* The one progress bar, drawn on stderr when that is a terminal. Any other output takes it off the screen first. */
#ifndef HX_CLI_PROGRESS_H
#define HX_CLI_PROGRESS_H

#include <stdint.h>

typedef enum hx_progress_unit { HX_PROGRESS_BYTES, HX_PROGRESS_ITEMS } hx_progress_unit;

/* Cheap enough to call on every step. A new label starts a new bar; a total of 0 is unknown. */
void hx_progress_show(const char *label, uint64_t done, uint64_t total, hx_progress_unit unit);
void hx_progress_clear(void);

#endif
