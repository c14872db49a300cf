/* What may follow a byte. A state is only ever handed out if some text completes it. */
#include <string.h>

#include "text/grammar/terms.h"

enum { DEEPEST = 600, MOST_STEPS = 1 << 24, MOST_MOVES = 1 << 26, LOOKS_PER_WORK = 4 };

static bool is_product(const hx_term_node *node) {
    return node->kind == HX_TERM_AND || node->kind == HX_TERM_EXCEPT;
}

/* The move of an AND or EXCEPT, which may turn out to be impossible. */
static hx_term move_both(hx_grammar *grammar, hx_term term, size_t byte_class) {
    hx_term_node node = grammar->nodes[term];
    hx_term a = hx_term_move(grammar, node.a, byte_class);
    hx_term b = a == HX_NO_TEXT ? HX_NO_TEXT : hx_term_move(grammar, node.b, byte_class);
    return node.kind == HX_TERM_AND ? hx_term_and(grammar, a, b) : hx_term_except(grammar, a, b);
}

typedef struct visit {
    hx_term term;
    uint32_t parent, below; /* the visit that led here, and the next one that waits */
} visit;

typedef struct search {
    visit *visits; /* 0 stands for none */
    size_t count, capacity;
    uint32_t top, number;
} search;

/* Queues the unknown moves of a visit, with the one nearest to an end on top. True if a move is known to be possible.
 */
static bool expand(hx_grammar *grammar, search *walk, uint32_t from) {
    size_t first = walk->count;
    grammar->steps += grammar->class_count;
    for (size_t byte_class = 0; byte_class < grammar->class_count; byte_class++) {
        hx_term next = move_both(grammar, walk->visits[from].term, byte_class);
        hx_term_node *node = &grammar->nodes[next];
        if (node->fate == HX_FATE_POSSIBLE)
            return true;
        if (node->fate == HX_FATE_IMPOSSIBLE || node->search == walk->number)
            continue;
        node->search = walk->number;
        if (!HX_RESERVE(walk->visits, walk->capacity, walk->count + 1))
            return hx_grammar_fail(grammar, hx_no_memory());
        visit *added = &walk->visits[walk->count];
        *added = (visit){next, from, walk->top};
        if (walk->count > first && grammar->nodes[added[-1].term].distance <= node->distance) {
            added->term = added[-1].term;
            added[-1].term = next;
        }
        walk->top = (uint32_t)walk->count++;
    }
    return false;
}

/* Looks depth first for a text that completes the term, and notes the fate of the states on the way. */
static bool can_be_completed(hx_grammar *grammar, hx_term term) {
    if (grammar->nodes[term].fate != HX_FATE_UNKNOWN)
        return grammar->nodes[term].fate == HX_FATE_POSSIBLE;
    search walk = {.count = 2, .top = 1, .number = ++grammar->searches};
    if (!HX_RESERVE(walk.visits, walk.capacity, 2))
        return hx_grammar_fail(grammar, hx_no_memory());
    walk.visits[1] = (visit){term, 0, 0};
    grammar->nodes[term].search = walk.number;
    uint32_t found = 0;
    while (walk.top && !found && !grammar->error) {
        uint32_t at = walk.top;
        walk.top = walk.visits[at].below;
        found = expand(grammar, &walk, at) ? at : 0;
        if (grammar->steps > MOST_STEPS)
            hx_grammar_too_complex(grammar);
    }
    for (uint32_t at = found; at; at = walk.visits[at].parent)
        grammar->nodes[walk.visits[at].term].fate = HX_FATE_POSSIBLE;
    for (size_t at = 1; !found && at < walk.count; at++)
        grammar->nodes[walk.visits[at].term].fate = HX_FATE_IMPOSSIBLE;
    hx_free(walk.visits);
    return found;
}

