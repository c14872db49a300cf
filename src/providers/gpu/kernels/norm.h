/* RMS and layer norms, with a group for each row. */
#ifndef HX_PROVIDERS_GPU_KERNELS_NORM_H
#define HX_PROVIDERS_GPU_KERNELS_NORM_H

#include "providers/gpu/kernels/common.h"

SHARED float lane_terms[HX_LANES];

FUNCTION float sum_of_lanes(float term, uint lane) {
    float sum = 0.0F;
    lane_terms[lane] = term;
    barrier();
    for (uint i = 0U; i < HX_LANES; i++)
        sum += lane_terms[i];
    barrier();
    return sum;
}

FUNCTION void run_norm(hx_norm_arguments job, invocation self) {
    uint start = self.group * job.width;
    float mean = 0.0F, squares = 0.0F;
    if (self.group >= job.rows)
        return;
    if (self.variant == HX_GPU_LAYER_NORM) {
        for (uint i = self.lane; i < job.width; i += HX_LANES)
            mean += load_float(job.x, start + i);
        mean = sum_of_lanes(mean, self.lane) / to_float(job.width);
    }
    for (uint i = self.lane; i < job.width; i += HX_LANES) {
        float value = load_float(job.x, start + i) - mean;
        squares += value * value;
    }
    float factor = 1.0F / sqrtf(sum_of_lanes(squares, self.lane) / to_float(job.width) + job.epsilon);
    for (uint i = self.lane; i < job.width; i += HX_LANES)
        store_float(job.result, start + i,
                    times_and_plus((load_float(job.x, start + i) - mean) * factor, job.scale, job.bias, i));
}

#endif
