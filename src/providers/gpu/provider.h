/* The GPU provider runs a placement: its nodes on a device, whatever the driver, and the others on a CPU provider.
 *
 * Tensors keep the host's addresses. Memory from `allocate` is the device's own where the two share memory, and else
 * has a twin there, to and from which only the values that cross are copied. Any other memory is copied at each use. */
#ifndef HX_PROVIDERS_GPU_PROVIDER_H
#define HX_PROVIDERS_GPU_PROVIDER_H

#include "exec/provider.h"
#include "providers/gpu/placement.h"

typedef struct hx_gpu_counts {
    uint64_t weight_bytes_in_place, weight_bytes_copied; /* by `prepare`, with the constants */
    uint64_t bytes_copied, submissions, recordings;      /* since */
} hx_gpu_counts;

/* `cpu` outlives it, and is ready to run the placement's rest. So do the job's graph and pages. */
hearth_error *hx_gpu_provider_create(hx_gpu *gpu, hx_provider *cpu, const hx_gpu_job *job,
                                     const hx_gpu_placement *placement, hx_provider **provider);
hx_gpu_counts hx_gpu_counts_of(hx_provider *provider);

/* Runs a few small problems on the device and on a provider of the `cpu` class, among them some rows of a weight in
 * each encoding that the placement has. The error says what differed. A device tries nothing twice. */
hearth_error *hx_gpu_self_check(hx_gpu *gpu, const hx_provider_class *cpu, const hx_gpu_job *job,
                                const hx_gpu_placement *placement);

#endif
