/* The nodes that leave the first two axes alone, and so give the same rows wherever the tokens lie. */
#include "base/memory.h"
#include "passes/paged_rewrite.h"

enum { TOKEN_AXES = 2, MOST_OPERANDS = 16 };

static bool is_inner_axis(int64_t axis, size_t rank) {
    return axis >= TOKEN_AXES || (axis < 0 && axis + (int64_t)rank >= TOKEN_AXES);
}

static bool are_inner_axes(const hx_tensor *axes, size_t rank) {
    size_t count = axes ? hx_shape_count(&axes->shape) : 0;
    for (size_t i = 0; i < count; i++)
        if (!is_inner_axis(hx_index_at(axes, i), rank))
            return false;
    return count > 0;
}

static bool have_meaning(const hx_rewrite *rewrite, const hx_node *node, size_t first, hx_meaning meaning) {
    for (size_t i = first; i < node->input_count; i++)
        if (hx_rewrite_input(rewrite, node, i).meaning != meaning)
            return false;
    return true;
}

/* Rows must line up token by token, and a constant must be the same for every token. */
static bool broadcasts_within_rows(const hx_rewrite *rewrite, const hx_node *node, const hx_shape *rows) {
    for (size_t i = 0; i < node->input_count; i++) {
        hx_fact input = hx_rewrite_input(rewrite, node, i);
        if (input.meaning != HX_MEANS_ROWS && input.meaning != HX_MEANS_FIXED)
            return false;
        const hx_shape *shape = input.value == HX_NO_VALUE ? &(hx_shape){0} : &rewrite->tensors[input.value].shape;
        if (shape->rank > rows->rank ||
            (input.meaning == HX_MEANS_ROWS && (shape->rank != rows->rank || shape->dims[1] != rows->dims[1])))
            return false;
        for (size_t axis = 0; input.meaning == HX_MEANS_FIXED && axis + rows->rank < TOKEN_AXES + shape->rank; axis++)
            if (shape->dims[axis] != 1)
                return false;
    }
    return true;
}

/* The shape rule then proves that one token fills whole rows of the new shape. */
static bool reshapes_within_rows(const hx_rewrite *rewrite, const hx_node *node) {
    const hx_tensor *shape = hx_rewrite_integers(rewrite, node, 1);
    return shape && !node->attributes.tensor.allow_zero && hx_shape_count(&shape->shape) > TOKEN_AXES &&
           hx_index_at(shape, 0) == 0 && (hx_index_at(shape, 1) == 0 || hx_index_at(shape, 1) == -1);
}

static bool looks_up_rows(const hx_rewrite *rewrite, const hx_node *node) {
    hx_meaning ids = hx_rewrite_input(rewrite, node, 1).meaning;
    return (node->op == HX_OP_EMBED || (node->op == HX_OP_GATHER && node->attributes.tensor.axis == 0)) &&
           hx_rewrite_input(rewrite, node, 0).meaning == HX_MEANS_FIXED &&
           (ids == HX_MEANS_TOKENS || ids == HX_MEANS_POSITIONS);
}

static const hx_shape *first_rows(const hx_rewrite *rewrite, const hx_node *node) {
    for (size_t i = 0; i < node->input_count; i++)
        if (hx_rewrite_input(rewrite, node, i).meaning == HX_MEANS_ROWS)
            return &rewrite->tensors[hx_rewrite_input(rewrite, node, i).value].shape;
    return NULL;
}

static bool is_row_wise(const hx_rewrite *rewrite, const hx_node *node) {
    const hx_tensor_attributes *attributes = &node->attributes.tensor;
    const hx_shape *rows = first_rows(rewrite, node);
    if (!rows)
        return looks_up_rows(rewrite, node);
    bool rest_is_fixed = have_meaning(rewrite, node, 1, HX_MEANS_FIXED);
    switch (node->op) {
    case HX_OP_LINEAR:
        return rest_is_fixed && node->inputs[HX_LINEAR_RESIDUAL] == HX_NO_VALUE;
    case HX_OP_RMS_NORM:
    case HX_OP_ACTIVATE:
    case HX_OP_UNARY:
        return rest_is_fixed;
    case HX_OP_BINARY:
    case HX_OP_WHERE:
        return broadcasts_within_rows(rewrite, node, rows);
    case HX_OP_LAYER_NORM:
        return rest_is_fixed && is_inner_axis(attributes->layer_norm.axis, rows->rank) &&
               broadcasts_within_rows(rewrite, node, rows);
    case HX_OP_SOFTMAX:
    case HX_OP_LOG_SOFTMAX:
    case HX_OP_SPLIT:
        return rest_is_fixed && is_inner_axis(attributes->axis, rows->rank);
    case HX_OP_CONCAT:
        return have_meaning(rewrite, node, 0, HX_MEANS_ROWS) && is_inner_axis(attributes->axis, rows->rank);
    case HX_OP_REDUCE:
        return are_inner_axes(hx_rewrite_integers(rewrite, node, 1), rows->rank);
    case HX_OP_SLICE:
        return rest_is_fixed && are_inner_axes(hx_rewrite_integers(rewrite, node, 3), rows->rank);
    case HX_OP_RESHAPE:
        return reshapes_within_rows(rewrite, node);
    default:
        return false;
    }
}

