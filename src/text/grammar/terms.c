/* Makes each term once, in a simplest form, so that states which mean the same mostly are the same. */
#include "text/grammar/terms.h"

#include <string.h>

#include "base/hash.h"

enum { MOST_TERMS = 1 << 22, MOST_CHOICES = 1 << 24, MOST_WORK = 1 << 24, FAR = 1 << 30 };

hx_term hx_grammar_fail(hx_grammar *grammar, hearth_error *error) {
    if (grammar->error)
        hearth_error_free(error);
    else
        grammar->error = error;
    return HX_NO_TEXT;
}

hx_term hx_grammar_too_complex(hx_grammar *grammar) {
    if (grammar->error)
        return HX_NO_TEXT;
    return hx_grammar_fail(grammar, hx_error(HEARTH_INVALID_INPUT, "the constraint is too complex; simplify it"));
}

bool hx_grammar_work(hx_grammar *grammar, size_t work) {
    if ((grammar->work += work) > MOST_WORK)
        hx_grammar_too_complex(grammar);
    return !grammar->error;
}

void hx_grammar_add_context(hx_grammar *grammar, const char *what, hx_string name) {
    grammar->error = hx_error_context(grammar->error, "%s \"%.*s\"", what, HX_QUOTE(name));
}

bool hx_grammar_failed(const hx_grammar *grammar) {
    return grammar->error != NULL;
}

hearth_error *hx_grammar_check(const hx_grammar *grammar) {
    const hearth_error *error = grammar->error;
    return error ? hx_error(hearth_error_status(error), "%s", hearth_error_message(error)) : NULL;
}

hearth_error *hx_grammar_create(const hx_byte_set *alphabet, hx_grammar **grammar) {
    hx_grammar *made = hx_alloc(1, sizeof *made);
    *grammar = NULL;
    if (!made || !HX_RESERVE(made->nodes, made->capacity, 2)) {
        hx_free(made);
        return hx_no_memory();
    }
    made->nodes[HX_NO_TEXT] = (hx_term_node){.distance = FAR, .fate = HX_FATE_IMPOSSIBLE};
    made->nodes[HX_EMPTY_TEXT] = (hx_term_node){.may_end = true, .fate = HX_FATE_POSSIBLE};
    made->count = 2;
    made->alphabet = alphabet ? *alphabet : (hx_byte_set){{UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX}};
    *grammar = made;
    return NULL;
}

void hx_grammar_free(hx_grammar *grammar) {
    if (!grammar)
        return;
    hx_free(grammar->nodes);
    hx_free(grammar->slots);
    hx_free(grammar->choices);
    hx_free(grammar->stack);
    hx_free(grammar->moves);
    hearth_error_free(grammar->error);
    hx_free(grammar);
}

static void push(hx_grammar *grammar, hx_term term) {
    if (grammar->stack_count >= MOST_CHOICES)
        hx_grammar_too_complex(grammar);
    else if (HX_RESERVE(grammar->stack, grammar->stack_capacity, grammar->stack_count + 1))
        grammar->stack[grammar->stack_count++] = term;
    else
        hx_grammar_fail(grammar, hx_no_memory());
}

/* A slot holds a term, and above it part of its hash, so that a search seldom reads other terms. */
static uint32_t tag_of(uint32_t hash) {
    return hash & ~(uint32_t)(MOST_TERMS - 1);
}

static bool grow_index(hx_grammar *grammar) {
    size_t count = HX_MAX(grammar->slot_count * 2, 1024);
    uint32_t *slots = hx_alloc(count, sizeof *slots);
    if (!slots)
        return false;
    for (hx_term term = HX_EMPTY_TEXT + 1; term < grammar->count; term++) {
        size_t at = grammar->nodes[term].hash & (count - 1);
        while (slots[at])
            at = (at + 1) & (count - 1);
        slots[at] = tag_of(grammar->nodes[term].hash) | term;
    }
    hx_free(grammar->slots);
    grammar->slots = slots;
    grammar->slot_count = count;
    return true;
}

static bool is_same(const hx_grammar *grammar, const hx_term_node *x, const hx_term_node *y) {
    if (x->hash != y->hash || x->kind != y->kind || x->b != y->b || x->c != y->c)
        return false;
    if (x->kind != HX_TERM_CHOICE)
        return x->a == y->a;
    return memcmp(grammar->choices + x->a, grammar->choices + y->a, x->b * sizeof(hx_term)) == 0;
}

