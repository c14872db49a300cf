/* Runs one graph on several sets of inputs in step. Each execution gets exactly the results that it would get alone,
 * but a node that works row by row runs once, on the rows of all: so weights are read once, and nothing is padded. */
#ifndef HX_EXEC_TOGETHER_H
#define HX_EXEC_TOGETHER_H

#include "exec/executor.h"

enum { HX_MOST_TOGETHER = 32 };

/* As hx_execution_run, for executions of one executor. A failure in one fails all. */
hearth_error *hx_run_together(hx_execution *const *executions, size_t count);

#endif
