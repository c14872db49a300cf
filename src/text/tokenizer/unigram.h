/* SentencePiece's usual model: of all ways to cut a word into tokens, the one with the highest sum of scores. */
#ifndef HX_TEXT_UNIGRAM_H
#define HX_TEXT_UNIGRAM_H

#include "text/tokenizer/vocabulary.h"

enum { HX_UNIGRAM_REACHES = 1 << 14 };

/* Zero it, and add every token's score. */
typedef struct hx_unigram {
    const hx_vocabulary *vocabulary;
    double *scores; /* by id */
    size_t score_count, score_capacity;
    int32_t unknown; /* for a run of characters without a token */
    double unknown_score;
    bool falls_back_to_bytes;
    bool hides_byte_tokens; /* the text "<0x41>" does not make that token: so in SentencePiece, unlike in tokenizers */
    /* By the low bits of a character, the size of the longest token that starts with it. It spares most look-ups, and
     * unlike a trie it costs nothing to build. */
    uint16_t *reaches;
} hx_unigram;

hearth_error *hx_unigram_add_score(hx_unigram *model, double score);
/* Borrows an indexed vocabulary. */
hearth_error *hx_unigram_finish(hx_unigram *model, const hx_vocabulary *vocabulary, int64_t unknown);
void hx_unigram_free(hx_unigram *model);

/* Zero it once; it keeps its memory from one word to the next. hx_free frees `paths`. */
typedef struct hx_unigram_work {
    struct hx_unigram_path *paths;
    size_t capacity;
} hx_unigram_work;

/* Appends the word's tokens. */
hearth_error *hx_unigram_encode(const hx_unigram *model, hx_unigram_work *work, hx_string word, hx_tokens *tokens);

#endif
