#include "exec/executor.h"

#include <string.h>

#include "base/os/thread.h"
#include "exec/control.h"
#include "exec/profile.h"
#include "graph/operator_info.h"

struct hx_executor {
    const hx_graph *graph;
    hx_provider *provider;
    hx_budget *budget;
    const hx_node **last_users; /* by value; NULL if it lasts as long as its body or the run */
    hx_lock *lock;              /* guards the list */
    hx_execution *idle;
    hx_whole_run *whole_run;
    void *whole_context;
};

static void set_last_user(const hx_node **last_users, const hx_value_id *values, size_t count, const hx_node *node) {
    for (size_t i = 0; i < count; i++)
        if (values[i] != HX_NO_VALUE)
            last_users[values[i]] = node;
}

/* A control node comes after its bodies, so that the outer values which they read last until it is done. */
static void find_last_users(const hx_node **last_users, const hx_body *body) {
    for (const hx_node *node = body->nodes; node && node < body->nodes + body->node_count; node++) {
        if (hx_is_control(node)) {
            find_last_users(last_users, &node->attributes.control->body);
            find_last_users(last_users, &node->attributes.control->otherwise);
        }
        set_last_user(last_users, node->inputs, node->input_count, node);
        set_last_user(last_users, node->outputs, node->output_count, node);
    }
    set_last_user(last_users, body->outputs, body->output_count, NULL);
}

hearth_error *hx_executor_create(const hx_graph *graph, hx_provider *provider, hx_budget *budget,
                                 hx_executor **created) {
    hx_executor *executor = hx_alloc(1, sizeof *executor);
    if (!executor)
        return hx_no_memory();
    *executor = (hx_executor){graph, provider, budget, .last_users = hx_alloc(graph->value_count, sizeof(hx_node *))};
    hearth_error *error = executor->last_users ? hx_lock_create(&executor->lock) : hx_no_memory();
    if (error || !executor->last_users) {
        hx_executor_free(executor);
        return error;
    }
    hx_body whole = hx_graph_body(graph);
    find_last_users(executor->last_users, &whole);
    *created = executor;
    return NULL;
}

void hx_executor_hand_over(hx_executor *executor, hx_whole_run *run, void *context) {
    executor->whole_run = run;
    executor->whole_context = context;
}

static void free_execution(hx_execution *execution) {
    hx_block_store_empty(&execution->store);
    hx_free(execution->run.tensors);
    hx_free(execution->blocks);
    hx_free(execution);
}

void hx_executor_free(hx_executor *executor) {
    if (!executor)
        return;
    for (hx_execution *execution = executor->idle, *next; execution; execution = next) {
        next = execution->next_idle;
        free_execution(execution);
    }
    hx_lock_free(executor->lock);
    hx_free(executor->last_users);
    hx_free(executor);
}

/* ---- Values ---- */

bool hx_tensor_size(const hx_tensor *tensor, size_t *bytes) {
    size_t size = hx_type_bytes(tensor->type, 1);
    bool is_empty = false;
    for (size_t i = 0; i < tensor->shape.rank; i++) {
        is_empty |= !tensor->shape.dims[i];
        if (!hx_multiply(size, HX_MAX(tensor->shape.dims[i], 1), &size))
            return false;
    }
    *bytes = is_empty ? 0 : size;
    return size <= PTRDIFF_MAX;
}

static void set_block(hx_execution *execution, hx_value_id value, hx_block *block) {
    hx_block_drop(&execution->store, execution->blocks[value]);
    execution->blocks[value] = block;
}

static void share_data(hx_execution *execution, hx_value_id to, hx_value_id from) {
    hx_block *block = execution->blocks[from];
    if (block)
        block->users++;
    set_block(execution, to, block);
    execution->run.tensors[to].data = execution->run.tensors[from].data;
}

void hx_execution_share(hx_execution *execution, hx_value_id to, hx_value_id from) {
    execution->run.tensors[to] = execution->run.tensors[from];
    share_data(execution, to, from);
}

void hx_execution_release(hx_execution *execution, const hx_value_id *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        set_block(execution, values[i], NULL);
}

hearth_error *hx_measure_tensor(const hx_tensor *tensor, size_t *bytes) {
    if (hx_tensor_size(tensor, bytes))
        return NULL;
    return hx_error(HEARTH_OUT_OF_MEMORY, "a tensor of shape %s is too large for any memory; check the inputs",
                    hx_format_shape(&tensor->shape).text);
}

void hx_execution_place(hx_execution *execution, hx_value_id value, hx_block *block, size_t offset) {
    set_block(execution, value, block);
    execution->run.tensors[value].data = block->data + offset;
}

static hearth_error *allocate(hx_run *run, hx_value_id value) {
    hx_execution *execution = (hx_execution *)run;
    size_t bytes = 0;
    hx_block *block;
    HX_TRY(hx_measure_tensor(&run->tensors[value], &bytes));
    HX_TRY(hx_block_take(&execution->store, bytes, &block));
    hx_execution_place(execution, value, block, 0);
    return NULL;
}

hearth_error *hx_execution_make(hx_execution *execution, hx_value_id value, hx_type type, hx_shape shape) {
    execution->run.tensors[value] = (hx_tensor){type, shape, NULL};
    return allocate(&execution->run, value);
}

