/* The KV cache is made of pages. A page holds 32 positions for every layer of its kind, as
 * [layer][kv head][key tile, value tile]. The order inside a tile is the provider's own. */
#ifndef HX_EXEC_PAGE_LAYOUT_H
#define HX_EXEC_PAGE_LAYOUT_H

#include "base/memory.h"
#include "graph/graph.h"

enum { HX_PAGE_POSITIONS = 32, HX_PAGE_HEAD_STEP = 8 };

/* Layers with a sliding window have pages of their own, which can go while the others stay. A row of the page table is
 * [page][kind]. */
typedef enum hx_page_kind { HX_FULL_PAGE, HX_WINDOW_PAGE, HX_PAGE_KINDS } hx_page_kind;
enum { HX_NO_PAGE = -1 };

typedef struct hx_layer_place {
    hx_page_kind kind;
    size_t offset;
} hx_layer_place;

typedef struct hx_page_layout {
    hx_type type;
    size_t layer_count;
    hx_layer_place *layers;
    size_t kind_bytes[HX_PAGE_KINDS];
    size_t page_bytes;  /* of all kinds together */
    size_t window;      /* the widest of those on window pages; 0 for none */
    size_t state_bytes; /* of a sequence's recurrent state; 0 for none */
} hx_page_layout;

/* The pages that a run may touch. A page table's entries index `addresses`. */
typedef struct hx_cache_view {
    const hx_page_layout *layout;
    uint8_t *const *addresses[HX_PAGE_KINDS];
    uint8_t *const *states;
} hx_cache_view;

/* Gives each attention node of the graph its part of a page, and measures the recurrent nodes' state. */
hearth_error *hx_page_layout_of(const hx_graph *graph, hx_type type, size_t context, hx_page_layout *layout);
void hx_page_layout_free(hx_page_layout *layout);

/* What the first step of one sequence takes. */
static inline size_t hx_least_cache_bytes(const hx_page_layout *layout) {
    return layout->page_bytes + HX_STEP_STATES * layout->state_bytes;
}

static inline size_t hx_padded_head_size(const hx_attention_attributes *attention) {
    return hx_round_up(attention->head_size, HX_PAGE_HEAD_STEP);
}

static inline size_t hx_tile_bytes(hx_type type, const hx_attention_attributes *attention) {
    size_t scale_bytes = type == HX_I8 ? sizeof(float) : 0;
    return HX_PAGE_POSITIONS * (hx_type_bytes(type, hx_padded_head_size(attention)) + scale_bytes);
}

/* A layer's part of a page. */
static inline size_t hx_layer_page_bytes(hx_type type, const hx_attention_attributes *attention) {
    return 2 * attention->kv_heads * hx_tile_bytes(type, attention);
}

#endif
