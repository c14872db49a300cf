/* The kernels in which each lane makes its own elements. */
#ifndef HX_PROVIDERS_GPU_KERNELS_ELEMENTS_H
#define HX_PROVIDERS_GPU_KERNELS_ELEMENTS_H

#include "providers/gpu/kernels/common.h"

FUNCTION void run_copy(hx_copy_arguments job, invocation self) {
    UNROLLED for (uint turn = 0U; turn < HX_COPIES_PER_LANE; turn++) {
        uint at = (self.group * HX_COPIES_PER_LANE + turn) * HX_LANES + self.lane;
        uint row = at / job.width, column = at % job.width;
        if (row < job.rows) {
            uint source_row = is_absent(job.indices) ? row : load_word(job.indices, row);
            store_word(job.target, row * job.target_stride + column,
                       load_word(job.source, source_row * job.source_stride + column));
        }
    }
}

FUNCTION void run_map(hx_map_arguments job, invocation self) {
    uint at = thread_of(self);
    if (at >= job.count)
        return;
    float value = capped(activated(load_float(job.x, at), job.activation) * job.factor, job.cap);
    store_float(job.result, at, times_and_plus(value, job.factors, job.terms, at));
}

FUNCTION void run_broadcast(hx_broadcast_arguments job, invocation self) {
    uint at = thread_of(self), rest = at, first_at = 0U, second_at = 0U;
    if (at >= job.count)
        return;
    UNROLLED for (uint axis = 0U; axis < HX_GPU_RANK; axis++) {
        if (axis < job.rank) {
            first_at += rest % job.sizes[axis] * job.first_steps[axis];
            second_at += rest % job.sizes[axis] * job.second_steps[axis];
            rest /= job.sizes[axis];
        }
    }
    float a = load_float(job.first, first_at), b = load_float(job.second, second_at);
    store_float(job.result, at,
                self.variant == HX_GPU_ADD        ? a + b
                : self.variant == HX_GPU_SUBTRACT ? a - b
                : self.variant == HX_GPU_MULTIPLY ? a * b
                                                  : a / b);
}

#endif
