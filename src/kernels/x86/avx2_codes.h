/* The products of one family of hx_code_format encodings. The file that includes this first defines input_block,
 * PIECE_BLOCKS and RUNS (per block), and then the three functions declared below. */
#ifndef HX_KERNELS_X86_AVX2_CODES_H
#define HX_KERNELS_X86_AVX2_CODES_H

#include "kernels/x86/avx2_product.h"

typedef struct unpacked_block {
    __m256i runs[RUNS][2]; /* [run of columns][half] */
    __m256 scales[2][2];   /* [group][half] */
    __m256i zeros[2][2];
} unpacked_block;

/* One input row reads a block where it lies, and many read it unpacked. Which it is, is known when compiling. */
typedef struct weight_block {
    hx_code_format format;
    bool is_packed;
    const uint8_t *packed;
    const unpacked_block *unpacked;
} weight_block;

/* The codes of a few columns, ready to be multiplied. */
INLINE __m256i unpack_run(weight_block block, size_t run, size_t half);
/* whole[row][half] = the group's whole-number products with that input row. */
INLINE void multiply_group(weight_block block, size_t group, const input_block *input, size_t rows, __m256i whole[][2]);
/* Writes one half of a run as floats, [column][row]. */
INLINE void expand_run(weight_block block, size_t run, size_t half, float *values);

INLINE __m256i run_of(weight_block block, size_t run, size_t half) {
    return block.is_packed ? unpack_run(block, run, half) : block.unpacked->runs[run][half];
}

INLINE __m256 scales_of(weight_block block, size_t group, size_t half) {
    return block.is_packed ? load_floats(block.format.scale_type, block.packed, group * HX_PANEL_ROWS + half * LANES)
                           : block.unpacked->scales[group][half];
}

INLINE __m256i zeros_of(weight_block block, size_t group, size_t half) {
    return block.is_packed ? doubled_bytes(hx_panel_zeros(block.format, block.packed, group), half, false)
                           : block.unpacked->zeros[group][half];
}

INLINE weight_block packed_block(hx_type type, const void *panel, size_t index) {
    hx_code_format format = hx_code_format_of(type);
    return (weight_block){format, true, hx_panel_block(format, panel, index), NULL};
}

INLINE void add_row_step(hx_type type, const uint8_t *panel, const void *row, size_t step, __m256 sums[2]) {
    weight_block block = packed_block(type, panel, step);
    const input_block *input = (const input_block *)row + step;
    prefetch(block.packed, PREFETCH_DISTANCE, HX_PANEL_ROWS * hx_code_block_bytes(block.format));
    UNROLL for (size_t group = 0; group < block.format.groups; group++) {
        __m256i whole[1][2];
        multiply_group(block, group, input, 1, whole);
        sums[0] = add_block(sums[0], whole[0][0], scales_of(block, group, 0), input->scale);
        sums[1] = add_block(sums[1], whole[0][1], scales_of(block, group, 1), input->scale);
    }
}

INLINE void add_tile_step(hx_type type, const void *unpacked, size_t index, const void *blocks, size_t rows,
                          float *output, size_t output_stride) {
    weight_block block = {hx_code_format_of(type), false, NULL, (const unpacked_block *)unpacked + index};
    const input_block *input = blocks;
    UNROLL for (size_t group = 0; group < block.format.groups; group++) {
        __m256i whole[HX_INPUT_GROUP][2];
        multiply_group(block, group, input, rows, whole);
        add_tile(whole, block.unpacked->scales[group], &input->scale, sizeof *input, rows, output, output_stride);
    }
}

INLINE void multiply_piece(hx_type type, const hx_product *product, piece *current) {
    unpacked_block unpacked[PIECE_BLOCKS];
    for (size_t b = 0; b < current->count / HX_INPUT_BLOCK; b++) {
        weight_block block = packed_block(type, current->panel, current->first / HX_INPUT_BLOCK + b);
        UNROLL for (size_t i = 0; i < 2 * block.format.groups; i++) {
            unpacked[b].scales[i / 2][i % 2] = scales_of(block, i / 2, i % 2);
            if (block.format.has_zeros)
                unpacked[b].zeros[i / 2][i % 2] = zeros_of(block, i / 2, i % 2);
        }
        UNROLL for (size_t run = 0; run < RUNS; run++) {
            unpacked[b].runs[run][0] = unpack_run(block, run, 0);
            unpacked[b].runs[run][1] = unpack_run(block, run, 1);
        }
    }
    multiply_groups(type, product, current, unpacked, sizeof(input_block), add_tile_step);
}

INLINE void expand(hx_type type, const void *panel, size_t first, size_t count, float *values) {
    for (size_t column = 0; column < count; column += HX_INPUT_BLOCK) {
        weight_block block = packed_block(type, panel, (first + column) / HX_INPUT_BLOCK);
        for (size_t run = 0; run < RUNS; run++, values += (size_t)HX_INPUT_BLOCK / RUNS * HX_PANEL_ROWS) {
            expand_run(block, run, 0, values);
            expand_run(block, run, 1, values + LANES);
        }
    }
}

#define DEFINE_KERNELS(name, type)                                                                      \
    static void multiply_piece_##name(const hx_product *product, piece *current,                        \
                                      __attribute__((unused)) const void *context) {                    \
        multiply_piece(type, product, current);                                                         \
    }                                                                                                   \
    static void multiply_##name(const hx_product *product) {                                            \
        if (product->rows == 1)                                                                         \
            multiply_one_row(type, product, product->columns / HX_INPUT_BLOCK, add_row_step);           \
        else                                                                                            \
            for_each_piece(product, (size_t)PIECE_BLOCKS *HX_INPUT_BLOCK, multiply_piece_##name, NULL); \
    }                                                                                                   \
    static void expand_##name(const void *panel, size_t first, size_t count, float *values) {           \
        expand(type, panel, first, count, values);                                                      \
    }

#endif
