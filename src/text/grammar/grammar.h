/* Sets of texts, as terms over bytes. Equal terms share one number and never change, and what may follow a byte is a
 * term again (Brzozowski's derivative). So a term is also the whole state of a matcher, and the automaton is built
 * only as far as answers walk it. A grammar serves one thread at a time.
 *
 * A failure is remembered and makes every later result meaningless, so call hx_grammar_check at the end. */
#ifndef HX_TEXT_GRAMMAR_H
#define HX_TEXT_GRAMMAR_H

#include "base/text.h"

typedef struct hx_grammar hx_grammar;
typedef uint32_t hx_term;

enum { HX_NO_TEXT, HX_EMPTY_TEXT };
#define HX_UNBOUNDED UINT32_MAX

/* No UTF-8 has this byte. A control token reads as its spelling between two of them. */
enum { HX_CONTROL_FENCE = 0xFF };

typedef struct hx_byte_set {
    uint64_t words[4];
} hx_byte_set;

static inline bool hx_byte_set_has(const hx_byte_set *set, unsigned byte) {
    return set->words[byte / 64] >> byte % 64 & 1;
}

static inline void hx_byte_set_add(hx_byte_set *set, unsigned byte) {
    set->words[byte / 64] |= (uint64_t)1 << byte % 64;
}

/* Texts with a byte outside `alphabet` belong to no term. NULL stands for all bytes. */
hearth_error *hx_grammar_create(const hx_byte_set *alphabet, hx_grammar **grammar);
hearth_error *hx_grammar_check(const hx_grammar *grammar);
/* Takes `error` over. The first failure stands. */
hx_term hx_grammar_fail(hx_grammar *grammar, hearth_error *error);
/* Counts work against the limit, in which making a term is 1. False once the grammar has failed. */
bool hx_grammar_work(hx_grammar *grammar, size_t work);
/* If the grammar has failed, puts `what` and the quoted name before the message. */
void hx_grammar_add_context(hx_grammar *grammar, const char *what, hx_string name);
bool hx_grammar_failed(const hx_grammar *grammar);
void hx_grammar_free(hx_grammar *grammar);

/* ---- Building, before hx_grammar_seal ---- */

hx_term hx_term_range(hx_grammar *grammar, unsigned first_byte, unsigned last_byte);
hx_term hx_term_string(hx_grammar *grammar, hx_string text);
hx_term hx_term_text(hx_grammar *grammar, const char *text);
hx_term hx_term_control(hx_grammar *grammar, const char *spelling);
hx_term hx_term_then(hx_grammar *grammar, hx_term first, hx_term second);
hx_term hx_term_sequence(hx_grammar *grammar, const hx_term *terms, size_t count);
hx_term hx_term_or(hx_grammar *grammar, hx_term a, hx_term b);
hx_term hx_term_repeat(hx_grammar *grammar, hx_term term, uint32_t least, uint32_t most);
hx_term hx_term_optional(hx_grammar *grammar, hx_term term);
/* Unless `a` is finite, neither may hold a rule. */
hx_term hx_term_and(hx_grammar *grammar, hx_term a, hx_term b);
hx_term hx_term_except(hx_grammar *grammar, hx_term a, hx_term b);
/* Decimal digits that spell a multiple of `divisor`. */
hx_term hx_term_multiple(hx_grammar *grammar, uint32_t divisor);
/* `term` after one space that does not count, or with none if it does not itself start with one. */
hx_term hx_term_after_dropped_space(hx_grammar *grammar, hx_term term);
/* A name for a term that is defined later. That may not be empty, and may use the name after its first byte. */
hx_term hx_term_rule(hx_grammar *grammar);
void hx_term_define(hx_grammar *grammar, hx_term rule, hx_term body);

#define HX_SEQUENCE(grammar, ...) \
    hx_term_sequence(grammar, (const hx_term[]){__VA_ARGS__}, sizeof((const hx_term[]){__VA_ARGS__}) / sizeof(hx_term))

/* A choice among many: note the mark, add each, then choose. Choices may nest. */
size_t hx_choice_begin(const hx_grammar *grammar);
void hx_choice_add(hx_grammar *grammar, hx_term term);
hx_term hx_choice_end(hx_grammar *grammar, size_t mark);

/* Whether the empty text is among the term's: an answer in this state may end. */
bool hx_term_may_end(const hx_grammar *grammar, hx_term term);

/* ---- Matching ---- */

/* Ends the building. */
void hx_grammar_seal(hx_grammar *grammar);
bool hx_term_is_possible(const hx_grammar *grammar, hx_term term);
/* What may follow `bytes`: HX_NO_TEXT, or a term that some text completes. There is no dead end. */
hx_term hx_term_after(hx_grammar *grammar, hx_term term, hx_string bytes);
/* Whether no byte may follow. */
bool hx_term_must_end(hx_grammar *grammar, hx_term term);

#endif
