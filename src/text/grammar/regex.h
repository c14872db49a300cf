/* Regular expressions, in the syntax that JavaScript and Python share. Where the two differ on a character, as on
 * whether \w takes "é", the term keeps to what both accept. */
#ifndef HX_TEXT_GRAMMAR_REGEX_H
#define HX_TEXT_GRAMMAR_REGEX_H

#include "text/grammar/characters.h"

/* The texts that match as a whole. */
hx_term hx_term_regex(hx_grammar *grammar, hx_string pattern, hx_spelling spelling);
/* The contents of the JSON strings that have a match somewhere. */
hx_term hx_term_pattern(hx_grammar *grammar, hx_string pattern);

#endif
