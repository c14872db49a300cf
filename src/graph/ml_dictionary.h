/* What encoders and text operators look their inputs up in. */
#ifndef HX_GRAPH_ML_DICTIONARY_H
#define HX_GRAPH_ML_DICTIONARY_H

#include "base/hash.h"
#include "tensor/tensor.h"

/* From strings, or from numbers of any type, to indices. Numbers are keys by value, and all NaNs are one key. */
typedef struct hx_dictionary {
    hx_map map;
    bool of_strings;
} hx_dictionary;

/* Each key's index is its last place in `keys`, whose strings must last as long as the arena. */
hearth_error *hx_dictionary_build(hx_arena *arena, const hx_tensor *keys, hx_dictionary *dictionary);
bool hx_dictionary_takes(const hx_dictionary *dictionary, hx_type type);
/* -1 when absent. */
int32_t hx_dictionary_find(const hx_dictionary *dictionary, const hx_tensor *keys, size_t index);

typedef struct hx_categories {
    hx_dictionary dictionary;
    size_t count;
    bool refuses_unknown;       /* when marking */
    hx_tensor values, fallback; /* of a look-up: `count` values, and one for unknown keys */
} hx_categories;

enum { HX_MAX_NGRAM = 64 };

typedef struct hx_ngrams {
    hx_dictionary words;
    hx_map columns_by_words; /* a key is the int32_t indices of an n-gram's words */
    size_t columns;
    size_t shortest, longest;
    size_t widest_step;   /* from one word of an n-gram to the next */
    bool counts;          /* rather than only marking those that occur */
    const float *weights; /* by column; NULL for ones */
} hx_ngrams;

#endif
