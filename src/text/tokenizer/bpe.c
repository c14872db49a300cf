#include "text/tokenizer/bpe.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define ANY_SPLIT UINT32_MAX
#define NO_SYMBOL UINT32_MAX
/* A long word is merged in runs, which end where no rule could join the two sides. That keeps the heap small. */
enum { SHORTEST_RUN = 16, LONGEST_RUN = 8 << 20 };

typedef struct hx_merge_rule {
    uint32_t left_size, rank, next;
} hx_merge_rule;

/* A token of the word so far, in a list that ends with an empty symbol. */
typedef struct hx_symbol {
    int32_t token;
    uint32_t start; /* in the word's spelling */
    uint32_t previous, next;
    int32_t merged; /* what it would make with the next one, or HEARTH_NO_TOKEN */
    uint32_t rank;
} hx_symbol;

hearth_error *hx_bpe_start(hx_bpe *bpe, const hx_vocabulary *vocabulary) {
    *bpe = (hx_bpe){
        .vocabulary = vocabulary, .unknown = HEARTH_NO_TOKEN, .token_count = vocabulary->count, .rule_count = 1};
    for (uint32_t code = 0; code < HX_COUNT(bpe->character_tokens); code++) {
        char bytes[4];
        bpe->character_tokens[code] = hx_vocabulary_find(vocabulary, (hx_string){bytes, hx_utf8_encode(code, bytes)});
    }
    for (size_t byte = 0; byte < HX_COUNT(bpe->byte_tokens); byte++)
        bpe->byte_tokens[byte] = hx_vocabulary_find_byte(vocabulary, (uint8_t)byte);
    bpe->first_rule = hx_alloc(vocabulary->count, sizeof *bpe->first_rule);
    return bpe->first_rule && HX_RESERVE(bpe->rules, bpe->rule_capacity, vocabulary->count + 1) ? NULL : hx_no_memory();
}

static hx_merge_rule *find_rule(const hx_bpe *bpe, int32_t token, uint32_t left_size) {
    for (uint32_t index = bpe->first_rule[token]; index != 0; index = bpe->rules[index].next)
        if (bpe->rules[index].left_size == left_size || bpe->rules[index].left_size == ANY_SPLIT)
            return &bpe->rules[index];
    return NULL;
}

static void allow_join(hx_bpe *bpe, uint8_t last, uint8_t first) {
    bpe->joins[last][first / 8] |= (uint8_t)(1 << first % 8);
}

static bool may_join(const hx_bpe *bpe, uint8_t last, uint8_t first) {
    return bpe->joins[last][first / 8] >> first % 8 & 1;
}

static hearth_error *set_rule(hx_bpe *bpe, int32_t token, uint32_t left_size, uint32_t rank) {
    hx_merge_rule *repeated = find_rule(bpe, token, left_size);
    if (repeated) {
        repeated->rank = rank;
        return NULL;
    }
    if (bpe->rule_count == bpe->rule_capacity && !HX_RESERVE(bpe->rules, bpe->rule_capacity, bpe->rule_count + 1))
        return hx_no_memory();
    bpe->rules[bpe->rule_count] = (hx_merge_rule){left_size, rank, bpe->first_rule[token]};
    bpe->first_rule[token] = (uint32_t)bpe->rule_count++;
    return NULL;
}

static bool is_made_of(const hx_bpe *bpe, int32_t token, hx_string left, hx_string right) {
    if ((size_t)token >= bpe->vocabulary->count)
        return false;
    hx_string spelling = hx_vocabulary_spelling(bpe->vocabulary, token);
    return spelling.size == left.size + right.size && memcmp(spelling.data, left.data, left.size) == 0 &&
           memcmp(spelling.data + left.size, right.data, right.size) == 0;
}

static hearth_error *find_merged(hx_bpe *bpe, hx_string left, hx_string right, int32_t *token) {
    /* Tokens are mostly numbered in the order of their merges, which spares the look-up. */
    for (*token = bpe->last_merged + 1; *token >= bpe->last_merged && !bpe->vocabulary->has_repeats; --*token)
        if (is_made_of(bpe, *token, left, right))
            return NULL;
    hx_buffer_cut(&bpe->joined, 0);
    hx_buffer_append(&bpe->joined, left.data, left.size);
    hx_buffer_append(&bpe->joined, right.data, right.size);
    *token = hx_vocabulary_find(bpe->vocabulary, (hx_string){bpe->joined.data, bpe->joined.size});
    return hx_buffer_check(&bpe->joined);
}

hearth_error *hx_bpe_add_merge(hx_bpe *bpe, hx_string left, hx_string right, uint32_t rank) {
    int32_t token;
    HX_TRY(find_merged(bpe, left, right, &token));
    if (token != HEARTH_NO_TOKEN) {
        bpe->last_merged = token;
        if (left.size && right.size)
            allow_join(bpe, (uint8_t)left.data[left.size - 1], (uint8_t)right.data[0]);
        return set_rule(bpe, token, (uint32_t)left.size, rank);
    }
    if (bpe->skips_idle_merges)
        return NULL;
    return hx_error(HEARTH_DAMAGED, "the merge of \"%.*s\" and \"%.*s\" makes no token of the vocabulary",
                    HX_QUOTE(left), HX_QUOTE(right));
}

