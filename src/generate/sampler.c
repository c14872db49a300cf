#include "generate/sampler.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"

hearth_error *hx_sampler_create(size_t vocabulary, hx_sampler *sampler) {
    *sampler = (hx_sampler){vocabulary, hx_alloc(vocabulary, sizeof(float)), hx_alloc(vocabulary, sizeof(hx_candidate)),
                            hx_alloc(vocabulary, sizeof(bool))};
    return sampler->scores && sampler->candidates && sampler->is_seen ? NULL : hx_no_memory();
}

void hx_sampler_free(hx_sampler *sampler) {
    hx_free(sampler->scores);
    hx_free(sampler->candidates);
    hx_free(sampler->is_seen);
    *sampler = (hx_sampler){0};
}

/* ---- Penalties and bans ---- */

static void forget_seen(hx_sampler *sampler, hx_token_span tokens) {
    for (size_t i = 0; i < tokens.count; i++)
        sampler->is_seen[tokens.ids[i]] = false;
}

static hx_token_span last_tokens(hx_token_span sequence, size_t window) {
    return window && window < sequence.count ? (hx_token_span){sequence.ids + sequence.count - window, window}
                                             : sequence;
}

static void penalise_repetition(hx_sampler *sampler, float penalty, hx_token_span sequence) {
    for (size_t i = 0; i < sequence.count; i++) {
        float *score = &sampler->scores[sequence.ids[i]];
        if (!sampler->is_seen[sequence.ids[i]])
            *score = *score < 0 ? *score * penalty : *score / penalty;
        sampler->is_seen[sequence.ids[i]] = true;
    }
    forget_seen(sampler, sequence);
}

static void penalise_presence(hx_sampler *sampler, const hx_search *search, hx_token_span answer) {
    for (size_t i = 0; i < answer.count; i++) {
        int32_t token = answer.ids[i];
        sampler->scores[token] -= search->frequency_penalty + (sampler->is_seen[token] ? 0 : search->presence_penalty);
        sampler->is_seen[token] = true;
    }
    forget_seen(sampler, answer);
}

static void ban_ngrams(float *scores, size_t size, hx_token_span sequence) {
    for (size_t start = 0; size <= sequence.count - start; start++)
        if (memcmp(sequence.ids + start, sequence.ids + sequence.count - (size - 1), (size - 1) * sizeof(int32_t)) == 0)
            scores[sequence.ids[start + size - 1]] = -INFINITY;
}

static void ban_all_but(float *scores, size_t count, const uint64_t *allowed) {
    for (size_t first = 0; first < count; first += 64) {
        uint64_t bits = allowed[first / 64];
        size_t end = HX_MIN(count, first + 64);
        for (size_t i = first; i < end && !bits; i++)
            scores[i] = -INFINITY;
        for (uint64_t banned = bits ? ~bits : 0; banned; banned &= banned - 1)
            if (first + (size_t)__builtin_ctzll(banned) < end)
                scores[first + (size_t)__builtin_ctzll(banned)] = -INFINITY;
    }
}

static bool adjusts(const hx_search *search, const hx_history *history) {
    return search->bias_count || search->repetition_penalty != 1 || search->presence_penalty != 0 ||
           search->frequency_penalty != 0 || search->banned_ngram || history->sequence.count < search->min_length ||
           history->allowed;
}

void hx_sampler_adjust(hx_sampler *sampler, const hx_search *search, const hx_history *history) {
    hx_token_span sequence = history->sequence;
    for (size_t i = 0; i < search->bias_count; i++)
        sampler->scores[search->biases[i].token] += search->biases[i].bias;
    if (search->repetition_penalty != 1)
        penalise_repetition(sampler, search->repetition_penalty, last_tokens(sequence, search->repetition_window));
    if (search->presence_penalty != 0 || search->frequency_penalty != 0)
        penalise_presence(
            sampler, search,
            (hx_token_span){sequence.ids + history->prompt_length, sequence.count - history->prompt_length});
    if (search->banned_ngram)
        ban_ngrams(sampler->scores, search->banned_ngram, sequence);
    for (size_t i = 0; i < history->ends.count && sequence.count < search->min_length; i++)
        sampler->scores[history->ends.ids[i]] = -INFINITY;
    if (history->allowed)
        ban_all_but(sampler->scores, sampler->vocabulary, history->allowed);
}

/* ---- The highest scores ---- */

/* The first of the highest; -1 if a score is NaN or the highest is not finite. */
static int32_t best_of(const float *scores, size_t count) {
    size_t best = 0;
    float highest = -INFINITY;
    for (size_t i = 0; i < count; i++)
        if (!(scores[i] <= highest)) {
            if (isnan(scores[i]))
                return -1;
            highest = scores[best = i];
        }
    return isfinite(highest) ? (int32_t)best : -1;
}

static int by_falling_weight(const void *a, const void *b) {
    const hx_candidate *first = a, *second = b;
    return first->weight != second->weight ? (first->weight < second->weight ? 1 : -1) : first->token - second->token;
}

/* Keeps the k highest in a heap whose root is their lowest. Few scores get past the root. */
static void fill_heap(const float *scores, size_t count, size_t k, hx_candidate *heap) {
    for (size_t i = 0; i < k; i++)
        heap[i] = (hx_candidate){-INFINITY, 0};
    for (size_t i = 0; i < count; i++) {
        if (!(scores[i] > heap[0].weight))
            continue;
        size_t at = 0;
        for (size_t child = 1; child < k; at = child, child = 2 * at + 1) {
            child += child + 1 < k && by_falling_weight(&heap[child + 1], &heap[child]) > 0;
            if (heap[child].weight >= scores[i])
                break;
            heap[at] = heap[child];
        }
        heap[at] = (hx_candidate){scores[i], (int32_t)i};
    }
}

