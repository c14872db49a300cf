/* Steps on one row, eight values at a time. */
#include "kernels/x86/avx2_vector.h"

#define vector_sum sum_of_lanes
#define vector_polynomial polynomial
#define vector_exponential exponential

INLINE vector first_of(vector x, size_t count) {
    return _mm256_and_ps(x, _mm256_castsi256_ps(first_lanes(count)));
}

INLINE vector where_less(vector a, vector b, vector then, vector otherwise) {
    return _mm256_blendv_ps(otherwise, then, _mm256_cmp_ps(a, b, _CMP_LT_OQ));
}

#include "kernels/vector/rows.h"

/* Four angles, each in two neighbouring lanes. */
INLINE __m256 load_doubled(const float *angles, size_t left) {
    return _mm256_permutevar8x32_ps(load_part(angles, left), _mm256_setr_epi32(0, 0, 1, 1, 2, 2, 3, 3));
}

static void rotate(const float *head, const float *cosines, const float *sines, size_t pairs, bool adjacent,
                   float *output) {
    for (size_t i = 0; i < pairs; i += adjacent ? LANES / 2 : LANES) {
        size_t left = pairs - i;
        if (adjacent) {
            __m256 both = load_part(head + 2 * i, 2 * left);
            __m256 straight = _mm256_mul_ps(both, load_doubled(cosines + i, left));
            __m256 crossed = _mm256_mul_ps(_mm256_permute_ps(both, 0xB1), load_doubled(sines + i, left));
            store_part(output + 2 * i, 2 * left, _mm256_addsub_ps(straight, crossed));
        } else {
            __m256 x = load_part(head + i, left), y = load_part(head + pairs + i, left);
            __m256 cosine = load_part(cosines + i, left), sine = load_part(sines + i, left);
            store_part(output + i, left, _mm256_sub_ps(_mm256_mul_ps(x, cosine), _mm256_mul_ps(y, sine)));
            store_part(output + pairs + i, left, _mm256_add_ps(_mm256_mul_ps(y, cosine), _mm256_mul_ps(x, sine)));
        }
    }
}

void hx_install_avx2_elementwise(hx_kernels *kernels) {
    install_row_steps(kernels);
    kernels->rotate = rotate;
}
