/* Tokenizers' patterns are written for Oniguruma, and we run them on PCRE2. */
#ifndef HX_TEXT_REGEX_SYNTAX_H
#define HX_TEXT_REGEX_SYNTAX_H

#include "base/text.h"

/* Appends a PCRE2 pattern of the same meaning. What the two would read differently, and we cannot translate, is
 * HEARTH_UNSUPPORTED. `uses_categories` tells whether matching depends on the Unicode version. */
hearth_error *hx_regex_translate(hx_string oniguruma, hx_buffer *pcre2, bool *uses_categories);

#endif