static void describe(const hx_grammar *grammar, hx_term_node *node) {
    const hx_term_node *nodes = grammar->nodes;
    uint64_t distance = 1;
    switch (node->kind) {
    case HX_TERM_THEN:
    case HX_TERM_AND:
        node->may_end = nodes[node->a].may_end && nodes[node->b].may_end;
        distance = (uint64_t)nodes[node->a].distance + nodes[node->b].distance;
        break;
    case HX_TERM_CHOICE:
        distance = FAR;
        for (const hx_term *item = grammar->choices + node->a; item < grammar->choices + node->a + node->b; item++) {
            node->may_end |= nodes[*item].may_end;
            distance = HX_MIN(distance, nodes[*item].distance);
        }
        break;
    case HX_TERM_REPEAT:
        node->may_end = node->b == 0;
        distance = (uint64_t)nodes[node->a].distance * node->b;
        break;
    case HX_TERM_EXCEPT:
    case HX_TERM_NO_SPACE:
        node->may_end = nodes[node->a].may_end && !nodes[node->b].may_end;
        distance = nodes[node->a].distance;
        break;
    case HX_TERM_MULTIPLE:
        node->may_end = node->b == 0;
        distance = !node->may_end;
        break;
    default:
        break;
    }
    node->distance = (uint32_t)HX_MIN(distance, FAR);
    bool needs_search = (node->kind == HX_TERM_AND || node->kind == HX_TERM_EXCEPT) && !node->may_end;
    node->fate = needs_search ? HX_FATE_UNKNOWN : HX_FATE_POSSIBLE;
}

hx_term hx_term_make(hx_grammar *grammar, hx_term_kind kind, uint32_t a, uint32_t b, uint32_t c) {
    if (!hx_grammar_work(grammar, 1) || grammar->count >= MOST_TERMS)
        return hx_grammar_too_complex(grammar);
    if ((grammar->count * 2 >= grammar->slot_count && !grow_index(grammar)) ||
        !HX_RESERVE(grammar->nodes, grammar->capacity, grammar->count + 1))
        return hx_grammar_fail(grammar, hx_no_memory());
    uint64_t first = kind == HX_TERM_CHOICE ? hx_hash(grammar->choices + a, b * sizeof(hx_term), 0) : a;
    hx_term_node node = {.kind = (uint8_t)kind, .a = a, .b = b, .c = c};
    node.hash = (uint32_t)hx_mix(hx_mix(first << 4 | kind) ^ ((uint64_t)b << 32 | c));
    size_t mask = grammar->slot_count - 1, at = node.hash & mask;
    for (; grammar->slots[at]; at = (at + 1) & mask) {
        hx_term known = grammar->slots[at] ^ tag_of(node.hash);
        if (known < MOST_TERMS && is_same(grammar, &grammar->nodes[known], &node))
            return known;
    }
    describe(grammar, &node);
    grammar->choice_count += kind == HX_TERM_CHOICE ? b : 0;
    grammar->nodes[grammar->count] = node;
    grammar->slots[at] = tag_of(node.hash) | (hx_term)grammar->count;
    return (hx_term)grammar->count++;
}

bool hx_term_may_end(const hx_grammar *grammar, hx_term term) {
    return grammar->nodes[term].may_end;
}

hx_term hx_term_range(hx_grammar *grammar, unsigned first_byte, unsigned last_byte) {
    while (first_byte <= last_byte && !hx_byte_set_has(&grammar->alphabet, first_byte))
        first_byte++;
    return first_byte > last_byte ? HX_NO_TEXT : hx_term_make(grammar, HX_TERM_RANGE, first_byte, last_byte, 0);
}

hx_term hx_term_then(hx_grammar *grammar, hx_term first, hx_term second) {
    if (first == HX_NO_TEXT || second == HX_NO_TEXT)
        return HX_NO_TEXT;
    if (first == HX_EMPTY_TEXT || second == HX_EMPTY_TEXT)
        return first == HX_EMPTY_TEXT ? second : first;
    /* Chains lean to the right. A state is then a stack, and a byte changes only its top. */
    size_t mark = grammar->stack_count;
    for (; grammar->nodes[first].kind == HX_TERM_THEN && !grammar->error; first = grammar->nodes[first].b)
        push(grammar, grammar->nodes[first].a);
    hx_term chain = hx_term_make(grammar, HX_TERM_THEN, first, second, 0);
    while (grammar->stack_count > mark)
        chain = hx_term_make(grammar, HX_TERM_THEN, grammar->stack[--grammar->stack_count], chain, 0);
    return chain;
}

hx_term hx_term_sequence(hx_grammar *grammar, const hx_term *terms, size_t count) {
    hx_term chain = HX_EMPTY_TEXT;
    while (count-- > 0)
        chain = hx_term_then(grammar, terms[count], chain);
    return chain;
}

hx_term hx_term_string(hx_grammar *grammar, hx_string text) {
    hx_term chain = HX_EMPTY_TEXT;
    for (size_t i = text.size; i-- > 0;)
        chain = hx_term_then(grammar, hx_term_range(grammar, (uint8_t)text.data[i], (uint8_t)text.data[i]), chain);
    return chain;
}

hx_term hx_term_text(hx_grammar *grammar, const char *text) {
    return hx_term_string(grammar, hx_string_of(text));
}

hx_term hx_term_control(hx_grammar *grammar, const char *spelling) {
    hx_term fence = hx_term_range(grammar, HX_CONTROL_FENCE, HX_CONTROL_FENCE), text = hx_term_text(grammar, spelling);
    return HX_SEQUENCE(grammar, fence, text, fence);
}

