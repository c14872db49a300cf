/* Decodes weights from the layout of their file, four at a time, so that a mapped file can be used in place.
 * tensor/span.h has the same layouts for the CPU. */
#ifndef HX_PROVIDERS_GPU_KERNELS_WEIGHTS_H
#define HX_PROVIDERS_GPU_KERNELS_WEIGHTS_H

#include "providers/gpu/kernels/common.h"

/* A quad of a row: of its blocks of 32 values, which one; which 16 of those; and which four of these. */
HX_STRUCT(quad_place) {
    uint block, side, quad;
};

FUNCTION quad_place place_of(uint block, uint side, uint quad) {
    quad_place place = {block, side, quad};
    return place;
}

FUNCTION uint column_in_block(quad_place place) {
    return 16U * place.side + 4U * place.quad;
}

FUNCTION uint column_of(quad_place place) {
    return 32U * place.block + column_in_block(place);
}

/* ---- Bytes at any address. Only words that hold a wanted byte are read. ---- */

FUNCTION uint shifted_word(hx_address start, uint offset) {
    uint at = skew_of(start) + offset;
    return load_word(word_start(start), at / 4U) >> (at % 4U * 8U);
}

FUNCTION uint byte_at(hx_address start, uint offset) {
    return shifted_word(start, offset) & 0xFFU;
}

/* At an even address. */
FUNCTION float half_at(hx_address start, uint offset) {
    return exact_half(shifted_word(start, offset));
}

FUNCTION uint word_at(hx_address start, uint offset) {
    uint at = skew_of(start) + offset;
    return shifted_word(start, offset) | load_word(word_start(start), (at + 3U) / 4U) << 1 << (31U - at % 4U * 8U);
}

FUNCTION float float_at(hx_address start, uint format, uint index) {
    if (format == HX_GPU_F32)
        return load_float(start, index);
    return format == HX_GPU_F16 ? half_at(start, 2U * index) : float_from_bits(shifted_word(start, 2U * index) << 16);
}

/* ---- Four codes, a byte each ---- */

FUNCTION uint field_of(uint bytes, uint first_bit, uint bits) {
    return bytes >> first_bit & 0x01010101U * ((1U << bits) - 1U);
}

FUNCTION float4 values_of(uint codes, float zero, float scale, float offset) {
    float4 levels = make_float4(to_float(codes & 0xFFU) - zero, to_float(codes >> 8 & 0xFFU) - zero,
                                to_float(codes >> 16 & 0xFFU) - zero, to_float(codes >> 24) - zero);
    return plus_scaled(quad_of(offset), levels, scale);
}

FUNCTION uint nibbles_at(hx_address row, uint offset, quad_place place) {
    return field_of(word_at(row, offset + 4U * place.quad), 4U * place.side, 4U);
}

FUNCTION uint five_bits_at(hx_address row, uint offset, quad_place place) {
    uint tops = word_at(row, offset) >> column_in_block(place) & 15U;
    return nibbles_at(row, offset + 4U, place) | (tops * 0x00204081U & 0x01010101U) << 4;
}

FUNCTION uint iq4_levels(uint codes) {
    uint levels = 0U;
    UNROLLED for (uint shift = 0U; shift < 32U; shift += 8U) {
        uint code = codes >> shift & 15U;
        uint four = code < 4U ? 0x3F2D1801U : code < 8U ? 0x766A5D4FU : code < 12U ? 0xA6998D81U : 0xF1D9C5B5U;
        levels |= (four >> (code % 4U * 8U) & 0xFFU) << shift;
    }
    return levels;
}

/* ---- The encodings ---- */

