/* The parts of a regular expression that stand for one character. */
#ifndef HX_TEXT_GRAMMAR_REGEX_READER_H
#define HX_TEXT_GRAMMAR_REGEX_READER_H

#include "text/grammar/characters.h"

typedef struct hx_regex_reader {
    hx_grammar *grammar;
    hx_string pattern;
    size_t at;
    hx_spelling spelling;
    bool is_negated; /* what is being read will be forbidden, so a doubtful character counts as a match */
    unsigned categories;
} hx_regex_reader;

/* Fails the grammar with "the pattern ... has `what`". */
hx_term hx_regex_refuse(hx_regex_reader *reader, const char *what);
bool hx_regex_has_more(const hx_regex_reader *reader);
/* Steps over `text` if that comes next. */
bool hx_regex_take(hx_regex_reader *reader, const char *text);
/* Reads a literal, an escape, a dot or a class. */
hx_term hx_regex_read_character(hx_regex_reader *reader);

#endif
