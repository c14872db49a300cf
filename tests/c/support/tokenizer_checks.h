/* Assertions on tokenizers. Ids are written as text, such as "1 15043". */
#ifndef TESTS_SUPPORT_TOKENIZER_CHECKS_H
#define TESTS_SUPPORT_TOKENIZER_CHECKS_H

#include "api/tokenizer.h"

hearth_tokenizer *open_tokenizer(const char *path);
/* Both skip the test where the public files are absent, or fail it in CI. */
void require_shared_data(void);
hearth_tokenizer *open_shared(const char *path);
void assert_encodes(const hearth_tokenizer *tokenizer, const char *text, uint32_t flags, const char *ids);
/* Reads control tokens everywhere but in the `plain` span. */
void assert_encodes_around(const hearth_tokenizer *tokenizer, const char *text, hx_span plain, const char *ids);
void assert_decodes(const hearth_tokenizer *tokenizer, const char *ids, uint32_t flags, const char *text);
void assert_end_tokens(const hearth_tokenizer *tokenizer, const char *ids);

/* A copy for hx_free, with " for each '. */
char *json_from_quoted(const char *text);

#endif