/* A copy, as emitting moves the nodes. Its op is HX_OP_NONE unless that node is of this kind. */
static hx_node maker_of(const hx_rewrite *rewrite, hx_fact rows, hx_operator op) {
    const hx_node *maker = rows.meaning == HX_MEANS_ROWS ? &rewrite->graph->nodes[rows.maker] : NULL;
    return maker && maker->op == op && maker->output_count == 1 ? *maker : (hx_node){0};
}

static hx_value_id weight_rows(hx_graph *graph, hx_value_id whole, size_t first, size_t count) {
    hx_value weight = graph->values[whole];
    hx_stored_matrix stored = *weight.stored;
    stored.rows_before += first;
    stored.rows_after += hx_rows(&weight.tensor) - first - count;
    const char *name = hx_arena_format(&graph->arena, "%s[%zu:%zu]", weight.name, first, first + count);
    graph->failed |= !name;
    return hx_graph_add_weight(graph, name, weight.tensor.type, hx_matrix(count, hx_columns(&weight.tensor)), stored);
}

static hx_value_id bias_rows(hx_graph *graph, hx_value_id whole, size_t first, size_t count) {
    if (whole == HX_NO_VALUE)
        return HX_NO_VALUE;
    hx_tensor part = {HX_F32, hx_vector(count), (float *)graph->values[whole].tensor.data + first};
    return hx_graph_add_value(graph, (hx_value){HX_VALUE_CONSTANT, .tensor = part});
}

static void split_by_copy(hx_rewrite *rewrite, hx_fact rows, const size_t *widths, size_t count, hx_fact *parts) {
    int64_t *sizes = hx_graph_alloc(rewrite->graph, count, sizeof *sizes);
    for (size_t i = 0; sizes && i < count; i++)
        sizes[i] = (int64_t)widths[i];
    hx_value constant = {HX_VALUE_CONSTANT, .tensor = {HX_I64, hx_vector(count), sizes}};
    hx_value_id inputs[] = {rows.value, hx_graph_add_value(rewrite->graph, constant)};
    hx_rewrite_emit_many(rewrite, (hx_node){HX_OP_SPLIT, 2, count, inputs, NULL, {.tensor.axis = -1}}, parts);
}

void hx_rewrite_split(hx_rewrite *rewrite, hx_fact rows, const size_t *widths, size_t count, hx_fact *parts) {
    hx_node linear = maker_of(rewrite, rows, HX_OP_LINEAR);
    if (!linear.op || linear.attributes.linear.gated) {
        split_by_copy(rewrite, rows, widths, count, parts);
        return;
    }
    for (size_t i = 0, first = 0; i < count; first += widths[i++]) {
        hx_value_id weight = weight_rows(rewrite->graph, linear.inputs[HX_LINEAR_WEIGHT], first, widths[i]);
        hx_value_id bias = bias_rows(rewrite->graph, linear.inputs[HX_LINEAR_BIAS], first, widths[i]);
        parts[i] =
            hx_rewrite_emit(rewrite, HX_OP_LINEAR, HX_INPUTS(linear.inputs[HX_LINEAR_INPUT], HX_NO_VALUE, weight, bias),
                            linear.attributes);
    }
}

/* Each of these replaces what was emitted by something cheaper, now that the shapes are known. */

static void improve_split(hx_rewrite *rewrite, const hx_node *node, hx_fact *outputs) {
    hx_fact whole = hx_rewrite_input(rewrite, node, 0);
    int64_t axis = node->attributes.tensor.axis;
    bool is_last_axis = axis == -1 || axis + 1 == (int64_t)rewrite->tensors[whole.value].shape.rank;
    size_t widths[MOST_OPERANDS];
    for (size_t i = 0; i < node->output_count; i++) {
        widths[i] = hx_columns(&rewrite->tensors[outputs[i].value]);
        if (!is_last_axis || !widths[i])
            return;
    }
    hx_rewrite_split(rewrite, whole, widths, node->output_count, outputs);
}

