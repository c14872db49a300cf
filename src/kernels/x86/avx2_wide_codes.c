/* Wide weights times 16-bit input. */
#include "kernels/kernels.h"

typedef hx_i16_block input_block;
enum { PIECE_BLOCKS = 9, STEPS = 2 * HX_RUNS };
#define UNPACKED_KINDS(X) X(HX_Q8_0) X(HX_INT8_ZERO) X(HX_INT8_ZERO_16) X(HX_AFFINE8)

#include "kernels/x86/avx2_codes.h"

/* Still holds a zero point that the whole encoding shares. */
INLINE __m256i read_step(hx_panel_block block, size_t step, size_t half) {
    __m256i levels = levels_of(block, step / 2, half);
    levels = step % 2 ? _mm256_srli_epi16(levels, 8) : _mm256_and_si256(levels, _mm256_set1_epi16(255));
    if (!block.format->has_zeros)
        return levels;
    return _mm256_sub_epi16(levels, read_zeros(block, step * block.format->groups / STEPS, half));
}

INLINE __m256i unpack_step(hx_panel_block block, size_t step, size_t half) {
    return _mm256_sub_epi16(read_step(block, step, half), _mm256_set1_epi16((int16_t)block.format->zero));
}

INLINE __m256i wide_step_of(weight_block block, size_t step, size_t half) {
    return block.is_packed ? read_step(block.packed, step, half) : step_of(block, step, half);
}

INLINE __m256 input_sum(__attribute__((unused)) const hx_code_format *format, __attribute__((unused)) size_t group,
                        const input_block *input) {
    return _mm256_set1_ps(input->sum);
}

INLINE void multiply_group(weight_block block, size_t group, const input_block *input, size_t rows,
                           __m256i whole[][2]) {
    size_t steps = STEPS / block.packed.format->groups;
    UNROLL for (size_t i = 0; i < steps; i++) {
        size_t step = group * steps + i;
        __m256i halves[2] = {wide_step_of(block, step, 0), wide_step_of(block, step, 1)};
        PIN(halves[0]);
        PIN(halves[1]);
        UNROLL for (size_t row = 0; row < rows; row++) {
            __m256i values = broadcast_4_bytes(input[row].values + 2 * step);
            __m256i products[2] = {_mm256_madd_epi16(halves[0], values), _mm256_madd_epi16(halves[1], values)};
            PIN(products[1]); /* where products and sums alternate, more sums take the multipliers' ports */
            UNROLL for (size_t half = 0; half < 2; half++) {
                if (i == 0)
                    whole[row][half] = products[half];
                else
                    ADD_32(whole[row][half], products[half]);
            }
        }
    }
    if (!block.is_packed || !block.packed.format->zero)
        return;
    UNROLL for (size_t i = 0; i < 2 * rows; i++) {
        ADD_32(whole[i / 2][i % 2], _mm256_set1_epi32(input[i / 2].sum_by_minus_128));
    }
}

HX_WIDE_TYPES(DEFINE_KERNELS)
HX_WIDE_TYPES(DEFINE_EXPAND)

void hx_install_avx2_wide_codes(hx_kernels *kernels) {
#define INSTALL(name, type) kernels->weights[type] = (hx_weight_kernels){HX_INPUT_I16, multiply_##name, expand_##name};
    HX_WIDE_TYPES(INSTALL)
}
