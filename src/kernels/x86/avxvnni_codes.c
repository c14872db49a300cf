/* Block-quantised weights times 8-bit input, with AVX-VNNI. Its sums are 32 bits wide, so wide weights take bytes too.
 */
#include "kernels/x86/avxvnni.h"

typedef hx_dot_block input_block;
enum { PIECE_BLOCKS = 24, STEPS = HX_RUNS };
#define UNPACKED_KINDS(X) \
    X(HX_Q4_0)            \
    X(HX_Q4_1) X(HX_Q5_0) X(HX_Q5_1) X(HX_Q8_0) X(HX_Q2_K) X(HX_Q3_K) X(HX_Q6_K) X(HX_INT4_ZERO) X(HX_INT4_ZERO_16)

#include "kernels/x86/avx2_codes.h"

INLINE __m256i unpack_step(hx_panel_block block, size_t step, size_t half) {
    return levels_of(block, step, half);
}

INLINE __m256 input_sum(const hx_code_format *format, size_t group, const input_block *input) {
    return _mm256_set1_ps(format->groups == 1 ? input->sum : (float)-input->negated_half_sums[group] * input->scale);
}

/* -zero * the sum of the group's input. */
INLINE __m256i first_sums(weight_block block, size_t group, size_t half, const input_block *input) {
    const hx_code_format *format = block.packed.format;
    int centre = centre_of(format);
    if (!format->has_zeros && !centre)
        return _mm256_setzero_si256();
    if (!format->has_zeros && format->groups == 1) {
        __m256i sums = _mm256_set1_epi32(centre == 128 ? input->sum_by_minus_128 : input->sum_by_minus_8);
        return centre == 16 ? _mm256_add_epi32(sums, sums) : sums;
    }
    __m256i zeros = format->has_zeros ? zeros_of(block, group, half) : _mm256_set1_epi16((int16_t)centre);
    if (format->groups == 2)
        zeros = group ? _mm256_slli_epi32(zeros, 16) : _mm256_srli_epi32(zeros, 16);
    return _mm256_madd_epi16(zeros, broadcast_4_bytes(input->negated_half_sums));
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
        UNROLL for (size_t row = 0; row < rows; row++) {
            __m256i values = broadcast_4_bytes(input[row].values + HX_CODE_WORD * step);
            whole[row][0] = add_byte_products(whole[row][0], halves[0], values);
            whole[row][1] = add_byte_products(whole[row][1], halves[1], values);
        }
    }
}

HX_CODE_TYPES(DEFINE_KERNELS)

void hx_install_avxvnni_codes(hx_kernels *kernels) {
#define INSTALL(name, type)                      \
    kernels->weights[type].input = HX_INPUT_DOT; \
    kernels->weights[type].multiply = multiply_##name;
    HX_CODE_TYPES(INSTALL)
}