static hx_term derive_choice(hx_grammar *grammar, hx_term_node node, size_t byte_class) {
    size_t mark = hx_choice_begin(grammar);
    grammar->steps += node.b;
    for (uint32_t i = 0; i < node.b; i++)
        hx_choice_add(grammar, hx_term_move(grammar, grammar->choices[node.a + i], byte_class));
    return hx_choice_end(grammar, mark);
}

static hx_term derive_repeat(hx_grammar *grammar, hx_term_node node, size_t byte_class) {
    hx_term begun = hx_term_move(grammar, node.a, byte_class);
    if (begun == HX_NO_TEXT)
        return HX_NO_TEXT;
    hx_term rest = hx_term_repeat(grammar, node.a, node.b - (node.b > 0), node.c - (node.c != HX_UNBOUNDED));
    return hx_term_then(grammar, begun, rest);
}

static hx_term derive(hx_grammar *grammar, hx_term term, size_t byte_class) {
    hx_term_node node = grammar->nodes[term];
    unsigned byte = grammar->byte_of_class[byte_class];
    hx_term next;
    switch (node.kind) {
    case HX_TERM_THEN:
        next = hx_term_then(grammar, hx_term_move(grammar, node.a, byte_class), node.b);
        return grammar->nodes[node.a].may_end ? hx_term_or(grammar, next, hx_term_move(grammar, node.b, byte_class))
                                              : next;
    case HX_TERM_CHOICE:
        return derive_choice(grammar, node, byte_class);
    case HX_TERM_REPEAT:
        return derive_repeat(grammar, node, byte_class);
    case HX_TERM_AND:
    case HX_TERM_EXCEPT:
        next = move_both(grammar, term, byte_class);
        return can_be_completed(grammar, next) ? next : HX_NO_TEXT;
    case HX_TERM_MULTIPLE:
        if (byte < '0' || byte > '9')
            return HX_NO_TEXT;
        return hx_term_make(grammar, HX_TERM_MULTIPLE, node.a, (node.b * 10 + byte - '0') % node.a, 0);
    default:
        return node.kind == HX_TERM_NO_SPACE && byte == ' ' ? HX_NO_TEXT : hx_term_move(grammar, node.a, byte_class);
    }
}

static bool add_row(hx_grammar *grammar) {
    size_t count = grammar->move_count + grammar->class_count;
    if (count > MOST_MOVES)
        return hx_grammar_too_complex(grammar);
    if (!HX_RESERVE(grammar->moves, grammar->move_capacity, count))
        return hx_grammar_fail(grammar, hx_no_memory());
    memset(grammar->moves + grammar->move_count, 0xFF, grammar->class_count * sizeof *grammar->moves);
    grammar->move_count = count;
    return true;
}

static bool is_in_range(const hx_grammar *grammar, const hx_term_node *range, size_t byte_class) {
    unsigned byte = grammar->byte_of_class[byte_class];
    return byte >= range->a && byte <= range->b && hx_byte_set_has(&grammar->alphabet, byte);
}

hx_term hx_term_derive(hx_grammar *grammar, hx_term term, size_t byte_class) {
    const hx_term_node *node = &grammar->nodes[term];
    if (node->kind == HX_TERM_CONSTANT || node->fate == HX_FATE_IMPOSSIBLE)
        return HX_NO_TEXT;
    /* Literal text is most of a grammar, and needs no rows. */
    if (node->kind == HX_TERM_RANGE)
        return is_in_range(grammar, node, byte_class) ? HX_EMPTY_TEXT : HX_NO_TEXT;
    if (node->kind == HX_TERM_THEN && grammar->nodes[node->a].kind == HX_TERM_RANGE)
        return is_in_range(grammar, &grammar->nodes[node->a], byte_class) ? node->b : HX_NO_TEXT;
    if (grammar->error || grammar->depth >= DEEPEST || ++grammar->steps > MOST_STEPS)
        return hx_grammar_too_complex(grammar);
    grammar->depth++;
    hx_term next = derive(grammar, term, byte_class);
    grammar->depth--;
    if (grammar->nodes[term].row == 0) {
        if (!add_row(grammar))
            return HX_NO_TEXT;
        grammar->nodes[term].row = (uint32_t)(grammar->move_count - grammar->class_count);
    }
    return grammar->moves[grammar->nodes[term].row + byte_class] = next;
}

