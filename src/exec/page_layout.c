#include "exec/page_layout.h"

hearth_error *hx_page_layout_of(const hx_graph *graph, hx_type type, hx_page_layout *layout) {
    *layout = (hx_page_layout){.type = type};
    for (size_t n = 0; n < graph->node_count; n++)
        if (graph->nodes[n].op == HX_OP_ATTENTION)
            layout->layer_count = HX_MAX(layout->layer_count, graph->nodes[n].attributes.attention.layer + 1);
    layout->layer_offsets = hx_alloc(layout->layer_count, sizeof *layout->layer_offsets);
    if (!layout->layer_offsets)
        return hx_no_memory();
    for (size_t n = 0; n < graph->node_count; n++) {
        const hx_attention_attributes *attention = &graph->nodes[n].attributes.attention;
        if (graph->nodes[n].op != HX_OP_ATTENTION)
            continue;
        layout->layer_offsets[attention->layer] = layout->page_bytes;
        layout->page_bytes += 2 * attention->kv_heads * hx_tile_bytes(type, attention);
    }
    return NULL;
}

void hx_page_layout_free(hx_page_layout *layout) {
    hx_free(layout->layer_offsets);
    *layout = (hx_page_layout){0};
}
