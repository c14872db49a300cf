/* Several input rows times block-quantised weights: a piece of a panel is unpacked once, and all rows pass over it. */
#include "kernels/arm/blocks.h"

enum { PIECE_BLOCKS = 16 }; /* which stay in the first-level cache */

INLINE void unpack(hx_panel_block block, hx_unpacked_block *unpacked) {
    int centre = centre_of(block.format);
    prefetch(block.body, PREFETCH_DISTANCE, HX_PANEL_ROWS * hx_block_bytes(block.format));
#pragma GCC unroll 1
    for (size_t quarter = 0; quarter < QUARTERS; quarter++) {
        UNROLL for (size_t run = 0; run < HX_RUNS; run++) {
            unpacked->levels[quarter][run] = levels_of(block, run, quarter, centre);
        }
        UNROLL for (size_t group = 0; group < block.format->groups; group++) {
            unpacked->terms[quarter][group] = terms_of(block, group, quarter, centre);
        }
    }
}

#define DEFINE_UNPACKER(name, type)                                                              \
    static void unpack_##name(const uint8_t *panel, size_t index, hx_unpacked_block *unpacked) { \
        unpack(hx_panel_block_at(type, panel, index), unpacked);                                 \
    }
HX_CODE_TYPES(DEFINE_UNPACKER)

static hx_type tiled_type_of(const hx_code_format *format) {
    bool has_halves = format->groups == 2;
    if (format->has_zeros)
        return has_halves ? HX_INT8_ZERO_16 : HX_INT8_ZERO;
    if (hx_is_wide(format))
        return format->has_offsets ? HX_AFFINE8 : HX_Q8_0;
    if (format->has_offsets)
        return has_halves ? HX_Q2_K : HX_Q4_1;
    return has_halves ? HX_Q6_K : HX_Q4_0;
}

void hx_neon_multiply_unpacked(hx_type type, const hx_product *product, const hx_code_tiles *tiles) {
#define UNPACKER_ROW(name, type) [type] = unpack_##name,
    static void (*const unpackers[HX_TYPE_COUNT])(const uint8_t *, size_t,
                                                  hx_unpacked_block *) = {HX_CODE_TYPES(UNPACKER_ROW)};
    _Alignas(CACHE_LINE) hx_unpacked_block piece[PIECE_BLOCKS];
    hx_type tiled = tiled_type_of(hx_code_format_of(type));
    size_t blocks = product->columns / HX_INPUT_BLOCK;
    hx_code_tile tile = {.blocks = piece, .output_stride = product->panels * HX_PANEL_ROWS};
    for (size_t panel = 0; panel < product->panels; panel++)
        for (size_t first = 0; first < blocks; first += PIECE_BLOCKS) {
            tile.count = HX_MIN(PIECE_BLOCKS, blocks - first);
            tile.resumes = first > 0;
            for (size_t i = 0; i < tile.count; i++) {
                unpackers[type](product->weights + panel * product->panel_bytes, first + i, &piece[i]);
                if (tiles->arrange)
                    tiles->arrange(&piece[i]);
            }
            for (size_t row = 0; row < product->rows; row += HX_INPUT_GROUP) {
                tile.rows = HX_MIN(HX_INPUT_GROUP, product->rows - row);
                tile.input = (const hx_dot_block *)product->input + row * blocks + first * tile.rows;
                tile.output = product->output + row * tile.output_stride + panel * HX_PANEL_ROWS;
                tiles->multiply[tiled](&tile);
            }
        }
}
