/* A plan gives every value of a graph a shape and a place in one block of a provider's memory. Values whose lifetimes
 * do not overlap share a place. Places only grow, so once the largest step has run nothing is allocated again.
 * It is for graphs whose every shape follows from the inputs' shapes and from constants, as a paged decoder's do. */
#ifndef HX_EXEC_PLAN_H
#define HX_EXEC_PLAN_H

#include "exec/provider.h"

typedef struct hx_plan {
    const hx_graph *graph;
    hx_tensor *tensors; /* by value */
    struct hx_slot *slots;
    bool borrows_inputs; /* they get no place: before shaping, the caller sets their tensors, data and all */
    bool shaped;
    size_t size; /* the bytes that the places span */

    hx_provider *provider;
    uint8_t *memory;
    size_t memory_size;
    bool bound;
} hx_plan;

/* Free the plan after a failure too. A plan that is only measured needs no provider. */
hearth_error *hx_plan_create(const hx_graph *graph, hx_provider *provider, hx_plan *plan);
/* Runs the shape rules from these shapes of the graph's inputs, and updates `size`. Borrowed inputs
 * need no list, and the rules may read their data. */
hearth_error *hx_plan_shape(hx_plan *plan, const hx_shape *input_shapes);
/* Gives the tensors their memory. What they held is lost if they have to move. */
hearth_error *hx_plan_bind(hx_plan *plan);
void hx_plan_free(hx_plan *plan);

#endif