hearth_error *hx_execution_hold(hx_execution *execution, hx_value_id value, hx_held *held) {
    hx_tensor tensor = execution->run.tensors[value];
    hx_block *block = execution->blocks[value];
    if (block) {
        block->users++;
    } else {
        HX_TRY(hx_block_take(&execution->store, hx_tensor_bytes(&tensor), &block));
        if (hx_tensor_bytes(&tensor))
            memcpy(block->data, tensor.data, hx_tensor_bytes(&tensor));
        tensor.data = block->data;
    }
    *held = (hx_held){tensor, block};
    return NULL;
}

/* ---- Nodes ---- */

static hearth_error *charge_strings(hx_execution *execution) {
    size_t grown = execution->strings.allocated - execution->charged_string_bytes;
    if (grown)
        HX_TRY(hx_block_store_charge(&execution->store, grown));
    execution->charged_string_bytes += grown;
    return NULL;
}

hearth_error *hx_execution_compute(hx_execution *execution, const hx_node *node) {
    HX_TRY(hx_provider_run(execution->executor->provider, node, 1, &execution->run));
    return charge_strings(execution);
}

static hearth_error *run_operator(hx_execution *execution, const hx_node *node) {
    const hx_operator_info *info = hx_operator_info_of(node->op);
    if (info->rule)
        HX_TRY(info->rule(node, execution->run.tensors));
    if (info->is_view) {
        size_t bytes;
        share_data(execution, node->outputs[0], node->inputs[0]);
        return hx_measure_tensor(&execution->run.tensors[node->outputs[0]], &bytes);
    }
    for (size_t i = 0; info->rule && i < node->output_count; i++)
        HX_TRY(allocate(&execution->run, node->outputs[i]));
    return hx_execution_compute(execution, node);
}

static void release_spent(hx_execution *execution, const hx_node *node, const hx_value_id *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (values[i] != HX_NO_VALUE && execution->executor->last_users[values[i]] == node)
            set_block(execution, values[i], NULL);
}

void hx_execution_release_spent(hx_execution *execution, const hx_node *node) {
    release_spent(execution, node, node->inputs, node->input_count);
    release_spent(execution, node, node->outputs, node->output_count);
}

hearth_error *hx_execution_run_nodes(hx_execution *execution, const hx_node *nodes, size_t count) {
    for (size_t n = 0; n < count; n++) {
        const hx_node *node = &nodes[n];
        if (execution->cancelled && atomic_load_explicit(execution->cancelled, memory_order_relaxed))
            return hx_error(HEARTH_CANCELLED, "interrupted");
        if (node->op != HX_OP_NONE)
            HX_TRY(hx_is_control(node) ? hx_run_control(execution, node) : run_operator(execution, node));
        hx_execution_release_spent(execution, node);
    }
    return NULL;
}

/* ---- Runs ---- */

static hearth_error *create_execution(hx_executor *executor, hx_execution **created) {
    const hx_graph *graph = executor->graph;
    hx_execution *execution = hx_alloc(1, sizeof *execution);
    if (!execution)
        return hx_no_memory();
    execution->executor = executor;
    execution->graph = graph;
    execution->store.budget = executor->budget;
    execution->run = (hx_run){.allocate = allocate, .strings = &execution->strings, .store = &execution->store};
    execution->run.tensors = hx_alloc(graph->value_count + 1, sizeof(hx_tensor));
    execution->blocks = hx_alloc(graph->value_count, sizeof(hx_block *));
    if (!execution->run.tensors || !execution->blocks) {
        free_execution(execution);
        return hx_no_memory();
    }
    for (size_t i = 0; i < graph->value_count; i++)
        execution->run.tensors[i] = graph->values[i].tensor;
    *created = execution;
    return NULL;
}

hearth_error *hx_execution_begin(hx_executor *executor, hx_execution **execution) {
    hx_lock_acquire(executor->lock);
    *execution = executor->idle;
    if (*execution)
        executor->idle = (*execution)->next_idle;
    hx_lock_release(executor->lock);
    if (!*execution)
        return create_execution(executor, execution);
    for (size_t i = 0; i < executor->graph->input_count; i++)
        (*execution)->run.tensors[executor->graph->inputs[i]].data = NULL;
    return NULL;
}

hearth_error *hx_execution_run(hx_execution *execution) {
    const hx_graph *graph = execution->graph;
    const hx_executor *executor = execution->executor;
    hearth_error *error = executor->whole_run ? executor->whole_run(executor->whole_context, execution)
                                              : hx_execution_run_nodes(execution, graph->nodes, graph->node_count);
    execution->failed = error != NULL;
    return error;
}

void hx_execution_end(hx_execution *execution) {
    hx_executor *executor = execution->executor;
    const hx_graph *graph = executor->graph;
    hx_execution_release(execution, graph->inputs, graph->input_count);
    hx_execution_release(execution, graph->outputs, graph->output_count);
    for (size_t i = 0; execution->failed && i < graph->value_count; i++)
        set_block(execution, (hx_value_id)i, NULL);
    if (execution->strings.allocated) {
        hx_budget_refund(executor->budget, execution->charged_string_bytes);
        hx_arena_free(&execution->strings);
    }
    hx_block_store_end_round(&execution->store);
    execution->charged_string_bytes = execution->iterations = 0;
    execution->cancelled = NULL;
    execution->run.phase = HX_PHASE_GRAPH;
    execution->failed = false;

    hx_lock_acquire(executor->lock);
    execution->next_idle = executor->idle;
    executor->idle = execution;
    hx_lock_release(executor->lock);
}