hearth_error *hx_bpe_add_merge_line(hx_bpe *bpe, hx_string line, uint32_t rank) {
    const char *space = line.size > 2 ? memchr(line.data + 1, ' ', line.size - 2) : NULL;
    if (!space)
        return hx_error(HEARTH_DAMAGED, "the merge \"%.*s\" is not a pair", HX_QUOTE(line));
    size_t left_size = (size_t)(space - line.data);
    return hx_bpe_add_merge(bpe, hx_substring(line, 0, left_size), hx_substring(line, left_size + 1, line.size), rank);
}

hearth_error *hx_bpe_add_score(hx_bpe *bpe, int32_t token, float score) {
    hx_string spelling = hx_vocabulary_spelling(bpe->vocabulary, token);
    for (size_t i = 1; i < spelling.size; i++)
        allow_join(bpe, (uint8_t)spelling.data[i - 1], (uint8_t)spelling.data[i]);
    /* A float's bits grow with its magnitude. */
    uint32_t bits = 0;
    if (score != 0)
        memcpy(&bits, &score, sizeof bits);
    return set_rule(bpe, token, ANY_SPLIT, bits > INT32_MAX ? bits : INT32_MAX - bits);
}

static int compare_ranks(const void *left, const void *right) {
    const hx_merge *a = left, *b = right;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

hearth_error *hx_bpe_list_merges(const hx_bpe *bpe, hx_merge **merges, size_t *count) {
    *count = 0;
    *merges = hx_alloc(bpe->rule_count, sizeof **merges);
    if (!*merges)
        return hx_no_memory();
    for (int32_t token = 0; (size_t)token < bpe->token_count; token++)
        for (uint32_t index = bpe->first_rule[token]; index != 0; index = bpe->rules[index].next)
            (*merges)[(*count)++] = (hx_merge){token, bpe->rules[index].left_size, bpe->rules[index].rank};
    qsort(*merges, *count, sizeof **merges, compare_ranks);
    return NULL;
}

void hx_bpe_free(hx_bpe *bpe) {
    hx_free(bpe->first_rule);
    hx_free(bpe->rules);
    hx_buffer_free(&bpe->joined);
}

/* ---- From characters to symbols ---- */

static hearth_error *add_symbol(const hx_bpe *bpe, hx_bpe_work *work, int32_t token) {
    uint32_t index = (uint32_t)work->symbol_count;
    if (work->spelling.size > LONGEST_RUN)
        return hx_error(HEARTH_INVALID_INPUT, "the text has a run of over %d MiB with no break: encode it in parts",
                        LONGEST_RUN >> 20);
    if (index == work->symbol_capacity && !HX_RESERVE(work->symbols, work->symbol_capacity, work->symbol_count + 1))
        return hx_no_memory();
    work->symbols[work->symbol_count++] =
        (hx_symbol){token, (uint32_t)work->spelling.size, index - 1, index + 1, HEARTH_NO_TOKEN, 0};
    if (token != HEARTH_NO_TOKEN) {
        hx_string spelling = hx_vocabulary_spelling(bpe->vocabulary, token);
        hx_buffer_append(&work->spelling, spelling.data, spelling.size);
    }
    return NULL;
}

static int32_t character_token(const hx_bpe *bpe, uint32_t code, hx_string bytes) {
    return code < HX_COUNT(bpe->character_tokens) ? bpe->character_tokens[code]
                                                  : hx_vocabulary_find(bpe->vocabulary, bytes);
}

static bool has_byte_tokens(const hx_bpe *bpe, hx_string bytes) {
    for (size_t i = 0; i < bytes.size; i++)
        if (bpe->byte_tokens[(uint8_t)bytes.data[i]] == HEARTH_NO_TOKEN)
            return false;
    return true;
}

static bool ends_run(const hx_bpe *bpe, const hx_bpe_work *work, int32_t next_token) {
    if (work->spelling.size < SHORTEST_RUN || next_token == HEARTH_NO_TOKEN)
        return false;
    hx_string next = hx_vocabulary_spelling(bpe->vocabulary, next_token);
    return !may_join(bpe, (uint8_t)work->spelling.data[work->spelling.size - 1], (uint8_t)next.data[0]);
}

/* Takes one run off the start of `word`. */
static hearth_error *make_symbols(const hx_bpe *bpe, hx_bpe_work *work, hx_string *word) {
    /* The unknown token waits for the next known character, even past fallback bytes, as in Hugging Face. */
    bool owes_unknown = false;
    work->symbol_count = 0;
    hx_buffer_cut(&work->spelling, 0);
    while (word->size > 0) {
        hx_character character = hx_character_at(*word, 0);
        hx_string bytes = {word->data, character.size};
        int32_t token = character_token(bpe, character.code, bytes);
        if (!owes_unknown && ends_run(bpe, work, token))
            break;
        *word = hx_substring(*word, character.size, word->size);
        if (token == HEARTH_NO_TOKEN && bpe->falls_back_to_bytes && has_byte_tokens(bpe, bytes)) {
            for (size_t i = 0; i < bytes.size; i++)
                HX_TRY(add_symbol(bpe, work, bpe->byte_tokens[(uint8_t)bytes.data[i]]));
            continue;
        }
        if (owes_unknown && (token != HEARTH_NO_TOKEN || !bpe->fuses_unknown))
            HX_TRY(add_symbol(bpe, work, bpe->unknown));
        owes_unknown = token == HEARTH_NO_TOKEN && bpe->unknown != HEARTH_NO_TOKEN;
        if (token != HEARTH_NO_TOKEN)
            HX_TRY(add_symbol(bpe, work, token));
    }
    if (owes_unknown)
        HX_TRY(add_symbol(bpe, work, bpe->unknown));
    HX_TRY(add_symbol(bpe, work, HEARTH_NO_TOKEN));
    return hx_buffer_check(&work->spelling);
}

/* ---- Merging: a binary heap of (rank, position), whose stale entries are skipped as they come up ---- */

static hearth_error *enqueue(hx_bpe_work *work, uint64_t entry) {
    if (work->queue_count == work->queue_capacity &&
        !HX_RESERVE(work->queue, work->queue_capacity, work->queue_count + 1))
        return hx_no_memory();
    size_t at = work->queue_count++;
    for (; at > 0 && entry < work->queue[(at - 1) / 2]; at = (at - 1) / 2)
        work->queue[at] = work->queue[(at - 1) / 2];
    work->queue[at] = entry;
    return NULL;
}

static uint64_t dequeue(hx_bpe_work *work) {
    uint64_t *queue = work->queue;
    size_t count = --work->queue_count, at = 0;
    uint64_t first = queue[0], last = queue[count];
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += queue[child + 1] < queue[child];
        if (last <= queue[child])
            break;
        queue[at] = queue[child];
    }
    queue[at] = last;
    return first;
}

