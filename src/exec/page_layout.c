#include "exec/page_layout.h"

static size_t state_bytes_of(const hx_graph *graph) {
    size_t bytes = 0;
    for (const hx_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        if (node->op == HX_OP_CAUSAL_CONV || node->op == HX_OP_DELTA_RULE) {
            const hx_recurrent_attributes *part = &node->attributes.recurrent;
            bytes = HX_MAX(bytes, hx_round_up(HX_MAX(1, part->state_start + part->state_size) * sizeof(float), 64));
        }
    return bytes;
}

hearth_error *hx_page_layout_of(const hx_graph *graph, hx_type type, size_t context, hx_page_layout *layout) {
    *layout = (hx_page_layout){.type = type, .state_bytes = state_bytes_of(graph)};
    for (size_t n = 0; n < graph->node_count; n++)
        if (graph->nodes[n].op == HX_OP_ATTENTION)
            layout->layer_count = HX_MAX(layout->layer_count, graph->nodes[n].attributes.attention.layer + 1);
    layout->layers = hx_alloc(layout->layer_count, sizeof *layout->layers);
    if (!layout->layers)
        return hx_no_memory();
    for (size_t n = 0; n < graph->node_count; n++) {
        const hx_attention_attributes *attention = &graph->nodes[n].attributes.attention;
        if (graph->nodes[n].op != HX_OP_ATTENTION || graph->nodes[n].inputs[HX_ATTENTION_KEYS] == HX_NO_VALUE)
            continue;
        hx_page_kind kind = attention->window && attention->window < context ? HX_WINDOW_PAGE : HX_FULL_PAGE;
        size_t bytes = hx_layer_page_bytes(type, attention);
        if (kind == HX_WINDOW_PAGE)
            layout->window = HX_MAX(layout->window, attention->window);
        layout->layers[attention->layer] = (hx_layer_place){kind, layout->kind_bytes[kind]};
        layout->kind_bytes[kind] += bytes;
        layout->page_bytes += bytes;
    }
    return NULL;
}

void hx_page_layout_free(hx_page_layout *layout) {
    hx_free(layout->layers);
    *layout = (hx_page_layout){0};
}
