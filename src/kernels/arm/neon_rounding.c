/* Rounds the input of a product to hx_dot_blocks, or to codes. */
#include "kernels/arm/neon.h"
#include "tensor/half.h"

enum { BLOCK_VECTORS = HX_INPUT_BLOCK / VECTOR_LANES, BYTE_LANES = 16 };

/* The low byte of each of sixteen numbers. */
INLINE int8x16_t low_bytes(const int32x4_t whole[4]) {
    int16x8_t first = vuzp1q_s16(vreinterpretq_s16_s32(whole[0]), vreinterpretq_s16_s32(whole[1]));
    int16x8_t second = vuzp1q_s16(vreinterpretq_s16_s32(whole[2]), vreinterpretq_s16_s32(whole[3]));
    return vuzp1q_s8(vreinterpretq_s8_s16(first), vreinterpretq_s8_s16(second));
}

INLINE void round_block(const float *values, hx_dot_block *block) {
    uint32x4_t magnitudes = vdupq_n_u32(0); /* compared as bits, a NaN is the largest */
    UNROLL for (size_t v = 0; v < BLOCK_VECTORS; v++) {
        magnitudes = vmaxq_u32(magnitudes, vreinterpretq_u32_f32(vabsq_f32(vld1q_f32(values + v * VECTOR_LANES))));
    }
    float largest = hx_float_from_bits(vmaxvq_u32(magnitudes)), inverse = INT8_MAX / HX_MAX(largest, 1e-30F);
    int32x4_t whole[BLOCK_VECTORS];
    UNROLL for (size_t v = 0; v < BLOCK_VECTORS; v++) {
        whole[v] = vcvtnq_s32_f32(vmulq_n_f32(vld1q_f32(values + v * VECTOR_LANES), inverse));
    }
    int32_t sum = 0;
    UNROLL for (size_t half = 0; half < 2; half++) {
        int8x16_t bytes = low_bytes(whole + half * BLOCK_VECTORS / 2);
        vst1q_s8(block->values + half * BYTE_LANES, bytes);
        block->negated_half_sums[half] = (int16_t)-vaddlvq_s8(bytes);
        sum -= block->negated_half_sums[half];
    }
    block->sum_by_minus_8 = -8 * sum;
    block->sum_by_minus_128 = -128 * sum;
    block->scale = largest * (1.0F / INT8_MAX);
    block->sum = block->scale * (float)sum;
}

static void round_row(const float *row, size_t blocks, void *rounded, size_t stride) {
    for (size_t b = 0; b < blocks; b++)
        round_block(row + b * HX_INPUT_BLOCK, (hx_dot_block *)rounded + b * stride);
}

static void widen_range(const float *values, size_t count, float range[2]) {
    vector lowest = vdupq_n_f32(range[0]), highest = vdupq_n_f32(range[1]);
    for (size_t i = 0; i < count; i += VECTOR_LANES) {
        vector x = count - i >= VECTOR_LANES
                       ? vld1q_f32(values + i)
                       : (vector){values[i], values[(i + count) / 2], values[count - 1], values[i]};
        lowest = V(min)(x, lowest);
        highest = V(max)(x, highest);
    }
    range[0] = vminvq_f32(lowest);
    range[1] = vmaxvq_f32(highest);
}

INLINE uint8x16_t sixteen_codes(const float *values, size_t left, hx_coding coding) {
    int32x4_t whole[4];
    UNROLL for (size_t v = 0; v < HX_COUNT(whole); v++) {
        size_t first = HX_MIN(v * VECTOR_LANES, left);
        vector centred = vdivq_f32(load_part(values + first, left - first), vdupq_n_f32(coding.scale));
        centred = vmaxnmq_f32(centred, vdupq_n_f32((float)-coding.zero));
        centred = vminq_f32(centred, vdupq_n_f32((float)(UINT8_MAX - coding.zero)));
        whole[v] = vcvtnq_s32_f32(centred);
    }
    return vaddq_u8(vreinterpretq_u8_s8(low_bytes(whole)), vdupq_n_u8((uint8_t)coding.zero));
}

static void round_to_codes(const float *values, size_t count, hx_coding coding, uint8_t *codes) {
    size_t done = 0;
    for (; done + BYTE_LANES <= count; done += BYTE_LANES)
        vst1q_u8(codes + done, sixteen_codes(values + done, BYTE_LANES, coding));
    if (done < count) {
        uint8x16_t last = sixteen_codes(values + done, count - done, coding);
        memcpy(codes + done, &last, count - done);
    }
}

void hx_install_neon_rounding(hx_kernels *kernels) {
    kernels->round_input[HX_INPUT_DOT] = round_row;
    kernels->widen_range = widen_range;
    kernels->round_to_codes = round_to_codes;
}
