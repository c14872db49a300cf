/* Token ids as text. */
#ifndef HX_CLI_TOKEN_LIST_H
#define HX_CLI_TOKEN_LIST_H

#include "base/json_writer.h"

/* Reads "1,2,3", and also "1 2 3" and "[1, 2, 3]". */
hearth_error *hx_token_list_parse(hx_arena *arena, const char *text, int32_t **tokens, size_t *count);
void hx_token_list_put_json(hx_json_writer *writer, const char *key, const int32_t *tokens, size_t count);
/* The object that `tokenize` gives: the tokens and their pieces. `text` is what decoding gave, or NULL. */
hearth_error *hx_token_list_put_result(hx_json_writer *json, const hearth_tokenizer *tokenizer, const int32_t *tokens,
                                       size_t count, const hx_string *text);

#endif
