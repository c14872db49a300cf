/* One run of a decoder graph, over tokens from any number of sequences. */
#ifndef HX_GENERATE_STEP_H
#define HX_GENERATE_STEP_H

#include "exec/plan.h"
#include "generate/tier.h"
#include "graph/decoder.h"

typedef struct hx_stepper {
    const hx_decoder *decoder;
    hx_plan plan;
    int32_t *staging;
    size_t staging_capacity;
} hx_stepper;

/* The memory that a step of `tokens` tokens from one sequence takes, besides weights and cache. */
hearth_error *hx_step_bytes(const hx_decoder *decoder, size_t tokens, size_t *bytes);

/* Computes the next `step_tokens` of each request in the list, whose pages are ready. If all of them get cancelled it
 * may stop early, and fail. */
hearth_error *hx_step(hx_stepper *stepper, const hx_request *requests, const hx_cache_view *cache);

#endif
