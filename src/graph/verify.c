#include "base/memory.h"
#include "graph/graph.h"

typedef struct value_state {
    bool made;
    const hx_body *body; /* the one that may read it now */
} value_state;

static bool make(value_state *states, const hx_body *body, const hx_value_id *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (states[values[i]].made)
            return false;
        states[values[i]] = (value_state){true, body};
    }
    return true;
}

static bool can_read(const value_state *states, const hx_body *body, const hx_value_id *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (values[i] != HX_NO_VALUE && states[values[i]].body != body)
            return false;
    return true;
}

static void lend_inputs(value_state *states, const hx_node *node, const hx_body *borrower) {
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] != HX_NO_VALUE)
            states[node->inputs[i]].body = borrower;
}

static bool is_ordered(value_state *states, const hx_body *body);

static bool is_ordered_inside(value_state *states, const hx_node *node, const hx_body *body, const hx_body *outer) {
    lend_inputs(states, node, body);
    bool ordered = make(states, body, body->inputs, body->input_count) && is_ordered(states, body);
    lend_inputs(states, node, outer);
    return ordered;
}

static bool is_ordered(value_state *states, const hx_body *body) {
    for (size_t n = 0; n < body->node_count; n++) {
        const hx_node *node = &body->nodes[n];
        if (!can_read(states, body, node->inputs, node->input_count))
            return false;
        if (hx_is_control(node) && !(is_ordered_inside(states, node, &node->attributes.control->body, body) &&
                                     is_ordered_inside(states, node, &node->attributes.control->otherwise, body)))
            return false;
        if (!make(states, body, node->outputs, node->output_count))
            return false;
    }
    return can_read(states, body, body->outputs, body->output_count);
}

hearth_error *hx_graph_verify(const hx_graph *graph) {
    value_state *states = graph->failed ? NULL : hx_alloc(graph->value_count, sizeof *states);
    if (!states)
        return hx_no_memory();
    hx_body whole = hx_graph_body(graph);
    for (size_t i = 0; i < graph->value_count; i++)
        if (graph->values[i].kind != HX_VALUE_COMPUTED)
            states[i] = (value_state){true, &whole};
    bool ordered = is_ordered(states, &whole);
    hx_free(states);
    return ordered ? NULL : hx_error(HEARTH_DAMAGED, "the graph uses a value before it is made, or makes one twice");
}