static void find_classes(hx_grammar *grammar) {
    bool starts[257] = {true};
    for (unsigned byte = 1; byte < 256; byte++)
        starts[byte] = hx_byte_set_has(&grammar->alphabet, byte) != hx_byte_set_has(&grammar->alphabet, byte - 1);
    for (const hx_term_node *node = grammar->nodes; node < grammar->nodes + grammar->count; node++) {
        if (node->kind == HX_TERM_RANGE)
            starts[node->a] = starts[node->b + 1] = true;
        for (unsigned byte = '0'; node->kind == HX_TERM_MULTIPLE && byte <= '9' + 1; byte++)
            starts[byte] = true;
    }
    for (unsigned byte = 0; byte < 256; byte++) {
        if (starts[byte])
            grammar->byte_of_class[grammar->class_count++] = (uint8_t)byte;
        grammar->class_of[byte] = (uint8_t)(grammar->class_count - 1);
    }
}

static bool has_possible_parts(const hx_grammar *grammar, const hx_term_node *node) {
    switch (node->kind) {
    case HX_TERM_THEN:
        return hx_term_is_possible(grammar, node->a) && hx_term_is_possible(grammar, node->b);
    case HX_TERM_CHOICE:
        for (uint32_t i = 0; i < node->b; i++)
            if (hx_term_is_possible(grammar, grammar->choices[node->a + i]))
                return true;
        return false;
    case HX_TERM_RANGE:
    case HX_TERM_MULTIPLE:
        return true;
    default:
        return node->may_end || hx_term_is_possible(grammar, node->a);
    }
}

/* A rule that can only go on for ever is impossible, and so is all that needs an impossible part. */
static void find_fates(hx_grammar *grammar) {
    hx_term_node *first = grammar->nodes + HX_EMPTY_TEXT + 1, *end = grammar->nodes + grammar->count;
    for (hx_term_node *node = first; node < end; node++)
        if (!is_product(node))
            node->fate = HX_FATE_IMPOSSIBLE;
    for (bool has_changed = true; has_changed && hx_grammar_work(grammar, grammar->count / LOOKS_PER_WORK);) {
        has_changed = false;
        for (hx_term_node *node = first; node < end; node++)
            if (node->fate == HX_FATE_IMPOSSIBLE && !is_product(node) && has_possible_parts(grammar, node)) {
                node->fate = HX_FATE_POSSIBLE;
                has_changed = true;
            }
    }
}

void hx_grammar_seal(hx_grammar *grammar) {
    find_classes(grammar);
    if (!add_row(grammar))
        return;
    for (hx_term term = 0, built = (hx_term)grammar->count; term < built && !grammar->error; term++)
        can_be_completed(grammar, term);
    find_fates(grammar);
    /* The moves so far were made before the fates were known. */
    grammar->move_count = grammar->class_count;
    for (size_t i = 0; i < grammar->count; i++)
        grammar->nodes[i].row = 0;
}

bool hx_term_is_possible(const hx_grammar *grammar, hx_term term) {
    return grammar->nodes[term].fate == HX_FATE_POSSIBLE;
}

hx_term hx_term_after(hx_grammar *grammar, hx_term term, hx_string bytes) {
    grammar->steps = grammar->work = 0;
    for (size_t i = 0; i < bytes.size && term != HX_NO_TEXT; i++)
        term = hx_term_move(grammar, term, grammar->class_of[(uint8_t)bytes.data[i]]);
    return term;
}

bool hx_term_must_end(hx_grammar *grammar, hx_term term) {
    if (!hx_term_may_end(grammar, term))
        return false;
    for (size_t byte_class = 0; byte_class < grammar->class_count; byte_class++)
        if (hx_term_move(grammar, term, byte_class) != HX_NO_TEXT)
            return false;
    return true;
}
