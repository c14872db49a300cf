/* Narrow weights times 8-bit input. A group's products fit 16-bit lanes (partial sums may wrap, the total cannot), so
 * they are widened only once. */
#include "kernels/kernels.h"

typedef hx_i8_block input_block;
enum { PIECE_BLOCKS = 24, STEPS = HX_RUNS };
#define UNPACKED_KINDS(X) \
    X(HX_Q4_0) X(HX_Q4_1) X(HX_Q5_0) X(HX_Q5_1) X(HX_Q2_K) X(HX_Q3_K) X(HX_Q6_K) X(HX_INT4_ZERO) X(HX_INT4_ZERO_16)

#include "kernels/x86/avx2_codes.h"

INLINE __m256i unpack_step(hx_panel_block block, size_t step, size_t half) {
    return levels_of(block, step, half);
}

/* -factor * the sums of the group's input. `factor` is a power of two. */
INLINE __m256i negated_sums(const hx_code_format *format, size_t group, const input_block *input, int factor) {
    bool is_whole = format->groups == 1;
    __m256i sums = broadcast_4_bytes(is_whole ? input->sums_by_minus_8 : input->half_sums_by_minus_32[group]);
    int shift = __builtin_ctz((unsigned)factor) - (is_whole ? 3 : 5);
    return shift > 0 ? _mm256_slli_epi16(sums, shift) : shift < 0 ? _mm256_srai_epi16(sums, -shift) : sums;
}

INLINE __m256 input_sum(const hx_code_format *format, size_t group, const input_block *input) {
    if (format->groups == 1)
        return _mm256_set1_ps(input->sum);
    __m256i whole = _mm256_madd_epi16(negated_sums(format, group, input, 1), _mm256_set1_epi16(-1));
    return _mm256_mul_ps(_mm256_cvtepi32_ps(whole), _mm256_set1_ps(input->scale));
}

INLINE __m256i first_sums(weight_block block, size_t group, size_t half, const input_block *input) {
    const hx_code_format *format = block.packed.format;
    if (!format->has_zeros)
        return centre_of(format) ? negated_sums(format, group, input, centre_of(format)) : _mm256_setzero_si256();
    return _mm256_mullo_epi16(negated_sums(format, group, input, 1), zeros_of(block, group, half));
}

INLINE void multiply_group(weight_block block, size_t group, const input_block *input, size_t rows,
                           __m256i whole[][2]) {
    size_t groups = block.packed.format->groups;
    UNROLL for (size_t i = 0; i < 2 * rows; i++) {
        whole[i / 2][i % 2] = first_sums(block, group, i % 2, input + i / 2);
    }
    UNROLL for (size_t i = 0; i < STEPS / groups; i++) {
        size_t step = run_at(groups, group, i);
        __m256i halves[2] = {step_of(block, step, 0), step_of(block, step, 1)};
        PIN(halves[0]);
        PIN(halves[1]);
        UNROLL for (size_t row = 0; row < rows; row++) {
            __m256i values = broadcast_4_bytes(input[row].values + HX_CODE_WORD * step);
            UNROLL for (size_t half = 0; half < 2; half++) {
                whole[row][half] = _mm256_add_epi16(whole[row][half], _mm256_maddubs_epi16(halves[half], values));
                PIN(whole[row][half]);
            }
        }
    }
    UNROLL for (size_t i = 0; i < 2 * rows; i++) {
        whole[i / 2][i % 2] = _mm256_madd_epi16(whole[i / 2][i % 2], _mm256_set1_epi16(1));
    }
}

HX_NARROW_TYPES(DEFINE_KERNELS)
HX_NARROW_TYPES(DEFINE_EXPAND)

void hx_install_avx2_narrow_codes(hx_kernels *kernels) {
#define INSTALL(name, type) kernels->weights[type] = (hx_weight_kernels){HX_INPUT_I8, multiply_##name, expand_##name};
    HX_NARROW_TYPES(INSTALL)
}
