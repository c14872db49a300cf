#include <string.h>

#include "base/memory.h"
#include "graph/graph.h"

typedef struct pruner {
    hx_graph *graph;
    bool *live;
    const hx_control **known_to; /* the last control node that has listed each value, or made it inside */
    hx_value_id *list;
    size_t count, capacity;
} pruner;

static void mark_live(pruner *prune, const hx_value_id *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (values[i] != HX_NO_VALUE)
            prune->live[values[i]] = true;
}

static void append(pruner *prune, hx_value_id value) {
    if (HX_RESERVE(prune->list, prune->capacity, prune->count + 1))
        prune->list[prune->count++] = value;
    else
        prune->graph->failed = true;
}

static void meet(pruner *prune, const hx_control *control, const hx_value_id *values, size_t count, bool are_read) {
    for (size_t i = 0; i < count; i++) {
        if (values[i] == HX_NO_VALUE || prune->known_to[values[i]] == control)
            continue;
        prune->known_to[values[i]] = control;
        if (are_read)
            append(prune, values[i]);
    }
}

static void append_captures(pruner *prune, const hx_control *control, const hx_body *body) {
    meet(prune, control, body->inputs, body->input_count, false);
    for (size_t n = 0; n < body->node_count; n++) {
        meet(prune, control, body->nodes[n].inputs, body->nodes[n].input_count, true);
        meet(prune, control, body->nodes[n].outputs, body->nodes[n].output_count, false);
    }
    meet(prune, control, body->outputs, body->output_count, true);
}

static void list_inputs(pruner *prune, hx_node *node) {
    const hx_control *control = node->attributes.control;
    prune->count = 0;
    for (size_t i = 0; i < control->own_input_count; i++)
        append(prune, node->inputs[i]);
    append_captures(prune, control, &control->body);
    append_captures(prune, control, &control->otherwise);
    hx_value_id *inputs =
        prune->count > node->input_count ? hx_graph_alloc(prune->graph, prune->count, sizeof *inputs) : node->inputs;
    if (!inputs || !prune->list)
        return;
    node->inputs = memcpy(inputs, prune->list, prune->count * sizeof *inputs);
    node->input_count = prune->count;
}

static bool is_needed(const pruner *prune, const hx_node *node) {
    for (size_t i = 0; node->op != HX_OP_NONE && i < node->output_count; i++)
        if (prune->live[node->outputs[i]])
            return true;
    return false;
}

static size_t prune_nodes(pruner *prune, hx_node *nodes, size_t count);

static void prune_body(pruner *prune, hx_body *body) {
    mark_live(prune, body->outputs, body->output_count);
    body->node_count = prune_nodes(prune, body->nodes, body->node_count);
}

/* Returns how many are left. */
static size_t prune_nodes(pruner *prune, hx_node *nodes, size_t count) {
    for (size_t n = count; n--;) {
        hx_node *node = &nodes[n];
        if (!is_needed(prune, node)) {
            node->op = HX_OP_NONE;
            continue;
        }
        if (hx_is_control(node)) {
            prune_body(prune, &node->attributes.control->body);
            prune_body(prune, &node->attributes.control->otherwise);
            list_inputs(prune, node);
        }
        mark_live(prune, node->inputs, node->input_count);
    }
    size_t kept = 0;
    for (size_t n = 0; n < count; n++)
        if (nodes[n].op != HX_OP_NONE)
            nodes[kept++] = nodes[n];
    return kept;
}

void hx_graph_prune(hx_graph *graph) {
    pruner prune = {.graph = graph};
    prune.live = hx_alloc(graph->value_count, sizeof *prune.live);
    prune.known_to = hx_alloc(graph->value_count, sizeof *prune.known_to);
    graph->failed |= !prune.live || !prune.known_to;
    if (!graph->failed) {
        mark_live(&prune, graph->outputs, graph->output_count);
        graph->node_count = prune_nodes(&prune, graph->nodes, graph->node_count);
        for (size_t i = 0; i < graph->value_count; i++)
            if (!prune.live[i] && !hx_value_varies(&graph->values[i]))
                graph->values[i] = (hx_value){.kind = HX_VALUE_COMPUTED};
    }
    hx_free(prune.live);
    hx_free(prune.known_to);
    hx_free(prune.list);
}
