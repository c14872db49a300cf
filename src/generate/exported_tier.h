/* The tier that runs a decoder as it was exported: each run's presents are the next one's past. */
#ifndef HX_GENERATE_EXPORTED_TIER_H
#define HX_GENERATE_EXPORTED_TIER_H

#include "exec/executor.h"
#include "generate/tier.h"
#include "graph/exported_decoder.h"

/* All that it is given must outlive it. The budget is the executor's. */
hearth_error *hx_exported_tier_create(const hx_exported_decoder *decoder, hx_executor *executor, hx_budget *budget,
                                      size_t step_tokens, hx_tier **tier);

#endif
