/* Steps on one row, four values at a time. */
#include "kernels/arm/neon.h"

#define vector_sum vaddvq_f32

INLINE vector first_of(vector x, size_t count) {
    return where_less((vector){0, 1, 2, 3}, vdupq_n_f32((float)count), x, vdupq_n_f32(0));
}

#include "kernels/vector/delta.h"
#include "kernels/vector/rows.h"

static void rotate(const float *head, const float *cosines, const float *sines, size_t pairs, bool adjacent,
                   float *output) {
    for (size_t i = 0; i < pairs; i += VECTOR_LANES) {
        /* The two vectors that hold four pairs. */
        size_t left = pairs - i, first_left = adjacent ? 2 * left : left;
        size_t first = adjacent ? 2 * i : i, second = first + (adjacent ? HX_MIN(VECTOR_LANES, first_left) : pairs);
        size_t second_left = 2 * pairs - second;
        vector a = load_part(head + first, first_left), b = load_part(head + second, second_left);
        vector x = adjacent ? vuzp1q_f32(a, b) : a, y = adjacent ? vuzp2q_f32(a, b) : b;
        vector cosine = load_part(cosines + i, left), sine = load_part(sines + i, left);
        a = vsubq_f32(vmulq_f32(x, cosine), vmulq_f32(y, sine));
        b = vaddq_f32(vmulq_f32(y, cosine), vmulq_f32(x, sine));
        store_part(output + first, first_left, adjacent ? vzip1q_f32(a, b) : a);
        store_part(output + second, second_left, adjacent ? vzip2q_f32(a, b) : b);
    }
}

void hx_install_neon_elementwise(hx_kernels *kernels) {
    install_row_steps(kernels);
    kernels->rotate = rotate;
    kernels->delta_step = delta_step;
}
