/* A device's share of one graph, from choosing it to running it. */
#ifndef HX_PROVIDERS_GPU_SHARE_H
#define HX_PROVIDERS_GPU_SHARE_H

#include "providers/gpu/provider.h"

/* Zeroed, the CPU has it all. */
typedef struct hx_gpu_share {
    hx_gpu *gpu;
    hx_gpu_job job;
    hx_gpu_placement placement;
    hx_provider *provider; /* once it is loaded */
} hx_gpu_share;

/* Places the graph within `device_memory`, which sets the job's budget. Unless `cpu` is NULL, the device then checks
 * itself against a provider of that class. Free the share after a failure too. */
hearth_error *hx_gpu_share_plan(hx_gpu *gpu, const hearth_options *options, hx_gpu_job job,
                                const hx_provider_class *cpu, hx_gpu_share *share);
/* Brings the weights to the device. `cpu` is to run the placement's rest. */
hearth_error *hx_gpu_share_load(hx_gpu_share *share, hx_provider *cpu, const hx_weight_source *source);
/* All 0 before it is loaded. */
hx_gpu_counts hx_gpu_share_counts(const hx_gpu_share *share);
void hx_gpu_share_free(hx_gpu_share *share);

#endif
