/* One model's scheduler. It has no thread: of the callers that wait for it, one at a time runs a step for all. */
#ifndef HX_GENERATE_SCHEDULER_H
#define HX_GENERATE_SCHEDULER_H

#include "generate/step.h"

typedef struct hx_scheduler hx_scheduler;

typedef struct hx_scheduler_limits {
    size_t step_tokens;
    size_t cache_bytes; /* SIZE_MAX without a budget */
} hx_scheduler_limits;

/* All that it is given must outlive it. */
hearth_error *hx_scheduler_create(const hx_decoder *decoder, const hx_page_layout *layout, hx_provider *provider,
                                  hx_scheduler_limits limits, hx_scheduler **scheduler);
void hx_scheduler_free(hx_scheduler *scheduler);

/* Forgets the positions that a request cannot reuse: those from `first_wanted` on, or all at LongRoPE's switch. */
void hx_scheduler_align(hx_scheduler *scheduler, const hx_request *request);
/* Returns when the request is served. It wants at least one row of logits, and its tokens are in range. After a
 * failure the sequence keeps what was computed. */
hearth_error *hx_scheduler_compute(hx_scheduler *scheduler, hx_request request);
/* Keeps at most the first `length` positions. */
void hx_scheduler_rewind(hx_scheduler *scheduler, hx_sequence *sequence, size_t length);
void hx_scheduler_release(hx_scheduler *scheduler, hx_sequence *sequence);

#endif
