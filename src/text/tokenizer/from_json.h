/* The parts of hx_tokenizer_from_json. */
#ifndef HX_TEXT_FROM_JSON_H
#define HX_TEXT_FROM_JSON_H

#include "base/json.h"
#include "text/tokenizer/pipeline.h"

/* Reads the normaliser, pre-tokenizer, post-processor and decoder of a tokenizer.json, once all its tokens are in. */
hearth_error *hx_read_tokenizer_steps(hx_tokenizer *tokenizer, const hx_json *root);
/* Reads an object with "content" and flags. One known to be `special` may also be its text alone. */
hearth_error *hx_read_added_token(hx_tokenizer *tokenizer, const hx_json *entry, bool special);
/* Reads a list of added tokens, or an object of them. Takes NULL. */
hearth_error *hx_read_added_tokens(hx_tokenizer *tokenizer, const hx_json *list);
/* Reads the files that transformers keeps beside a tokenizer.json. `scratch` holds them meanwhile. */
hearth_error *hx_read_tokenizer_config(hx_tokenizer *tokenizer, const char *folder, hx_arena *scratch);

#endif
