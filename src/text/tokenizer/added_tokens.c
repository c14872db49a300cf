#include "text/tokenizer/added_tokens.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* Bounds the work at each byte of a text. */
enum { MAX_TOKEN_SIZE = 1024 };

static hearth_error *check_size(hx_string text) {
    if (text.size <= MAX_TOKEN_SIZE)
        return NULL;
    return hx_error(HEARTH_UNSUPPORTED, "the added token \"%.*s\" is longer than %d bytes", HX_QUOTE(text),
                    MAX_TOKEN_SIZE);
}

static hearth_error *append(hx_added_tokens *added, hx_vocabulary *vocabulary, hx_added_token token) {
    HX_TRY(check_size(token.text));
    token.text.data = hx_arena_strndup(&added->arena, token.text.data, token.text.size);
    if (!token.text.data || !HX_RESERVE(added->tokens, added->capacity, added->count + 1) ||
        !hx_map_put(&added->by_text, token.text, (int32_t)added->count))
        return hx_no_memory();
    if (token.id == HEARTH_NO_TOKEN)
        token.id = hx_vocabulary_find(vocabulary, token.text);
    if (token.id == HEARTH_NO_TOKEN) {
        token.id = (int32_t)vocabulary->count;
        HX_TRY(hx_vocabulary_put(vocabulary, vocabulary->count, token.text, HX_TOKEN_ADDED));
    }
    added->tokens[added->count++] = token;
    return NULL;
}

hearth_error *hx_added_tokens_put(hx_added_tokens *added, hx_vocabulary *vocabulary, hx_added_token token) {
    if (token.text.size == 0)
        return NULL;
    int32_t index = hx_map_get(&added->by_text, token.text);
    if (index < 0) {
        index = (int32_t)added->count;
        HX_TRY(append(added, vocabulary, token));
    }
    hx_added_token *stored = &added->tokens[index];
    token.text = stored->text;
    token.id = stored->id;
    token.is_control |= stored->is_control;
    *stored = token;
    vocabulary->tokens[token.id].kind = token.is_control ? HX_TOKEN_CONTROL : HX_TOKEN_ADDED;
    return NULL;
}

const hx_added_token *hx_added_tokens_get(const hx_added_tokens *added, hx_string text) {
    int32_t index = hx_map_get(&added->by_text, text);
    return index < 0 ? NULL : &added->tokens[index];
}

static int compare_tokens(const void *left, const void *right) {
    const hx_added_token *a = left, *b = right;
    int order = memcmp(a->text.data, b->text.data, HX_MIN(a->text.size, b->text.size));
    if (order != 0)
        return order;
    return a->text.size != b->text.size ? (int)a->text.size - (int)b->text.size : a->id - b->id;
}

static hearth_error *normalize_token(hx_arena *arena, const hx_normalizer *normalizer, hx_added_token *token) {
    hx_normalizer_work work = {0};
    hx_passage passage = {.text = token->text};
    hearth_error *error = hx_normalize(normalizer, &work, &passage);
    if (!error)
        token->text = (hx_string){hx_arena_strndup(arena, passage.text.data, passage.text.size), passage.text.size};
    hx_normalizer_work_free(&work);
    HX_TRY(error);
    return token->text.data ? check_size(token->text) : hx_no_memory();
}

static hearth_error *build_finder(hx_added_tokens *added, bool normalized, const hx_normalizer *normalizer) {
    hx_token_finder *finder = normalized ? &added->normalized : &added->raw;
    finder->tokens = hx_arena_alloc(&added->arena, added->count + 1, sizeof *finder->tokens);
    if (!finder->tokens)
        return hx_no_memory();
    for (size_t i = 0; i < added->count; i++) {
        hx_added_token token = added->tokens[i];
        if (token.normalized != normalized)
            continue;
        if (normalized)
            HX_TRY(normalize_token(&added->arena, normalizer, &token));
        if (token.text.size > 0) {
            finder->tokens[finder->count++] = token;
            finder->starts_with[(uint8_t)token.text.data[0]] = true;
        }
    }
    qsort(finder->tokens, finder->count, sizeof *finder->tokens, compare_tokens);
    return NULL;
}

