/* Rounds the input of a product to whole numbers, block by block. */
#include "kernels/x86/avx2.h"

/* Gives the block as two vectors of 16-bit numbers in the packing instructions' lane order, and returns their scale. */
INLINE float round_block(const float *block, float limit, __m256i packed[2]) {
    __m256 values[4];
    __m256i magnitudes = _mm256_setzero_si256(); /* compared as bits, a NaN is the largest */
    UNROLL for (size_t i = 0; i < 4; i++) {
        values[i] = _mm256_loadu_ps(block + i * LANES);
        __m256i bits = _mm256_and_si256(_mm256_castps_si256(values[i]), _mm256_set1_epi32(INT32_MAX));
        magnitudes = _mm256_max_epi32(magnitudes, bits);
    }
    magnitudes = _mm256_max_epi32(magnitudes, _mm256_permute2x128_si256(magnitudes, magnitudes, 1));
    magnitudes = _mm256_max_epi32(magnitudes, _mm256_shuffle_epi32(magnitudes, 0x4E));
    __m256 largest = _mm256_castsi256_ps(_mm256_max_epi32(magnitudes, _mm256_shuffle_epi32(magnitudes, 0xB1)));
    __m256 inverse = _mm256_div_ps(_mm256_set1_ps(limit), _mm256_max_ps(largest, _mm256_set1_ps(1e-30F)));
    UNROLL for (size_t i = 0; i < 2; i++) {
        packed[i] = _mm256_packs_epi32(_mm256_cvtps_epi32(_mm256_mul_ps(values[2 * i], inverse)),
                                       _mm256_cvtps_epi32(_mm256_mul_ps(values[2 * i + 1], inverse)));
    }
    return _mm256_cvtss_f32(largest) * (1 / limit);
}

INLINE float round_to_bytes(const float *block, __m256i *bytes) {
    __m256i packed[2];
    float scale = round_block(block, INT8_MAX, packed);
    *bytes = _mm256_permutevar8x32_epi32(_mm256_packs_epi16(packed[0], packed[1]),
                                         _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    return scale;
}

static void round_to_dots(const float *row, size_t blocks, void *rounded, size_t stride) {
    for (size_t b = 0; b < blocks; b++) {
        __m256i bytes;
        float scale = round_to_bytes(row + b * HX_INPUT_BLOCK, &bytes);
        store_dot_block((hx_dot_block *)rounded + b * stride, bytes, scale);
    }
}

static void round_to_i8(const float *row, size_t blocks, void *rounded, size_t stride) {
    for (size_t b = 0; b < blocks; b++) {
        hx_i8_block *block = (hx_i8_block *)rounded + b * stride;
        __m256i bytes;
        block->scale = round_to_bytes(row + b * HX_INPUT_BLOCK, &bytes);
        _mm256_storeu_si256((__m256i *)block->values, bytes);

        __m256i sums = _mm256_maddubs_epi16(_mm256_set1_epi8(8), bytes);
        sums = _mm256_add_epi16(sums, _mm256_shuffle_epi32(sums, 0x4E));
        sums = _mm256_sub_epi16(_mm256_setzero_si256(), _mm256_add_epi16(sums, _mm256_shuffle_epi32(sums, 0xB1)));
        __m128i first = _mm256_castsi256_si128(sums), second = _mm256_extracti128_si256(sums, 1);
        int32_t whole_block = _mm_cvtsi128_si32(_mm_add_epi16(first, second));
        int64_t halves = _mm_cvtsi128_si64(_mm_slli_epi16(_mm_unpacklo_epi32(first, second), 2));
        memcpy(block->sums_by_minus_8, &whole_block, sizeof whole_block);
        memcpy(block->half_sums_by_minus_32, &halves, sizeof halves);
        block->sum = block->scale * ((float)((int16_t)whole_block + (int16_t)(whole_block >> 16)) * -0.125F);
    }
}

static void round_to_i16(const float *row, size_t blocks, void *rounded, size_t stride) {
    for (size_t b = 0; b < blocks; b++) {
        hx_i16_block *block = (hx_i16_block *)rounded + b * stride;
        __m256i packed[2];
        block->scale = round_block(row + b * HX_INPUT_BLOCK, INT16_MAX, packed);
        UNROLL for (size_t i = 0; i < 2; i++) {
            __m256i swapped = _mm256_shufflehi_epi16(_mm256_shufflelo_epi16(packed[i], 0xD8), 0xD8);
            _mm256_storeu_si256((__m256i *)(block->values + 16 * i), _mm256_permute4x64_epi64(swapped, 0xD8));
            packed[i] = _mm256_madd_epi16(packed[i], _mm256_set1_epi16(1));
        }
        float sum = sum_of_lanes(_mm256_cvtepi32_ps(_mm256_add_epi32(packed[0], packed[1]))); /* exact */
        block->sum_by_minus_128 = -128 * (int32_t)sum;
        block->sum = block->scale * sum;
    }
}

void hx_install_avx2_rounding(hx_kernels *kernels) {
    kernels->round_input[HX_INPUT_I8] = round_to_i8;
    kernels->round_input[HX_INPUT_I16] = round_to_i16;
    kernels->round_input[HX_INPUT_DOT] = round_to_dots;
}
