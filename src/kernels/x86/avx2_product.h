/* The loops that the AVX2 matrix products share. A panel's 16 rows are two vectors, called its halves. */
#ifndef HX_KERNELS_X86_AVX2_PRODUCT_H
#define HX_KERNELS_X86_AVX2_PRODUCT_H

#include "kernels/x86/avx2.h"

/* ---- One input row: bound by memory ---- */

/* A core reads memory fastest from several far-apart places at once. */
enum { STREAMS = 4, PREFETCH_DISTANCE = 768 };

/* Adds the products of step `step` (a block, or a few columns) of one panel to its two sums. */
typedef void product_step(hx_type type, const uint8_t *panel, const void *input, size_t step, __m256 sums[2]);

INLINE void multiply_streams(hx_type type, const hx_product *product, size_t first, size_t spacing, size_t streams,
                             size_t steps, product_step *add_step) {
    const uint8_t *panel = product->weights + first * product->panel_bytes;
    size_t gap = spacing * product->panel_bytes;
    __m256 sums[STREAMS][2];
    UNROLL for (size_t s = 0; s < streams; s++) {
        sums[s][0] = sums[s][1] = _mm256_setzero_ps();
    }
    for (size_t step = 0; step < steps; step++) {
        UNROLL for (size_t s = 0; s < streams; s++) {
            add_step(type, panel + s * gap, product->input, step, sums[s]);
        }
    }
    UNROLL for (size_t s = 0; s < streams; s++) {
        float *output = product->output + (first + s * spacing) * HX_PANEL_ROWS;
        _mm256_store_ps(output, sums[s][0]);
        _mm256_store_ps(output + LANES, sums[s][1]);
    }
}

INLINE void multiply_one_row(hx_type type, const hx_product *product, size_t steps, product_step *add_step) {
    size_t spacing = product->panels / STREAMS;
    for (size_t panel = 0; panel < spacing; panel++)
        multiply_streams(type, product, panel, spacing, STREAMS, steps, add_step);
    for (size_t panel = spacing * STREAMS; panel < product->panels; panel++)
        multiply_streams(type, product, panel, 0, 1, steps, add_step);
}

/* For float weights. Wider vectors would not read memory any faster. */
void hx_avx2_multiply_one_float_row(hx_type type, const hx_product *product);

/* ---- Many input rows: bound by arithmetic ---- */

/* The walk over a product's weights in pieces that fit the first-level cache once unpacked. */
typedef struct piece {
    const uint8_t *panel;
    size_t first, count; /* columns */
    float *output;
    size_t output_stride;
    const uint8_t *upcoming; /* the bytes of the next piece that are still to be fetched */
    size_t upcoming_size;
} piece;

INLINE void for_each_piece(const hx_product *product, size_t piece_columns,
                           void (*multiply)(const hx_product *, piece *, const void *), const void *context) {
    size_t width = product->panels * HX_PANEL_ROWS;
    size_t piece_bytes = product->panel_bytes * piece_columns / product->columns;
    memset(product->output, 0, product->rows * width * sizeof(float));
    /* Many rows: all panels pass over the same columns of the input while those are cached. Few rows: the input stays
     * cached anyway, and the weights are read in their order in memory. */
    size_t pieces = hx_divide_up(product->columns, piece_columns), band = product->rows > 16 ? product->panels : 1;
    for (size_t start = 0; start < product->panels; start += band)
        for (size_t index = 0; index < pieces; index++)
            for (size_t panel = start; panel < start + band; panel++) {
                size_t next_panel = panel + 1, next_index = index;
                if (next_panel == start + band && ++next_index < pieces)
                    next_panel = start;
                next_index %= pieces;
                piece current = {
                    .panel = product->weights + panel * product->panel_bytes,
                    .first = index * piece_columns,
                    .count = HX_MIN(piece_columns, product->columns - index * piece_columns),
                    .output = product->output + panel * HX_PANEL_ROWS,
                    .output_stride = width,
                    .upcoming = product->weights + next_panel * product->panel_bytes + next_index * piece_bytes,
                    .upcoming_size = HX_MIN(piece_bytes, product->panel_bytes - next_index * piece_bytes),
                };
                multiply(product, &current, context);
            }
}

/* A tile is a few input rows by one panel, with its sums in registers. Fewer than four rows cannot hide the latency of
 * their sums, so the last rows are shared out evenly. */
INLINE size_t tile_height(size_t left, size_t most) {
    return left > 4 * most ? most : hx_divide_up(left, hx_divide_up(left, most));
}

/* Calls `tile(height)` with a constant, which is at most five. */
#define WITH_TILE_HEIGHT(height, tile) \
    ((height) == 5 ? tile(5) : (height) == 4 ? tile(4) : (height) == 3 ? tile(3) : (height) == 2 ? tile(2) : tile(1))

/* Up to so many rows, weights are used about as fast as memory brings them. */
enum { FEW_ROWS = 32 };

/* The walk over weights that need little or no unpacking. The tiles of one strip fetch the next. */
typedef struct strip {
    size_t panel, first, count;
    const uint8_t *weights, *upcoming;
} strip;

/* `depth` and `longest` count columns of `column_bytes`. */
INLINE void for_each_strip(const uint8_t *weights, size_t panels, size_t panel_bytes, size_t depth, size_t longest,
                           size_t column_bytes, size_t rows, void (*multiply)(const void *, strip),
                           const void *product) {
    size_t length = hx_divide_up(depth, hx_divide_up(depth, longest)), band = rows > FEW_ROWS ? panels : 1;
    for (size_t start = 0; start < panels; start += band)
        for (size_t first = 0; first < depth; first += length)
            for (size_t panel = start; panel < start + band; panel++) {
                strip at = {panel, first, HX_MIN(length, depth - first),
                            .weights = weights + panel * panel_bytes + first * column_bytes};
                size_t end = first + at.count;
                at.upcoming = panel + 1 < start + band
                                  ? at.weights + panel_bytes
                                  : weights + (end < depth ? start * panel_bytes + end * column_bytes
                                                           : (panel + 1) * panel_bytes);
                multiply(product, at);
            }
}

/* Takes any address. */
INLINE void fetch_and_advance(uintptr_t *address, size_t step) {
    __builtin_prefetch((const void *)*address, 0, 2); // NOLINT(performance-no-int-to-ptr)
    *address += step;
}

#endif