hearth_error *hx_added_tokens_finish(hx_added_tokens *added, const hx_normalizer *normalizer) {
    HX_TRY(build_finder(added, false, normalizer));
    return build_finder(added, true, normalizer);
}

void hx_added_tokens_free(hx_added_tokens *added) {
    hx_free(added->tokens);
    hx_map_free(&added->by_text);
    hx_arena_free(&added->arena);
}

/* Among tokens that agree on their first `depth` bytes, the first whose next byte is at least `byte`. */
static size_t first_reaching(const hx_added_token *tokens, size_t low, size_t high, size_t depth, int byte) {
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (tokens[middle].text.size == depth || (uint8_t)tokens[middle].text.data[depth] < byte)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const hx_added_token *longest_prefix(const hx_token_finder *finder, hx_string text) {
    const hx_added_token *longest = NULL;
    size_t low = 0, high = finder->starts_with[(uint8_t)text.data[0]] ? finder->count : 0;
    for (size_t depth = 0; depth < text.size && low < high; depth++) {
        int byte = (uint8_t)text.data[depth];
        low = first_reaching(finder->tokens, low, high, depth, byte);
        high = first_reaching(finder->tokens, low, high, depth, byte + 1);
        if (low < high && finder->tokens[low].text.size == depth + 1)
            longest = &finder->tokens[low];
    }
    return longest;
}

static const hx_span *overlapping_plain_span(hx_token_scan *scan, hx_span match) {
    while (scan->plain_count > 0 && (scan->plain->end <= match.start || scan->plain->end == scan->plain->start)) {
        scan->plain++;
        scan->plain_count--;
    }
    return scan->plain_count > 0 && scan->plain->start < match.end ? scan->plain : NULL;
}

static bool touches_word(hx_string text, hx_span match) {
    return (match.start > 0 && hx_is_word_character(hx_last_character(hx_substring(text, 0, match.start)).code)) ||
           (match.end < text.size && hx_is_word_character(hx_character_at(text, match.end).code));
}

/* Some files do not call their turn markers special: DeepSeek's "<｜User｜>" for one. Bars tell those from tokens such
 * as "<think>", which belong in a message. */
static bool is_marker(const hx_added_token *token) {
    return token->is_control || hx_string_ends_with(token->text, "|>") || hx_string_ends_with(token->text, "｜>");
}

/* Moves past a spelling, and tells whether it counts as its token. */
static bool step_over(hx_token_scan *scan, const hx_added_token *token, hx_span match) {
    const hx_span *plain = is_marker(token) ? overlapping_plain_span(scan, match) : NULL;
    /* A real token may begin right after plain text, inside the refused one. */
    scan->position = plain ? HX_MIN(match.end, plain->end) : match.end;
    if (plain || (token->is_control && !scan->reads_control))
        return false;
    return !token->single_word || !touches_word(scan->text, match);
}

const hx_added_token *hx_token_scan_next(hx_token_scan *scan, hx_span *before) {
    hx_string text = scan->text;
    *before = (hx_span){scan->taken, text.size};
    while (scan->finder->count > 0 && scan->position < text.size) {
        const hx_added_token *token = longest_prefix(scan->finder, hx_substring(text, scan->position, text.size));
        if (!token) {
            scan->position++;
            continue;
        }
        hx_span match = {scan->position, scan->position + token->text.size};
        if (!step_over(scan, token, match))
            continue;
        /* As in Hugging Face, a token made of whitespace is found even where another has swallowed it. */
        before->end = HX_MAX(match.start, before->start);
        if (token->strips_left)
            before->end -= hx_trailing_whitespace(hx_substring(text, before->start, before->end));
        if (token->strips_right && match.end > scan->whitespace_end)
            scan->whitespace_end = match.end + hx_leading_whitespace(hx_substring(text, match.end, text.size));
        scan->taken = token->strips_right ? scan->whitespace_end : match.end;
        return token;
    }
    return NULL;
}
