/* What the executor, its control flow and runs in step need of each other. */
#ifndef HX_EXEC_CONTROL_H
#define HX_EXEC_CONTROL_H

#include "exec/executor.h"

/* Runs an If, Loop or Scan. */
hearth_error *hx_run_control(hx_execution *execution, const hx_node *node);

hearth_error *hx_execution_run_nodes(hx_execution *execution, const hx_node *nodes, size_t count);
/* Makes `to` the same tensor as `from`, without a copy. */
void hx_execution_share(hx_execution *execution, hx_value_id to, hx_value_id from);
void hx_execution_release(hx_execution *execution, const hx_value_id *values, size_t count);

/* The steps of running a node that has a shape rule. Placing takes over one user of the block. */
void hx_execution_place(hx_execution *execution, hx_value_id value, hx_block *block, size_t offset);
hearth_error *hx_execution_compute(hx_execution *execution, const hx_node *node);
void hx_execution_release_spent(hx_execution *execution, const hx_node *node);

/* A tensor that is none of the graph's, for an input that a node is given for one call. */
static inline hx_value_id hx_spare_value(const hx_execution *execution) {
    return (hx_value_id)execution->graph->value_count;
}

#endif
