#include "text/tokenizer/unigram.h"

#include <string.h>

#include "base/memory.h"
#include "text/tokenizer/unicode.h"

/* The first bounds the work at each character of a text. */
enum { MAX_TOKEN_SIZE = 1024, UNKNOWN_PENALTY = 10 };

/* The best way to cut the word up to some offset. */
typedef struct hx_unigram_path {
    double score;
    int32_t token; /* its last one */
    uint32_t size; /* of that token's text; 0 while there is no path */
} path;

hearth_error *hx_unigram_add_score(hx_unigram *model, double score) {
    if (model->score_count == model->score_capacity &&
        !HX_RESERVE(model->scores, model->score_capacity, model->score_count + 1))
        return hx_no_memory();
    model->scores[model->score_count++] = score;
    return NULL;
}

hearth_error *hx_unigram_finish(hx_unigram *model, const hx_vocabulary *vocabulary, int64_t unknown) {
    if (model->score_count != vocabulary->count)
        return hx_error(HEARTH_DAMAGED, "the Unigram model lacks a score for each token");
    if (hx_vocabulary_kind(vocabulary, unknown) == HX_TOKEN_ABSENT)
        return hx_error(HEARTH_UNSUPPORTED, "a Unigram model without a token for unknown text is not supported");
    if (vocabulary->longest > MAX_TOKEN_SIZE)
        return hx_error(HEARTH_UNSUPPORTED, "a Unigram token of over %d bytes is not supported", MAX_TOKEN_SIZE);
    model->vocabulary = vocabulary;
    model->unknown = (int32_t)unknown;
    model->reaches = hx_alloc(HX_UNIGRAM_REACHES, sizeof *model->reaches);
    if (!model->reaches)
        return hx_no_memory();
    double lowest = model->scores[0];
    for (int32_t id = 0; (size_t)id < vocabulary->count; id++) {
        hx_string spelling = hx_vocabulary_spelling(vocabulary, id);
        lowest = HX_MIN(lowest, model->scores[id]);
        if (spelling.size > 0) {
            uint16_t *reach = &model->reaches[hx_character_at(spelling, 0).code % HX_UNIGRAM_REACHES];
            *reach = (uint16_t)HX_MAX(*reach, spelling.size);
        }
    }
    model->unknown_score = lowest - UNKNOWN_PENALTY;
    return NULL;
}

void hx_unigram_free(hx_unigram *model) {
    hx_free(model->scores);
    hx_free(model->reaches);
}

/* Of equal paths, the first stays. */
static void offer(path *from, size_t size, int32_t token, double score) {
    score += from->score;
    if (from[size].size == 0 || score > from[size].score)
        from[size] = (path){score, token, (uint32_t)size};
}

/* Extends a path by every token that starts `rest`. Returns the size of the first character. */
static size_t extend(const hx_unigram *model, path *from, hx_string rest) {
    hx_character first = hx_character_at(rest, 0);
    size_t reach = HX_MIN(rest.size, HX_MAX(first.size, model->reaches[first.code % HX_UNIGRAM_REACHES]));
    for (size_t size = first.size; size <= reach; size += size < rest.size ? hx_character_at(rest, size).size : 1) {
        hx_string spelling = hx_substring(rest, 0, size);
        int32_t token = hx_vocabulary_find_plain(model->vocabulary, spelling);
        if (token != HEARTH_NO_TOKEN && !(model->hides_byte_tokens && hx_spelled_byte(spelling) >= 0))
            offer(from, size, token, model->scores[token]);
        else if (size == first.size)
            offer(from, size, model->unknown, model->unknown_score);
    }
    return first.size;
}

static hearth_error *append_unknown_backwards(const hx_unigram *model, hx_string text, hx_tokens *tokens) {
    size_t count = tokens->count;
    for (size_t at = text.size; at > 0; at--) {
        int32_t token = model->falls_back_to_bytes
                            ? hx_vocabulary_find_byte(model->vocabulary, (uint8_t)text.data[at - 1])
                            : HEARTH_NO_TOKEN;
        if (token == HEARTH_NO_TOKEN) {
            tokens->count = count;
            return hx_tokens_append(tokens, model->unknown);
        }
        HX_TRY(hx_tokens_append(tokens, token));
    }
    return NULL;
}

static hearth_error *append_backwards(const hx_unigram *model, const path *paths, hx_string word, hx_tokens *tokens) {
    for (size_t end = word.size, start = end; end > 0; end = start) {
        while (start > 0 && paths[start].token == model->unknown)
            start -= paths[start].size;
        if (start < end) {
            HX_TRY(append_unknown_backwards(model, hx_substring(word, start, end), tokens));
        } else {
            HX_TRY(hx_tokens_append(tokens, paths[end].token));
            start -= paths[end].size;
        }
    }
    return NULL;
}

hearth_error *hx_unigram_encode(const hx_unigram *model, hx_unigram_work *work, hx_string word, hx_tokens *tokens) {
    if (!HX_RESERVE(work->paths, work->capacity, word.size + 1))
        return hx_no_memory();
    memset(work->paths, 0, (word.size + 1) * sizeof *work->paths);
    for (size_t at = 0; at < word.size;)
        at += extend(model, &work->paths[at], hx_substring(word, at, word.size));
    size_t first = tokens->count;
    HX_TRY(append_backwards(model, work->paths, word, tokens));
    for (size_t end = tokens->count; first + 1 < end; first++, end--) {
        int32_t token = tokens->ids[first];
        tokens->ids[first] = tokens->ids[end - 1];
        tokens->ids[end - 1] = token;
    }
    return NULL;
}
