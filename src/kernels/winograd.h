/* The transforms of hx_winograd_kernels. They only add and halve, so every instruction set shares them: whoever
 * includes this first defines `vector`, of up to 16 floats. */
#ifndef HX_KERNELS_WINOGRAD_H
#define HX_KERNELS_WINOGRAD_H

#include "kernels/kernels.h"

#define UNROLLED _Pragma("GCC unroll 16")

enum { KERNEL_SIDE = 3, VECTOR_FLOATS = sizeof(vector) / sizeof(float) };

static inline vector load_whole(const float *address) {
    vector value;
    memcpy(&value, address, sizeof value);
    return value;
}

static inline void store_whole(float *address, vector value) {
    memcpy(address, &value, sizeof value);
}

/* Each transform is one of these three along the rows, and again along the columns. */

static inline vector pixel_term(size_t term, vector a, vector b, vector c, vector d) {
    return term == 0 ? a - c : term == 1 ? b + c : term == 2 ? c - b : b - d;
}

static inline vector weight_term(size_t term, vector a, vector b, vector c) {
    if (term == 0 || term == 3)
        return term == 0 ? a : c;
    return (term == 1 ? a + c + b : a + c - b) * 0.5F;
}

static inline vector joined(size_t output, vector a, vector b, vector c, vector d) {
    return output == 0 ? a + b + c : b - c - d;
}

static void spread_patch(const float *const pixels[HX_PATCH_TERMS], size_t channels, float *terms, size_t term_stride) {
    for (size_t i = 0; i < channels; i += VECTOR_FLOATS) {
        vector across[HX_PATCH_SIDE][HX_PATCH_SIDE];
        UNROLLED for (size_t y = 0; y < HX_PATCH_SIDE; y++) {
            const float *const *row = pixels + y * HX_PATCH_SIDE;
            UNROLLED for (size_t x = 0; x < HX_PATCH_SIDE; x++) {
                across[x][y] = pixel_term(x, load_whole(row[0] + i), load_whole(row[1] + i), load_whole(row[2] + i),
                                          load_whole(row[3] + i));
            }
        }
        UNROLLED for (size_t term = 0; term < HX_PATCH_TERMS; term++) {
            const vector *column = across[term % HX_PATCH_SIDE];
            store_whole(terms + term * term_stride + i,
                        pixel_term(term / HX_PATCH_SIDE, column[0], column[1], column[2], column[3]));
        }
    }
}

static inline __attribute__((always_inline)) void spread_row(const float *panel, size_t tap_floats, size_t row,
                                                             float *terms, size_t term_stride) {
    for (size_t i = 0; i < tap_floats; i += VECTOR_FLOATS) {
        vector down[KERNEL_SIDE];
        UNROLLED for (size_t x = 0; x < KERNEL_SIDE; x++) {
            const float *top = panel + x * tap_floats + i;
            down[x] = weight_term(row, load_whole(top), load_whole(top + KERNEL_SIDE * tap_floats),
                                  load_whole(top + KERNEL_SIDE * tap_floats * 2));
        }
        UNROLLED for (size_t x = 0; x < HX_PATCH_SIDE; x++) {
            store_whole(terms + x * term_stride + i, weight_term(x, down[0], down[1], down[2]));
        }
    }
}

static void spread_weights(const float *panel, size_t channels, size_t row, float *terms, size_t term_stride) {
    UNROLLED for (size_t constant_row = 0; constant_row < HX_PATCH_SIDE; constant_row++) {
        if (row == constant_row)
            spread_row(panel, channels * HX_PANEL_ROWS, constant_row, terms, term_stride);
    }
}

static void join_terms(float *terms, size_t term_stride, size_t count) {
    for (float *first = terms; first < terms + count; first += VECTOR_FLOATS) {
        vector across[HX_PATCH_STEP][HX_PATCH_SIDE];
        UNROLLED for (size_t y = 0; y < HX_PATCH_SIDE; y++) {
            const float *row = first + y * HX_PATCH_SIDE * term_stride;
            UNROLLED for (size_t x = 0; x < HX_PATCH_STEP; x++) {
                across[x][y] = joined(x, load_whole(row), load_whole(row + term_stride),
                                      load_whole(row + 2 * term_stride), load_whole(row + 3 * term_stride));
            }
        }
        UNROLLED for (size_t output = 0; output < HX_PATCH_OUTPUTS; output++) {
            const vector *column = across[output % HX_PATCH_STEP];
            store_whole(first + output * term_stride,
                        joined(output / HX_PATCH_STEP, column[0], column[1], column[2], column[3]));
        }
    }
}

#define HX_WINOGRAD_KERNELS \
    { spread_patch, spread_weights, join_terms }

#endif
