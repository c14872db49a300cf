/* Turns a walk over lazy arrays into an optimised graph, with an instance of the context's provider. */
#ifndef HX_API_ARRAY_PLAN_H
#define HX_API_ARRAY_PLAN_H

#include "arrays/context.h"

/* Fills a new plan. Drop it after a failure. */
hearth_error *hx_array_plan_make(hearth_array_context *context, const hx_array_walk *walk, hx_array_plan *plan);

#endif
