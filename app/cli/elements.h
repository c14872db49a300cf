/* The elements of a tensor of any type, to and from text. */
#ifndef HX_CLI_ELEMENTS_H
#define HX_CLI_ELEMENTS_H

#include "base/json_writer.h"

enum { HX_MOST_DIMENSIONS = 8 };
HX_NEVER_NULL hearth_error *hx_too_many_dimensions(void);

size_t hx_element_count(const hearth_tensor *tensor);
bool hx_type_is_real(hearth_type type);
/* For a type that is real. */
double hx_element_real(const hearth_tensor *tensor, size_t index);
void hx_element_set_real(hearth_type type, double value, void *data, size_t index);
/* Stores a string as it is, borrowed. Otherwise the text is a plain number, "NaN", "Infinity", "-Infinity", "true" or
 * "false"; false if the type cannot hold that. */
bool hx_element_parse(hearth_type type, hx_string text, void *data, size_t index);

/* A label as text, in the arena. NULL without memory. */
const char *hx_element_label(hx_arena *arena, const hearth_tensor *labels, size_t index);
/* Writes the `index`th slice that has the dimensions from `axis` on, as nested lists. With `labels`, which may be
 * NULL, the last dimension is an object. */
void hx_elements_put_json(hx_json_writer *json, const char *key, const hearth_tensor *tensor, size_t axis, size_t index,
                          const char *const *labels);

#endif
