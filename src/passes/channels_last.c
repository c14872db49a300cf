/* Keeps activations channels-last from one spatial operator to the next. Each value may have a channels-last twin. A
 * node that does not mind the layout, and whose inputs all have twins, is run on those; its old output becomes a move
 * back, which is dropped if nobody reads it. */
#include "base/memory.h"
#include "graph/tensor_geometry.h"
#include "passes/match.h"

enum { MOST_OPERANDS = 16 };

typedef struct layout {
    hx_value_id twin;     /* HX_NO_VALUE for none */
    hx_value_id stand_in; /* the value to read instead */
    size_t rank;          /* 0 unless it is known */
    bool is_one_number;
} layout;

typedef struct mover {
    hx_graph *graph;
    layout *layouts; /* by old value */
} mover;

static bool is_one_number(const mover *m, hx_value_id value) {
    if (value == HX_NO_VALUE)
        return true;
    const hx_value *known = &m->graph->values[value];
    return hx_value_varies(known) ? m->layouts[value].is_one_number
                                  : known->tensor.shape.rank <= 1 && hx_shape_count(&known->tensor.shape) == 1;
}

static bool are_numbers_from(const mover *m, const hx_node *node, size_t first) {
    for (size_t i = first; i < node->input_count; i++)
        if (!is_one_number(m, node->inputs[i]))
            return false;
    return true;
}

static bool is_element_wise(const mover *m, const hx_node *node) {
    hx_operator op = node->op;
    if (op == HX_OP_QUANTISE || op == HX_OP_DEQUANTISE || op == HX_OP_DYNAMIC_QUANTISE)
        return are_numbers_from(m, node, 1);
    return op == HX_OP_ACTIVATE || op == HX_OP_UNARY || op == HX_OP_BINARY || op == HX_OP_CAST || op == HX_OP_WHERE;
}

/* The rank of the inputs that vary, if all have the same known one and no constant has more; else 0. */
static size_t common_rank(const mover *m, const hx_node *node) {
    size_t rank = 0, constant_rank = 0;
    for (size_t i = 0; i < node->input_count; i++) {
        if (is_one_number(m, node->inputs[i]))
            continue;
        const hx_value *value = &m->graph->values[node->inputs[i]];
        if (!hx_value_varies(value)) {
            constant_rank = HX_MAX(constant_rank, value->tensor.shape.rank);
            continue;
        }
        size_t own = m->layouts[node->inputs[i]].rank;
        if (!own || (rank && own != rank))
            return 0;
        rank = own;
    }
    return constant_rank <= rank ? rank : 0;
}

/* A constant has a twin if it is one number, or one for each channel. */
static hx_value_id twin_of(const mover *m, hx_value_id input, size_t rank) {
    hx_value value = m->graph->values[input];
    if (hx_value_varies(&value))
        return m->layouts[input].twin;
    const hx_shape *shape = &value.tensor.shape;
    size_t count = hx_shape_count(shape);
    if (count != 1 && (shape->rank + 1 < rank || shape->dims[shape->rank + 1 - rank] != count))
        return HX_NO_VALUE;
    value.tensor.shape = hx_vector(count);
    return hx_graph_add_value(m->graph, value);
}

static void give_through_twin(const mover *m, hx_value_id output, hx_value_id twin, size_t rank) {
    hx_graph_add_node(m->graph, (hx_node){HX_OP_CHANNELS_FIRST, 1, 1, &twin, &output, {.spatial = {0}}});
    m->layouts[output] = (layout){twin, output, rank, false};
}

static bool joins_channels(const mover *m, const hx_node *node, size_t rank) {
    for (size_t i = 0; node->op == HX_OP_CONCAT && i < node->input_count; i++)
        if (!m->layouts[node->inputs[i]].rank)
            return false;
    return node->op == HX_OP_CONCAT && hx_place_of(node->attributes.tensor.axis, rank) == 1;
}

static bool move_operands(const mover *m, const hx_node *node) {
    size_t rank = common_rank(m, node);
    hx_attributes attributes = node->attributes;
    hx_value_id twins[MOST_OPERANDS];
    if (rank < 3 || node->input_count > MOST_OPERANDS || !(is_element_wise(m, node) || joins_channels(m, node, rank)))
        return false;
    for (size_t i = 0; i < node->input_count; i++) {
        twins[i] = is_one_number(m, node->inputs[i]) ? node->inputs[i] : twin_of(m, node->inputs[i], rank);
        if (twins[i] == HX_NO_VALUE && node->inputs[i] != HX_NO_VALUE)
            return false;
    }
    if (node->op == HX_OP_CONCAT)
        attributes.tensor.axis = -1;
    hx_value_id output = node->outputs[0];
    node->outputs[0] = hx_graph_add_value(m->graph, (hx_value){.kind = HX_VALUE_COMPUTED});
    hx_graph_add_node(m->graph,
                      (hx_node){node->op, node->input_count, node->output_count, twins, node->outputs, attributes});
    give_through_twin(m, output, node->outputs[0], rank);
    return true;
}

