/* Which nodes the kernels can run, as far as a graph tells before it has shapes. */
#ifndef HX_PROVIDERS_GPU_SUPPORT_H
#define HX_PROVIDERS_GPU_SUPPORT_H

#include "providers/gpu/placement.h"

/* Kernels index a tensor by 32 bits, and some drivers take those as signed bytes. */
#define HX_GPU_LARGEST_TENSOR ((size_t)INT32_MAX)

/* Marks the values that are sure to be F32. */
void hx_gpu_find_floats(const hx_graph *graph, bool *is_float);
/* Why the device cannot run the node, or NULL. */
hearth_error *hx_gpu_check_node(const hx_gpu *gpu, const hx_gpu_job *job, const bool *is_float, const hx_node *node);
/* Whether a kernel reads that input, or only the host does. */
bool hx_gpu_reads_input(const hx_node *node, size_t index);
/* Whether running it on the CPU is a fallback worth telling. */
bool hx_gpu_is_heavy(const hx_graph *graph, const hx_node *node);

#endif
