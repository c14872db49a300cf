/* Steps on one row. The last, partial vector takes the same instructions as the others, so an element's bits do not
 * depend on where a row is cut. */
#include <math.h>

#include "kernels/x86/avx2.h"

INLINE __m256i first_lanes(size_t count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

/* `left` is how many elements remain from here. */
INLINE __m256 load_part(const float *address, size_t left) {
    return left >= LANES ? _mm256_loadu_ps(address) : _mm256_maskload_ps(address, first_lanes(left));
}

INLINE void store_part(float *address, size_t left, __m256 vector) {
    if (left >= LANES)
        _mm256_storeu_ps(address, vector);
    else
        _mm256_maskstore_ps(address, first_lanes(left), vector);
}

static void add(const float *a, const float *b, size_t count, float *sum) {
    for (size_t i = 0; i < count; i += LANES)
        store_part(sum + i, count - i, _mm256_add_ps(load_part(a + i, count - i), load_part(b + i, count - i)));
}

static void blend(float *total, float total_scale, const float *part, float part_scale, size_t count) {
    for (size_t i = 0; i < count; i += LANES) {
        __m256 kept = _mm256_mul_ps(load_part(total + i, count - i), _mm256_set1_ps(total_scale));
        store_part(total + i, count - i,
                   _mm256_fmadd_ps(load_part(part + i, count - i), _mm256_set1_ps(part_scale), kept));
    }
}

static void silu_gate(const float *gate, const float *up, size_t count, float *output) {
    for (size_t i = 0; i < count; i += LANES) {
        __m256 x = load_part(gate + i, count - i);
        __m256 divisor = _mm256_add_ps(_mm256_set1_ps(1), exponential(_mm256_sub_ps(_mm256_setzero_ps(), x)));
        store_part(output + i, count - i, _mm256_mul_ps(_mm256_div_ps(x, divisor), load_part(up + i, count - i)));
    }
}

static void rms_norm(const float *row, const float *weight, size_t count, float epsilon, float *output) {
    __m256 sums[4] = {_mm256_setzero_ps(), _mm256_setzero_ps(), _mm256_setzero_ps(), _mm256_setzero_ps()};
    for (size_t start = 0; start < count; start += HX_COUNT(sums) * LANES) {
        UNROLL for (size_t v = 0; v < HX_COUNT(sums); v++) {
            size_t i = HX_MIN(start + v * LANES, count);
            __m256 x = load_part(row + i, count - i);
            sums[v] = _mm256_fmadd_ps(x, x, sums[v]);
        }
    }
    float squares = sum_of_lanes(_mm256_add_ps(_mm256_add_ps(sums[0], sums[1]), _mm256_add_ps(sums[2], sums[3])));
    __m256 scale = _mm256_set1_ps(1 / sqrtf(squares / (float)count + epsilon));
    for (size_t i = 0; i < count; i += LANES) {
        __m256 normalised = _mm256_mul_ps(load_part(row + i, count - i), scale);
        store_part(output + i, count - i, _mm256_mul_ps(normalised, load_part(weight + i, count - i)));
    }
}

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
    kernels->add = add;
    kernels->blend = blend;
    kernels->silu_gate = silu_gate;
    kernels->rms_norm = rms_norm;
    kernels->rotate = rotate;
}
