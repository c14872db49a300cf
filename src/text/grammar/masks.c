#include "text/grammar/masks.h"

#include <string.h>

#include "base/hash.h"
#include "text/grammar/regex.h"
#include "text/grammar/terms.h"

enum { CACHED_MASKS = 256, MOST_PROBES = 512 };

struct hx_masks {
    hx_grammar *grammar;
    const hx_token_trie *trie;
    hx_term plain_text;
    struct {
        hx_term state;
        uint64_t *allowed;
    } cache[CACHED_MASKS];
};

hearth_error *hx_masks_create(hx_grammar *grammar, const hx_token_trie *trie, hx_masks **masks) {
    *masks = NULL;
    hx_term plain_text = hx_term_regex(grammar, hx_string_of("[^\\x00-\\x1F\"\\\\]*"), HX_SPELL_PLAIN);
    hx_grammar_seal(grammar);
    HX_TRY(hx_grammar_check(grammar));
    *masks = hx_alloc(1, sizeof **masks);
    if (!*masks)
        return hx_no_memory();
    **masks = (hx_masks){.grammar = grammar, .trie = trie, .plain_text = plain_text};
    return NULL;
}

void hx_masks_free(hx_masks *masks) {
    for (size_t i = 0; masks && i < CACHED_MASKS; i++)
        hx_free(masks->cache[i].allowed);
    hx_free(masks);
}

typedef struct probe {
    hx_term state, plain;
    size_t depth;
} probe;

static bool has_probe(const probe *probes, size_t count, probe sought) {
    while (count-- > 0)
        if (probes[count].state == sought.state && probes[count].plain == sought.plain)
            return true;
    return false;
}

/* A size up to which the state allows every plain text. Looks breadth first for one that it does not. */
static size_t plain_room(hx_masks *masks, hx_term state) {
    hx_grammar *grammar = masks->grammar;
    probe probes[MOST_PROBES];
    size_t count = 1;
    probes[0] = (probe){state, masks->plain_text, 0};
    for (size_t at = 0; at < count && probes[at].depth < HX_LONGEST_PLAIN; at++) {
        probe from = probes[at], last = from;
        for (size_t byte_class = 0; byte_class < grammar->class_count; byte_class++) {
            probe next = {.plain = hx_term_move(grammar, from.plain, byte_class), .depth = from.depth + 1};
            if (next.plain == HX_NO_TEXT)
                continue;
            next.state = hx_term_move(grammar, from.state, byte_class);
            if (next.state == HX_NO_TEXT || count == MOST_PROBES)
                return from.depth;
            if (!has_probe(&last, 1, next) && !has_probe(probes, count, next))
                probes[count++] = next;
            last = next;
        }
    }
    return HX_LONGEST_PLAIN;
}

static void walk(hx_grammar *grammar, const hx_trie_slice *slice, hx_term state, uint64_t *allowed) {
    hx_term states[UINT8_MAX + 2];
    states[0] = state;
    for (size_t at = 0; at < slice->count;) {
        hx_trie_node node = slice->nodes[at];
        hx_term next = hx_term_move(grammar, states[node.depth], grammar->class_of[node.byte]);
        if (next == HX_NO_TEXT) {
            at = node.next;
            continue;
        }
        states[node.depth + 1] = next;
        /* Without a branch: whether a node ends a token is hard to predict. */
        uint32_t is_token = node.token != HEARTH_NO_TOKEN, token = (uint32_t)node.token & -is_token;
        allowed[token / 64] |= (uint64_t)is_token << token % 64;
        at++;
    }
}

static void compute(hx_masks *masks, hx_term state, uint64_t *allowed) {
    const hx_token_trie *trie = masks->trie;
    masks->grammar->steps = masks->grammar->work = 0;
    memset(allowed, 0, trie->words * sizeof *allowed);
    size_t room = plain_room(masks, state);
    for (const hx_trie_slice *slice = trie->slices; slice < trie->slices + HX_TRIE_SLICES; slice++) {
        if (slice->longest > room)
            walk(masks->grammar, slice, state, allowed);
        else
            for (size_t i = 0; i < trie->words; i++)
                allowed[i] |= slice->tokens[i];
    }
}

hearth_error *hx_masks_get(hx_masks *masks, hx_term state, const uint64_t **allowed) {
    size_t slot = hx_mix(state) % CACHED_MASKS;
    uint64_t *mask = masks->cache[slot].allowed;
    bool is_cached = mask && masks->cache[slot].state == state;
    *allowed = NULL;
    if (!mask)
        mask = masks->cache[slot].allowed = hx_alloc(masks->trie->words, sizeof *mask);
    if (!mask)
        return hx_no_memory();
    if (!is_cached)
        compute(masks, state, mask);
    masks->cache[slot].state = state;
    HX_TRY(hx_grammar_check(masks->grammar));
    *allowed = mask;
    return NULL;
}

hx_term hx_masks_advance(hx_masks *masks, hx_term state, int32_t token) {
    const hx_tokenizer *tokenizer = masks->trie->tokenizer;
    hx_string piece = hx_tokenizer_piece(tokenizer, token);
    hx_string fence = {(const char[]){(char)HX_CONTROL_FENCE}, hx_tokenizer_is_control(tokenizer, token)};
    if (piece.size == 0 || memchr(piece.data, HX_CONTROL_FENCE, piece.size))
        return HX_NO_TEXT;
    state = hx_term_after(masks->grammar, state, fence);
    return hx_term_after(masks->grammar, hx_term_after(masks->grammar, state, piece), fence);
}