static bool are_alike(const hx_rewrite *rewrite, hx_fact a, hx_fact b) {
    return a.meaning == b.meaning && hx_shape_equal(&rewrite->tensors[a.value].shape, &rewrite->tensors[b.value].shape);
}

static bool improve_sum(hx_rewrite *rewrite, hx_fact a, hx_fact b, hx_fact *sum) {
    hx_node linear = maker_of(rewrite, a, HX_OP_LINEAR);
    hx_shape width = hx_vector(hx_columns(&rewrite->tensors[a.value]));
    if (are_alike(rewrite, a, b))
        *sum = hx_rewrite_emit(rewrite, HX_OP_ADD, HX_INPUTS(a.value, b.value), HX_NO_ATTRIBUTES);
    else if (linear.op && linear.inputs[HX_LINEAR_BIAS] == HX_NO_VALUE && !linear.attributes.linear.activation &&
             hx_shape_equal(&rewrite->tensors[b.value].shape, &width))
        *sum = hx_rewrite_emit(
            rewrite, HX_OP_LINEAR,
            HX_INPUTS(linear.inputs[HX_LINEAR_INPUT], HX_NO_VALUE, linear.inputs[HX_LINEAR_WEIGHT], b.value),
            HX_NO_ATTRIBUTES);
    else
        return false;
    return true;
}

static bool improve_product(hx_rewrite *rewrite, hx_fact a, hx_fact b, hx_fact *product) {
    hx_node activate = maker_of(rewrite, a, HX_OP_ACTIVATE);
    if (!activate.op || !are_alike(rewrite, a, b))
        return false;
    *product =
        activate.attributes.activation == HX_SIGMOID && activate.inputs[0] == b.value
            ? hx_rewrite_emit(rewrite, HX_OP_ACTIVATE, HX_INPUTS(b.value), (hx_attributes){.activation = HX_SILU})
            : hx_rewrite_emit(rewrite, HX_OP_GATE, HX_INPUTS(activate.inputs[0], b.value), activate.attributes);
    return true;
}

static void improve_binary(hx_rewrite *rewrite, const hx_node *node, hx_fact *output) {
    hx_binary function = node->attributes.tensor.binary;
    if (function != HX_ADD && function != HX_MULTIPLY)
        return;
    for (size_t i = 0; i < 2; i++)
        if ((function == HX_ADD ? improve_sum : improve_product)(rewrite, hx_rewrite_input(rewrite, node, i),
                                                                 hx_rewrite_input(rewrite, node, 1 - i), output))
            return;
}

static bool are_rows(const hx_rewrite *rewrite, const hx_fact *outputs, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const hx_tensor *tensor = &rewrite->tensors[outputs[i].value];
        size_t bytes;
        if (tensor->type != HX_F32 || tensor->shape.rank <= TOKEN_AXES ||
            !hx_shape_bytes(&tensor->shape, HX_F32, &bytes) || !bytes)
            return false;
    }
    return true;
}

static bool reads_rows(const hx_rewrite *rewrite, const hx_node *node, bool is_last) {
    for (size_t i = 0; i < node->input_count; i++) {
        hx_fact input = hx_rewrite_input(rewrite, node, i);
        if (input.meaning == HX_MEANS_ROWS && input.is_last == is_last)
            return true;
    }
    return false;
}

bool hx_rewrite_row_wise(hx_rewrite *rewrite, const hx_node *node) {
    bool is_last = reads_rows(rewrite, node, true);
    if (is_last && reads_rows(rewrite, node, false))
        return false;
    if (node->input_count > MOST_OPERANDS || node->output_count > MOST_OPERANDS || !is_row_wise(rewrite, node))
        return false;
    hx_value_id inputs[MOST_OPERANDS];
    hx_fact outputs[MOST_OPERANDS];
    for (size_t i = 0; i < node->input_count; i++)
        inputs[i] = hx_rewrite_input(rewrite, node, i).value;
    hx_node copy = *node;
    copy.inputs = inputs;
    hx_rewrite_emit_many(rewrite, copy, outputs);
    if (rewrite->error || !are_rows(rewrite, outputs, node->output_count))
        return false;
    if (node->op == HX_OP_SPLIT)
        improve_split(rewrite, node, outputs);
    if (node->op == HX_OP_BINARY)
        improve_binary(rewrite, node, outputs);
    for (size_t i = 0; i < node->output_count; i++) {
        outputs[i].is_last = is_last;
        rewrite->facts[node->outputs[i]] = outputs[i];
    }
    return true;
}
