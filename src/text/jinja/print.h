/* Values as text. */
#ifndef HX_TEXT_JINJA_PRINT_H
#define HX_TEXT_JINJA_PRINT_H

#include "text/jinja/strings.h"

/* Python's str. */
jinja_value hx_jinja_print(hx_jinja *jinja, jinja_value value);
void hx_jinja_append_printed(hx_jinja *jinja, jinja_value *text, jinja_value value);
void hx_jinja_append_repr(hx_jinja *jinja, jinja_value *text, jinja_value value);
/* Markup, which is never escaped twice. */
jinja_value hx_jinja_escape_html(hx_jinja *jinja, jinja_value value);

/* What stands for a character; empty if it stands for itself. */
typedef struct jinja_escape {
    char text[16];
} jinja_escape;
typedef jinja_escape jinja_escaper(uint32_t character);

void hx_jinja_append_escaped(hx_jinja *jinja, jinja_value *text, jinja_value string, jinja_escaper *escaper);

#endif
