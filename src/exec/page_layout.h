/* The KV cache is made of pages. A page holds 32 positions of one sequence for every layer, as
 * [layer][kv head][key tile, value tile]. The order inside a tile is the provider's own. */
#ifndef HX_EXEC_PAGE_LAYOUT_H
#define HX_EXEC_PAGE_LAYOUT_H

#include "base/memory.h"
#include "graph/graph.h"

enum { HX_PAGE_POSITIONS = 32, HX_PAGE_HEAD_STEP = 8 };

typedef struct hx_page_layout {
    hx_type type; /* F32, F16, or I8 with a scale for each head at each position */
    size_t layer_count;
    size_t *layer_offsets;
    size_t page_bytes;
} hx_page_layout;

/* The pages that a run may touch. A page table's entries index `addresses`. */
typedef struct hx_cache_view {
    const hx_page_layout *layout;
    uint8_t *const *addresses;
} hx_cache_view;

/* Gives each attention node of the graph its part of the page. */
hearth_error *hx_page_layout_of(const hx_graph *graph, hx_type type, hx_page_layout *layout);
void hx_page_layout_free(hx_page_layout *layout);

static inline size_t hx_padded_head_size(const hx_attention_attributes *attention) {
    return hx_round_up(attention->head_size, HX_PAGE_HEAD_STEP);
}

static inline size_t hx_tile_bytes(hx_type type, const hx_attention_attributes *attention) {
    size_t scale_bytes = type == HX_I8 ? sizeof(float) : 0;
    return HX_PAGE_POSITIONS * (hx_type_bytes(type, hx_padded_head_size(attention)) + scale_bytes);
}

#endif
