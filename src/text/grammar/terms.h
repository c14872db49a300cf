/* A grammar from the inside. */
#ifndef HX_TEXT_GRAMMAR_TERMS_H
#define HX_TEXT_GRAMMAR_TERMS_H

#include "base/memory.h"
#include "text/grammar/grammar.h"

typedef enum hx_term_kind {
    HX_TERM_CONSTANT,
    HX_TERM_RANGE,    /* the bytes from a to b */
    HX_TERM_THEN,     /* a, which is no THEN, and then b */
    HX_TERM_CHOICE,   /* b terms, in order of number, from choices[a] on */
    HX_TERM_REPEAT,   /* a, from b to c times */
    HX_TERM_AND,      /* a and b */
    HX_TERM_EXCEPT,   /* a but not b */
    HX_TERM_MULTIPLE, /* digits that make a multiple of a, after some that left the remainder b */
    HX_TERM_NO_SPACE, /* a, unless it starts with a space */
    HX_TERM_RULE      /* a */
} hx_term_kind;

typedef enum hx_term_fate { HX_FATE_UNKNOWN, HX_FATE_POSSIBLE, HX_FATE_IMPOSSIBLE } hx_term_fate;

typedef struct hx_term_node {
    uint32_t a, b, c;
    uint32_t hash;
    uint32_t distance; /* a guess at the bytes to the nearest end, which guides searches */
    uint32_t row;      /* where its moves start; row 0 is all unknown */
    uint32_t search;   /* the last search that met it */
    uint8_t kind, fate;
    bool may_end;
} hx_term_node;

#define HX_UNKNOWN_MOVE UINT32_MAX

struct hx_grammar {
    hx_term_node *nodes;
    size_t count, capacity;
    uint32_t *slots; /* an open-addressed index of the nodes */
    size_t slot_count;
    hx_term *choices;
    size_t choice_count, choice_capacity;
    hx_term *stack; /* scratch, which its users leave as they found it */
    size_t stack_count, stack_capacity;

    hx_byte_set alphabet;
    /* Bytes that no term tells apart form a class. */
    uint8_t class_of[256], byte_of_class[256];
    size_t class_count;
    hx_term *moves; /* rows of class_count */
    size_t move_count, move_capacity;
    uint32_t searches, depth;
    size_t steps, work; /* since the last call from outside: of deriving, and of making terms, even known ones */

    hearth_error *error;
};

hx_term hx_term_make(hx_grammar *grammar, hx_term_kind kind, uint32_t a, uint32_t b, uint32_t c);
hx_term hx_grammar_too_complex(hx_grammar *grammar);
hx_term hx_term_derive(hx_grammar *grammar, hx_term term, size_t byte_class);

static inline hx_term hx_term_move(hx_grammar *grammar, hx_term term, size_t byte_class) {
    hx_term known = grammar->moves[grammar->nodes[term].row + byte_class];
    return known != HX_UNKNOWN_MOVE ? known : hx_term_derive(grammar, term, byte_class);
}

#endif
