/* The public tokenizer handle, as the rest of the API sees it. */
#ifndef HX_API_TOKENIZER_H
#define HX_API_TOKENIZER_H

#include <stdatomic.h>

#include "formats/model_files.h"
#include "text/grammar/token_trie.h"

struct hearth_tokenizer {
    atomic_size_t references;
    hx_tokenizer *core;
    char *template_override;       /* the content of the `chat_template` option's file, or NULL */
    _Atomic(hx_token_trie *) trie; /* NULL until the first constraint */
};

/* The tokenizer in a model's files, or the one that the `tokenizer` option names. HEARTH_NOT_FOUND if there is none. */
hearth_error *hx_tokenizer_load(const hx_model_files *files, const hearth_options *options,
                                hearth_tokenizer **tokenizer);
/* Whether it can belong to a model with so many rows in its embedding; 0 is unknown. */
hearth_error *hx_check_tokenizer_size(const hearth_tokenizer *tokenizer, size_t rows);
hearth_tokenizer *hx_tokenizer_retain(hearth_tokenizer *tokenizer);

/* For what a caller passes in. */
hearth_error *hx_tokenizer_check_flags(uint32_t flags);
hearth_error *hx_tokenizer_check_token(const hearth_tokenizer *tokenizer, int32_t token);

#endif
