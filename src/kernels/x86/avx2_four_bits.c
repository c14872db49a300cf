/* Four-bit weights times 8-bit input. A group's products fit 16-bit lanes, so they are widened only once. */
#include "kernels/kernels.h"

typedef hx_i8_block input_block;
enum { PIECE_BLOCKS = 24, RUNS = 8 };

#include "kernels/x86/avx2_codes.h"

INLINE __m256i unpack_run(weight_block block, size_t run, size_t half) {
    __m256i nibbles = load_bytes(hx_panel_codes(block.format, block.packed, run % 4, half * LANES));
    return _mm256_and_si256(run < 4 ? nibbles : _mm256_srli_epi16(nibbles, 4), _mm256_set1_epi8(15));
}

/* The codes are multiplied unsigned, so the sums start at -zero * the sum of the input. */
INLINE __m256i first_sums(weight_block block, size_t group, size_t half, const input_block *input) {
    if (!block.format.has_zeros)
        return broadcast_4_bytes(input->sums_by_minus_8);
    __m256i negated = block.format.groups == 1
                          ? _mm256_srai_epi16(broadcast_4_bytes(input->sums_by_minus_8), 3)
                          : _mm256_srai_epi16(broadcast_4_bytes(input->half_sums_by_minus_32[group]), 5);
    return _mm256_mullo_epi16(negated, zeros_of(block, group, half));
}

INLINE void multiply_group(weight_block block, size_t group, const input_block *input, size_t rows,
                           __m256i whole[][2]) {
    UNROLL for (size_t i = 0; i < 2 * rows; i++) {
        whole[i / 2][i % 2] = first_sums(block, group, i % 2, input + i / 2);
    }
    UNROLL for (size_t i = 0; i < RUNS / block.format.groups; i++) {
        /* Where it can, it takes both nibbles of a byte while that is loaded. */
        size_t run = block.format.groups == 1 ? i / 2 + i % 2 * 4 : 4 * group + i;
        add_byte_products(whole, (__m256i[]){run_of(block, run, 0), run_of(block, run, 1)}, input, 4 * run, rows);
    }
    UNROLL for (size_t i = 0; i < 2 * rows; i++) {
        whole[i / 2][i % 2] = _mm256_madd_epi16(whole[i / 2][i % 2], _mm256_set1_epi16(1));
    }
}

INLINE void expand_run(weight_block block, size_t run, size_t half, float *values) {
    size_t group = run * block.format.groups / RUNS;
    __m256i zeros = block.format.has_zeros ? _mm256_srli_epi32(zeros_of(block, group, half), 16) : _mm256_set1_epi32(8);
    expand_codes(unpack_run(block, run, half), zeros, scales_of(block, group, half), values);
}

HX_FOUR_BIT_TYPES(DEFINE_KERNELS)

void hx_install_avx2_four_bits(hx_kernels *kernels) {
#define INSTALL(name, type) kernels->weights[type] = (hx_weight_kernels){HX_INPUT_I8, multiply_##name, expand_##name};
    HX_FOUR_BIT_TYPES(INSTALL)
}
