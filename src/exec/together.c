#include "exec/together.h"

#include "exec/control.h"
#include "graph/operator_info.h"

enum { MOST_OPERANDS = 16 };

typedef struct group {
    hx_execution *const *members;
    size_t count;
} group;

static hx_tensor *tensor_of(group all, size_t member, hx_value_id value) {
    return &all.members[member]->run.tensors[value];
}

/* How many of the node's first inputs may bring rows; 0 unless each row of its outputs needs only their same row. */
static size_t inputs_with_rows(const hx_node *node, const hx_tensor *tensors) {
    switch (node->op) {
    case HX_OP_LINEAR:
    case HX_OP_ADD:
    case HX_OP_GATE:
    case HX_OP_BINARY:
        return 2;
    case HX_OP_ACTIVATE:
    case HX_OP_UNARY:
    case HX_OP_RMS_NORM:
    case HX_OP_CODE_ROWS:
        return 1;
    case HX_OP_LAYER_NORM:
        return node->output_count == 1 && node->attributes.tensor.layer_norm.axis == -1;
    case HX_OP_QUANTISE:
    case HX_OP_DEQUANTISE:
        for (size_t i = HX_QUANTISED_SCALE; i <= HX_QUANTISED_ZERO; i++)
            if (hx_node_input(node, tensors, i) && hx_shape_count(&hx_node_input(node, tensors, i)->shape) != 1)
                return 0;
        return 1;
    default:
        return 0;
    }
}

/* Whether the members' tensors lie end to end as one matrix, each with as many rows as its `output`. */
static bool is_one_matrix(group all, hx_value_id value, hx_value_id output) {
    const hx_tensor *first = tensor_of(all, 0, value);
    uintptr_t next = (uintptr_t)first->data;
    for (size_t m = 0; m < all.count; m++) {
        const hx_tensor *part = tensor_of(all, m, value);
        if ((uintptr_t)part->data != next || part->type != first->type || part->shape.rank < 2 ||
            hx_columns(part) != hx_columns(first) || hx_rows(part) != hx_rows(tensor_of(all, m, output)))
            return false;
        next += hx_tensor_bytes(part);
    }
    return true;
}

/* Lists the values that are then seen as matrices. Gives their count, or 0 if the node must run for each member. */
static size_t find_matrices(group all, const hx_node *node, hx_value_id matrices[MOST_OPERANDS]) {
    const hx_graph *graph = all.members[0]->graph;
    size_t with_rows = inputs_with_rows(node, all.members[0]->run.tensors), count = 0;
    if (!with_rows || node->input_count + node->output_count > MOST_OPERANDS)
        return 0;
    for (size_t i = 0; i < node->input_count; i++) {
        const hx_value *input = node->inputs[i] == HX_NO_VALUE ? NULL : &graph->values[node->inputs[i]];
        if (input && hx_value_varies(input) && i < with_rows)
            matrices[count++] = node->inputs[i];
        else if (input && input->kind != HX_VALUE_WEIGHT && (hx_value_varies(input) || input->tensor.shape.rank > 1))
            return 0;
    }
    if (!count || (node->op != HX_OP_BINARY && matrices[0] != node->inputs[0]))
        return 0;
    for (size_t i = 0; i < node->output_count; i++)
        matrices[count++] = node->outputs[i];
    for (size_t i = 0; i < count; i++)
        if (!is_one_matrix(all, matrices[i], node->outputs[0]))
            return 0;
    return count;
}

/* The first member runs the node, with its tensors stretched over everyone's rows meanwhile. */
static hearth_error *run_on_all_rows(group all, hx_node node, const hx_value_id *matrices, size_t count) {
    hx_execution *first = all.members[0];
    hx_shape own[MOST_OPERANDS];
    int32_t offsets[HX_MOST_TOGETHER + 1] = {0};
    hx_value_id with_offsets[] = {node.inputs[0], hx_spare_value(first)};
    for (size_t m = 0; m < all.count; m++)
        offsets[m + 1] = offsets[m] + (int32_t)hx_rows(tensor_of(all, m, node.outputs[0]));
    if (node.op == HX_OP_CODE_ROWS) {
        first->run.tensors[hx_spare_value(first)] = (hx_tensor){HX_I32, hx_vector(all.count + 1), offsets};
        node.inputs = with_offsets;
        node.input_count = HX_COUNT(with_offsets);
    }
    for (size_t i = 0; i < count; i++) {
        hx_tensor *matrix = tensor_of(all, 0, matrices[i]);
        own[i] = matrix->shape;
        matrix->shape = hx_matrix((size_t)offsets[all.count], hx_columns(matrix));
    }
    hearth_error *error = hx_execution_compute(first, &node);
    for (size_t i = count; i--;)
        tensor_of(all, 0, matrices[i])->shape = own[i];
    return error;
}

/* The last member lets go of the block last, so it comes from that one's store and goes back there. */
static hearth_error *allocate_end_to_end(group all, hx_value_id value, size_t *rows) {
    size_t starts[HX_MOST_TOGETHER], total = 0;
    *rows = 0;
    for (size_t m = 0, bytes; m < all.count; m++) {
        const hx_tensor *part = tensor_of(all, m, value);
        HX_TRY(hx_measure_tensor(part, &bytes));
        starts[m] = hx_round_up(total, hx_type_bytes(part->type, 1));
        if (starts[m] > PTRDIFF_MAX - bytes)
            return hx_no_memory();
        total = starts[m] + bytes;
        *rows += HX_MIN(hx_rows(part), INT32_MAX);
    }
    hx_block *block;
    HX_TRY(hx_block_take(&all.members[all.count - 1]->store, total, &block));
    block->users = all.count;
    for (size_t m = 0; m < all.count; m++)
        hx_execution_place(all.members[m], value, block, starts[m]);
    return NULL;
}

static hearth_error *run_node(group all, const hx_node *node) {
    const hx_operator_info *info = hx_operator_info_of(node->op);
    if (!info->rule || info->is_view) {
        for (size_t m = 0; m < all.count; m++)
            HX_TRY(hx_execution_run_nodes(all.members[m], node, 1));
        return NULL;
    }
    size_t rows = 0;
    for (size_t m = 0; m < all.count; m++)
        HX_TRY(info->rule(node, all.members[m]->run.tensors));
    for (size_t i = 0; i < node->output_count; i++)
        HX_TRY(allocate_end_to_end(all, node->outputs[i], &rows));
    hx_value_id matrices[MOST_OPERANDS];
    size_t count = rows < INT32_MAX ? find_matrices(all, node, matrices) : 0;
    if (count)
        HX_TRY(run_on_all_rows(all, *node, matrices, count));
    for (size_t m = 0; m < all.count; m++) {
        if (!count)
            HX_TRY(hx_execution_compute(all.members[m], node));
        hx_execution_release_spent(all.members[m], node);
    }
    return NULL;
}

hearth_error *hx_run_together(hx_execution *const *executions, size_t count) {
    const hx_graph *graph = executions[0]->graph;
    hearth_error *error = NULL;
    if (count == 1)
        return hx_execution_run(executions[0]);
    for (size_t n = 0; n < graph->node_count && !error; n++)
        error = run_node((group){executions, count}, &graph->nodes[n]);
    for (size_t m = 0; m < count; m++)
        executions[m]->failed = error != NULL;
    return error;
}
