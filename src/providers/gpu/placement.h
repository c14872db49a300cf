/* Decides which nodes of a graph run on a device. It reads no weight, so headers are enough. */
#ifndef HX_PROVIDERS_GPU_PLACEMENT_H
#define HX_PROVIDERS_GPU_PLACEMENT_H

#include "exec/page_layout.h"
#include "providers/gpu/device.h"

/* What goes to the device or stays behind as a whole. */
typedef enum hx_gpu_grain {
    HX_BY_LAYER,     /* of a paged decoder or a packed encoder */
    HX_BY_NODE,      /* of any other graph that a plan runs */
    HX_BY_HEAVY_NODE /* of a graph that runs node by node in the host's memory, where light ones are not worth the trip
                      */
} hx_gpu_grain;

typedef struct hx_gpu_job {
    const hx_graph *graph;
    hx_gpu_grain grain;
    const hx_page_layout *pages; /* NULL without a paged cache */
    size_t context, step_bytes;
    uint64_t budget;   /* of the device's memory */
    bool weights_stay; /* as in hx_weight_source */
} hx_gpu_job;

typedef struct hx_gpu_placement {
    bool *on_device; /* by node */
    size_t node_count;
    uint64_t weight_bytes, all_weight_bytes; /* of those that products read: on the device, and anywhere */
    uint64_t page_bytes;                     /* the device's part of a page of each kind */
    uint64_t cache_room, spare_room; /* the budget that is left for pages, and of that beyond the reserved ones */
    hearth_error *shortfall;         /* why something heavy stays on the CPU; NULL if nothing does */
    hx_graph rest;                   /* the other nodes, over the graph's own values */
} hx_gpu_placement;

/* Free the placement after a failure too. */
hearth_error *hx_gpu_place_graph(const hx_gpu *gpu, const hx_gpu_job *job, hx_gpu_placement *placement);
void hx_gpu_placement_free(hx_gpu_placement *placement);

/* How many pages the device has room for its part of. */
static inline uint64_t hx_gpu_page_room(const hx_gpu_placement *placement) {
    return placement->page_bytes ? placement->cache_room / placement->page_bytes : UINT64_MAX;
}

#endif
