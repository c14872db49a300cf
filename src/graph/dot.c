/* Draws a graph in Graphviz's language. Weights and constants are lines in the box of the node that uses them. */
#include "graph/operator_info.h"

#include "base/memory.h"

static void write_escaped(hx_buffer *dot, const char *text) {
    for (; text && *text; text++) {
        if (*text == '"' || *text == '\\')
            hx_buffer_append_byte(dot, '\\');
        hx_buffer_append(dot, (unsigned char)*text < ' ' ? " " : text, 1);
    }
}

static void write_terminal(const hx_graph *graph, const char *prefix, hx_value_id id, hx_buffer *dot) {
    hx_buffer_format(dot, "  %s%d [shape=ellipse, label=\"", prefix, id);
    write_escaped(dot, graph->values[id].name);
    hx_buffer_append_text(dot, "\"];\n");
}

typedef struct drawing {
    const hx_graph *graph;
    size_t *makers; /* the box that each value comes from */
    size_t box_count;
    hx_buffer *dot;
} drawing;

static size_t own_input_count(const hx_node *node) {
    return hx_is_control(node) ? node->attributes.control->own_input_count : node->input_count;
}

static size_t write_box(drawing *draw, const hx_node *node) {
    bool gated = node->op == HX_OP_LINEAR && node->attributes.linear.gated;
    hx_buffer_format(draw->dot, "  node%zu [label=\"%s%s", draw->box_count, gated ? "gated " : "",
                     hx_operator_info_of(node->op)->name);
    for (size_t i = 0; i < own_input_count(node); i++) {
        const hx_value *value = node->inputs[i] == HX_NO_VALUE ? NULL : &draw->graph->values[node->inputs[i]];
        if (!value || hx_value_varies(value))
            continue;
        hx_buffer_append_text(draw->dot, "\\n");
        write_escaped(draw->dot, value->name);
        hx_buffer_format(draw->dot, " %s %s", hx_type_name(value->tensor.type),
                         hx_format_shape(&value->tensor.shape).text);
    }
    hx_buffer_append_text(draw->dot, "\"];\n");
    return draw->box_count++;
}

static void write_edge(drawing *draw, hx_value_id id, const char *prefix, size_t end, const char *style) {
    if (id == HX_NO_VALUE || !hx_value_varies(&draw->graph->values[id]))
        return;
    if (draw->graph->values[id].kind == HX_VALUE_INPUT)
        hx_buffer_format(draw->dot, "  input%d", id);
    else
        hx_buffer_format(draw->dot, "  node%zu", draw->makers[id]);
    hx_buffer_format(draw->dot, " -> %s%zu%s;\n", prefix, end, style);
}

static void write_nodes(drawing *draw, const hx_node *nodes, size_t count);

/* A body is a cluster. Its inputs come from its control node's box, and its outputs go back there, dashed. */
static void write_body(drawing *draw, const hx_body *body, size_t box, const char *label) {
    if (!body->output_count)
        return;
    for (size_t i = 0; i < body->input_count; i++)
        draw->makers[body->inputs[i]] = box;
    hx_buffer_format(draw->dot, "  subgraph cluster_%s%zu {\n  label=\"%s\";\n", label, box, label);
    write_nodes(draw, body->nodes, body->node_count);
    hx_buffer_append_text(draw->dot, "  }\n");
    for (size_t i = 0; i < body->output_count; i++)
        write_edge(draw, body->outputs[i], "node", box, " [style=dashed]");
}

static void write_nodes(drawing *draw, const hx_node *nodes, size_t count) {
    for (size_t n = 0; n < count; n++) {
        const hx_node *node = &nodes[n];
        size_t box = write_box(draw, node);
        for (size_t i = 0; i < own_input_count(node); i++)
            write_edge(draw, node->inputs[i], "node", box, "");
        for (size_t i = 0; i < node->output_count; i++)
            draw->makers[node->outputs[i]] = box;
        if (hx_is_control(node)) {
            write_body(draw, &node->attributes.control->body, box, node->op == HX_OP_IF ? "then" : "body");
            write_body(draw, &node->attributes.control->otherwise, box, "else");
        }
    }
}

void hx_graph_write_dot(const hx_graph *graph, hx_buffer *dot) {
    drawing draw = {graph, hx_alloc(graph->value_count, sizeof *draw.makers), 0, dot};
    if (!draw.makers) {
        dot->failed = true;
        return;
    }
    hx_buffer_append_text(dot, "digraph model {\n  node [shape=box];\n");
    for (size_t i = 0; i < graph->input_count; i++)
        write_terminal(graph, "input", graph->inputs[i], dot);
    write_nodes(&draw, graph->nodes, graph->node_count);
    for (size_t i = 0; i < graph->output_count; i++) {
        write_terminal(graph, "output", graph->outputs[i], dot);
        write_edge(&draw, graph->outputs[i], "output", (size_t)graph->outputs[i], "");
    }
    hx_buffer_append_text(dot, "}\n");
    hx_free(draw.makers);
}
