/* Jinja as transformers sets it up for chat templates: the immutable sandbox, trim_blocks and lstrip_blocks, loop
 * controls, the generation block, and its own tojson, raise_exception and strftime_now. */
#ifndef HX_TEXT_JINJA_H
#define HX_TEXT_JINJA_H

#include "text/jinja/value.h"

/* Sets the limits, for a chat of `data_size` bytes. The engine then uses about JINJA_MAX_STACK bytes of this thread's
 * stack at most. */
void hx_jinja_start(hx_jinja *jinja, size_t data_size);
/* Frees every tree and value. */
void hx_jinja_finish(hx_jinja *jinja);

/* These two fail with HEARTH_INVALID_INPUT, and leave the engine usable. */

hearth_error *hx_jinja_parse(hx_jinja *jinja, hx_string source, const jinja_node **tree);
/* `variables` is a dict, and `text` becomes a string. A failure in making the variables is reported here. */
hearth_error *hx_jinja_render(hx_jinja *jinja, const jinja_node *tree, jinja_value variables, jinja_value *text);

#endif
