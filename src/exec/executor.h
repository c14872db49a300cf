/* Runs any graph node by node: shape rule, allocate, run. Shapes may so depend on data, which lives in host memory. */
#ifndef HX_EXEC_EXECUTOR_H
#define HX_EXEC_EXECUTOR_H

#include "exec/blocks.h"
#include "exec/provider.h"

/* Of all the loops and scans of one run together, so that a model cannot run for ever. */
enum { HX_MOST_ITERATIONS = 1000000 };

/* Any number of threads may share one. */
typedef struct hx_executor hx_executor;

/* The state of one run, which serves one thread, and later runs after it. */
typedef struct hx_execution {
    hx_run run; /* its tensors are the graph's: set the inputs before running, and read the outputs after */
    const atomic_bool *cancelled;
    hx_block_store store;

    hx_executor *executor;
    const hx_graph *graph;
    hx_block **blocks; /* by value; NULL for borrowed data */
    hx_arena strings;
    size_t charged_string_bytes, iterations;
    bool failed;
    struct hx_execution *next_idle;
} hx_execution;

/* A tensor that outlives its run. A zeroed one holds nothing. */
typedef struct hx_held {
    hx_tensor tensor;
    hx_block *block;
} hx_held;

/* All that it is given must outlive it. */
hearth_error *hx_executor_create(const hx_graph *graph, hx_provider *provider, hx_budget *budget,
                                 hx_executor **created);
/* Makes all of the graph's outputs from its inputs. */
typedef hearth_error *hx_whole_run(void *context, hx_execution *execution);
/* Before the first run, for a graph without nodes, which needs no provider. Its executions cannot run in step. */
void hx_executor_hand_over(hx_executor *executor, hx_whole_run *run, void *context);
/* Once every execution has ended. */
void hx_executor_free(hx_executor *executor);

/* No input has data yet. */
hearth_error *hx_execution_begin(hx_executor *executor, hx_execution **execution);
/* Gives an input memory that lasts until the end, for the caller to fill. */
hearth_error *hx_execution_make(hx_execution *execution, hx_value_id value, hx_type type, hx_shape shape);
/* Once for each beginning. */
hearth_error *hx_execution_run(hx_execution *execution);
/* Keeps an output of numbers until hx_block_drop. */
hearth_error *hx_execution_hold(hx_execution *execution, hx_value_id value, hx_held *held);
void hx_execution_end(hx_execution *execution);

/* False if the size overflows, or would if the dimensions of 0 were 1. */
bool hx_tensor_size(const hx_tensor *tensor, size_t *bytes);
/* Likewise, with an error. */
hearth_error *hx_measure_tensor(const hx_tensor *tensor, size_t *bytes);

#endif
