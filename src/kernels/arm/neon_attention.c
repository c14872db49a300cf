/* Attention over one tile. */
#include <math.h>

#include "kernels/arm/neon.h"
#include "tensor/half.h"

enum { MOST_ROWS = 3 };

INLINE vector load_stored(hx_type type, const uint8_t *array, size_t index, __attribute__((unused)) size_t width) {
    return type == HX_I8 ? vcvtq_f32_s32(load_widened(array + index, true)) : load_floats(type, array, index);
}

#include "kernels/vector/attention.h"

INLINE uint16x4_t clamped_f16(const float *values) {
    vector clamped = vmaxq_f32(vminq_f32(vld1q_f32(values), vdupq_n_f32(HX_F16_MAX)), vdupq_n_f32(-HX_F16_MAX));
    return vreinterpret_u16_f16(vcvt_f16_f32(clamped));
}

static void store_f16(const float *key, const float *value, size_t head_size, size_t position, void *key_tile,
                      void *value_tile) {
    uint16_t *keys = (uint16_t *)key_tile + position, *values = (uint16_t *)value_tile + position * head_size;
    for (size_t start = 0; start < head_size; start += VECTOR_LANES) {
        uint16x4_t halves = clamped_f16(key + start);
        UNROLL for (size_t i = 0; i < VECTOR_LANES; i++, keys += HX_TILE_POSITIONS) {
            *keys = halves[i];
        }
        vst1_u16(values + start, clamped_f16(value + start));
    }
}

static float exponentiate(float *scores, size_t count, float *max) {
    vector largest = vdupq_n_f32(-INFINITY), sums = vdupq_n_f32(0);
    for (size_t i = 0; i < count; i += (size_t)2 * VECTOR_LANES)
        largest = vmaxnmq_f32(largest, vmaxnmq_f32(vld1q_f32(scores + i), vld1q_f32(scores + i + VECTOR_LANES)));
    *max = vmaxnmvq_f32(largest);
    largest = vdupq_n_f32(*max);
    for (size_t i = 0; i < count; i += VECTOR_LANES) {
        vector weights = vector_exponential(vsubq_f32(vld1q_f32(scores + i), largest));
        vst1q_f32(scores + i, weights);
        sums = vaddq_f32(sums, weights);
    }
    return vaddvq_f32(sums);
}

void hx_install_neon_attention(hx_kernels *kernels) {
    install_tile_products(kernels);
    kernels->cache[HX_F16].store = store_f16;
    kernels->exponentiate = exponentiate;
}
