/* A provider runs graphs on one kind of device. An instance serves one graph. Once that is prepared, any number of
 * threads may call it. */
#ifndef HX_EXEC_PROVIDER_H
#define HX_EXEC_PROVIDER_H

#include "exec/page_layout.h"

typedef struct hx_provider {
    const struct hx_provider_class *calls;
    struct hx_profile *profile; /* NULL unless hx_provider_run is to time its nodes */
} hx_provider;

/* Where a graph's weights are read from. */
typedef struct hx_weight_source {
    uint64_t fingerprint; /* changes whenever their bytes do; 0 if nothing vouches for that */
    /* Optional. Hears that a range has been read for the last time. */
    void (*done_with)(const void *context, const void *start, size_t size);
    const void *context;
    bool stays; /* it outlives the provider, which may go on reading it */
} hx_weight_source;

/* A decoder's step decodes if no sequence brings more than one token. */
typedef enum hx_phase { HX_PHASE_GRAPH, HX_PHASE_PROMPT, HX_PHASE_DECODE, HX_PHASE_COUNT } hx_phase;

/* What one run of a graph works on. */
typedef struct hx_run {
    hx_tensor *tensors; /* by value */
    const hx_cache_view *cache;
    /* For an operator without a shape rule: gives an output whose type and shape it has set its memory. */
    hearth_error *(*allocate)(struct hx_run *run, hx_value_id output);
    hx_arena *strings; /* holds the bytes of the strings that operators make */
    hx_phase phase;
    const hx_value_id *result;    /* NULL, or a value that will be downloaded although the prepared graph keeps it */
    struct hx_block_store *store; /* NULL, or whose budget an operator's working memory must fit too */
} hx_run;

typedef struct hx_provider_class {
    const char *name;
    /* Probes the device; the error says why it cannot be used. The options outlive the provider. */
    hearth_error *(*create)(const hearth_options *options, hx_provider **provider);
    /* Takes the weights into the provider's own form. The graph outlives the provider, but the source need not. */
    hearth_error *(*prepare)(hx_provider *provider, const hx_graph *graph, const hx_weight_source *source);

    /* The host's memory, aligned to 64 bytes. Of what a run computes, only the graph's outputs are sure to be in it. */
    void *(*allocate)(hx_provider *provider, size_t size);
    /* NULL if `allocate` serves. These pages may lie on a device: only the next four calls reach them, each whole. */
    void *(*allocate_pages)(hx_provider *provider, hx_page_kind kind, size_t count);
    void (*release)(hx_provider *provider, void *memory, size_t size);
    hearth_error *(*upload)(hx_provider *provider, void *memory, const void *host, size_t size);
    hearth_error *(*copy)(hx_provider *provider, void *to, const void *from, size_t size);
    /* Waits for the runs before it. */
    hearth_error *(*download)(hx_provider *provider, void *host, const void *memory, size_t size);

    /* Runs the nodes in order. Their outputs have shapes and memory, unless they have no shape rule. A node that reads
     * no weight may run before `prepare`, which is how constants are folded. */
    hearth_error *(*run)(hx_provider *provider, const hx_node *nodes, size_t count, hx_run *run);
    void (*destroy)(hx_provider *provider);
} hx_provider_class;

#endif
