/* A tier computes a decoder's logits, and remembers the keys and values of each sequence. The scheduler is the paged
 * tier; the other runs a graph as it was exported. Any number of threads may call one, each with its own sequences. */
#ifndef HX_GENERATE_TIER_H
#define HX_GENERATE_TIER_H

#include <stdatomic.h>

#include "exec/page_layout.h"

/* What keys and values depend on, besides the model and the tokens. No padding, so that it can be hashed whole. */
typedef struct hx_variant {
    uint32_t adapter;
    uint32_t is_long; /* LongRoPE's long frequencies */
} hx_variant;

/* A hybrid model's recurrent state after so many tokens. */
typedef struct hx_snapshot {
    size_t length;
    int32_t page;
} hx_snapshot;
enum { HX_MOST_SNAPSHOTS = 16 };

/* A zeroed sequence is empty and ready. It must not move between its first request and its release. */
typedef struct hx_sequence {
    bool is_shared;     /* with all others that are: each starts from what any has computed, and outlives its owner */
    const void *family; /* unless NULL, those of one family share likewise while they live */

    /* The rest is the tier's, which may forget any of it between requests. */
    int32_t *tokens; /* [computed]: those whose keys and values are there */
    size_t computed, token_capacity;
    hx_variant variant;

    /* Paged. */
    int32_t (*pages)[HX_PAGE_KINDS]; /* HX_NO_PAGE where a window has moved on */
    size_t page_count, page_capacity;
    size_t first_window_page;
    hx_snapshot snapshots[HX_MOST_SNAPSHOTS]; /* by length */
    size_t snapshot_count;
    struct hx_sequence *next;
    bool is_listed, is_ownerless, is_queued;
    double last_used;
    uint64_t ticket;    /* lower for an older answer, which has the better claim to memory */
    const void *thread; /* of its last request */

    /* As exported: the last run's presents, which may reach beyond `computed`. */
    struct hx_held *pasts;
} hx_sequence;

/* A caller's wish to have a sequence hold `count` tokens. What it holds of them already is not computed again. */
typedef struct hx_request {
    hx_sequence *sequence;
    const int32_t *tokens; /* [whole_length] */
    size_t count;
    size_t whole_length; /* of the sequence, of which later requests may compute more */
    size_t first_wanted; /* logits are wanted from this position on */
    float *logits;       /* [count - first_wanted][vocabulary] */
    const atomic_bool *cancelled;
    uint32_t adapter; /* as HX_DECODER_ADAPTERS */
    bool is_prompt;   /* it starts an answer */

    /* The results. */
    size_t worked;     /* how many tokens were computed for it */
    size_t neighbours; /* how many other requests waited for its last step */

    /* The tier's. */
    hx_variant variant;
    struct hx_request *next; /* in the queue */
    struct hx_request *next_in_step;
    size_t step_tokens;
    size_t stored_pages; /* known to be in the prompt store */
    bool is_aligned, has_missed_store, finished;
    hearth_error *error;
} hx_request;

typedef struct hx_tier {
    const struct hx_tier_class *calls;
    size_t long_above; /* as in hx_decoder */
} hx_tier;

typedef struct hx_tier_class {
    /* The requests have their variants. Each is left with its error. */
    void (*compute)(hx_tier *tier, hx_request *requests, size_t count);
    /* Frees or takes over all that a sequence has. */
    void (*release)(hx_tier *tier, hx_sequence *sequence);
    void (*destroy)(hx_tier *tier);
} hx_tier_class;

/* Returns when the request is served. It wants at least one row of logits, and its tokens are in range. After a
 * failure the sequence keeps what was computed. */
hearth_error *hx_tier_compute(hx_tier *tier, hx_request request);
/* Likewise for several sequences, which share steps where the tier can. */
hearth_error *hx_tier_compute_all(hx_tier *tier, hx_request *requests, size_t count);
/* Leaves the sequence zeroed. */
void hx_tier_release(hx_tier *tier, hx_sequence *sequence);
/* Takes NULL. */
void hx_tier_free(hx_tier *tier);

size_t hx_common_tokens(const int32_t *a, const int32_t *b, size_t most);

/* ---- For the tiers ---- */

/* How many of the sequence's first positions hold what the request needs and does not want logits for. */
size_t hx_reusable(const hx_sequence *sequence, const hx_request *request);
/* Records that the request's sequence, whose `tokens` have room, now holds its first `end` tokens. */
void hx_advance(const hx_request *request, size_t end);

static inline bool hx_same_variant(hx_variant a, hx_variant b) {
    return a.adapter == b.adapter && a.is_long == b.is_long;
}

static inline bool hx_is_cancelled(const hx_request *request) {
    return request->cancelled && atomic_load(request->cancelled);
}

#endif
