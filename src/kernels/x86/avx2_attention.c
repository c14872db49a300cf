/* Attention over one tile. */
#include <math.h>

#include "kernels/x86/avx2_vector.h"
#include "tensor/half.h"

enum { MOST_ROWS = 3 };

INLINE __m256 load_stored(hx_type type, const uint8_t *array, size_t index, __attribute__((unused)) size_t width) {
    return type == HX_I8 ? _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64((const __m128i *)(array + index))))
                         : load_floats(type, array, index);
}

#include "kernels/vector/attention.h"

INLINE __m128i clamped_f16(const float *values) {
    __m256 clamped = _mm256_min_ps(_mm256_set1_ps(HX_F16_MAX), _mm256_loadu_ps(values));
    return _mm256_cvtps_ph(_mm256_max_ps(_mm256_set1_ps(-HX_F16_MAX), clamped), _MM_FROUND_TO_NEAREST_INT);
}

static void store_f16(const float *key, const float *value, size_t head_size, size_t position, void *key_tile,
                      void *value_tile) {
    for (size_t start = 0; start < head_size; start += LANES) {
        uint16_t keys[LANES];
        _mm_storeu_si128((__m128i *)keys, clamped_f16(key + start));
        UNROLL for (size_t i = 0; i < LANES; i++) {
            ((uint16_t *)key_tile)[(start + i) * HX_TILE_POSITIONS + position] = keys[i];
        }
        _mm_storeu_si128((__m128i *)((uint16_t *)value_tile + position * head_size + start),
                         clamped_f16(value + start));
    }
}

static void spread(float *head, size_t head_size) {
    size_t part = head_size & -head_size;
    __m256 scale = _mm256_set1_ps(1 / sqrtf((float)part));
    for (float *at = head; at < head + head_size; at += LANES) {
        __m256 x = _mm256_mul_ps(_mm256_loadu_ps(at), scale);
        x = _mm256_fmadd_ps(x, _mm256_setr_ps(1, -1, 1, -1, 1, -1, 1, -1), _mm256_permute_ps(x, 0xB1));
        x = _mm256_fmadd_ps(x, _mm256_setr_ps(1, 1, -1, -1, 1, 1, -1, -1), _mm256_permute_ps(x, 0x4E));
        x = _mm256_fmadd_ps(x, _mm256_setr_ps(1, 1, 1, 1, -1, -1, -1, -1), _mm256_permute2f128_ps(x, x, 1));
        _mm256_storeu_ps(at, x);
    }
    for (size_t half = LANES; half < part; half *= 2)
        for (float *pairs = head; pairs < head + head_size; pairs += 2 * half)
            for (float *at = pairs; at < pairs + half; at += LANES) {
                __m256 first = _mm256_loadu_ps(at), second = _mm256_loadu_ps(at + half);
                _mm256_storeu_ps(at, _mm256_add_ps(first, second));
                _mm256_storeu_ps(at + half, _mm256_sub_ps(first, second));
            }
}

static float exponentiate(float *scores, size_t count, float *max) {
    __m256 largest = _mm256_set1_ps(-INFINITY), sums = _mm256_setzero_ps();
    for (size_t i = 0; i < count; i += (size_t)2 * LANES)
        largest =
            _mm256_max_ps(_mm256_max_ps(_mm256_loadu_ps(scores + i), _mm256_loadu_ps(scores + i + LANES)), largest);
    largest = _mm256_max_ps(largest, _mm256_permute2f128_ps(largest, largest, 1));
    largest = _mm256_max_ps(largest, _mm256_permute_ps(largest, 0x4E));
    largest = _mm256_max_ps(largest, _mm256_permute_ps(largest, 0xB1));
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i += LANES) {
        __m256 weights = exponential(_mm256_sub_ps(_mm256_loadu_ps(scores + i), largest));
        _mm256_storeu_ps(scores + i, weights);
        sums = _mm256_add_ps(sums, weights);
    }
    *max = _mm256_cvtss_f32(largest);
    return sum_of_lanes(sums);
}

void hx_install_avx2_attention(hx_kernels *kernels) {
    install_tile_products(kernels);
    kernels->cache[HX_F16].store = store_f16;
    kernels->cache[HX_I8].spread = spread;
    kernels->exponentiate = exponentiate;
}
