/* The products of a decoder that an adapter can change. They are found from how the graph is wired, so the names that
 * the model's format gives its weights do not matter. */
#ifndef HX_MODELS_LORA_SITES_H
#define HX_MODELS_LORA_SITES_H

#include "graph/decoder.h"
#include "models/family.h"

typedef struct hx_lora_site {
    const hx_node *node;
    size_t head_size; /* of queries and keys; else 0 */
    hx_low_rank_attributes update;
} hx_lora_site;

typedef struct hx_lora_sites {
    size_t layers;
    hx_lora_site *by_node;
    hx_lora_site **by_role; /* [layers][HX_ROLE_COUNT] */
    hx_arena arena;
} hx_lora_sites;

/* In a graph that is not fused yet. Free the sites after a failure too. */
hearth_error *hx_lora_sites_find(hx_graph *graph, size_t layers, hx_lora_sites *sites);
/* Puts a low-rank node after each site that has pairs. Then the sites can only be freed. */
hearth_error *hx_lora_sites_apply(const hx_lora_sites *sites, hx_graph *graph);
void hx_lora_sites_free(hx_lora_sites *sites);

/* NULL if the model has none. A role outside the layers is in layer 0. */
static inline hx_lora_site *hx_lora_site_at(const hx_lora_sites *sites, size_t layer, hx_role role) {
    return sites->by_role[layer * HX_ROLE_COUNT + role];
}

#endif
