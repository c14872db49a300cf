/* The byte-pair model: from a word's characters, it keeps joining the best-ranked pair of neighbours.
 *
 * A pair is looked up by the token that it would make. That serves both kinds of file, those that rank pairs and those
 * that score tokens, and loading needs no table of pairs. */
#ifndef HX_TEXT_BPE_H
#define HX_TEXT_BPE_H

#include "text/tokenizer/unicode.h"
#include "text/tokenizer/vocabulary.h"

typedef struct hx_bpe {
    const hx_vocabulary *vocabulary;
    /* Set by the loader. */
    int32_t unknown; /* for a character without a token; HEARTH_NO_TOKEN drops it */
    bool fuses_unknown, falls_back_to_bytes;
    bool takes_whole_words; /* a word that is a token skips merging */
    bool skips_idle_merges; /* one that makes no token is no error */

    size_t token_count;   /* without those added since the start */
    uint32_t *first_rule; /* for each token; 0 ends a chain */
    struct hx_merge_rule *rules;
    size_t rule_count, rule_capacity;
    uint8_t joins[256][32]; /* bit [a][b]: some rule joins a part that ends in byte a to one that starts with b */
    int32_t byte_tokens[256];
    int32_t character_tokens[HX_BYTE_ALPHABET_END];
    int32_t last_merged; /* while loading */
    hx_buffer joined;
} hx_bpe;

/* Borrows an indexed vocabulary. Free `bpe` after a failure too. */
hearth_error *hx_bpe_start(hx_bpe *bpe, const hx_vocabulary *vocabulary);
/* Lets a pair join; lower ranks go first. */
hearth_error *hx_bpe_add_merge(hx_bpe *bpe, hx_string left, hx_string right, uint32_t rank);
/* The same for a pair written as "left right". */
hearth_error *hx_bpe_add_merge_line(hx_bpe *bpe, hx_string line, uint32_t rank);
/* Lets a token form from any two parts; higher scores go first. */
hearth_error *hx_bpe_add_score(hx_bpe *bpe, int32_t token, float score);

typedef struct hx_merge {
    int32_t token;
    uint32_t left_size; /* in bytes; UINT32_MAX for any two parts */
    uint32_t rank;
} hx_merge;

/* All the rules, by rank, for hx_free. */
hearth_error *hx_bpe_list_merges(const hx_bpe *bpe, hx_merge **merges, size_t *count);
void hx_bpe_free(hx_bpe *bpe);

/* Zero it once; it keeps its memory from one word to the next. */
typedef struct hx_bpe_work {
    hx_buffer spelling;
    struct hx_symbol *symbols;
    size_t symbol_count, symbol_capacity;
    uint64_t *queue;
    size_t queue_count, queue_capacity;
} hx_bpe_work;

/* Appends the word's tokens. No merge makes a control token, so that plain text cannot spell one. */
hearth_error *hx_bpe_encode(const hx_bpe *bpe, hx_bpe_work *work, hx_string word, hx_tokens *tokens);
void hx_bpe_work_free(hx_bpe_work *work);

#endif
