#include "exec/evaluate.h"

#include "exec/executor.h"
#include "graph/operator_info.h"

typedef struct evaluation {
    hx_run run;
    size_t room;
} evaluation;

static hearth_error *too_large(void) {
    return hx_error(HEARTH_OUT_OF_MEMORY, "the constant is too large to fold");
}

static hearth_error *allocate(hx_run *run, hx_value_id output) {
    evaluation *self = (evaluation *)run;
    size_t bytes;
    if (!hx_tensor_size(&run->tensors[output], &bytes) || bytes > self->room)
        return too_large();
    self->room -= bytes;
    run->tensors[output].data = hx_arena_alloc(run->strings, bytes, 1);
    return run->tensors[output].data ? NULL : hx_no_memory();
}

hearth_error *hx_evaluate_node(void *provider, const hx_node *node, hx_tensor *tensors, hx_arena *arena,
                               size_t most_bytes) {
    const hx_operator_info *info = hx_operator_info_of(node->op);
    evaluation self = {{tensors, .allocate = allocate, .strings = arena}, most_bytes};
    if (info->rule)
        HX_TRY(info->rule(node, tensors));
    if (info->is_view) {
        size_t bytes;
        tensors[node->outputs[0]].data = tensors[node->inputs[0]].data;
        return hx_tensor_size(&tensors[node->outputs[0]], &bytes) ? NULL : too_large();
    }
    for (size_t i = 0; info->rule && i < node->output_count; i++)
        HX_TRY(allocate(&self.run, node->outputs[i]));
    return ((hx_provider *)provider)->calls->run(provider, node, 1, &self.run);
}
