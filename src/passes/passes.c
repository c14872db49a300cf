#include "passes/passes.h"

#include "base/memory.h"

static hx_use *find_uses(const hx_graph *graph) {
    hx_use *uses = hx_alloc(graph->value_count, sizeof *uses);
    for (size_t n = 0; uses && n < graph->node_count; n++) {
        hx_node *node = &graph->nodes[n];
        for (size_t i = 0; i < node->input_count; i++)
            if (node->inputs[i] != HX_NO_VALUE)
                uses[node->inputs[i]].count++;
        for (size_t i = 0; i < node->output_count; i++)
            uses[node->outputs[i]].maker = node;
    }
    for (size_t i = 0; uses && i < graph->output_count; i++)
        uses[graph->outputs[i]].count++;
    return uses;
}

static void drop_empty_nodes(hx_graph *graph) {
    size_t kept = 0;
    for (size_t n = 0; n < graph->node_count; n++)
        if (graph->nodes[n].op != HX_OP_NONE)
            graph->nodes[kept++] = graph->nodes[n];
    graph->node_count = kept;
}

hearth_error *hx_fuse(hx_graph *graph) {
    static hx_pass *const passes[] = {hx_select_rows_early, hx_fuse_into_linear, hx_join_linears};
    for (size_t i = 0; i < HX_COUNT(passes); i++) {
        HX_TRY(hx_graph_verify(graph));
        hx_use *uses = find_uses(graph);
        if (!uses)
            return hx_no_memory();
        passes[i](graph, uses);
        hx_free(uses);
        drop_empty_nodes(graph);
    }
    return hx_graph_verify(graph);
}

hearth_error *hx_optimise(hx_graph *graph, __attribute__((unused)) const hx_evaluator *evaluator) {
    return hx_fuse(graph);
}
