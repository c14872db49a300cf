/* JSON Schema as a term. Every text of the term is valid; not every valid text is in it (see docs/constraints.md). */
#ifndef HX_TEXT_GRAMMAR_SCHEMA_H
#define HX_TEXT_GRAMMAR_SCHEMA_H

#include "base/json.h"
#include "text/grammar/grammar.h"

/* A keyword that cannot be enforced fails the grammar by name. `only_objects` leaves out values of other types. */
hx_term hx_term_schema(hx_grammar *grammar, const hx_json *schema, bool only_objects);
/* One value, written compactly. */
hx_term hx_term_json(hx_grammar *grammar, const hx_json *value);

#endif
