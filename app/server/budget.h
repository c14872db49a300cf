/* Dividing the memory among the models. */
#ifndef HX_SERVER_BUDGET_H
#define HX_SERVER_BUDGET_H

#include "server/shelf.h"

/* Below this the model cannot run at all. */
uint64_t hx_budget_least(const hx_served_model *model);
/* What the loaded models' shares may add up to: `memory`, or else what is free now. */
uint64_t hx_budget_total(const hx_shelf_settings *shelf);
/* What a model counts for while loaded, its cache included; never more than the total. With `memory` set, it is that
 * model's own budget, which cannot change once it is open. */
uint64_t hx_budget_share(const hx_shelf_settings *shelf, uint64_t total, const hx_served_model *model);

#endif
