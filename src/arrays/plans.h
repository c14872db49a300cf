/* A context's cache of optimised graphs, each with its provider and its working memory. */
#ifndef HX_ARRAYS_PLANS_H
#define HX_ARRAYS_PLANS_H

#include "arrays/walk.h"
#include "exec/plan.h"
#include "providers/gpu/share.h"

/* The last used plan does not count towards the bytes. */
enum { HX_MOST_ARRAY_PLANS = 128, HX_MOST_IDLE_PLAN_BYTES = 256 << 20 };

typedef struct hx_array_plan {
    struct hx_array_plan *next;
    hx_buffer key;
    hx_graph graph;
    hx_array_weights **weights; /* by value, NULL for any but a weight */
    size_t weights_length;
    hx_provider *cpu;
    hx_gpu_share share;
    hx_provider *provider; /* one of those two */
    hx_plan places;
} hx_array_plan;

/* The plan of a walk, which the context keeps as the last used. A new one has only its key. NULL without memory. */
hx_array_plan *hx_array_plan_of(hearth_array_context *context, const hx_array_walk *walk);
/* Drops the plans whose weights are gone, and the least recently used ones beyond the limits. */
void hx_array_plans_trim(hearth_array_context *context);
/* Drops the last used plan. */
void hx_array_plans_drop_last(hearth_array_context *context);
void hx_array_plans_free(hearth_array_context *context);

#endif
