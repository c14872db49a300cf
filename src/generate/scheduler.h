/* The paged tier of one model. It has no thread: of the callers that wait for it, one at a time runs a step for all. */
#ifndef HX_GENERATE_SCHEDULER_H
#define HX_GENERATE_SCHEDULER_H

#include "generate/prompt_store.h"
#include "generate/step.h"

typedef struct hx_scheduler_settings {
    size_t step_tokens;
    size_t cache_bytes;     /* SIZE_MAX without a budget */
    hx_prompt_store *store; /* may be NULL */
    /* What fits a device, or 0. The cache keeps to it until one sequence needs more, which `options` then hear of. */
    size_t fast_bytes;
    const hearth_options *options;
} hx_scheduler_settings;

/* All that it is given must outlive it. */
hearth_error *hx_scheduler_create(const hx_decoder *decoder, const hx_page_layout *layout, hx_provider *provider,
                                  hx_scheduler_settings settings, hx_tier **tier);

#endif
