/* Values from and to JSON, as Python's json module has it. */
#ifndef HX_TEXT_JINJA_JSON_H
#define HX_TEXT_JINJA_JSON_H

#include "base/json.h"
#include "text/jinja/builtins.h"

/* Every string and key has the data's origin. */
jinja_value hx_jinja_from_json(hx_jinja *jinja, const hx_json *json);
/* The tojson filter: ensure_ascii, indent, separators, sort_keys. */
jinja_value hx_jinja_to_json(hx_jinja *jinja, const jinja_call *call);

#endif
