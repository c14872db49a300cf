/* Normalisers that look at one character at a time. */
#ifndef HX_TEXT_CHARACTER_RULES_H
#define HX_TEXT_CHARACTER_RULES_H

#include "text/tokenizer/unicode.h"

typedef struct hx_replacement {
    char bytes[8];
    size_t size;
} hx_replacement;

/* False if the character stays. Otherwise it appends what takes its place to an empty `replacement`. */
typedef bool hx_character_rule(uint32_t code, hx_replacement *replacement);

hx_character_rule hx_rule_lowercase, hx_rule_drop_nonspacing, hx_rule_drop_combining, hx_rule_space_chinese;
/* Each drops control characters and makes whitespace a space: as BERT does, and as SentencePiece's "nmt" rules do. */
hx_character_rule hx_rule_clean_bert, hx_rule_clean_nmt;

#endif
