/* One run of a decoder graph, over tokens from any number of sequences. */
#ifndef HX_GENERATE_STEP_H
#define HX_GENERATE_STEP_H

#include <stdatomic.h>

#include "exec/plan.h"
#include "graph/decoder.h"

/* A sequence's share of the KV cache. A zeroed one is empty and ready. */
typedef struct hx_sequence {
    int32_t *pages;
    size_t page_count, page_capacity;
    size_t computed; /* positions whose keys and values are there */
    bool is_long;    /* computed with LongRoPE's long frequencies */
} hx_sequence;

/* A caller's wish to have a sequence computed up to `count` tokens. */
typedef struct hx_request {
    hx_sequence *sequence;
    const int32_t *tokens;
    size_t count;
    size_t whole_length; /* of the sequence, of which later requests may compute more */
    size_t first_wanted; /* logits are wanted from this position on */
    float *logits;       /* [count - first_wanted][vocabulary] */
    const atomic_bool *cancelled;

    /* The scheduler's. */
    struct hx_request *next; /* in the queue */
    struct hx_request *next_in_step;
    size_t step_tokens;
    bool finished;
    hearth_error *error;
} hx_request;

typedef struct hx_stepper {
    const hx_decoder *decoder;
    hx_plan plan;
    int32_t *staging;
    size_t staging_capacity;
} hx_stepper;

/* The memory that a step of `tokens` tokens from one sequence takes, besides weights and cache. */
hearth_error *hx_step_bytes(const hx_decoder *decoder, size_t tokens, size_t *bytes);

/* Computes the next `step_tokens` of each request in the list, whose pages exist. If all of them get cancelled it may
 * stop early, and then advances none. */
hearth_error *hx_step(hx_stepper *stepper, hx_request *requests, const hx_cache_view *cache);

#endif
