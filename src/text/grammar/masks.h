/* The tokens that a grammar allows in a state. */
#ifndef HX_TEXT_GRAMMAR_MASKS_H
#define HX_TEXT_GRAMMAR_MASKS_H

#include "text/grammar/token_trie.h"

typedef struct hx_masks hx_masks;

/* Seals the grammar, which must have the trie's alphabet. Both must outlive the masks. */
hearth_error *hx_masks_create(hx_grammar *grammar, const hx_token_trie *trie, hx_masks **masks);
/* A bit set of trie->words words, which lasts until the next call. */
hearth_error *hx_masks_get(hx_masks *masks, hx_term state, const uint64_t **allowed);
/* HX_NO_TEXT if the token is not allowed. */
hx_term hx_masks_advance(hx_masks *masks, hx_term state, int32_t token);
void hx_masks_free(hx_masks *masks);

#endif
