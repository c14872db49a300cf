/* Rewrites that make a graph cheaper, done once for every provider. None changes a result's bits. */
#ifndef HX_PASSES_PASSES_H
#define HX_PASSES_PASSES_H

#include "graph/graph.h"

/* Runs them all, in order. After a failure the graph can only be freed. */
hearth_error *hx_optimise(hx_graph *graph);

/* What the passes are made of. */

typedef struct hx_use {
    size_t count; /* of node inputs and graph outputs that name the value */
    hx_node *maker;
} hx_use;

/* A pass gets each value's use. It empties a node to remove it, and marks the graph failed when memory runs out. */
typedef void hx_pass(hx_graph *graph, hx_use *uses);

/* Moves a selection of rows above the row-wise nodes that lead to it, so that they compute only those rows. */
hx_pass hx_select_rows_early;
/* Makes gates and residual sums part of the linear nodes before them. */
hx_pass hx_fuse_into_linear;
/* Joins neighbouring linear nodes that share their input, such as Q, K and V. */
hx_pass hx_join_linears;

#endif
