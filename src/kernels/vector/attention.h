/* Attention over one tile, in which up to MOST_ROWS query rows share each read of the keys and values. The file that
 * includes this first defines that, and load_stored. */
#ifndef HX_KERNELS_VECTOR_ATTENTION_H
#define HX_KERNELS_VECTOR_ATTENTION_H

INLINE size_t element_bytes(hx_type type) {
    return type == HX_I8 ? 1 : type == HX_F16 ? 2 : 4;
}

/* Both steps are one small matrix product: output[row][...] += factors[row][i] * matrix[i][...]. */
typedef struct small_product {
    const float *factors;
    size_t factor_stride;
    const uint8_t *matrix;
    const uint8_t *const *upcoming;
    size_t fetched;       /* bytes of each stream */
    size_t matrix_stride; /* in bytes */
    size_t first, end;
    float *output;
    size_t output_stride;
} small_product;

/* `width` is a tile's positions, or HX_HEAD_STEP. */
INLINE void multiply_rows(hx_type type, const small_product *product, size_t first_row, size_t rows, size_t width,
                          bool accumulate) {
    const float *factors = product->factors + first_row * product->factor_stride;
    float *output = product->output + first_row * product->output_stride;
    size_t vectors = hx_divide_up(width, VECTOR_LANES), bytes = width * element_bytes(type);
    vector sums[MOST_ROWS][HX_TILE_POSITIONS / VECTOR_LANES];
    UNROLL for (size_t row = 0; row < rows; row++) {
        UNROLL for (size_t v = 0; v < vectors; v++) {
            float *sum = output + row * product->output_stride + v * VECTOR_LANES;
            sums[row][v] = accumulate ? load_vector(sum, width) : V(setzero)();
        }
    }
    for (size_t i = product->first; i < product->end; i++) {
        vector factor[MOST_ROWS];
        prefetch(product->upcoming[i % HX_TILE_STREAMS], product->fetched + i * (bytes / HX_TILE_STREAMS), bytes);
        UNROLL for (size_t row = 0; row < rows; row++) {
            factor[row] = V(set1)(factors[row * product->factor_stride + i]);
        }
        UNROLL for (size_t v = 0; v < vectors; v++) {
            vector stored = load_stored(type, product->matrix + i * product->matrix_stride, v * VECTOR_LANES, width);
            PIN(stored);
            UNROLL for (size_t row = 0; row < rows; row++) {
                sums[row][v] = V(fmadd)(stored, factor[row], sums[row][v]);
            }
        }
    }
    UNROLL for (size_t row = 0; row < rows; row++) {
        UNROLL for (size_t v = 0; v < vectors; v++) {
            store_vector(output + row * product->output_stride + v * VECTOR_LANES, width, sums[row][v]);
        }
    }
}

INLINE void multiply_all_rows(hx_type type, const small_product *product, size_t rows, size_t width, bool accumulate) {
    size_t row = 0;
    for (; MOST_ROWS > 3 && rows - row >= MOST_ROWS; row += MOST_ROWS)
        multiply_rows(type, product, row, MOST_ROWS, width, accumulate);
    for (; MOST_ROWS > 4 && rows - row >= 4 && rows - row != 5; row += 4)
        multiply_rows(type, product, row, HX_MIN(4, MOST_ROWS), width, accumulate);
    for (; rows - row >= 3 && rows - row != 4; row += 3)
        multiply_rows(type, product, row, 3, width, accumulate);
    for (; rows - row >= 2; row += 2)
        multiply_rows(type, product, row, 2, width, accumulate);
    if (row < rows)
        multiply_rows(type, product, row, 1, width, accumulate);
}

INLINE void score(hx_type type, const hx_tile_job *job) {
    small_product product = {
        .factors = job->heads,
        .factor_stride = job->head_size,
        .matrix = job->tile,
        .upcoming = job->upcoming,
        .matrix_stride = HX_TILE_POSITIONS * element_bytes(type),
        .end = job->head_size,
        .output = job->scores,
        .output_stride = job->score_stride,
    };
    multiply_all_rows(type, &product, job->rows, HX_TILE_POSITIONS, false);
}

INLINE void mix(hx_type type, const hx_tile_job *job) {
    for (size_t start = 0; start < job->head_size;) {
        small_product product = {
            .factors = job->scores,
            .factor_stride = job->score_stride,
            .matrix = (const uint8_t *)job->tile + start * element_bytes(type),
            .upcoming = job->upcoming,
            .fetched = start * element_bytes(type) * (HX_TILE_POSITIONS / HX_TILE_STREAMS),
            .matrix_stride = job->head_size * element_bytes(type),
            .first = job->first,
            .end = job->end,
            .output = job->heads + start,
            .output_stride = job->head_size,
        };
        if (job->head_size - start >= HX_TILE_POSITIONS) {
            multiply_all_rows(type, &product, job->rows, HX_TILE_POSITIONS, true);
            start += HX_TILE_POSITIONS;
        } else {
            multiply_all_rows(type, &product, job->rows, HX_HEAD_STEP, true);
            start += HX_HEAD_STEP;
        }
    }
}

INLINE void scale_scores(const hx_tile_job *job) {
    const float *scales = hx_tile_scales(job->tile, job->head_size);
    for (size_t row = 0; row < job->rows; row++) {
        float *scores = job->scores + row * job->score_stride;
        UNROLL for (size_t i = 0; i < HX_TILE_POSITIONS; i += VECTOR_LANES) {
            V(storeu)(scores + i, V(mul)(V(loadu)(scores + i), V(loadu)(scales + i)));
        }
    }
    for (size_t i = 0; i < HX_TILE_STREAMS; i++)
        prefetch(job->upcoming[i], HX_TILE_POSITIONS / HX_TILE_STREAMS * job->head_size, 1);
}

#include "kernels/tile_products.h"

#endif
