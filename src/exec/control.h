/* What the executor and its control flow need of each other. */
#ifndef HX_EXEC_CONTROL_H
#define HX_EXEC_CONTROL_H

#include "exec/executor.h"

/* Runs an If, Loop or Scan. */
hearth_error *hx_run_control(hx_execution *execution, const hx_node *node);

hearth_error *hx_execution_run_nodes(hx_execution *execution, const hx_node *nodes, size_t count);
/* Makes `to` the same tensor as `from`, without a copy. */
void hx_execution_share(hx_execution *execution, hx_value_id to, hx_value_id from);
void hx_execution_release(hx_execution *execution, const hx_value_id *values, size_t count);

#endif
