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

static void write_box(const hx_graph *graph, size_t index, hx_buffer *dot) {
    const hx_node *node = &graph->nodes[index];
    bool gated = node->op == HX_OP_LINEAR && node->attributes.linear.gated;
    hx_buffer_format(dot, "  node%zu [label=\"%s%s", index, gated ? "gated " : "", hx_operator_info_of(node->op)->name);
    for (size_t i = 0; i < node->input_count; i++) {
        const hx_value *value = node->inputs[i] == HX_NO_VALUE ? NULL : &graph->values[node->inputs[i]];
        if (!value || hx_value_varies(value))
            continue;
        hx_buffer_append_text(dot, "\\n");
        write_escaped(dot, value->name);
        hx_buffer_format(dot, " %s %s", hx_type_name(value->tensor.type), hx_format_shape(&value->tensor.shape).text);
    }
    hx_buffer_append_text(dot, "\"];\n");
}

static void write_edge_start(const hx_graph *graph, const size_t *makers, hx_value_id id, hx_buffer *dot) {
    if (graph->values[id].kind == HX_VALUE_INPUT)
        hx_buffer_format(dot, "  input%d -> ", id);
    else
        hx_buffer_format(dot, "  node%zu -> ", makers[id]);
}

void hx_graph_write_dot(const hx_graph *graph, hx_buffer *dot) {
    size_t *makers = hx_alloc(graph->value_count, sizeof *makers);
    if (!makers) {
        dot->failed = true;
        return;
    }
    hx_buffer_append_text(dot, "digraph model {\n  node [shape=box];\n");
    for (size_t i = 0; i < graph->input_count; i++)
        write_terminal(graph, "input", graph->inputs[i], dot);
    for (size_t n = 0; n < graph->node_count; n++) {
        const hx_node *node = &graph->nodes[n];
        write_box(graph, n, dot);
        for (size_t i = 0; i < node->input_count; i++) {
            hx_value_id id = node->inputs[i];
            if (id == HX_NO_VALUE || !hx_value_varies(&graph->values[id]))
                continue;
            write_edge_start(graph, makers, id, dot);
            hx_buffer_format(dot, "node%zu;\n", n);
        }
        for (size_t i = 0; i < node->output_count; i++)
            makers[node->outputs[i]] = n;
    }
    for (size_t i = 0; i < graph->output_count; i++) {
        write_terminal(graph, "output", graph->outputs[i], dot);
        write_edge_start(graph, makers, graph->outputs[i], dot);
        hx_buffer_format(dot, "output%d;\n", graph->outputs[i]);
    }
    hx_buffer_append_text(dot, "}\n");
    hx_free(makers);
}
