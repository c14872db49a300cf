/* Each operator's name and shape rule. A rule refuses whatever a provider could not run safely. */
#include "graph/graph.h"

/* False if the inputs do not suit the operator. */
typedef bool shape_rule(const hx_node *node, hx_tensor *tensors);

static bool is_matrix(const hx_tensor *tensor, hx_type type) {
    return tensor && tensor->type == type && tensor->shape.rank == 2;
}

static bool is_sized(const hx_tensor *tensor, size_t rows, size_t columns) {
    return is_matrix(tensor, HX_F32) && tensor->shape.dims[0] == rows && tensor->shape.dims[1] == columns;
}

static bool is_vector(const hx_tensor *tensor, hx_type type, size_t size) {
    return tensor && tensor->type == type && tensor->shape.rank == 1 && tensor->shape.dims[0] == size;
}

static bool give(const hx_node *node, hx_tensor *tensors, size_t output, size_t rows, size_t columns) {
    hx_tensor *tensor = &tensors[node->outputs[output]];
    tensor->type = HX_F32;
    tensor->shape = hx_matrix(rows, columns);
    return true;
}

static bool gather_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *table = &tensors[node->inputs[0]], *indices = &tensors[node->inputs[1]];
    return is_matrix(table, node->op == HX_OP_EMBED ? table->type : HX_F32) &&
           is_vector(indices, HX_I32, hx_columns(indices)) &&
           give(node, tensors, 0, hx_columns(indices), hx_columns(table));
}

static bool pair_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *a = &tensors[node->inputs[0]], *b = &tensors[node->inputs[1]];
    return is_matrix(a, HX_F32) && is_sized(b, hx_rows(a), hx_columns(a)) &&
           give(node, tensors, 0, hx_rows(a), hx_columns(a));
}

static bool norm_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *x = &tensors[node->inputs[0]];
    return is_matrix(x, HX_F32) && is_vector(&tensors[node->inputs[1]], HX_F32, hx_columns(x)) &&
           give(node, tensors, 0, hx_rows(x), hx_columns(x));
}

static bool linear_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *x = &tensors[node->inputs[HX_LINEAR_INPUT]];
    const hx_tensor *residual = hx_node_input(node, tensors, HX_LINEAR_RESIDUAL);
    size_t weights = hx_linear_weight_count(node), first_outputs = hx_rows(&tensors[node->inputs[HX_LINEAR_WEIGHT]]);
    bool gated = node->attributes.linear.gated;
    if (!is_matrix(x, HX_F32) || weights > HX_LINEAR_MAX_WEIGHTS || weights != node->output_count + gated)
        return false;
    for (size_t i = 0; i < weights; i++) {
        const hx_tensor *weight = &tensors[node->inputs[HX_LINEAR_WEIGHT + 2 * i]];
        const hx_tensor *bias = hx_node_input(node, tensors, HX_LINEAR_BIAS + 2 * i);
        size_t outputs = hx_rows(weight);
        if (hx_columns(weight) != hx_columns(x) || (bias && !is_vector(bias, HX_F32, outputs)) ||
            (gated && outputs != first_outputs))
            return false;
        give(node, tensors, gated ? 0 : i, hx_rows(x), outputs);
    }
    return !residual || (node->output_count == 1 && is_sized(residual, hx_rows(x), first_outputs));
}

static bool angles_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *positions = &tensors[node->inputs[HX_ANGLES_POSITIONS]];
    const hx_tensor *frequencies = &tensors[node->inputs[HX_ANGLES_FREQUENCIES]];
    const hx_tensor *long_frequencies = hx_node_input(node, tensors, HX_ANGLES_LONG_FREQUENCIES);
    size_t rows = hx_columns(positions), pairs = hx_columns(frequencies);
    return is_vector(positions, HX_I32, rows) && is_vector(&tensors[node->inputs[HX_ANGLES_LENGTHS]], HX_I32, rows) &&
           is_vector(frequencies, HX_F32, pairs) && (!long_frequencies || is_vector(long_frequencies, HX_F32, pairs)) &&
           give(node, tensors, 0, rows, 2 * pairs);
}

static bool rope_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *x = &tensors[node->inputs[0]], *angles = &tensors[node->inputs[1]];
    size_t head_size = node->attributes.rope.head_size, turned = hx_columns(angles);
    return is_matrix(x, HX_F32) && is_sized(angles, hx_rows(x), turned) && turned % 2 == 0 && turned <= head_size &&
           head_size && hx_columns(x) % head_size == 0 && give(node, tensors, 0, hx_rows(x), hx_columns(x));
}

static bool attention_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_attention_attributes *attention = &node->attributes.attention;
    const hx_value_id *inputs = node->inputs;
    size_t rows = hx_rows(&tensors[inputs[HX_ATTENTION_QUERIES]]);
    size_t width = attention->heads * attention->head_size, kv_width = attention->kv_heads * attention->head_size;
    return kv_width && attention->heads % attention->kv_heads == 0 &&
           is_sized(&tensors[inputs[HX_ATTENTION_QUERIES]], rows, width) &&
           is_sized(&tensors[inputs[HX_ATTENTION_KEYS]], rows, kv_width) &&
           is_sized(&tensors[inputs[HX_ATTENTION_VALUES]], rows, kv_width) &&
           is_vector(&tensors[inputs[HX_ATTENTION_POSITIONS]], HX_I32, rows) &&
           is_vector(&tensors[inputs[HX_ATTENTION_SEQUENCES]], HX_I32, rows) &&
           is_matrix(&tensors[inputs[HX_ATTENTION_PAGE_TABLE]], HX_I32) && give(node, tensors, 0, rows, width);
}

static const struct {
    const char *name;
    shape_rule *rule;
    bool row_wise;
} operators[HX_OP_COUNT] = {
    [HX_OP_NONE] = {"none", NULL, false},
    [HX_OP_EMBED] = {"embed", gather_rule, false},
    [HX_OP_SELECT_ROWS] = {"select_rows", gather_rule, false},
    [HX_OP_ADD] = {"add", pair_rule, true},
    [HX_OP_SILU_GATE] = {"silu_gate", pair_rule, true},
    [HX_OP_RMS_NORM] = {"rms_norm", norm_rule, true},
    [HX_OP_LINEAR] = {"linear", linear_rule, true},
    [HX_OP_ROPE_ANGLES] = {"rope_angles", angles_rule, false},
    [HX_OP_ROPE] = {"rope", rope_rule, true},
    [HX_OP_ATTENTION] = {"attention", attention_rule, false},
};

const char *hx_operator_name(hx_operator op) {
    return operators[op].name;
}

bool hx_operator_is_row_wise(hx_operator op) {
    return operators[op].row_wise;
}

hearth_error *hx_node_infer(const hx_node *node, hx_tensor *tensors) {
    if (operators[node->op].rule(node, tensors))
        return NULL;
    hx_buffer inputs = {0};
    for (size_t i = 0; i < node->input_count; i++) {
        const hx_tensor *input = hx_node_input(node, tensors, i);
        if (input)
            hx_buffer_format(&inputs, " %s %s", hx_type_name(input->type), hx_format_shape(&input->shape).text);
    }
    hearth_error *error = hx_error(HEARTH_DAMAGED, "the model's parts do not fit together: %s cannot take%s",
                                   hx_operator_name(node->op), hx_buffer_text(&inputs));
    hx_buffer_free(&inputs);
    return error;
}
