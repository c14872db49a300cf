/* Block-quantised weights with SMMLA, which multiplies two rows of eight bytes by two others. A single input row has
 * no use for that, and byte panels would need rearranging at every pass, so both keep the dot products. */
#include "kernels/arm/blocks.h"

/* Two runs of four rows become eight columns of the first two rows, and of the last two. */
static void arrange_block(hx_unpacked_block *block) {
    for (size_t quarter = 0; quarter < QUARTERS; quarter++)
        for (int8x16_t *runs = block->levels[quarter]; runs < block->levels[quarter] + HX_RUNS; runs += 2) {
            int32x4x2_t rows = vzipq_s32(vreinterpretq_s32_s8(runs[0]), vreinterpretq_s32_s8(runs[1]));
            runs[0] = vreinterpretq_s8_s32(rows.val[0]);
            runs[1] = vreinterpretq_s8_s32(rows.val[1]);
        }
}

/* The first halves of both, and their second halves. */
INLINE int32x4x2_t exchange_halves(int32x4_t a, int32x4_t b) {
    int64x2_t first = vreinterpretq_s64_s32(a), second = vreinterpretq_s64_s32(b);
    return (int32x4x2_t){
        {vreinterpretq_s32_s64(vzip1q_s64(first, second)), vreinterpretq_s32_s64(vzip2q_s64(first, second))}};
}

INLINE int32x4x2_t multiply_pair(__attribute__((unused)) const hx_code_format *format, const int8x16_t *levels,
                                 size_t halves, const int8_t *first, const int8_t *second) {
    int32x4_t squares[2] = {{0}}; /* both input rows, by two rows of the weights */
    UNROLL for (size_t half = 0; half < halves; half++) {
        int32x4x2_t values = exchange_halves(vreinterpretq_s32_s8(vld1q_s8(first + half * HALF_BLOCK)),
                                             vreinterpretq_s32_s8(vld1q_s8(second + half * HALF_BLOCK)));
        UNROLL for (size_t i = 0; i < HALF_RUNS; i++) {
            squares[i % 2] =
                vmmlaq_s32(squares[i % 2], vreinterpretq_s8_s32(values.val[i / 2]), levels[half * HALF_RUNS + i]);
        }
    }
    return exchange_halves(squares[0], squares[1]);
}

#define ARRANGE_BLOCK arrange_block
#define multiply_one_row hx_dotprod_multiply_one_row
#include "kernels/arm/code_tiles.h"

void hx_install_i8mm_codes(hx_kernels *kernels) {
    install_codes(kernels);
}
