/* The paged tier of one model. It has no thread: of the callers that wait for it, one at a time runs a step for all. */
#ifndef HX_GENERATE_SCHEDULER_H
#define HX_GENERATE_SCHEDULER_H

#include "generate/step.h"

typedef struct hx_scheduler_limits {
    size_t step_tokens;
    size_t cache_bytes; /* SIZE_MAX without a budget */
} hx_scheduler_limits;

/* All that it is given must outlive it. */
hearth_error *hx_scheduler_create(const hx_decoder *decoder, const hx_page_layout *layout, hx_provider *provider,
                                  hx_scheduler_limits limits, hx_tier **tier);

#endif
