/* What the arrays of one context share. Each array holds on to it. */
#ifndef HX_ARRAYS_CONTEXT_H
#define HX_ARRAYS_CONTEXT_H

#include "arrays/plans.h"

struct hearth_array_context {
    atomic_size_t references;
    bool is_closed; /* its user has freed it */
    hearth_array **lent;
    size_t lent_count, lent_capacity;

    hearth_options *options;
    hx_provider *provider; /* the CPU's, which serves no graph itself */
    hx_gpu *gpu;           /* NULL unless one was chosen */
    bool has_told_fallback;

    hx_array_plan *plans; /* the last used first */
    atomic_bool has_lost_weights;
    uint64_t walks;
    uint64_t plans_made, plans_reused, nodes_run, weights_packed;
};

void hx_array_context_release(hearth_array_context *context);

#endif
