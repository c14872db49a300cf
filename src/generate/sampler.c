#include "generate/sampler.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"

typedef struct hx_candidate {
    float weight;
    int32_t token;
} hx_candidate;

hearth_error *hx_sampler_create(size_t vocabulary, hx_sampler *sampler) {
    *sampler =
        (hx_sampler){vocabulary, hx_alloc(vocabulary, sizeof(float)), hx_alloc(vocabulary, sizeof(hx_candidate))};
    return sampler->scores && sampler->candidates ? NULL : hx_no_memory();
}

void hx_sampler_free(hx_sampler *sampler) {
    hx_free(sampler->scores);
    hx_free(sampler->candidates);
    *sampler = (hx_sampler){0};
}

static const float *adjust(hx_sampler *sampler, float penalty, const float *logits, hx_token_span sequence,
                           hx_token_span banned) {
    if (penalty == 1 && !banned.count)
        return logits;
    float *scores = memcpy(sampler->scores, logits, sampler->vocabulary * sizeof *logits);
    for (size_t i = 0; i < sequence.count; i++) { /* from the logit each time, so a repeat counts once */
        float logit = logits[sequence.ids[i]];
        scores[sequence.ids[i]] = logit < 0 ? logit * penalty : logit / penalty;
    }
    for (size_t i = 0; i < banned.count; i++)
        scores[banned.ids[i]] = -INFINITY;
    return scores;
}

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

/* Keeps the k highest in a heap whose root is their lowest. Few scores get past the root. */
static float kth_highest(const float *scores, size_t count, size_t k, hx_candidate *heap) {
    for (size_t i = 0; i < k; i++)
        heap[i].weight = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        if (scores[i] <= heap[0].weight)
            continue;
        size_t at = 0;
        for (size_t child = 1; child < k; at = child, child = 2 * at + 1) {
            child += child + 1 < k && heap[child + 1].weight < heap[child].weight;
            if (heap[child].weight >= scores[i])
                break;
            heap[at] = heap[child];
        }
        heap[at].weight = scores[i];
    }
    return heap[0].weight;
}

static double total_of(const hx_candidate *candidates, size_t count) {
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += candidates[i].weight;
    return total;
}

static int by_falling_weight(const void *a, const void *b) {
    const hx_candidate *first = a, *second = b;
    return first->weight != second->weight ? (first->weight < second->weight ? 1 : -1) : first->token - second->token;
}

/* Keeps the fewest likeliest candidates whose share reaches top_p. */
static size_t keep_nucleus(hx_candidate *candidates, size_t count, double top_p) {
    double total = total_of(candidates, count);
    /* All lighter ones together weigh less than what is cut, so they need no sorting. */
    double lightest = HX_MIN(1, (1 - top_p) * total / (double)count);
    size_t heavy = 0, kept = 0;
    for (size_t i = 0; i < count; i++)
        if (candidates[i].weight >= lightest)
            candidates[heavy++] = candidates[i];
    qsort(candidates, heavy, sizeof *candidates, by_falling_weight);
    for (double sum = 0; kept < heavy && (!kept || sum < top_p * total); kept++)
        sum += candidates[kept].weight;
    return kept;
}

static int32_t draw(hx_sampler *sampler, const hx_search *search, const float *scores, float highest, size_t position) {
    hx_candidate *candidates = sampler->candidates;
    size_t vocabulary = sampler->vocabulary, count = 0;
    bool cuts = search->top_k && search->top_k < vocabulary;
    float lowest = cuts ? kth_highest(scores, vocabulary, search->top_k, candidates) : -INFINITY;
    for (size_t i = 0; i < vocabulary; i++) {
        float weight = scores[i] < lowest ? 0 : expf((float)HX_MAX(-200, (scores[i] - highest) / search->temperature));
        if (weight > 0)
            candidates[count++] = (hx_candidate){weight, (int32_t)i};
    }
    if (search->top_p < 1)
        count = keep_nucleus(candidates, count, search->top_p);
    uint64_t bits = hx_mix(hx_mix(search->seed) + 0x9E3779B97F4A7C15U * (position + 1));
    double target = (double)(bits >> 11) * 0x1p-53 * total_of(candidates, count);
    size_t chosen = 0;
    while (chosen + 1 < count && (target -= candidates[chosen].weight) >= 0)
        chosen++;
    return candidates[chosen].token;
}

hearth_error *hx_sampler_choose(hx_sampler *sampler, const hx_search *search, const float *logits,
                                hx_token_span sequence, hx_token_span banned, int32_t *token) {
    const float *scores = adjust(sampler, search->repetition_penalty, logits, sequence, banned);
    int32_t best = best_of(scores, sampler->vocabulary);
    if (best < 0 && best_of(logits, sampler->vocabulary) < 0)
        return hx_error(HEARTH_DAMAGED, "the model's logits are not finite numbers; its weights are probably damaged, "
                                        "so download it again");
    if (best < 0)
        return hx_error(HEARTH_INVALID_INPUT, "no token is left to choose; relax `repetition_penalty` or `min_length`");
    *token = search->sample ? draw(sampler, search, scores, scores[best], sequence.count) : best;
    return NULL;
}
