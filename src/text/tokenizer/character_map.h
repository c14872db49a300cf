/* SentencePiece's precompiled normaliser: a double-array trie of texts, and what replaces each. */
#ifndef HX_TEXT_CHARACTER_MAP_H
#define HX_TEXT_CHARACTER_MAP_H

#include "text/tokenizer/unicode.h"

/* It borrows the bytes that it was read from. */
typedef struct hx_character_map {
    hx_string trie, replacements;
    /* Hugging Face looks up one short grapheme cluster at a time, and SentencePiece the longest match. */
    bool by_clusters;
} hx_character_map;

hearth_error *hx_character_map_read(hx_string bytes, bool by_clusters, hx_character_map *map);

typedef struct hx_map_scan {
    const hx_character_map *map;
    hx_string text;
    size_t position, cluster_end; /* both start at 0 */
} hx_map_scan;

/* Finds the next part of the text to replace, which runs from `start` to the new `position`. */
bool hx_map_scan_next(hx_map_scan *scan, size_t *start, hx_string *replacement);

#endif
