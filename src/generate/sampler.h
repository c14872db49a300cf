/* From logits to a token, in the order of transformers' generate: penalty, bans, temperature, top_k, top_p. */
#ifndef HX_GENERATE_SAMPLER_H
#define HX_GENERATE_SAMPLER_H

#include "generate/search.h"

typedef struct hx_sampler {
    size_t vocabulary;
    float *scores;
    struct hx_candidate *candidates;
} hx_sampler;

typedef struct hx_token_span {
    const int32_t *ids;
    size_t count;
} hx_token_span;

/* Free it after a failure too. */
hearth_error *hx_sampler_create(size_t vocabulary, hx_sampler *sampler);
/* Chooses what follows `sequence`. The random draw depends only on the seed and the sequence's length. */
hearth_error *hx_sampler_choose(hx_sampler *sampler, const hx_search *search, const float *logits,
                                hx_token_span sequence, hx_token_span banned, int32_t *token);
void hx_sampler_free(hx_sampler *sampler);

#endif
