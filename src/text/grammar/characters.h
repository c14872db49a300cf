/* Sets of characters, and the terms that spell one of them. */
#ifndef HX_TEXT_GRAMMAR_CHARACTERS_H
#define HX_TEXT_GRAMMAR_CHARACTERS_H

#include "text/grammar/grammar.h"
#include "text/tokenizer/unicode.h"

enum { HX_LAST_CHARACTER = 0x10FFFF };

typedef enum hx_spelling {
    HX_SPELL_PLAIN, /* UTF-8 */
    HX_SPELL_JSON   /* inside a JSON string. Printable ASCII is never written as \u */
} hx_spelling;

/* A zeroed set is empty and ready; hx_free frees `ranges`. A failed allocation fails the grammar. */
typedef struct hx_characters {
    hx_character_range *ranges;
    size_t count, capacity;
} hx_characters;

void hx_characters_add(hx_grammar *grammar, hx_characters *set, uint32_t first, uint32_t last);
void hx_characters_invert(hx_grammar *grammar, hx_characters *set);
/* Adds Unicode's general category of that short name, such as "L" or "Nd". False if there is none. */
bool hx_characters_add_category(hx_grammar *grammar, hx_characters *set, hx_string name);

hx_term hx_term_characters(hx_grammar *grammar, hx_characters *set, hx_spelling spelling);
hx_term hx_term_character_range(hx_grammar *grammar, uint32_t first, uint32_t last, hx_spelling spelling);
/* Any text of so many characters. */
hx_term hx_term_any_text(hx_grammar *grammar, uint32_t least, uint32_t most, hx_spelling spelling);

#endif
