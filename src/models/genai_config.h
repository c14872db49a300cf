/* genai_config.json is data: no library or other code that it names is ever loaded. */
#ifndef HX_MODELS_GENAI_CONFIG_H
#define HX_MODELS_GENAI_CONFIG_H

#include "base/json.h"
#include "base/options.h"

/* Gives a notice for each key that is unfamiliar, or that asks for something that Hearth does not do. */
void hx_genai_review(const hx_json *config, const hearth_options *caller);
/* What the file gives a search option, in the option's own meaning; NULL for nothing. */
const hx_json *hx_genai_search_value(const hx_json *config, hx_option option);
/* The providers that it prefers, as the `provider` option spells them. No byte of the text comes from the file. NULL
 * without memory. */
const char *hx_genai_providers(const hx_json *config, hx_arena *arena);
/* A number or a list; NULL for nothing. */
const hx_json *hx_genai_end_tokens(const hx_json *config);

#endif
