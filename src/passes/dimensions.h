/* Follows sizes through the nodes with which exporters compute shapes, to show that two are equal without knowing
 * them. It takes no size to be 0. */
#ifndef HX_PASSES_DIMENSIONS_H
#define HX_PASSES_DIMENSIONS_H

#include "passes/passes.h"

/* A number from -1 up. Anything lower names one dimension of one value. */
typedef int64_t hx_extent;

typedef struct hx_extents {
    size_t count; /* 0 if unknown */
    hx_extent items[HX_MAX_RANK];
} hx_extents;

typedef struct hx_dimensions {
    hx_extents shape;    /* its items hold even if the count does not */
    hx_extents elements; /* of a short list of sizes */
} hx_dimensions;

/* By value; free it with hx_free. NULL marks the graph as failed. */
hx_dimensions *hx_trace_dimensions(hx_graph *graph, const hx_use *uses);

/* Of a transposition that names every axis by a constant; else its count is 0. */
hx_extents hx_constant_order(const hx_graph *graph, const hx_node *node);
bool hx_extents_equal(hx_extents a, hx_extents b);
/* As a constant I64 vector. */
hx_value_id hx_add_extents(hx_graph *graph, hx_extents list);

#endif