size_t hx_highest_scores(const float *scores, size_t count, size_t most, hx_candidate *highest) {
    most = HX_MIN(most, count);
    if (!most)
        return 0;
    fill_heap(scores, count, most, highest);
    qsort(highest, most, sizeof *highest, by_falling_weight);
    while (most && highest[most - 1].weight == -INFINITY)
        most--;
    return most;
}

static hearth_error *not_finite(void) {
    return hx_error(
        HEARTH_DAMAGED,
        "the model's logits are not finite numbers; its weights are probably damaged, so download it again");
}

hearth_error *hx_nothing_to_choose(void) {
    return hx_error(HEARTH_INVALID_INPUT, "no token is left to choose; relax `no_repeat_ngram_size`, `min_length`, "
                                          "`logit_bias` or the penalties");
}

hearth_error *hx_log_normaliser(const float *logits, size_t count, float *normaliser) {
    const float negligible = -30;
    int32_t best = best_of(logits, count);
    if (best < 0)
        return not_finite();
    double total = 0;
    for (size_t i = 0; i < count; i++)
        if (logits[i] - logits[best] > negligible)
            total += expf(logits[i] - logits[best]);
    *normaliser = (float)(logits[best] + log(total));
    return NULL;
}

/* ---- Sampling ---- */

static double total_of(const hx_candidate *candidates, size_t count) {
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += candidates[i].weight;
    return total;
}

static size_t keep_heavy(hx_candidate *candidates, size_t count, double lightest) {
    size_t heavy = 0;
    for (size_t i = 0; i < count; i++)
        if (candidates[i].weight >= lightest)
            candidates[heavy++] = candidates[i];
    return heavy;
}

/* Keeps the fewest likeliest candidates whose share reaches top_p. */
static size_t keep_nucleus(hx_candidate *candidates, size_t count, double top_p, size_t least) {
    double total = total_of(candidates, count);
    /* All lighter ones together weigh less than what is cut, so they need no sorting. */
    size_t heavy = least > 1 ? count : keep_heavy(candidates, count, HX_MIN(1, (1 - top_p) * total / (double)count));
    size_t kept = 0;
    qsort(candidates, heavy, sizeof *candidates, by_falling_weight);
    for (double sum = 0; kept < heavy && (kept < least || sum < top_p * total); kept++)
        sum += candidates[kept].weight;
    return kept;
}

/* The likeliest weighs 1. */
static size_t narrow(hx_sampler *sampler, const hx_search *search, const float *scores, float highest, size_t least) {
    hx_candidate *candidates = sampler->candidates;
    size_t vocabulary = sampler->vocabulary, top_k = search->top_k ? HX_MAX(search->top_k, least) : vocabulary;
    size_t count = 0;
    float lowest = -INFINITY;
    if (top_k < vocabulary) {
        fill_heap(scores, vocabulary, top_k, candidates);
        lowest = candidates[0].weight;
    }
    for (size_t i = 0; i < vocabulary; i++) {
        if (scores[i] < lowest || scores[i] == -INFINITY)
            continue;
        float weight = expf((float)HX_MAX(-200, (scores[i] - highest) / search->temperature));
        if (weight > 0)
            candidates[count++] = (hx_candidate){weight, (int32_t)i};
    }
    if (search->top_p < 1)
        count = keep_nucleus(candidates, count, search->top_p, least);
    return search->min_p > 0 ? keep_heavy(candidates, count, search->min_p) : count;
}

size_t hx_sampler_narrow(hx_sampler *sampler, const hx_search *search, const float *scores, size_t least) {
    int32_t best = best_of(scores, sampler->vocabulary);
    return best < 0 ? 0 : narrow(sampler, search, scores, scores[best], least);
}

double hx_uniform_draw(uint64_t seed, size_t position, uint64_t stream) {
    uint64_t bits = hx_mix((hx_mix(seed) + stream * 0xD1B54A32D192ED03U) + 0x9E3779B97F4A7C15U * (position + 1));
    return (double)(bits >> 11) * 0x1p-53;
}

static int32_t draw(const hx_candidate *candidates, size_t count, double uniform) {
    double target = uniform * total_of(candidates, count);
    size_t chosen = 0;
    while (chosen + 1 < count && (target -= candidates[chosen].weight) >= 0)
        chosen++;
    return candidates[chosen].token;
}

hearth_error *hx_sampler_choose(hx_sampler *sampler, const hx_search *search, const float *logits,
                                const hx_history *history, size_t sample, int32_t *token) {
    const float *scores = logits;
    if (adjusts(search, history)) {
        scores = memcpy(sampler->scores, logits, sampler->vocabulary * sizeof *logits);
        hx_sampler_adjust(sampler, search, history);
    }
    *token = best_of(scores, sampler->vocabulary);
    if (*token < 0)
        return best_of(logits, sampler->vocabulary) < 0 ? not_finite() : hx_nothing_to_choose();
    if (search->sample)
        *token = draw(sampler->candidates, narrow(sampler, search, scores, scores[*token], 1),
                      hx_uniform_draw(search->seed, history->sequence.count, sample));
    return NULL;
}
