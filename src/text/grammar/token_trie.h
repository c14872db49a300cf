/* A vocabulary arranged for finding all the tokens that a grammar allows. Immutable, so threads may share it. */
#ifndef HX_TEXT_GRAMMAR_TOKEN_TRIE_H
#define HX_TEXT_GRAMMAR_TOKEN_TRIE_H

#include <stdatomic.h>

#include "text/grammar/grammar.h"
#include "text/tokenizer/tokenizer.h"

/* Nodes lie in depth-first order. Tokens with the same bytes each have a node. */
typedef struct hx_trie_node {
    uint32_t next; /* the first node that is not below this one */
    int32_t token; /* or HEARTH_NO_TOKEN */
    uint8_t byte, depth;
} hx_trie_node;

/* Most tokens are plain: a JSON string holds them unescaped. They are sliced by size, so that a state with room for
 * any plain text of that size takes a whole slice unseen. The last slice holds all other tokens. */
typedef struct hx_trie_slice {
    hx_trie_node *nodes;
    size_t count, capacity;
    size_t longest; /* in bytes */
    uint64_t *tokens;
} hx_trie_slice;

enum { HX_TRIE_SLICES = 6, HX_LONGEST_PLAIN = 24 };

typedef struct hx_token_trie {
    const hx_tokenizer *tokenizer;
    size_t words; /* of a bit set over the tokens */
    /* The bytes that are tokens by themselves. Keeping to them, an answer can always be spelled to its end. */
    hx_byte_set alphabet;
    hx_trie_slice slices[HX_TRIE_SLICES];
} hx_token_trie;

/* The tokenizer must outlive the trie. */
hearth_error *hx_token_trie_create(const hx_tokenizer *tokenizer, hx_token_trie **trie);
/* The trie in `slot`, which the first caller fills. */
hearth_error *hx_token_trie_share(const hx_tokenizer *tokenizer, _Atomic(hx_token_trie *) *slot,
                                  const hx_token_trie **trie);
void hx_token_trie_free(hx_token_trie *trie);

#endif
