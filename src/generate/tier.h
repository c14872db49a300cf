/* A tier computes a decoder's logits, and remembers the keys and values of each sequence. The scheduler is the paged
 * tier; the other runs a graph as it was exported. Any number of threads may call one, each with its own sequence. */
#ifndef HX_GENERATE_TIER_H
#define HX_GENERATE_TIER_H

#include <stdatomic.h>

#include "base/error.h"

/* A zeroed sequence is empty and ready. */
typedef struct hx_sequence {
    size_t computed; /* positions whose keys and values are there */
    bool is_long;    /* computed with LongRoPE's long frequencies */

    /* Paged: its share of the cache. */
    int32_t *pages;
    size_t page_count, page_capacity;
    /* As exported: the last run's presents, which may reach beyond `computed`. */
    struct hx_held *pasts;
} hx_sequence;

/* A caller's wish to have a sequence computed up to `count` tokens. */
typedef struct hx_request {
    hx_sequence *sequence;
    const int32_t *tokens; /* [whole_length] */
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

typedef struct hx_tier {
    const struct hx_tier_class *calls;
    size_t long_above; /* as in hx_decoder */
} hx_tier;

typedef struct hx_tier_class {
    /* The request is aligned. */
    hearth_error *(*compute)(hx_tier *tier, hx_request request);
    /* Hears that a sequence's `computed` has shrunk. May be NULL. */
    void (*shrink)(hx_tier *tier, hx_sequence *sequence);
    /* Frees what a sequence, rewound to its start, still has. */
    void (*release)(hx_tier *tier, hx_sequence *sequence);
    void (*destroy)(hx_tier *tier);
} hx_tier_class;

/* Forgets the positions that a request cannot reuse: those from `first_wanted` on, or all at LongRoPE's switch. */
void hx_tier_align(hx_tier *tier, const hx_request *request);
/* Returns when the request is served. It wants at least one row of logits, and its tokens are in range. After a
 * failure the sequence keeps what was computed. */
hearth_error *hx_tier_compute(hx_tier *tier, hx_request request);
/* Keeps at most the first `length` positions. */
void hx_tier_rewind(hx_tier *tier, hx_sequence *sequence, size_t length);
void hx_tier_release(hx_tier *tier, hx_sequence *sequence);
/* Takes NULL. */
void hx_tier_free(hx_tier *tier);

#endif
