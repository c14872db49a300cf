/* BERT's model: the longest token that starts the word, then the longest that continues it, and so on. */
#ifndef HX_TEXT_WORD_PIECE_H
#define HX_TEXT_WORD_PIECE_H

#include "text/tokenizer/vocabulary.h"

#define HX_WORD_PIECE_PREFIX "##"
enum { HX_WORD_PIECE_MAX_CHARACTERS = 100 };

typedef struct hx_word_piece {
    const hx_vocabulary *vocabulary;
    hx_string prefix;      /* of the tokens that continue a word; borrowed */
    int32_t unknown;       /* for a word that cannot be spelled */
    size_t max_characters; /* a longer word is unknown */
    bool takes_whole_words_only;
} hx_word_piece;

/* Refuses a model whose search for a piece could take long. */
hearth_error *hx_word_piece_check(const hx_word_piece *model);
/* Appends the word's tokens. `spelling` is room to work in. */
hearth_error *hx_word_piece_encode(const hx_word_piece *model, hx_buffer *spelling, hx_string word, hx_tokens *tokens);

#endif
