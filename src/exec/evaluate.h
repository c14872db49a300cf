/* Runs a single node outside any run, as constant folding does. */
#ifndef HX_EXEC_EVALUATE_H
#define HX_EXEC_EVALUATE_H

#include "exec/provider.h"

/* The function of an hx_evaluator (passes/passes.h), whose context is an hx_provider. */
hearth_error *hx_evaluate_node(void *provider, const hx_node *node, hx_tensor *tensors, hx_arena *arena,
                               size_t most_bytes);

#endif
