/* Q4_0 weights times 8-bit input. A block's products fit 16-bit lanes, so they are widened once per block. */
#include "kernels/x86/avx2_product.h"

enum { PIECE_BLOCKS = 24 };

typedef struct unpacked_block {
    __m256i codes[8][2]; /* [four columns][half] */
    __m256 scales[2];
} unpacked_block;

INLINE __m256i codes_of(const hx_q4_0_panel_block *block, size_t quad, size_t half) {
    __m256i nibbles = load_bytes(block->nibbles[quad % 4][half * LANES]);
    return _mm256_and_si256(quad < 4 ? nibbles : _mm256_srli_epi16(nibbles, 4), _mm256_set1_epi8(15));
}

INLINE __m256i widen(__m256i sums) {
    return _mm256_madd_epi16(sums, _mm256_set1_epi16(1));
}

INLINE void add_row_step(const uint8_t *panel, const void *row, size_t step, __m256 sums[2]) {
    const hx_q4_0_panel_block *block = (const hx_q4_0_panel_block *)panel + step;
    const hx_i8_block *input = (const hx_i8_block *)row + step;
    prefetch(block, PREFETCH_DISTANCE, sizeof *block);
    __m256i narrow[1][2];
    narrow[0][0] = narrow[0][1] = broadcast_4_bytes(input->sums_by_minus_8);
    UNROLL for (size_t i = 0; i < 8; i++) {
        size_t quad = i / 2 + i % 2 * 4; /* both nibbles of a byte while it is loaded */
        add_byte_products(narrow, (__m256i[]){codes_of(block, quad, 0), codes_of(block, quad, 1)}, input, 4 * quad, 1);
    }
    UNROLL for (size_t half = 0; half < 2; half++) {
        __m256 scales = load_floats(HX_F16, block->scales, half * LANES);
        sums[half] = add_block(sums[half], widen(narrow[0][half]), scales, input->scale);
    }
}

INLINE void add_tile_step(const void *unpacked, size_t index, const void *blocks, size_t rows, float *output,
                          size_t output_stride) {
    const unpacked_block *block = (const unpacked_block *)unpacked + index;
    const hx_i8_block *input = blocks;
    __m256i sums[HX_INPUT_GROUP][2];
    UNROLL for (size_t row = 0; row < rows; row++) {
        sums[row][0] = sums[row][1] = broadcast_4_bytes(input[row].sums_by_minus_8);
    }
    UNROLL for (size_t quad = 0; quad < 8; quad++) {
        add_byte_products(sums, block->codes[quad], input, 4 * quad, rows);
    }
    UNROLL for (size_t row = 0; row < rows; row++) {
        sums[row][0] = widen(sums[row][0]);
        sums[row][1] = widen(sums[row][1]);
    }
    add_tile(sums, block->scales, &input->scale, sizeof *input, rows, output, output_stride);
}

static void multiply_piece(const hx_product *product, piece *current, __attribute__((unused)) const void *context) {
    unpacked_block unpacked[PIECE_BLOCKS];
    const hx_q4_0_panel_block *blocks = (const hx_q4_0_panel_block *)current->panel + current->first / HX_INPUT_BLOCK;
    for (size_t b = 0; b < current->count / HX_INPUT_BLOCK; b++) {
        UNROLL for (size_t half = 0; half < 2; half++) {
            unpacked[b].scales[half] = load_floats(HX_F16, blocks[b].scales, half * LANES);
            UNROLL for (size_t quad = 0; quad < 8; quad++) {
                unpacked[b].codes[quad][half] = codes_of(&blocks[b], quad, half);
            }
        }
    }
    multiply_groups(product, current, unpacked, sizeof(hx_i8_block), add_tile_step);
}

static void multiply(const hx_product *product) {
    if (product->rows == 1)
        multiply_one_row(product, product->columns / HX_INPUT_BLOCK, add_row_step);
    else
        for_each_piece(product, (size_t)PIECE_BLOCKS * HX_INPUT_BLOCK, multiply_piece, NULL);
}

static void expand(const void *panel, size_t first, size_t count, float *values) {
    for (size_t column = 0; column < count; column += HX_INPUT_BLOCK) {
        const hx_q4_0_panel_block *block = (const hx_q4_0_panel_block *)panel + (first + column) / HX_INPUT_BLOCK;
        for (size_t half = 0; half < 2; half++) {
            __m256 scales = load_floats(HX_F16, block->scales, half * LANES);
            UNROLL for (size_t quad = 0; quad < 8; quad++) {
                expand_codes(codes_of(block, quad, half), 8, scales,
                             values + (column + 4 * quad) * HX_PANEL_ROWS + half * LANES);
            }
        }
    }
}

void hx_install_avx2_q4_0(hx_kernels *kernels) {
    kernels->weights[HX_Q4_0] = (hx_weight_kernels){HX_INPUT_I8, multiply, expand};
}
