/* From logits to a token, in the order of transformers' generate: bias, penalties, bans, temperature, top_k, top_p,
 * min_p. */
#ifndef HX_GENERATE_SAMPLER_H
#define HX_GENERATE_SAMPLER_H

#include "generate/search.h"

typedef struct hx_candidate {
    float weight;
    int32_t token;
} hx_candidate;

/* Scratch memory, each [vocabulary]. */
typedef struct hx_sampler {
    size_t vocabulary;
    float *scores;
    hx_candidate *candidates;
    bool *is_seen; /* all false between calls */
} hx_sampler;

typedef struct hx_token_span {
    const int32_t *ids;
    size_t count;
} hx_token_span;

/* What a choice follows, and what it may be. */
typedef struct hx_history {
    hx_token_span sequence;
    size_t prompt_length;
    hx_token_span ends;      /* which `min_length` holds off */
    const uint64_t *allowed; /* a bit per token of the vocabulary; NULL allows all */
} hx_history;

/* Free it after a failure too. */
hearth_error *hx_sampler_create(size_t vocabulary, hx_sampler *sampler);
void hx_sampler_free(hx_sampler *sampler);

/* The random draw depends only on the seed, the sample's number and the sequence's length. */
hearth_error *hx_sampler_choose(hx_sampler *sampler, const hx_search *search, const float *logits,
                                const hx_history *history, size_t sample, int32_t *token);

/* The steps of a choice, for beams and log-probabilities. */

/* What to subtract from logits to get log-probabilities. */
hearth_error *hx_log_normaliser(const float *logits, size_t count, float *normaliser);
/* Biases, penalises and bans the sampler's scores. */
void hx_sampler_adjust(hx_sampler *sampler, const hx_search *search, const hx_history *history);
/* Lists as the sampler's candidates the tokens that sampling may draw, each with its weight, and counts them. `least`
 * softens top_k and top_p. */
size_t hx_sampler_narrow(hx_sampler *sampler, const hx_search *search, const float *scores, size_t least);
/* Lists the `most` highest finite scores, in order, and counts them. Of equal ones the lower token wins. */
size_t hx_highest_scores(const float *scores, size_t count, size_t most, hx_candidate *highest);
/* From 0 up to 1. */
double hx_uniform_draw(uint64_t seed, size_t position, uint64_t stream);
hearth_error *hx_nothing_to_choose(void);

#endif
