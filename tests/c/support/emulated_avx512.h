/* Comes before each AVX-512 or AVX-VNNI source, so that it builds for a CPU with only AVX2. It adds what SIMDe 0.7.4
 * lacks. */
#ifndef TESTS_SUPPORT_EMULATED_AVX512_H
#define TESTS_SUPPORT_EMULATED_AVX512_H
#pragma GCC system_header

#define HX_EMULATED_VECTORS
#define SIMDE_ENABLE_NATIVE_ALIASES
#define SIMDE_NO_INLINE
#include <immintrin.h>
#include <simde/x86/avx512.h>
#include <string.h>

#define __m512 simde__m512
#define __m512i simde__m512i

/* Defines emulated_NAME, in which `formula` gives lane i of the result from the lanes x of the argument. */
#define BY_LANE(name, result_type, result_lane, type, lane, formula) \
    static inline result_type emulated_##name(type argument) {       \
        union {                                                      \
            result_type whole;                                       \
            result_lane lanes[16];                                   \
        } result;                                                    \
        lane x[sizeof argument / sizeof(lane)];                      \
        memcpy(x, &argument, sizeof x);                              \
        for (int i = 0; i < 16; i++)                                 \
            result.lanes[i] = formula;                               \
        return result.whole;                                         \
    }

BY_LANE(cvtepi8_epi32, __m512i, int32_t, __m128i, int8_t, x[i])
BY_LANE(cvtepu8_epi32, __m512i, int32_t, __m128i, uint8_t, x[i])
BY_LANE(cvtepi16_epi32, __m512i, int32_t, __m256i, int16_t, x[i])
BY_LANE(cvtepu16_epi32, __m512i, int32_t, __m256i, uint16_t, x[i])
BY_LANE(cvtepi32_ps, __m512, float, __m512i, int32_t, (float)x[i])
BY_LANE(cvtph_ps, __m512, float, __m256i, uint16_t, _cvtsh_ss(x[i]))
BY_LANE(cvtps_epi32, __m512i, int32_t, __m512, float, _mm_cvtss_si32(_mm_set_ss(x[i])))
BY_LANE(zextps256_ps512, __m512, float, __m256, float, i < 8 ? x[i] : 0)

/* Likewise, with `formula` joining lanes a and b. */
#define REDUCTION(name, type, lane, formula)            \
    static inline lane emulated_##name(type argument) { \
        lane x[16];                                     \
        memcpy(x, &argument, sizeof x);                 \
        for (int half = 8; half; half /= 2)             \
            for (int i = 0; i < half; i++) {            \
                lane a = x[i], b = x[i + half];         \
                x[i] = formula;                         \
            }                                           \
        return x[0];                                    \
    }

REDUCTION(reduce_add_epi32, __m512i, int32_t, (int32_t)((uint32_t)a + (uint32_t)b))
REDUCTION(reduce_max_epi32, __m512i, int32_t, a > b ? a : b)
REDUCTION(reduce_add_ps, __m512, float, a + b)
REDUCTION(reduce_max_ps, __m512, float, a > b ? a : b)
REDUCTION(reduce_min_ps, __m512, float, a < b ? a : b)

/* Touches no memory outside the mask. */
static inline void *copy_lanes(void *to, const void *from, uint64_t mask, size_t size) {
    for (size_t at = 0; mask; mask >>= 1, at += size)
        if (mask & 1)
            memcpy((char *)to + at, (const char *)from + at, size);
    return to;
}

#define MASKED_LOAD(type, others, mask, address, size) (*(type *)copy_lanes((type[]){others}, address, mask, size))

/* SIMDe's own rounds twice. */
static inline __m512 emulated_fmadd_ps(__m512 a, __m512 b, __m512 c) {
    for (int half = 0; half < 2; half++)
        ((__m256_u *)&c)[half] =
            _mm256_fmadd_ps(((__m256_u *)&a)[half], ((__m256_u *)&b)[half], ((__m256_u *)&c)[half]);
    return c;
}

#undef _mm512_madd_epi16 /* its alias takes the wrong arguments */
#define _mm512_madd_epi16 simde_mm512_madd_epi16
#undef _mm512_fmadd_ps
#undef _mm512_fnmadd_ps
#define _mm512_fmadd_ps emulated_fmadd_ps
#define _mm512_fnmadd_ps(a, b, c) emulated_fmadd_ps(_mm512_mul_ps(a, _mm512_set1_ps(-1)), b, c)
#define _mm512_maskz_fnmadd_ps(mask, a, b, c) _mm512_maskz_mov_ps(mask, _mm512_fnmadd_ps(a, b, c))
#define _mm512_cvtepi8_epi32 emulated_cvtepi8_epi32
#define _mm512_cvtepu8_epi32 emulated_cvtepu8_epi32
#define _mm512_cvtepi16_epi32 emulated_cvtepi16_epi32
#define _mm512_cvtepu16_epi32 emulated_cvtepu16_epi32
#define _mm512_cvtepi32_ps emulated_cvtepi32_ps
#define _mm512_cvtph_ps emulated_cvtph_ps
#define _mm512_cvtps_epi32 emulated_cvtps_epi32
#define _mm512_zextps256_ps512 emulated_zextps256_ps512
#define _mm512_reduce_add_epi32 emulated_reduce_add_epi32
#define _mm512_reduce_max_epi32 emulated_reduce_max_epi32
#define _mm512_reduce_add_ps emulated_reduce_add_ps
#define _mm512_reduce_max_ps emulated_reduce_max_ps
#define _mm512_reduce_min_ps emulated_reduce_min_ps
#define _mm512_mask_loadu_ps(others, mask, address) MASKED_LOAD(__m512, others, mask, address, 4)
#define _mm512_maskz_loadu_ps(mask, address) MASKED_LOAD(__m512, _mm512_setzero_ps(), mask, address, 4)
#define _mm512_maskz_loadu_epi8(mask, address) MASKED_LOAD(__m512i, _mm512_setzero_si512(), mask, address, 1)
#define _mm_maskz_loadu_epi8(mask, address) MASKED_LOAD(__m128i, _mm_setzero_si128(), mask, address, 1)
#define _mm512_mask_storeu_ps(address, mask, x) (void)copy_lanes(address, (__m512[]){x}, mask, 4)
#define _mm512_mask_storeu_epi8(address, mask, x) (void)copy_lanes(address, (__m512i[]){x}, mask, 1)

#endif
