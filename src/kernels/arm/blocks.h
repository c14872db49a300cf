/* 32 columns of a block-quantised panel, a quarter of its rows at a time. Arm multiplies signed bytes, so levels have
 * a centre taken off, and any zero that is left goes out through the input's sums. */
#ifndef HX_KERNELS_ARM_BLOCKS_H
#define HX_KERNELS_ARM_BLOCKS_H

#include "kernels/arm/neon.h"

enum { HALF_RUNS = HX_RUNS / 2, HALF_BLOCK = HX_INPUT_BLOCK / 2 };

/* What multiplies the whole sums of one group. */
typedef struct group_terms {
    vector scales, offsets;
    int32x4_t zeros; /* less the centre */
} group_terms;

typedef struct hx_unpacked_block {
    int8x16_t levels[QUARTERS][HX_RUNS];
    group_terms terms[QUARTERS][2];
} hx_unpacked_block;

/* Up to four input rows, against some unpacked blocks of one panel. */
typedef struct hx_code_tile {
    const hx_unpacked_block *blocks;
    size_t count, rows;
    const hx_dot_block *input;
    float *output;
    size_t output_stride;
    bool resumes; /* the output holds the sums of earlier blocks */
} hx_code_tile;

typedef struct hx_code_tiles {
    void (*arrange)(hx_unpacked_block *block); /* may be NULL */
    void (*multiply[HX_TYPE_COUNT])(const hx_code_tile *tile);
} hx_code_tiles;

/* Only these encodings have tiles. Unpacked, any other is like one of them. */
#define TILED_TYPES(X) \
    X(HX_Q4_0) X(HX_Q4_1) X(HX_Q2_K) X(HX_Q6_K) X(HX_Q8_0) X(HX_INT8_ZERO) X(HX_INT8_ZERO_16) X(HX_AFFINE8)

void hx_neon_multiply_unpacked(hx_type type, const hx_product *product, const hx_code_tiles *tiles);
void hx_dotprod_multiply_one_row(hx_type type, const hx_product *product);

INLINE int centre_of(const hx_code_format *format) {
    return hx_is_wide(format) ? 128 : format->zero;
}

INLINE int8x16_t levels_of(hx_panel_block block, size_t run, size_t quarter, int centre) {
    uint8x16_t codes = vdupq_n_u8(0);
    size_t first = 0;
    UNROLL for (size_t i = 0; i < HX_MOST_PIECES; i++) {
        if (first < block.format->bits) {
            hx_run_piece piece = hx_run_piece_at(block.format->bits, run, first);
            uint8x16_t bytes = vld1q_u8(hx_panel_codes(block, piece.word, quarter * VECTOR_LANES));
            bytes >>= (uint8_t)piece.shift;
            codes |= first == 0 && piece.shift + piece.count == 8 ? bytes : bytes & (uint8_t)piece.mask;
            first += piece.count;
        }
    }
    uint8x16_t shift = vdupq_n_u8((uint8_t)centre);
    if (block.format->levels)
        return vreinterpretq_s8_u8(vqtbl1q_u8(vld1q_u8(hx_level_table(block.format)) - shift, codes));
    return vreinterpretq_s8_u8(codes - shift);
}

/* 2 to the power of (byte - 128). The lowest two are subnormal. */
INLINE vector powers_of_two(int32x4_t bytes) {
    int32x4_t one = vdupq_n_s32(1);
    return vreinterpretq_f32_s32(vmaxq_s32(vshlq_n_s32(vmaxq_s32(bytes, one) - one, 23), vshlq_n_s32(bytes + one, 21)));
}

INLINE vector scales_of(hx_panel_block block, size_t group, size_t quarter, bool of_offsets) {
    const uint8_t *stored = of_offsets ? hx_panel_offsets(block) : hx_panel_scales(block, group);
    size_t row = quarter * VECTOR_LANES;
    if (block.format->scale_type == HX_U8)
        return powers_of_two(load_widened(stored + row, false));
    vector scales = load_floats(block.format->scale_type, stored, row);
    if (!block.format->has_factors)
        return scales;
    int32x4_t factors = load_widened(hx_panel_factors(block, group, of_offsets) + row, true);
    if (hx_has_nibble_factors(block.format))
        factors = (of_offsets ? factors >> 4 : factors) & 15;
    return vmulq_f32(scales, vcvtq_f32_s32(factors));
}

INLINE group_terms terms_of(hx_panel_block block, size_t group, size_t quarter, int centre) {
    group_terms terms = {scales_of(block, group, quarter, false), vdupq_n_f32(0), vdupq_n_s32(block.format->zero)};
    if (block.format->has_offsets)
        terms.offsets = scales_of(block, group, quarter, true);
    if (block.format->has_zeros)
        terms.zeros = load_widened(hx_panel_zeros(block, group) + quarter * VECTOR_LANES, false);
    terms.zeros -= centre;
    return terms;
}

INLINE int32_t negated_input_sum(const hx_code_format *format, size_t group, const hx_dot_block *input) {
    return format->groups == 2 ? input->negated_half_sums[group] : input->sum_by_minus_8 >> 3;
}

/* Every path adds a group's exact products to its sums with this, which is why their bits agree. */
INLINE vector add_group(const hx_code_format *format, int centre, size_t group, group_terms terms,
                        const hx_dot_block *input, int32x4_t products, vector sums) {
    int32_t negated_sum = negated_input_sum(format, group, input);
    if (format->has_zeros)
        products = vmlaq_n_s32(products, terms.zeros, negated_sum);
    else if (format->zero != centre)
        products += (format->zero - centre) * negated_sum;
    if (format->has_offsets)
        sums = vfmaq_n_f32(sums, terms.offsets, format->groups == 1 ? input->sum : (float)-negated_sum * input->scale);
    return vfmaq_f32(sums, vcvtq_f32_s32(products), vmulq_n_f32(terms.scales, input->scale));
}

#endif
