/* The GPU provider from inside. Everything here needs the device's lock. */
#ifndef HX_PROVIDERS_GPU_GPU_H
#define HX_PROVIDERS_GPU_GPU_H

#include "providers/gpu/provider.h"
#include "providers/gpu/queue.h"

typedef struct hx_gpu_value {
    bool made_on_device, read_on_device, read_on_host;
    uint32_t format;      /* of a weight */
    hx_gpu_matrix matrix; /* a constant has only its `codes` */
    hx_address address;   /* of a value that varies, while `filling` is the provider's */
    uint64_t filling;
} hx_gpu_value;

/* What `allocate` or `allocate_pages` gave. */
typedef struct hx_gpu_block {
    uint8_t *host;
    size_t size;
    hx_page_kind kind; /* HX_PAGE_KINDS for tensors */
    hx_gpu_memory twin;
} hx_gpu_block;

/* A layer's part of a page. On the device a page has only the parts that are used there. */
typedef struct hx_gpu_page_part {
    bool on_device;
    size_t size, device_offset;
} hx_gpu_page_part;

typedef struct hx_gpu_provider {
    hx_provider provider;
    hx_provider_class calls; /* with the driver's name */
    hx_provider *cpu;
    hx_gpu *gpu;
    hx_gpu_queue queue;
    const hx_graph *graph;
    hx_gpu_value *values;
    uint64_t filling; /* counts the fillings of the queue */

    hx_gpu_memory *weights;
    size_t weight_count, weight_capacity;
    uint64_t weight_bytes_in_place, weight_bytes_copied;

    hx_gpu_block *blocks; /* by their host's address */
    size_t block_count, block_capacity;
    const hx_page_layout *pages;
    hx_gpu_page_part *parts; /* by layer */
    size_t device_page_bytes[HX_PAGE_KINDS];
    uint64_t cache_room, cache_bytes; /* what pages may take of the device's memory, and do */
    hx_address *page_tables[HX_PAGE_KINDS];
    size_t page_table_capacities[HX_PAGE_KINDS];
} hx_gpu_provider;

/* weights.c: brings the weights and constants that the device reads to it. */
hearth_error *hx_gpu_load_weights(hx_gpu_provider *self, const hx_weight_source *source);

/* blocks.c */
void *hx_gpu_add_block(hx_gpu_provider *self, hx_page_kind kind, size_t size);
void hx_gpu_remove_block(hx_gpu_provider *self, void *host);
/* NULL for memory that is not the provider's. */
hx_gpu_block *hx_gpu_block_of(const hx_gpu_provider *self, const void *host);
/* Of a tensor in a block of tensors, which gets its twin if it has none. */
hearth_error *hx_gpu_twin_address(hx_gpu_provider *self, hx_gpu_block *block, const void *host, hx_address *address);
/* 0 for what is no page. */
hx_address hx_gpu_page_address(const hx_gpu_provider *self, const void *page);
/* Either side, or both, may be a whole page. */
hearth_error *hx_gpu_move(hx_gpu_provider *self, void *to, const void *from, size_t size);

/* One node about to become launches. Its shape rule has accepted it, and its operands have their addresses. */
typedef struct hx_gpu_call {
    hx_gpu_provider *self;
    const hx_node *node;
    const hx_run *run;
    hx_address *page_tables; /* by kind; 0 until this filling has sent it */
} hx_gpu_call;

/* launches.c and attention.c */
hearth_error *hx_gpu_launch_node(const hx_gpu_call *call);
hearth_error *hx_gpu_launch_attention(const hx_gpu_call *call);

/* NULL for an absent optional input. */
static inline const hx_tensor *hx_gpu_input(const hx_gpu_call *call, size_t index) {
    return hx_node_input(call->node, call->run->tensors, index);
}

static inline const hx_tensor *hx_gpu_operand(const hx_gpu_call *call, size_t index) {
    return &call->run->tensors[call->node->inputs[index]];
}

static inline const hx_tensor *hx_gpu_output(const hx_gpu_call *call) {
    return &call->run->tensors[call->node->outputs[0]];
}

/* 0 for an absent optional input. */
static inline hx_address hx_gpu_from(const hx_gpu_call *call, size_t index) {
    if (!hx_gpu_input(call, index))
        return 0;
    hx_value_id id = call->node->inputs[index];
    const hx_gpu_value *value = &call->self->values[id];
    return hx_value_varies(&call->self->graph->values[id]) ? value->address : value->matrix.codes;
}

static inline hx_address hx_gpu_to(const hx_gpu_call *call, size_t index) {
    return call->self->values[call->node->outputs[index]].address;
}

/* For a kernel with a lane for each. */
static inline size_t hx_gpu_groups_for(size_t items) {
    return hx_divide_up(items, HX_LANES);
}

#endif
