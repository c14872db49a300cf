#ifndef HX_PROVIDERS_CPU_TENSOR_OPERATORS_H
#define HX_PROVIDERS_CPU_TENSOR_OPERATORS_H

#include "providers/cpu/tensor/walk.h"

hx_cpu_operator hx_cpu_unary, hx_cpu_binary, hx_cpu_where, hx_cpu_cast;
hx_cpu_operator hx_cpu_view, hx_cpu_shape, hx_cpu_transpose, hx_cpu_concat, hx_cpu_split, hx_cpu_slice, hx_cpu_expand,
    hx_cpu_tile, hx_cpu_pad, hx_cpu_triangle, hx_cpu_range;
hx_cpu_operator hx_cpu_gather, hx_cpu_scatter, hx_cpu_one_hot, hx_cpu_non_zero, hx_cpu_unique;
hx_cpu_operator hx_cpu_reduce, hx_cpu_running_sum, hx_cpu_softmax, hx_cpu_layer_norm, hx_cpu_arg_best, hx_cpu_top_k;
hx_cpu_operator hx_cpu_matmul;
hx_cpu_operator hx_cpu_fourier, hx_cpu_resize, hx_cpu_grid_sample, hx_cpu_region_align, hx_cpu_suppress_boxes;

/* The first lane becomes a function of the other two, and may be one of them. The context is an hx_binary. */
hx_lane_visitor hx_combine_lanes;
/* Likewise for tensors, which are broadcast to the result. */
void hx_combine_tensors(const hx_cpu *cpu, hx_binary function, const hx_tensor *result, const hx_tensor *a,
                        const hx_tensor *b);

/* What a reduction of real numbers gives. */
double hx_reduce_reals(hx_reduction function, const double *values, size_t count);

/* The weight of an element at this distance from a linear or a cubic sample. */
double hx_interpolation_weight(hx_interpolation interpolation, double cubic_slope, double distance);

static inline const hx_tensor_attributes *hx_tensor_attributes_of(const hx_cpu_call *call) {
    return &call->node->attributes.tensor;
}

#endif
