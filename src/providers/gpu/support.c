#include "providers/gpu/support.h"

#include "base/number.h"
#include "graph/operator_info.h"
#include "providers/gpu/matrix.h"

static bool is_view(const hx_node *node) {
    return hx_operator_info_of(node->op)->is_view;
}

bool hx_gpu_reads_input(const hx_node *node, size_t index) {
    if (node->inputs[index] == HX_NO_VALUE || (is_view(node) && index))
        return false;
    return node->op != HX_OP_ATTENTION || index != HX_ATTENTION_PAGE_TABLE;
}

static bool reads_only_floats(const hx_node *node, const bool *is_float) {
    for (size_t i = 0; i < node->input_count; i++)
        if (hx_gpu_reads_input(node, i) && !is_float[node->inputs[i]])
            return false;
    return true;
}

static bool gives_floats(const hx_node *node, const bool *is_float) {
    switch (node->op) {
    case HX_OP_SELECT_ROWS:
    case HX_OP_TRANSPOSE:
    case HX_OP_SLICE:
    case HX_OP_GATHER:
    case HX_OP_REDUCE:
    case HX_OP_SOFTMAX:
    case HX_OP_MATMUL:
    case HX_OP_CONCAT:
    case HX_OP_LAYER_NORM:
        return is_float[node->inputs[0]];
    case HX_OP_UNARY:
        return is_float[node->inputs[0]] && node->attributes.tensor.unary.function < HX_IS_NAN;
    case HX_OP_BINARY:
        return is_float[node->inputs[0]] && node->attributes.tensor.binary < HX_EQUAL;
    case HX_OP_CAST:
    case HX_OP_BIT_CAST:
        return node->input_count == 1 && node->attributes.tensor.cast_to == HX_F32;
    case HX_OP_CAUSAL_CONV:
    case HX_OP_DELTA_RULE:
        return true;
    default:
        return is_view(node) ? is_float[node->inputs[0]] : node->op <= HX_OP_BATCH_ATTENTION;
    }
}

void hx_gpu_find_floats(const hx_graph *graph, bool *is_float) {
    for (size_t i = 0; i < graph->value_count; i++)
        is_float[i] = graph->values[i].kind != HX_VALUE_COMPUTED && graph->values[i].tensor.type == HX_F32;
    for (size_t n = 0; n < graph->node_count; n++)
        for (size_t i = 0; i < graph->nodes[n].output_count; i++)
            if (graph->nodes[n].outputs[i] != HX_NO_VALUE)
                is_float[graph->nodes[n].outputs[i]] = gives_floats(&graph->nodes[n], is_float);
}

static bool has_kernel(const hx_node *node, const bool *is_float) {
    switch (node->op) {
    case HX_OP_NONE:
    case HX_OP_LOW_RANK:
    case HX_OP_EXPERTS:
    case HX_OP_BIT_CAST:
        return false;
    case HX_OP_BINARY:
        return node->attributes.tensor.binary <= HX_DIVIDE && reads_only_floats(node, is_float);
    case HX_OP_LAYER_NORM:
    case HX_OP_CONCAT:
        return node->output_count == 1 && reads_only_floats(node, is_float);
    default:
        return is_view(node) ? reads_only_floats(node, is_float) : node->op <= HX_OP_BATCH_ATTENTION;
    }
}

static hearth_error *check_operand(const hx_gpu *gpu, const hx_value *value) {
    hx_gpu_layout layout = hx_gpu_layout_of(value);
    if (value->kind == HX_VALUE_WEIGHT && (!layout.format || !hx_shape_count(&value->tensor.shape)))
        return hx_error(HEARTH_UNSUPPORTED, "it has no kernel for weights in %s", hx_type_name(value->tensor.type));
    uint64_t most = HX_MIN(gpu->largest_block, value->kind == HX_VALUE_WEIGHT ? UINT32_MAX : HX_GPU_LARGEST_TENSOR);
    if (layout.planes[HX_CODES_PLANE].size > most)
        return hx_error(HEARTH_UNSUPPORTED, "it takes no tensor over %s", hx_format_bytes(most).text);
    return NULL;
}

hearth_error *hx_gpu_check_node(const hx_gpu *gpu, const hx_gpu_job *job, const bool *is_float, const hx_node *node) {
    if (!has_kernel(node, is_float))
        return hx_error(HEARTH_UNSUPPORTED, "it has no kernel for %s",
                        node->op == HX_OP_LOW_RANK ? "adapters" : hx_operator_info_of(node->op)->name);
    if (node->op == HX_OP_ATTENTION && job->pages->type == HX_I8)
        return hx_error(HEARTH_UNSUPPORTED, "it has no kernel for `kv_type` q8");
    for (size_t i = 0; i < node->input_count; i++)
        if (hx_gpu_reads_input(node, i) && !hx_value_varies(&job->graph->values[node->inputs[i]]))
            HX_TRY(check_operand(gpu, &job->graph->values[node->inputs[i]]));
    return NULL;
}

bool hx_gpu_is_heavy(const hx_graph *graph, const hx_node *node) {
    for (size_t i = 0; node->op != HX_OP_EMBED && i < node->input_count; i++)
        if (node->inputs[i] != HX_NO_VALUE && graph->values[node->inputs[i]].kind == HX_VALUE_WEIGHT)
            return true;
    return node->op == HX_OP_ATTENTION || node->op == HX_OP_TEXT_ATTENTION || node->op == HX_OP_BATCH_ATTENTION;
}