FUNCTION float4 float_quad(hx_address row, uint format, uint columns, uint column) {
    if (column >= columns)
        return quad_of(0.0F);
    if (format == HX_GPU_F32 || columns % 4U != 0U)
        return make_float4(float_at(row, format, column),
                           column + 1U < columns ? float_at(row, format, column + 1U) : 0.0F,
                           column + 2U < columns ? float_at(row, format, column + 2U) : 0.0F,
                           column + 3U < columns ? float_at(row, format, column + 3U) : 0.0F);
    uint first = load_word(row, column / 2U), second = load_word(row, column / 2U + 1U);
    if (format == HX_GPU_F16)
        return unpack_halves(first, second);
    return make_float4(float_from_bits(first << 16), float_from_bits(first & 0xFFFF0000U),
                       float_from_bits(second << 16), float_from_bits(second & 0xFFFF0000U));
}

FUNCTION float4 block_quad(hx_address row, uint format, quad_place place) {
    uint size = format == HX_GPU_Q4_1   ? 20U
                : format == HX_GPU_Q5_0 ? 22U
                : format == HX_GPU_Q5_1 ? 24U
                : format == HX_GPU_Q8_0 ? 34U
                                        : 18U;
    uint at = place.block * size;
    float scale = half_at(row, at);
    if (format == HX_GPU_Q4_0)
        return values_of(nibbles_at(row, at + 2U, place), 8.0F, scale, 0.0F);
    if (format == HX_GPU_Q4_1)
        return values_of(nibbles_at(row, at + 4U, place), 0.0F, scale, half_at(row, at + 2U));
    if (format == HX_GPU_Q5_0)
        return values_of(five_bits_at(row, at + 2U, place), 16.0F, scale, 0.0F);
    if (format == HX_GPU_Q5_1)
        return values_of(five_bits_at(row, at + 4U, place), 0.0F, scale, half_at(row, at + 2U));
    if (format == HX_GPU_Q8_0)
        return values_of(word_at(row, at + 2U + column_in_block(place)) ^ 0x80808080U, 128.0F, scale, 0.0F);
    return values_of(iq4_levels(nibbles_at(row, at + 2U, place)), 128.0F, scale, 0.0F);
}

FUNCTION float4 q2_k_quad(hx_address row, quad_place place) {
    uint at = place.block / 8U * 84U, block = place.block % 8U, factors = byte_at(row, at + 2U * block + place.side);
    uint codes = load_word(row, (at + 16U + block / 4U * 32U + column_in_block(place)) / 4U);
    uint head = load_word(row, at / 4U + 20U);
    return values_of(field_of(codes, block % 4U * 2U, 2U), 0.0F, exact_half(head) * to_float(factors & 15U),
                     -exact_half(head >> 16) * to_float(factors >> 4));
}

FUNCTION float4 q3_k_quad(hx_address row, quad_place place) {
    uint at = place.block / 8U * 110U, block = place.block % 8U, group = 2U * block + place.side;
    uint low = byte_at(row, at + 96U + group % 8U) >> (group / 8U * 4U) & 15U;
    uint high = byte_at(row, at + 104U + group % 4U) >> (group / 4U * 2U) & 3U;
    uint codes = field_of(word_at(row, at + 32U + block / 4U * 32U + column_in_block(place)), block % 4U * 2U, 2U) |
                 field_of(word_at(row, at + column_in_block(place)), block, 1U) << 2;
    return values_of(codes, 4.0F, half_at(row, at + 108U) * (to_float(low | high << 4) - 32.0F), 0.0F);
}

FUNCTION float4 q4_k_or_q5_k_quad(hx_address row, bool has_fifth_bit, quad_place place) {
    uint at = place.block / 8U * (has_fifth_bit ? 44U : 36U), block = place.block % 8U, shift = block % 4U * 8U;
    uint head = load_word(row, at), word = column_in_block(place) / 4U;
    uint first = load_word(row, at + 1U) >> shift, second = load_word(row, at + 2U) >> shift;
    uint third = load_word(row, at + 3U) >> shift;
    uint factor = block < 4U ? first & 63U : (third & 15U) | (first >> 2 & 48U);
    uint offset_factor = block < 4U ? second & 63U : (third >> 4 & 15U) | (second >> 2 & 48U);
    uint codes =
        field_of(load_word(row, at + (has_fifth_bit ? 12U : 4U) + block / 2U * 8U + word), block % 2U * 4U, 4U);
    if (has_fifth_bit)
        codes |= field_of(load_word(row, at + 4U + word), block, 1U) << 4;
    return values_of(codes, 0.0F, exact_half(head) * to_float(factor),
                     -exact_half(head >> 16) * to_float(offset_factor));
}

