/* Rounds the input of a product to hx_dot_blocks. */
#include "kernels/x86/avx512.h"

/* Gives the block as bytes, and returns their scale. */
INLINE float round_block(const float *block, __m256i *bytes) {
    __m512 first = _mm512_loadu_ps(block), second = _mm512_loadu_ps(block + WIDE_LANES);
    /* Compared as bits, a NaN is the largest. */
    __m512i magnitudes =
        _mm512_max_epi32(_mm512_castps_si512(_mm512_abs_ps(first)), _mm512_castps_si512(_mm512_abs_ps(second)));
    __m128 largest = _mm_castsi128_ps(_mm_cvtsi32_si128(_mm512_reduce_max_epi32(magnitudes)));
    __m512 inverse = _mm512_broadcastss_ps(_mm_div_ss(_mm_set_ss(INT8_MAX), _mm_max_ss(largest, _mm_set_ss(1e-30F))));
    *bytes = _mm256_setr_m128i(_mm512_cvtsepi32_epi8(_mm512_cvtps_epi32(_mm512_mul_ps(first, inverse))),
                               _mm512_cvtsepi32_epi8(_mm512_cvtps_epi32(_mm512_mul_ps(second, inverse))));
    return _mm_cvtss_f32(largest) * (1.0F / INT8_MAX);
}

static void round_row(const float *row, size_t blocks, void *rounded, size_t stride) {
    hx_dot_block *block = rounded;
    for (size_t b = 0; b < blocks; b++, block += stride) {
        __m256i bytes;
        float scale = round_block(row + b * HX_INPUT_BLOCK, &bytes);
        store_dot_block(block, bytes, scale);
    }
}

void hx_install_avx512_rounding(hx_kernels *kernels) {
    kernels->round_input[HX_INPUT_DOT] = round_row;
}
