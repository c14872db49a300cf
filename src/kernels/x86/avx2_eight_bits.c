/* Eight-bit weights times 16-bit input. */
#include "kernels/kernels.h"

typedef hx_i16_block input_block;
enum { PIECE_BLOCKS = 12, RUNS = 16 };

#include "kernels/x86/avx2_codes.h"

INLINE __m256i unpack_run(weight_block block, size_t run, size_t half) {
    __m256i codes = load_bytes(hx_panel_codes(block.format, block.packed, run / 2, half * LANES));
    __m256i in_high_bytes = run % 2 ? codes : _mm256_slli_epi16(codes, 8);
    if (!block.format.has_zeros)
        return _mm256_srai_epi16(in_high_bytes, 8);
    return _mm256_sub_epi16(_mm256_srli_epi16(in_high_bytes, 8),
                            zeros_of(block, run * block.format.groups / RUNS, half));
}

INLINE void multiply_group(weight_block block, size_t group, const input_block *input, size_t rows,
                           __m256i whole[][2]) {
    size_t runs = RUNS / block.format.groups;
    UNROLL for (size_t i = 0; i < runs; i++) {
        size_t run = group * runs + i;
        __m256i halves[2] = {run_of(block, run, 0), run_of(block, run, 1)};
        PIN(halves[0]);
        PIN(halves[1]);
        UNROLL for (size_t row = 0; row < rows; row++) {
            __m256i values = broadcast_4_bytes(input[row].values + 2 * run);
            UNROLL for (size_t half = 0; half < 2; half++) {
                __m256i products = _mm256_madd_epi16(halves[half], values);
                whole[row][half] = i ? _mm256_add_epi32(whole[row][half], products) : products;
                PIN(whole[row][half]);
            }
        }
    }
}

INLINE void expand_run(weight_block block, size_t run, size_t half, float *values) {
    __m256 scales = scales_of(block, run * block.format.groups / RUNS, half);
    __m256i both = unpack_run(block, run, half);
    __m256 even = _mm256_cvtepi32_ps(_mm256_srai_epi32(_mm256_slli_epi32(both, 16), 16));
    _mm256_storeu_ps(values, _mm256_mul_ps(scales, even));
    _mm256_storeu_ps(values + HX_PANEL_ROWS, _mm256_mul_ps(scales, _mm256_cvtepi32_ps(_mm256_srai_epi32(both, 16))));
}

HX_EIGHT_BIT_TYPES(DEFINE_KERNELS)

void hx_install_avx2_eight_bits(hx_kernels *kernels) {
#define INSTALL(name, type) kernels->weights[type] = (hx_weight_kernels){HX_INPUT_I16, multiply_##name, expand_##name};
    HX_EIGHT_BIT_TYPES(INSTALL)
}
