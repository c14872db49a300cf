/* Steps on one row, sixteen values at a time. */
#include "kernels/x86/avx512_vector.h"

#define vector_sum _mm512_reduce_add_ps
#define vector_polynomial wide_polynomial
#define vector_exponential wide_exponential

INLINE vector first_of(vector x, size_t count) {
    return _mm512_maskz_mov_ps(first_wide_lanes(count), x);
}

INLINE vector where_less(vector a, vector b, vector then, vector otherwise) {
    return _mm512_mask_blend_ps(_mm512_cmp_ps_mask(a, b, _CMP_LT_OQ), otherwise, then);
}

#include "kernels/vector/rows.h"

static float exponentiate(float *scores, size_t count, float *max) {
    vector largest = V(set1)(-INFINITY), sums = V(setzero)();
    for (size_t i = 0; i < count; i += (size_t)2 * WIDE_LANES)
        largest = V(max)(V(max)(V(loadu)(scores + i), V(loadu)(scores + i + WIDE_LANES)), largest);
    *max = V(reduce_max)(largest);
    largest = V(set1)(*max);
    for (size_t i = 0; i < count; i += WIDE_LANES) {
        vector weights = wide_exponential(V(sub)(V(loadu)(scores + i), largest));
        V(storeu)(scores + i, weights);
        sums = V(add)(sums, weights);
    }
    return V(reduce_add)(sums);
}

void hx_install_avx512_elementwise(hx_kernels *kernels) {
    install_row_steps(kernels);
    kernels->exponentiate = exponentiate;
}