size_t hx_choice_begin(const hx_grammar *grammar) {
    return grammar->stack_count;
}

void hx_choice_add(hx_grammar *grammar, hx_term term) {
    hx_term_node node = grammar->nodes[term];
    if (node.kind == HX_TERM_CHOICE)
        for (uint32_t i = 0; i < node.b; i++)
            push(grammar, grammar->choices[node.a + i]);
    else if (term != HX_NO_TEXT)
        push(grammar, term);
}

/* A merge sort, since they mostly come in a few sorted runs. `spare` has room for as many. */
static void sort_terms(hx_term *terms, size_t count, hx_term *spare) {
    if (count < 2)
        return;
    size_t half = count / 2;
    sort_terms(terms, half, spare);
    sort_terms(terms + half, count - half, spare);
    if (terms[half - 1] <= terms[half])
        return;
    memcpy(spare, terms, half * sizeof *terms);
    for (size_t left = 0, right = half; left < half;) {
        size_t to = left + right - half;
        terms[to] = right < count && terms[right] < spare[left] ? terms[right++] : spare[left++];
    }
}

hx_term hx_choice_end(hx_grammar *grammar, size_t mark) {
    size_t count = grammar->stack_count - mark, start = grammar->choice_count;
    grammar->stack_count = mark;
    if (count <= 1)
        return count ? grammar->stack[mark] : HX_NO_TEXT;
    if (!hx_grammar_work(grammar, count) || start + count > MOST_CHOICES)
        return hx_grammar_too_complex(grammar);
    if (!HX_RESERVE(grammar->choices, grammar->choice_capacity, start + count))
        return hx_grammar_fail(grammar, hx_no_memory());
    hx_term *given = grammar->stack + mark, *kept = grammar->choices + start;
    sort_terms(given, count, kept);
    uint32_t distinct = 0;
    for (size_t i = 0; i < count; i++)
        if (i == 0 || given[i] != given[i - 1])
            kept[distinct++] = given[i];
    return distinct == 1 ? kept[0] : hx_term_make(grammar, HX_TERM_CHOICE, (uint32_t)start, distinct, 0);
}

hx_term hx_term_or(hx_grammar *grammar, hx_term a, hx_term b) {
    if (a == HX_NO_TEXT || b == HX_NO_TEXT)
        return a == HX_NO_TEXT ? b : a;
    size_t mark = hx_choice_begin(grammar);
    hx_choice_add(grammar, a);
    hx_choice_add(grammar, b);
    return hx_choice_end(grammar, mark);
}

hx_term hx_term_optional(hx_grammar *grammar, hx_term term) {
    return hx_term_or(grammar, term, HX_EMPTY_TEXT);
}

hx_term hx_term_repeat(hx_grammar *grammar, hx_term term, uint32_t least, uint32_t most) {
    if (least > most)
        return HX_NO_TEXT;
    if (most == 0 || term == HX_EMPTY_TEXT || (term == HX_NO_TEXT && least == 0))
        return HX_EMPTY_TEXT;
    if (term == HX_NO_TEXT || (least == 1 && most == 1))
        return term;
    return hx_term_make(grammar, HX_TERM_REPEAT, term, hx_term_may_end(grammar, term) ? 0 : least, most);
}

hx_term hx_term_and(hx_grammar *grammar, hx_term a, hx_term b) {
    if (a == HX_NO_TEXT || b == HX_NO_TEXT || a == b)
        return a == b ? a : HX_NO_TEXT;
    if (a == HX_EMPTY_TEXT || b == HX_EMPTY_TEXT)
        return hx_term_may_end(grammar, a) && hx_term_may_end(grammar, b) ? HX_EMPTY_TEXT : HX_NO_TEXT;
    return hx_term_make(grammar, HX_TERM_AND, a, b, 0);
}

hx_term hx_term_except(hx_grammar *grammar, hx_term a, hx_term b) {
    if (a == HX_NO_TEXT || a == b)
        return HX_NO_TEXT;
    return b == HX_NO_TEXT ? a : hx_term_make(grammar, HX_TERM_EXCEPT, a, b, 0);
}

hx_term hx_term_multiple(hx_grammar *grammar, uint32_t divisor) {
    return hx_term_make(grammar, HX_TERM_MULTIPLE, divisor, 0, 0);
}

hx_term hx_term_after_dropped_space(hx_grammar *grammar, hx_term term) {
    hx_term spaced = hx_term_then(grammar, hx_term_text(grammar, " "), term);
    return hx_term_or(grammar, spaced, hx_term_make(grammar, HX_TERM_NO_SPACE, term, HX_NO_TEXT, 0));
}

hx_term hx_term_rule(hx_grammar *grammar) {
    return hx_term_make(grammar, HX_TERM_RULE, HX_NO_TEXT, (uint32_t)grammar->count, 0);
}

void hx_term_define(hx_grammar *grammar, hx_term rule, hx_term body) {
    if (!grammar->error)
        grammar->nodes[rule].a = body;
}