FUNCTION float4 q6_k_quad(hx_address row, quad_place place) {
    uint at = place.block / 8U * 210U, block = place.block % 8U, column = column_in_block(place);
    uint codes = field_of(word_at(row, at + block / 4U * 64U + block % 2U * 32U + column), block % 4U / 2U * 4U, 4U) |
                 field_of(word_at(row, at + 128U + block / 4U * 32U + column), block % 4U * 2U, 2U) << 4;
    float factor = to_float(byte_at(row, at + 192U + 2U * block + place.side) ^ 0x80U) - 128.0F;
    return values_of(codes, 32.0F, half_at(row, at + 208U) * factor, 0.0F);
}

FUNCTION float4 iq4_xs_quad(hx_address row, quad_place place) {
    uint at = place.block / 8U * 136U, block = place.block % 8U, head = load_word(row, at / 4U);
    uint factor = (load_word(row, at / 4U + 1U) >> (4U * block) & 15U) | (head >> (16U + 2U * block) & 3U) << 4;
    return values_of(iq4_levels(nibbles_at(row, at + 8U + 16U * block, place)), 128.0F,
                     exact_half(head) * (to_float(factor) - 32.0F), 0.0F);
}

FUNCTION float4 planes_quad(hx_gpu_matrix matrix, hx_address codes_row, uint bits, uint row, uint column) {
    uint block = column >> matrix.block_shift, index = row * matrix.blocks_per_row + block, zero = matrix.zero;
    uint codes = load_word(codes_row, column * bits / 32U);
    if (bits == 4U) {
        codes = codes >> (column % 8U * 4U) & 0xFFFFU;
        codes = (codes | codes << 8) & 0x00FF00FFU;
        codes = (codes | codes << 4) & 0x0F0F0F0FU;
    }
    if (!is_absent(matrix.zeros)) {
        uint bit = (row * matrix.zeros_per_row + block) * bits;
        zero = (byte_at(matrix.zeros, bit / 8U) >> (bit % 8U) & ((1U << bits) - 1U)) ^ matrix.sign_offset;
    }
    return values_of(codes ^ matrix.sign_offset * 0x01010101U, to_float(zero),
                     float_at(matrix.scales, matrix.scale_format, index),
                     is_absent(matrix.offsets) ? 0.0F : float_at(matrix.offsets, matrix.scale_format, index));
}

/* Only floats may have a last block that is not whole, and it is filled with zeros. */
FUNCTION float4 weight_quad(hx_gpu_matrix matrix, uint format, uint row, quad_place place) {
    hx_address start = advance(matrix.codes, row, matrix.row_bytes);
    if (format <= HX_GPU_BF16)
        return float_quad(start, format, matrix.columns, column_of(place));
    if (format == HX_GPU_Q2_K)
        return q2_k_quad(start, place);
    if (format == HX_GPU_Q3_K)
        return q3_k_quad(start, place);
    if (format == HX_GPU_Q4_K || format == HX_GPU_Q5_K)
        return q4_k_or_q5_k_quad(start, format == HX_GPU_Q5_K, place);
    if (format == HX_GPU_Q6_K)
        return q6_k_quad(start, place);
    if (format == HX_GPU_IQ4_XS)
        return iq4_xs_quad(start, place);
    if (format >= HX_GPU_PLANES_4)
        return planes_quad(matrix, start, format == HX_GPU_PLANES_4 ? 4U : 8U, row, column_of(place));
    return block_quad(start, format, place);
}

#endif