/* Notes what a symbol would make with the next one. */
static hearth_error *consider_pair(const hx_bpe *bpe, hx_bpe_work *work, uint32_t index) {
    hx_symbol *left = &work->symbols[index];
    const hx_symbol *right = &work->symbols[left->next];
    left->merged = HEARTH_NO_TOKEN;
    if (right->token == HEARTH_NO_TOKEN)
        return NULL;
    hx_string joined = {work->spelling.data + left->start, work->symbols[right->next].start - left->start};
    int32_t token = hx_vocabulary_find_plain(bpe->vocabulary, joined);
    const hx_merge_rule *rule = token == HEARTH_NO_TOKEN ? NULL : find_rule(bpe, token, right->start - left->start);
    if (!rule)
        return NULL;
    left->merged = token;
    left->rank = rule->rank;
    return enqueue(work, (uint64_t)rule->rank << 32 | index);
}

static hearth_error *merge_symbols(const hx_bpe *bpe, hx_bpe_work *work) {
    work->queue_count = 0;
    for (uint32_t index = 0; index + 1 < work->symbol_count; index++)
        HX_TRY(consider_pair(bpe, work, index));
    while (work->queue_count > 0) {
        uint64_t entry = dequeue(work);
        uint32_t index = (uint32_t)entry;
        hx_symbol *left = &work->symbols[index];
        if (left->merged == HEARTH_NO_TOKEN || left->rank != entry >> 32)
            continue;
        hx_symbol *right = &work->symbols[left->next];
        left->token = left->merged;
        left->next = right->next;
        work->symbols[left->next].previous = index;
        right->merged = HEARTH_NO_TOKEN;
        if (left->previous != NO_SYMBOL)
            HX_TRY(consider_pair(bpe, work, left->previous));
        HX_TRY(consider_pair(bpe, work, index));
    }
    return NULL;
}

hearth_error *hx_bpe_encode(const hx_bpe *bpe, hx_bpe_work *work, hx_string word, hx_tokens *tokens) {
    int32_t whole = bpe->takes_whole_words ? hx_vocabulary_find_plain(bpe->vocabulary, word) : HEARTH_NO_TOKEN;
    if (whole != HEARTH_NO_TOKEN)
        return hx_tokens_append(tokens, whole);
    while (word.size > 0) {
        HX_TRY(make_symbols(bpe, work, &word));
        HX_TRY(merge_symbols(bpe, work));
        for (const hx_symbol *at = work->symbols; at->token != HEARTH_NO_TOKEN; at = &work->symbols[at->next])
            HX_TRY(hx_tokens_append(tokens, at->token));
    }
    return NULL;
}

void hx_bpe_work_free(hx_bpe_work *work) {
    hx_buffer_free(&work->spelling);
    hx_free(work->symbols);
    hx_free(work->queue);
}
