#include "text/grammar/token_trie.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/utf8.h"

enum { LONGEST_TOKEN = 253 }; /* with two fences, a depth still fits a byte */

typedef struct entry {
    uint64_t head; /* the first bytes, so that most comparisons read nothing else */
    const char *data;
    int32_t token;
    uint8_t size;
    bool is_control;
} entry;

static size_t size_of(const entry *item) {
    return item->size + (item->is_control ? 2U : 0U);
}

static uint8_t byte_at(const entry *item, size_t at) {
    if (!item->is_control)
        return (uint8_t)item->data[at];
    return at == 0 || at > item->size ? HX_CONTROL_FENCE : (uint8_t)item->data[at - 1];
}

static size_t common_size(const entry *a, const entry *b) {
    size_t size = 0, most = HX_MIN(size_of(a), size_of(b));
    while (size < most && byte_at(a, size) == byte_at(b, size))
        size++;
    return size;
}

static int compare_entries(const void *left, const void *right) {
    const entry *a = left, *b = right;
    if (a->head != b->head)
        return a->head < b->head ? -1 : 1;
    size_t at = common_size(a, b);
    if (at == size_of(a) || at == size_of(b))
        return (int)size_of(a) - (int)size_of(b);
    return byte_at(a, at) - byte_at(b, at);
}

/* NULL for a token that no grammar allows. */
static hx_trie_slice *slice_for(hx_token_trie *trie, hx_string piece, bool is_control) {
    bool is_plain = !is_control && piece.size <= HX_LONGEST_PLAIN;
    if (piece.size == 0 || piece.size > LONGEST_TOKEN)
        return NULL;
    for (size_t i = 0; i < piece.size; i++) {
        uint8_t byte = (uint8_t)piece.data[i];
        if (byte == HX_CONTROL_FENCE || !hx_byte_set_has(&trie->alphabet, byte))
            return NULL;
        is_plain &= byte >= ' ' && byte != '"' && byte != '\\';
    }
    if (!is_plain || !hx_is_utf8(piece))
        return &trie->slices[HX_TRIE_SLICES - 1];
    hx_trie_slice *slice = trie->slices;
    while (slice->longest < piece.size)
        slice++;
    return slice;
}

static size_t sorted_entries(const hx_token_trie *trie, const hx_trie_slice *slice, entry *entries) {
    size_t count = 0;
    for (int32_t token = 0; (size_t)token < hx_tokenizer_size(trie->tokenizer); token++) {
        if (!(slice->tokens[token / 64] >> token % 64 & 1))
            continue;
        hx_string piece = hx_tokenizer_piece(trie->tokenizer, token);
        entry *item = &entries[count++];
        *item = (entry){0, piece.data, token, (uint8_t)piece.size, hx_tokenizer_is_control(trie->tokenizer, token)};
        for (size_t i = 0; i < sizeof item->head; i++)
            item->head = item->head << 8 | (i < size_of(item) ? byte_at(item, i) : 0);
    }
    qsort(entries, count, sizeof *entries, compare_entries);
    return count;
}

static bool fill_slice(hx_trie_slice *slice, const entry *entries, size_t count) {
    size_t path[LONGEST_TOKEN + 2], depth = 0;
    for (size_t i = 0; i < count; i++) {
        const entry *item = &entries[i];
        size_t size = size_of(item), shared = i ? HX_MIN(common_size(item - 1, item), size - 1) : 0;
        if (!HX_RESERVE(slice->nodes, slice->capacity, slice->count + size))
            return false;
        while (depth > shared)
            slice->nodes[path[--depth]].next = (uint32_t)slice->count;
        for (; depth < size; depth++) {
            path[depth] = slice->count;
            slice->nodes[slice->count++] = (hx_trie_node){.token = depth + 1 == size ? item->token : HEARTH_NO_TOKEN,
                                                          .byte = byte_at(item, depth),
                                                          .depth = (uint8_t)depth};
        }
    }
    while (depth > 0)
        slice->nodes[path[--depth]].next = (uint32_t)slice->count;
    return true;
}

static bool fill(hx_token_trie *trie, entry *entries) {
    static const size_t sizes[HX_TRIE_SLICES] = {3, 6, 9, 14, HX_LONGEST_PLAIN, SIZE_MAX};
    const hx_tokenizer *tokenizer = trie->tokenizer;
    int32_t size = (int32_t)hx_tokenizer_size(tokenizer);
    for (size_t i = 0; i < HX_TRIE_SLICES; i++) {
        trie->slices[i] = (hx_trie_slice){.longest = sizes[i], .tokens = hx_alloc(trie->words, sizeof(uint64_t))};
        if (!trie->slices[i].tokens)
            return false;
    }
    hx_byte_set_add(&trie->alphabet, HX_CONTROL_FENCE);
    for (int32_t token = 0; token < size; token++) {
        hx_string piece = hx_tokenizer_piece(tokenizer, token);
        if (piece.size == 1 && !hx_tokenizer_is_control(tokenizer, token))
            hx_byte_set_add(&trie->alphabet, (uint8_t)piece.data[0]);
    }
    for (int32_t token = 0; token < size; token++) {
        hx_trie_slice *slice =
            slice_for(trie, hx_tokenizer_piece(tokenizer, token), hx_tokenizer_is_control(tokenizer, token));
        if (slice)
            slice->tokens[token / 64] |= (uint64_t)1 << token % 64;
    }
    for (size_t i = 0; i < HX_TRIE_SLICES; i++)
        if (!fill_slice(&trie->slices[i], entries, sorted_entries(trie, &trie->slices[i], entries)))
            return false;
    return true;
}

hearth_error *hx_token_trie_create(const hx_tokenizer *tokenizer, hx_token_trie **trie) {
    hx_token_trie *made = hx_alloc(1, sizeof *made);
    entry *entries = hx_alloc(hx_tokenizer_size(tokenizer), sizeof *entries);
    if (made)
        *made = (hx_token_trie){.tokenizer = tokenizer, .words = hx_divide_up(hx_tokenizer_size(tokenizer), 64)};
    *trie = made && entries && fill(made, entries) ? made : NULL;
    hx_free(entries);
    if (*trie)
        return NULL;
    hx_token_trie_free(made);
    return hx_no_memory();
}

hearth_error *hx_token_trie_share(const hx_tokenizer *tokenizer, _Atomic(hx_token_trie *) *slot,
                                  const hx_token_trie **trie) {
    hx_token_trie *made, *none = NULL;
    if (!atomic_load(slot)) {
        HX_TRY(hx_token_trie_create(tokenizer, &made));
        if (!atomic_compare_exchange_strong(slot, &none, made))
            hx_token_trie_free(made);
    }
    *trie = atomic_load(slot);
    return NULL;
}

void hx_token_trie_free(hx_token_trie *trie) {
    for (size_t i = 0; trie && i < HX_TRIE_SLICES; i++) {
        hx_free(trie->slices[i].nodes);
        hx_free(trie->slices[i].tokens);
    }
    hx_free(trie);
}
