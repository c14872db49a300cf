/* Helpers for the AVX-512 kernels, which may use its F, BW, DQ, VL and VNNI parts. A panel's 16 rows are one vector. */
#ifndef HX_KERNELS_X86_AVX512_H
#define HX_KERNELS_X86_AVX512_H

#include "kernels/x86/avx2.h"

enum { WIDE_LANES = 16 };

/* `left` is how many elements remain from here. */
INLINE __mmask16 first_wide_lanes(size_t left) {
    return left >= WIDE_LANES ? 0xFFFF : (__mmask16)((1U << left) - 1);
}

INLINE __m512 load_wide_part(const float *address, size_t left) {
    return left >= WIDE_LANES ? _mm512_loadu_ps(address) : _mm512_maskz_loadu_ps(first_wide_lanes(left), address);
}

INLINE void store_wide_part(float *address, size_t left, __m512 vector) {
    if (left >= WIDE_LANES)
        _mm512_storeu_ps(address, vector);
    else
        _mm512_mask_storeu_ps(address, first_wide_lanes(left), vector);
}

INLINE __m512i broadcast_word(const void *address) {
    int32_t word;
    memcpy(&word, address, sizeof word);
    return _mm512_set1_epi32(word);
}

/* sums += four unsigned bytes . four signed ones, in each lane. Given the intrinsic, GCC copies the sums each time. */
INLINE __m512i add_byte_dots(__m512i sums, __m512i unsigned_bytes, __m512i signed_bytes) {
#ifdef HX_EMULATED_VECTORS
    return _mm512_dpbusd_epi32(sums, unsigned_bytes, signed_bytes);
#else
    __asm__ volatile("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(unsigned_bytes), "v"(signed_bytes));
    return sums;
#endif
}

/* Sixteen elements of a float array of any type. */
INLINE __m512 load_wide_floats(hx_type type, const void *array, size_t index) {
    if (type == HX_F32)
        return _mm512_loadu_ps((const float *)array + index);
    __m256i halves = load_bytes((const uint16_t *)array + index);
    if (type == HX_F16)
        return _mm512_cvtph_ps(halves);
    return _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_cvtepu16_epi32(halves), 16));
}

INLINE __m512 wide_polynomial(const float *coefficients, size_t count, __m512 x) {
    __m512 sum = _mm512_set1_ps(coefficients[0]);
    UNROLL for (size_t i = 1; i < count; i++) {
        sum = _mm512_fmadd_ps(sum, x, _mm512_set1_ps(coefficients[i]));
    }
    return sum;
}

/* As `exponential`. */
INLINE __m512 wide_exponential(__m512 x) {
    __mmask16 remains = _mm512_cmp_ps_mask(x, _mm512_set1_ps(-80), _CMP_NLT_UQ);
    x = _mm512_min_ps(_mm512_set1_ps(88), x);
    __m512 n = _mm512_roundscale_ps(_mm512_mul_ps(x, _mm512_set1_ps(1.44269504F)), _MM_FROUND_NO_EXC);
    __m512 r = _mm512_fnmadd_ps(n, _mm512_set1_ps(0x1.62e4p-1F), x);
    r = _mm512_maskz_fnmadd_ps(remains, n, _mm512_set1_ps(0x1.7f7d1cp-20F), r);
    return _mm512_maskz_scalef_ps(remains, wide_polynomial(exponential_series, HX_COUNT(exponential_series), r), n);
}

#endif
