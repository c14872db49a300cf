/* Helpers for the NEON kernels, under the names that kernels/vector expects. A panel's 16 rows are four vectors. */
#ifndef HX_KERNELS_ARM_NEON_H
#define HX_KERNELS_ARM_NEON_H

#include <arm_neon.h>

#include "kernels/levels.h"
#include "kernels/vector/common.h"

typedef float32x4_t vector;
enum { VECTOR_LANES = 4, QUARTERS = HX_PANEL_ROWS / VECTOR_LANES, PREFETCH_DISTANCE = 512 };

#define V(operation) neon_##operation
#define load_vector load_part
#define store_vector store_part
#define neon_add vaddq_f32
#define neon_sub vsubq_f32
#define neon_mul vmulq_f32
#define neon_div vdivq_f32
#define neon_set1 vdupq_n_f32
#define neon_loadu vld1q_f32
#define neon_storeu vst1q_f32

INLINE vector neon_setzero(void) {
    return vdupq_n_f32(0);
}

INLINE vector neon_fmadd(vector a, vector b, vector addend) {
    return vfmaq_f32(addend, a, b);
}

INLINE vector neon_fnmadd(vector a, vector b, vector addend) {
    return vfmsq_f32(addend, a, b);
}

INLINE vector neon_andnot(vector cleared, vector x) {
    return vreinterpretq_f32_u32(vbicq_u32(vreinterpretq_u32_f32(x), vreinterpretq_u32_f32(cleared)));
}

INLINE vector where_less(vector a, vector b, vector then, vector otherwise) {
    return vbslq_f32(vcltq_f32(a, b), then, otherwise);
}

/* As on x86, both give `b` if either is NaN. */
INLINE vector neon_min(vector a, vector b) {
    return where_less(a, b, a, b);
}

INLINE vector neon_max(vector a, vector b) {
    return where_less(b, a, a, b);
}

/* `left` is how many elements remain from here. */
INLINE vector load_part(const float *address, size_t left) {
    if (left >= VECTOR_LANES)
        return vld1q_f32(address);
    return (vector){left > 0 ? address[0] : 0, left > 1 ? address[1] : 0, left > 2 ? address[2] : 0, 0};
}

INLINE void store_part(float *address, size_t left, vector x) {
    if (left >= VECTOR_LANES) {
        vst1q_f32(address, x);
        return;
    }
    UNROLL for (size_t i = 0; i < VECTOR_LANES - 1; i++) {
        if (i < left)
            address[i] = x[i];
    }
}

/* Four bytes, each in a lane. */
INLINE int32x4_t load_widened(const uint8_t *bytes, bool is_signed) {
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    int16x8_t halves = is_signed ? vmovl_s8(vcreate_s8(word)) : vreinterpretq_s16_u16(vmovl_u8(vcreate_u8(word)));
    return vmovl_s16(vget_low_s16(halves));
}

/* Four elements of a float array of any type. */
INLINE vector load_floats(hx_type type, const void *array, size_t index) {
    if (type == HX_F32)
        return vld1q_f32((const float *)array + index);
    uint16x4_t halves = vld1_u16((const uint16_t *)array + index);
    return type == HX_F16 ? vcvt_f32_f16(vreinterpret_f16_u16(halves)) : vreinterpretq_f32_u32(vshll_n_u16(halves, 16));
}

/* The highest power's coefficient comes first. */
INLINE vector vector_polynomial(const float *coefficients, size_t count, vector x) {
    vector sum = vdupq_n_f32(coefficients[0]);
    UNROLL for (size_t i = 1; i < count; i++) {
        sum = vfmaq_f32(vdupq_n_f32(coefficients[i]), sum, x);
    }
    return sum;
}

/* exp(x) within 2e-7; exactly 0 below -80, so that no product with it is subnormal; exp(88) above that. */
INLINE vector vector_exponential(vector x) {
    vector held = vminq_f32(x, vdupq_n_f32(88)), n = vrndnq_f32(vmulq_n_f32(held, 1.44269504F));
    vector r = vfmaq_n_f32(vfmaq_n_f32(held, n, -0x1.62e4p-1F), n, -0x1.7f7d1cp-20F); /* x = n ln 2 + r */
    vector power = vreinterpretq_f32_s32(vshlq_n_s32(vaddq_s32(vcvtq_s32_f32(n), vdupq_n_s32(127)), 23));
    vector series = vector_polynomial(exponential_series, HX_COUNT(exponential_series), r);
    return where_less(x, vdupq_n_f32(-80), vdupq_n_f32(0), vmulq_f32(series, power));
}

#endif