/* Some exporters write a global pooling as a mean over the spatial dimensions. */
static bool move_mean(const mover *m, const hx_node *node) {
    if (node->op != HX_OP_REDUCE || node->attributes.tensor.reduce.function != HX_MEAN || node->input_count < 2)
        return false;
    layout x = m->layouts[node->inputs[0]];
    const hx_tensor *list = hx_constant_of(m->graph, node->inputs[1], HX_I64, 1);
    hx_axes axes;
    if (x.twin == HX_NO_VALUE || x.rank < 3 || m->graph->values[node->inputs[0]].tensor.type != HX_F32 || !list ||
        !hx_read_axes(list, x.rank, 0, &axes) || axes.count != x.rank - 2 || axes.has[0] || axes.has[1])
        return false;
    hx_value_id mean = hx_graph_apply(m->graph, HX_OP_POOL, HX_INPUTS(x.twin),
                                      (hx_attributes){.spatial.pool.function = HX_WINDOW_MEAN});
    if (node->attributes.tensor.reduce.keep_dims)
        give_through_twin(m, node->outputs[0], mean, x.rank);
    else
        hx_graph_add_node(m->graph, (hx_node){HX_OP_FLATTEN, 1, 1, &mean, node->outputs, {.tensor.axis = 1}});
    return true;
}

/* Follows the ranks of the values that are channels-last from the start. */
static void note_outputs(const mover *m, const hx_node *node, size_t first_rank) {
    bool is_spatial = node->op == HX_OP_CONV || node->op == HX_OP_POOL || node->op == HX_OP_OVERLAP_ADD;
    const hx_window *window = is_spatial ? node->attributes.spatial.window : NULL;
    size_t rank = window && window->rank ? window->rank + 2 : 0;
    if (!rank && (is_spatial || node->op == HX_OP_CHANNELS_FIRST || node->op == HX_OP_CHANNELS_LAST))
        rank = first_rank;
    else if (is_element_wise(m, node))
        rank = common_rank(m, node);
    for (size_t i = 0; i < node->output_count; i++) {
        layout *output = &m->layouts[node->outputs[i]];
        output->is_one_number = is_element_wise(m, node) && (i > 0 || are_numbers_from(m, node, 0));
        output->rank = output->is_one_number ? 0 : rank;
    }
}

static void visit(const mover *m, const hx_node *node) {
    layout *first = node->input_count && node->inputs[0] != HX_NO_VALUE ? &m->layouts[node->inputs[0]] : NULL;
    note_outputs(m, node, first ? first->rank : 0);
    if (first && (move_operands(m, node) || move_mean(m, node)))
        return;
    if (first && node->op == HX_OP_CHANNELS_LAST && first->twin != HX_NO_VALUE) {
        m->layouts[node->outputs[0]].stand_in = first->twin;
        return;
    }
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] != HX_NO_VALUE)
            node->inputs[i] = m->layouts[node->inputs[i]].stand_in;
    if (first && node->op == HX_OP_CHANNELS_LAST)
        first->twin = node->outputs[0];
    if (node->op == HX_OP_CHANNELS_FIRST)
        m->layouts[node->outputs[0]].twin = node->inputs[0];
    hx_graph_add_node(m->graph, *node);
}

/* What an import moves channels-last is read only by the nodes of that import, so no output or body loses it. */
void hx_keep_channels_last(hx_graph *graph, __attribute__((unused)) hx_use *uses) {
    if (!hx_graph_has(graph, HX_OP_CHANNELS_FIRST))
        return;
    mover m = {graph, hx_alloc(graph->value_count, sizeof *m.layouts)};
    if (!m.layouts) {
        graph->failed = true;
        return;
    }
    for (size_t i = 0; i < graph->value_count; i++)
        m.layouts[i] = (layout){HX_NO_VALUE, (hx_value_id)i, 0, false};
    hx_node *nodes = graph->nodes;
    size_t count = graph->node_count;
    graph->nodes = NULL;
    graph->node_count = graph->node_capacity = 0;
    for (size_t n = 0; n < count && !graph->failed; n++)
        visit(&m, &nodes[n]);
    hx_free(nodes);
    hx_free(m.layouts);
}
