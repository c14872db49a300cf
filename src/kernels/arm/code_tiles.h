/* The tiles over unpacked blocks, and the products that use them. The file that includes this first defines
 * ARRANGE_BLOCK, multiply_one_row, and multiply_pair, which gives the products of some halves of a quarter's levels
 * with two input rows. */
#ifndef HX_KERNELS_ARM_CODE_TILES_H
#define HX_KERNELS_ARM_CODE_TILES_H

#include "kernels/arm/blocks.h"

/* Rows go in pairs. An odd one is paired with itself. */
INLINE void multiply_tile(const hx_code_format *format, hx_code_tile at, size_t rows) {
    size_t last = at.rows - 1, halves = 2 / format->groups;
    vector sums[HX_INPUT_GROUP][QUARTERS];
#define ROW(row) ((row) + 1 < rows ? (row) : last)
#define OUTPUT(i) (at.output + ROW((i) / QUARTERS) * at.output_stride + (i) % QUARTERS * VECTOR_LANES)
    UNROLL for (size_t i = 0; i < rows * QUARTERS; i++) {
        sums[i / QUARTERS][i % QUARTERS] = at.resumes ? vld1q_f32(OUTPUT(i)) : vdupq_n_f32(0);
    }
    for (const hx_unpacked_block *block = at.blocks; block < at.blocks + at.count; block++, at.input += at.rows) {
        UNROLL for (size_t i = 0; i < format->groups * QUARTERS; i++) {
            size_t group = i / QUARTERS, quarter = i % QUARTERS;
            UNROLL for (size_t row = 0; row < rows; row += 2) {
                const hx_dot_block *input[] = {at.input + row, at.input + ROW(row + 1)};
                int32x4x2_t products =
                    multiply_pair(format, block->levels[quarter] + group * HALF_RUNS, halves,
                                  input[0]->values + group * HALF_BLOCK, input[1]->values + group * HALF_BLOCK);
                UNROLL for (size_t j = 0; j < 2; j++) {
                    sums[row + j][quarter] = add_group(format, centre_of(format), group, block->terms[quarter][group],
                                                       input[j], products.val[j], sums[row + j][quarter]);
                    PIN(sums[row + j][quarter]);
                }
            }
        }
    }
    UNROLL for (size_t i = 0; i < rows * QUARTERS; i++) {
        vst1q_f32(OUTPUT(i), sums[i / QUARTERS][i % QUARTERS]);
    }
#undef OUTPUT
#undef ROW
}

#define DEFINE_TILE(type)                                                  \
    static void multiply_tile_##type(const hx_code_tile *tile) {           \
        if (tile->rows > 2)                                                \
            multiply_tile(hx_code_format_of(type), *tile, HX_INPUT_GROUP); \
        else                                                               \
            multiply_tile(hx_code_format_of(type), *tile, 2);              \
    }
TILED_TYPES(DEFINE_TILE)

#define TILE_ROW(type) [type] = multiply_tile_##type,
static const hx_code_tiles tiles = {ARRANGE_BLOCK, {TILED_TYPES(TILE_ROW)}};

#define DEFINE_KERNEL(name, type)                             \
    static void multiply_##name(const hx_product *product) {  \
        if (product->rows == 1)                               \
            multiply_one_row(type, product);                  \
        else                                                  \
            hx_neon_multiply_unpacked(type, product, &tiles); \
    }
HX_CODE_TYPES(DEFINE_KERNEL)

static void install_codes(hx_kernels *kernels) {
#define INSTALL(name, type)                      \
    kernels->weights[type].input = HX_INPUT_DOT; \
    kernels->weights[type].multiply = multiply_##name;
    HX_CODE_TYPES(INSTALL)
}

#endif
