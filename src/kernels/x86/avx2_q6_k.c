/* Q6_K weights times 8-bit input. A group's products fit 16-bit lanes (partial sums may wrap, the total cannot), and
 * the multiplication that widens them applies the group's scale. */
#include "kernels/x86/avx2_product.h"

enum { PIECE_BLOCKS = 16, BLOCKS_PER_SCALE = 8 };

/* 32 columns: two groups. */
typedef struct unpacked_block {
    __m256i codes[8][2];        /* [four columns][half] */
    __m256i group_scales[2][2]; /* [group][half] */
    __m256 scales[2];
} unpacked_block;

INLINE const hx_q6_k_panel_block *block_at(const void *panel, size_t index) {
    return (const hx_q6_k_panel_block *)panel + index / BLOCKS_PER_SCALE;
}

INLINE const hx_q6_k_panel_group *groups_at(const void *panel, size_t index) {
    return block_at(panel, index)->groups + index % BLOCKS_PER_SCALE * 2;
}

INLINE __m256i codes_of(const hx_q6_k_panel_group *group, size_t quad, size_t half) {
    if (quad < 3)
        return _mm256_and_si256(load_bytes(group->codes[quad][half * LANES]), _mm256_set1_epi8(63));
    __m256i codes = _mm256_setzero_si256();
    UNROLL for (size_t j = 0; j < 3; j++) {
        __m256i top_bits = _mm256_andnot_si256(_mm256_set1_epi8(63), load_bytes(group->codes[j][half * LANES]));
        codes = _mm256_or_si256(codes, _mm256_srli_epi16(top_bits, 6 - 2 * (int)j));
    }
    return codes;
}

INLINE __m256i group_scales_of(const hx_q6_k_panel_group *group, size_t half) {
    return doubled_bytes(group->scales, half, true);
}

INLINE void add_row_step(__attribute__((unused)) hx_type type, const uint8_t *panel, const void *row, size_t step,
                         __m256 sums[2]) {
    const hx_q6_k_panel_group *groups = groups_at(panel, step);
    const hx_i8_block *input = (const hx_i8_block *)row + step;
    prefetch(groups, PREFETCH_DISTANCE, 2 * sizeof *groups);
    __m256i whole[2] = {_mm256_setzero_si256(), _mm256_setzero_si256()};
    UNROLL for (size_t g = 0; g < 2; g++) {
        __m256i narrow[1][2];
        narrow[0][0] = narrow[0][1] = broadcast_4_bytes(input->half_sums_by_minus_32[g]);
        UNROLL for (size_t quad = 0; quad < 4; quad++) {
            __m256i codes[2] = {codes_of(groups + g, quad, 0), codes_of(groups + g, quad, 1)};
            add_byte_products(narrow, codes, input, 16 * g + 4 * quad, 1);
        }
        UNROLL for (size_t half = 0; half < 2; half++) {
            __m256i scaled = _mm256_madd_epi16(narrow[0][half], group_scales_of(groups + g, half));
            whole[half] = _mm256_add_epi32(whole[half], scaled);
        }
    }
    UNROLL for (size_t half = 0; half < 2; half++) {
        __m256 scales = load_floats(HX_F16, block_at(panel, step)->scales, half * LANES);
        sums[half] = add_block(sums[half], whole[half], scales, input->scale);
    }
}

INLINE void add_tile_step(__attribute__((unused)) hx_type type, const void *unpacked, size_t index, const void *blocks,
                          size_t rows, float *output, size_t output_stride) {
    const unpacked_block *block = (const unpacked_block *)unpacked + index;
    const hx_i8_block *input = blocks;
    __m256i whole[HX_INPUT_GROUP][2];
    UNROLL for (size_t g = 0; g < 2; g++) {
        __m256i narrow[HX_INPUT_GROUP][2];
        UNROLL for (size_t row = 0; row < rows; row++) {
            narrow[row][0] = narrow[row][1] = broadcast_4_bytes(input[row].half_sums_by_minus_32[g]);
        }
        UNROLL for (size_t quad = 4 * g; quad < 4 * g + 4; quad++) {
            add_byte_products(narrow, block->codes[quad], input, 4 * quad, rows);
        }
        UNROLL for (size_t i = 0; i < 2 * rows; i++) {
            __m256i scaled = _mm256_madd_epi16(narrow[i / 2][i % 2], block->group_scales[g][i % 2]);
            whole[i / 2][i % 2] = g ? _mm256_add_epi32(whole[i / 2][i % 2], scaled) : scaled;
        }
    }
    add_tile(whole, block->scales, &input->scale, sizeof *input, rows, output, output_stride);
}

INLINE void unpack(const void *panel, size_t index, unpacked_block *unpacked) {
    const hx_q6_k_panel_group *groups = groups_at(panel, index);
    UNROLL for (size_t half = 0; half < 2; half++) {
        unpacked->scales[half] = load_floats(HX_F16, block_at(panel, index)->scales, half * LANES);
        unpacked->group_scales[0][half] = group_scales_of(groups, half);
        unpacked->group_scales[1][half] = group_scales_of(groups + 1, half);
        UNROLL for (size_t quad = 0; quad < 8; quad++) {
            unpacked->codes[quad][half] = codes_of(groups + quad / 4, quad % 4, half);
        }
    }
}

static void multiply_piece(const hx_product *product, piece *current, __attribute__((unused)) const void *context) {
    unpacked_block unpacked[PIECE_BLOCKS];
    for (size_t b = 0; b < current->count / HX_INPUT_BLOCK; b++)
        unpack(current->panel, current->first / HX_INPUT_BLOCK + b, &unpacked[b]);
    multiply_groups(HX_Q6_K, product, current, unpacked, sizeof(hx_i8_block), add_tile_step);
}

static void multiply(const hx_product *product) {
    if (product->rows == 1)
        multiply_one_row(HX_Q6_K, product, product->columns / HX_INPUT_BLOCK, add_row_step);
    else
        for_each_piece(product, (size_t)PIECE_BLOCKS * HX_INPUT_BLOCK, multiply_piece, NULL);
}

static void expand(const void *panel, size_t first, size_t count, float *values) {
    for (size_t column = 0; column < count; column += HX_INPUT_BLOCK) {
        unpacked_block block;
        unpack(panel, (first + column) / HX_INPUT_BLOCK, &block);
        for (size_t half = 0; half < 2; half++)
            for (size_t quad = 0; quad < 8; quad++) {
                __m256 group_scales = _mm256_cvtepi32_ps(_mm256_srai_epi32(block.group_scales[quad / 4][half], 16));
                expand_codes(block.codes[quad][half], _mm256_set1_epi32(32),
                             _mm256_mul_ps(block.scales[half], group_scales),
                             values + (column + 4 * quad) * HX_PANEL_ROWS + half * LANES);
            }
    }
}

void hx_install_avx2_q6_k(hx_kernels *kernels) {
    kernels->weights[HX_Q6_K] = (hx_weight_kernels){HX_INPUT_I8, multiply, expand};
}
