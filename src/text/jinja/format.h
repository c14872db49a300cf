/* Python's three kinds of format string. */
#ifndef HX_TEXT_JINJA_FORMAT_H
#define HX_TEXT_JINJA_FORMAT_H

#include "text/jinja/value.h"

/* `format % operand`, with the conversions s, r, d, i, x, X, o and f. */
jinja_value hx_jinja_format_percent(hx_jinja *jinja, jinja_value format, jinja_value operand);
/* str.format, with the same conversions, for fields that are empty, a number or a name. */
jinja_value hx_jinja_format_braces(hx_jinja *jinja, jinja_value format, jinja_value positional, jinja_value keywords);
/* strftime of the local time, in the C locale. */
jinja_value hx_jinja_format_now(hx_jinja *jinja, jinja_value format);

/* number * 10^places, rounded to an integer as the exact product would be. `places` is 0 to JINJA_MAX_PLACES. */
double hx_jinja_round_scaled(double number, int places);
enum { JINJA_MAX_PLACES = 18 };

#endif
