/* Tokens that are cut out of a text as they are spelled, before the model sees the rest. */
#ifndef HX_TEXT_ADDED_TOKENS_H
#define HX_TEXT_ADDED_TOKENS_H

#include "base/hash.h"
#include "text/tokenizer/normalizer.h"
#include "text/tokenizer/vocabulary.h"

typedef struct hx_added_token {
    hx_string text;
    int32_t id;
    bool is_control;
    bool normalized;                /* sought in the normalised text, and normalised itself */
    bool single_word;               /* not inside a word */
    bool strips_left, strips_right; /* swallows the whitespace on that side */
    bool awaits_flags;              /* its file gave none, so it may yet be named as special */
} hx_added_token;

/* Tokens sorted by their text. */
typedef struct hx_token_finder {
    hx_added_token *tokens;
    size_t count;
    bool starts_with[256];
} hx_token_finder;

/* A zeroed set is empty and ready. */
typedef struct hx_added_tokens {
    hx_added_token *tokens;
    size_t count, capacity;
    hx_map by_text;
    hx_token_finder raw, normalized;
    hx_arena arena;
} hx_added_tokens;

/* Adds a token, or changes the flags of the one with that text. If its id is HEARTH_NO_TOKEN, it takes that of the
 * model's token of the same spelling, or else the next free one. */
hearth_error *hx_added_tokens_put(hx_added_tokens *added, hx_vocabulary *vocabulary, hx_added_token token);
/* NULL when absent. It lasts until the next put. */
const hx_added_token *hx_added_tokens_get(const hx_added_tokens *added, hx_string text);
/* Builds the finders, once all tokens are in. */
hearth_error *hx_added_tokens_finish(hx_added_tokens *added, const hx_normalizer *normalizer);
void hx_added_tokens_free(hx_added_tokens *added);

/* Walks through a passage. Set the first five members and zero the rest. */
typedef struct hx_token_scan {
    const hx_token_finder *finder;
    hx_string text;
    bool reads_control;
    const hx_span *plain; /* where no control token is read */
    size_t plain_count;
    size_t position, taken, whitespace_end;
} hx_token_scan;

/* The next token, leftmost and then longest, or NULL at the end. `before` is the text up to there. */
const hx_added_token *hx_token_scan_next(hx_token_scan *scan, hx_span *before);

#endif
