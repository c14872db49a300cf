/* What normalisers replace and pre-tokenizers split on. Any bytes may be searched, valid UTF-8 or not. */
#ifndef HX_TEXT_PATTERN_H
#define HX_TEXT_PATTERN_H

#include "text/tokenizer/tokenizer.h"
#include "text/tokenizer/unicode.h"

/* At most one member is set. An empty pattern matches nothing. */
typedef struct hx_pattern {
    hx_string literal;                  /* borrowed */
    const hx_character_set *characters; /* any one of them */
    struct hx_regex *regex;
} hx_pattern;

/* `source` is in Oniguruma's syntax. */
hearth_error *hx_pattern_compile(hx_string source, hx_pattern *pattern);
void hx_pattern_free(hx_pattern *pattern);

/* Walks through the matches in a text. Zero it once; it keeps its memory from one search to the next. */
typedef struct hx_search {
    const hx_pattern *pattern;
    hx_string text;
    size_t position;
    bool after_match; /* whether a match ended at `position` */
    hx_buffer substitute;
    struct hx_matcher *matcher;
} hx_search;

hearth_error *hx_search_start(hx_search *search, const hx_pattern *pattern, hx_string text);
/* Finds the next match, which may be empty. */
hearth_error *hx_search_next(hx_search *search, hx_span *match, bool *found);
void hx_search_free(hx_search *search);

#endif
