/* Q8_0 weights times 16-bit input. */
#include "kernels/x86/avx2_product.h"

enum { PIECE_BLOCKS = 12 };

typedef struct unpacked_block {
    __m256i values[16][2]; /* [two columns][half] */
    __m256 scales[2];
} unpacked_block;

INLINE __m256i values_of(const hx_q8_0_panel_block *block, size_t pair, size_t half) {
    return _mm256_cvtepi8_epi16(load_16_bytes(block->values[pair][half * LANES]));
}

/* sums[row][half] += weights[half] . two values of each input row. The first pair starts the sums. */
INLINE void add_pair_products(__m256i sums[][2], const __m256i weights[2], const hx_i16_block *input, size_t pair,
                              size_t rows) {
    __m256i halves[2] = {weights[0], weights[1]};
    PIN(halves[0]);
    PIN(halves[1]);
    UNROLL for (size_t row = 0; row < rows; row++) {
        __m256i values = broadcast_4_bytes(input[row].values + 2 * pair);
        UNROLL for (size_t half = 0; half < 2; half++) {
            __m256i products = _mm256_madd_epi16(halves[half], values);
            sums[row][half] = pair ? _mm256_add_epi32(sums[row][half], products) : products;
            PIN(sums[row][half]);
        }
    }
}

INLINE void add_row_step(const uint8_t *panel, const void *row, size_t step, __m256 sums[2]) {
    const hx_q8_0_panel_block *block = (const hx_q8_0_panel_block *)panel + step;
    const hx_i16_block *input = (const hx_i16_block *)row + step;
    prefetch(block, PREFETCH_DISTANCE, sizeof *block);
    __m256i whole[1][2];
    UNROLL for (size_t pair = 0; pair < 16; pair++) {
        add_pair_products(whole, (__m256i[]){values_of(block, pair, 0), values_of(block, pair, 1)}, input, pair, 1);
    }
    UNROLL for (size_t half = 0; half < 2; half++) {
        __m256 scales = load_floats(HX_F16, block->scales, half * LANES);
        sums[half] = add_block(sums[half], whole[0][half], scales, input->scale);
    }
}

INLINE void add_tile_step(const void *unpacked, size_t index, const void *blocks, size_t rows, float *output,
                          size_t output_stride) {
    const unpacked_block *block = (const unpacked_block *)unpacked + index;
    const hx_i16_block *input = blocks;
    __m256i sums[HX_INPUT_GROUP][2];
    UNROLL for (size_t pair = 0; pair < 16; pair++) {
        add_pair_products(sums, block->values[pair], input, pair, rows);
    }
    add_tile(sums, block->scales, &input->scale, sizeof *input, rows, output, output_stride);
}

static void multiply_piece(const hx_product *product, piece *current, __attribute__((unused)) const void *context) {
    unpacked_block unpacked[PIECE_BLOCKS];
    const hx_q8_0_panel_block *blocks = (const hx_q8_0_panel_block *)current->panel + current->first / HX_INPUT_BLOCK;
    for (size_t b = 0; b < current->count / HX_INPUT_BLOCK; b++) {
        UNROLL for (size_t half = 0; half < 2; half++) {
            unpacked[b].scales[half] = load_floats(HX_F16, blocks[b].scales, half * LANES);
            UNROLL for (size_t pair = 0; pair < 16; pair++) {
                unpacked[b].values[pair][half] = values_of(&blocks[b], pair, half);
            }
        }
    }
    multiply_groups(product, current, unpacked, sizeof(hx_i16_block), add_tile_step);
}

static void multiply(const hx_product *product) {
    if (product->rows == 1)
        multiply_one_row(product, product->columns / HX_INPUT_BLOCK, add_row_step);
    else
        for_each_piece(product, (size_t)PIECE_BLOCKS * HX_INPUT_BLOCK, multiply_piece, NULL);
}

static void expand(const void *panel, size_t first, size_t count, float *values) {
    for (size_t column = 0; column < count; column += HX_INPUT_BLOCK) {
        const hx_q8_0_panel_block *block = (const hx_q8_0_panel_block *)panel + (first + column) / HX_INPUT_BLOCK;
        for (size_t half = 0; half < 2; half++) {
            __m256 scales = load_floats(HX_F16, block->scales, half * LANES);
            for (size_t pair = 0; pair < 16; pair++) {
                __m256i both = values_of(block, pair, half);
                __m256 even = _mm256_cvtepi32_ps(_mm256_srai_epi32(_mm256_slli_epi32(both, 16), 16));
                __m256 odd = _mm256_cvtepi32_ps(_mm256_srai_epi32(both, 16));
                float *target = values + (column + 2 * pair) * HX_PANEL_ROWS + half * LANES;
                _mm256_storeu_ps(target, _mm256_mul_ps(scales, even));
                _mm256_storeu_ps(target + HX_PANEL_ROWS, _mm256_mul_ps(scales, odd));
            }
        }
    }
}

void hx_install_avx2_q8_0(hx_kernels *kernels) {
    kernels->weights[HX_Q8_0] = (hx_weight_kernels){HX_INPUT_I16, multiply, expand};
}
