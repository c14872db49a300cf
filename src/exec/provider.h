/* A provider runs graphs on one kind of device. An instance serves one graph, and one thread at a time, except that
 * `allocate` and `release` may be called during a run. */
#ifndef HX_EXEC_PROVIDER_H
#define HX_EXEC_PROVIDER_H

#include "exec/page_layout.h"

typedef struct hx_provider {
    const struct hx_provider_class *calls;
} hx_provider;

/* Where a graph's weights are read from. */
typedef struct hx_weight_source {
    uint64_t fingerprint; /* changes whenever their bytes do; 0 if nothing vouches for that */
    /* Hears that a range has been read for the last time. */
    void (*done_with)(const void *context, const void *start, size_t size);
    const void *context;
} hx_weight_source;

typedef struct hx_provider_class {
    const char *name;
    /* Probes the device; the error says why it cannot be used. The options outlive the provider. */
    hearth_error *(*create)(const hearth_options *options, hx_provider **provider);
    /* Takes the weights into the provider's own form. The graph outlives the provider, but the source need not. */
    hearth_error *(*prepare)(hx_provider *provider, const hx_graph *graph, const hx_weight_source *source);

    /* The device's memory, aligned to 64 bytes. The host may offset its addresses but not read through them. */
    void *(*allocate)(hx_provider *provider, size_t size);
    void (*release)(hx_provider *provider, void *memory, size_t size);
    hearth_error *(*upload)(hx_provider *provider, void *memory, const void *host, size_t size);
    /* Waits for the runs before it. */
    hearth_error *(*download)(hx_provider *provider, void *host, const void *memory, size_t size);

    /* Runs nodes `first` up to `end` on the tensors of a plan. */
    hearth_error *(*run)(hx_provider *provider, const hx_tensor *tensors, size_t first, size_t end,
                         const hx_cache_view *cache);
    void (*destroy)(hx_provider *provider);
} hx_provider_class;

#endif
