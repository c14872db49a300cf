#include "text/tokenizer/vocabulary.h"

#include <string.h>

#include "base/digit.h"
#include "base/hash.h"
#include "base/memory.h"

/* A slot holds an id plus one in its low bits and part of the hash above them; 0 is free. */
enum { ID_MASK = 2 * HX_MAX_VOCABULARY - 1, MAX_SPELLINGS_SIZE = 128 << 20 };

hearth_error *hx_vocabulary_put(hx_vocabulary *vocabulary, size_t id, hx_string spelling, hx_token_kind kind) {
    if (id >= HX_MAX_VOCABULARY)
        return hx_error(HEARTH_UNSUPPORTED, "a vocabulary of over %d tokens is not supported", HX_MAX_VOCABULARY);
    if (id >= vocabulary->capacity && !HX_RESERVE(vocabulary->tokens, vocabulary->capacity, id + 1))
        return hx_no_memory();
    while (vocabulary->count <= id)
        vocabulary->tokens[vocabulary->count++] = (hx_token){0};
    vocabulary->tokens[id] = (hx_token){(uint32_t)vocabulary->spellings.size, 0, kind};
    return hx_vocabulary_extend(vocabulary, id, spelling);
}

hearth_error *hx_vocabulary_extend(hx_vocabulary *vocabulary, size_t id, hx_string more) {
    if (more.size > MAX_SPELLINGS_SIZE - vocabulary->spellings.size)
        return hx_error(HEARTH_UNSUPPORTED, "a vocabulary of over 128 MiB is not supported");
    vocabulary->tokens[id].size += (uint32_t)more.size;
    hx_buffer_append(&vocabulary->spellings, more.data, more.size);
    return hx_buffer_check(&vocabulary->spellings);
}

/* The spelling's slot, or else the free one where it belongs. */
static uint32_t *slot_of(const hx_vocabulary *vocabulary, hx_string spelling, uint32_t *tag) {
    /* Seeded by an address, so that a file cannot be made of spellings that collide. */
    uint64_t hash = hx_hash(spelling.data, spelling.size, (uintptr_t)vocabulary->slots);
    *tag = (uint32_t)(hash >> 32) & ~(uint32_t)ID_MASK;
    for (;; hash++) {
        uint32_t *slot = &vocabulary->slots[hash & vocabulary->slot_mask];
        if (*slot == 0)
            return slot;
        if ((*slot & ~(uint32_t)ID_MASK) == *tag &&
            hx_string_equal(hx_vocabulary_spelling(vocabulary, (int32_t)(*slot & ID_MASK) - 1), spelling))
            return slot;
    }
}

hearth_error *hx_vocabulary_index(hx_vocabulary *vocabulary) {
    if (vocabulary->spellings.size == 0)
        return hx_error(HEARTH_DAMAGED, "the vocabulary is empty");
    size_t size = 2;
    while (size < 2 * vocabulary->count)
        size *= 2;
    vocabulary->slots = hx_alloc(size, sizeof *vocabulary->slots);
    if (!vocabulary->slots)
        return hx_no_memory();
    vocabulary->slot_mask = size - 1;
    for (int32_t id = 0; (size_t)id < vocabulary->count; id++) {
        if (vocabulary->tokens[id].size == 0)
            continue;
        uint32_t tag;
        uint32_t *slot = slot_of(vocabulary, hx_vocabulary_spelling(vocabulary, id), &tag);
        vocabulary->longest = HX_MAX(vocabulary->longest, vocabulary->tokens[id].size);
        vocabulary->has_repeats |= *slot != 0;
        *slot = tag | (uint32_t)(id + 1);
    }
    return NULL;
}

int32_t hx_vocabulary_find(const hx_vocabulary *vocabulary, hx_string spelling) {
    uint32_t tag;
    return (int32_t)(*slot_of(vocabulary, spelling, &tag) & ID_MASK) - 1;
}

int32_t hx_vocabulary_find_plain(const hx_vocabulary *vocabulary, hx_string spelling) {
    int32_t token = hx_vocabulary_find(vocabulary, spelling);
    hx_token_kind kind = hx_vocabulary_kind(vocabulary, token);
    return kind == HX_TOKEN_CONTROL || kind == HX_TOKEN_UNUSED ? HEARTH_NO_TOKEN : token;
}

int32_t hx_vocabulary_find_byte(const hx_vocabulary *vocabulary, uint8_t byte) {
    static const char digits[] = "0123456789ABCDEF";
    char spelling[] = {'<', '0', 'x', digits[byte / 16], digits[byte % 16], '>'};
    return hx_vocabulary_find(vocabulary, (hx_string){spelling, sizeof spelling});
}

void hx_vocabulary_free(hx_vocabulary *vocabulary) {
    hx_free(vocabulary->tokens);
    hx_free(vocabulary->slots);
    hx_buffer_free(&vocabulary->spellings);
}

int hx_spelled_byte(hx_string spelling) {
    if (spelling.size != 6 || memcmp(spelling.data, "<0x", 3) != 0 || spelling.data[5] != '>')
        return -1;
    int high = hx_digit_value(spelling.data[3]), low = hx_digit_value(spelling.data[4]);
    return high < 16 && low < 16 ? high * 16 + low : -1;
}

hearth_error *hx_tokens_append(hx_tokens *tokens, int32_t id) {
    if (tokens->count == tokens->capacity && !HX_RESERVE(tokens->ids, tokens->capacity, tokens->count + 1))
        return hx_no_memory();
    tokens->ids[tokens->count++] = id;
    return NULL;
}
