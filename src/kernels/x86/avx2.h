/* Helpers for the AVX2 kernels. */
#ifndef HX_KERNELS_X86_AVX2_H
#define HX_KERNELS_X86_AVX2_H

#include <immintrin.h>
#include <string.h>

#include "kernels/vector/common.h"

enum { LANES = 8 };

INLINE __m256i load_bytes(const void *address) {
    return _mm256_loadu_si256((const __m256i *)address);
}

INLINE __m128i load_16_bytes(const void *address) {
    return _mm_loadu_si128((const __m128i *)address);
}

INLINE __m256i broadcast_4_bytes(const void *address) {
    int32_t word;
    memcpy(&word, address, sizeof word);
    return _mm256_set1_epi32(word);
}

/* Leaves a sum in its register. GCC copies pinned sums at each step, and a tile is bound by its count of
 * instructions. */
#ifdef HX_EMULATED_VECTORS
#define ADD_32(sums, terms) ((sums) = _mm256_add_epi32(sums, terms))
#else
#define ADD_32(sums, terms) __asm__ volatile("vpaddd %1, %0, %0" : "+x"(sums) : "x"(terms))
#endif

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

/* Eight elements of a float array of any type. */
INLINE __m256 load_floats(hx_type type, const void *array, size_t index) {
    if (type == HX_F32)
        return _mm256_loadu_ps((const float *)array + index);
    __m128i halves = load_16_bytes((const uint16_t *)array + index);
    if (type == HX_F16)
        return _mm256_cvtph_ps(halves);
    return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_cvtepu16_epi32(halves), 16));
}

INLINE float sum_of_lanes(__m256 vector) {
    __m128 half = _mm_add_ps(_mm256_castps256_ps128(vector), _mm256_extractf128_ps(vector, 1));
    half = _mm_add_ps(half, _mm_movehl_ps(half, half));
    return _mm_cvtss_f32(_mm_add_ss(half, _mm_movehdup_ps(half)));
}

INLINE void store_dot_block(hx_dot_block *block, __m256i bytes, float scale) {
    __m256i sums = _mm256_sad_epu8(_mm256_xor_si256(bytes, _mm256_set1_epi8(INT8_MIN)), _mm256_setzero_si256());
    sums = _mm256_sub_epi32(_mm256_set1_epi32(16 * 128), _mm256_add_epi32(sums, _mm256_shuffle_epi32(sums, 0x4E)));
    int first = _mm256_extract_epi32(sums, 0), second = _mm256_extract_epi32(sums, 4);
    _mm256_storeu_si256((__m256i *)block->values, bytes);
    block->negated_half_sums[0] = (int16_t)first;
    block->negated_half_sums[1] = (int16_t)second;
    block->sum_by_minus_8 = 8 * (first + second);
    block->sum_by_minus_128 = 128 * (first + second);
    block->scale = scale;
    block->sum = scale * (float)-(first + second);
}

/* The highest power's coefficient comes first. */
INLINE __m256 polynomial(const float *coefficients, size_t count, __m256 x) {
    __m256 sum = _mm256_set1_ps(coefficients[0]);
    UNROLL for (size_t i = 1; i < count; i++) {
        sum = _mm256_fmadd_ps(sum, x, _mm256_set1_ps(coefficients[i]));
    }
    return sum;
}

/* exp(x) within 2e-7; exactly 0 below -80, so that no product with it is subnormal; exp(88) above that. */
INLINE __m256 exponential(__m256 x) {
    __m256 vanishes = _mm256_cmp_ps(x, _mm256_set1_ps(-80), _CMP_LT_OQ);
    x = _mm256_min_ps(_mm256_set1_ps(88), x);
    /* x = n ln 2 + r. Adding 1.5 * 2^23 rounds n, and leaves it in the low bits. */
    __m256 shifted = _mm256_fmadd_ps(x, _mm256_set1_ps(1.44269504F), _mm256_set1_ps(0x1.8p23F + 127));
    __m256 n = _mm256_sub_ps(shifted, _mm256_set1_ps(0x1.8p23F + 127));
    __m256 r = _mm256_fnmadd_ps(n, _mm256_set1_ps(0x1.62e4p-1F), x);
    r = _mm256_fnmadd_ps(n, _mm256_set1_ps(0x1.7f7d1cp-20F), r);
    __m256 series = polynomial(exponential_series, HX_COUNT(exponential_series), r);
    __m256 power = _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(shifted), 23));
    return _mm256_andnot_ps(vanishes, _mm256_mul_ps(series, power));
}

#endif
