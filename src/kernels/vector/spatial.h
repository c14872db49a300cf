/* Convolution and pooling for any width of vector. Whoever includes this first defines `vector`, SIMD(name) for its
 * intrinsics, and load_lanes and store_lanes, which take the number of elements that remain. */
#ifndef HX_KERNELS_VECTOR_SPATIAL_H
#define HX_KERNELS_VECTOR_SPATIAL_H

#include "kernels/winograd.h"

enum { WIDTH = sizeof(vector) / sizeof(float), PAIR = 2 * WIDTH, TILE_PIXELS = 4, POOL_VECTORS = 4 };

/* `left` counts the channels that remain; a constant of WIDTH or more makes the loads plain ones. */
INLINE vector scaled(vector x, const hx_finish *how, size_t channel, size_t left) {
    x = how->scales ? SIMD(mul)(x, load_lanes(how->scales + channel, left)) : x;
    return how->biases ? SIMD(add)(x, load_lanes(how->biases + channel, left)) : x;
}

INLINE vector clamp(vector x, float lowest, float highest) {
    return SIMD(min)(SIMD(set1)(highest), SIMD(max)(SIMD(set1)(lowest), x));
}

INLINE vector limited(vector x, const hx_finish *how, bool is_gated) {
    if (is_gated) {
        vector gate = SIMD(fmadd)(x, SIMD(set1)(how->gate_slope), SIMD(set1)(how->gate_offset));
        x = SIMD(mul)(x, clamp(gate, 0, 1));
    }
    return clamp(x, how->lowest, how->highest);
}

INLINE void finish_vector(const hx_pixel_rows *row, const hx_finish *how, bool is_gated, size_t channel, size_t left) {
    vector x = scaled(load_lanes(row->sums + channel, left), how, channel, left);
    if (row->residual)
        x = SIMD(add)(x, load_lanes(row->residual + channel, left));
    store_lanes(row->output + channel, left, limited(x, how, is_gated));
}

/* Copies of the arguments stay in registers, which the stores might otherwise change. */
INLINE void finish_rows(hx_pixel_rows rows, hx_finish how, bool is_gated) {
    for (size_t pixel = 0; pixel < rows.pixels; pixel++) {
        hx_pixel_rows row = {.sums = rows.sums + pixel * rows.sum_stride,
                             .residual = rows.residual ? rows.residual + pixel * rows.stride : NULL,
                             .output = rows.output + pixel * rows.stride};
        size_t channel = 0;
        for (; channel + PAIR <= rows.channels; channel += PAIR) {
            finish_vector(&row, &how, is_gated, channel, WIDTH);
            finish_vector(&row, &how, is_gated, channel + WIDTH, WIDTH);
        }
        for (; channel < rows.channels; channel += WIDTH)
            finish_vector(&row, &how, is_gated, channel, rows.channels - channel);
    }
}

static void finish(const hx_pixel_rows *rows, const hx_finish *how) {
    if (how->gate_slope != 0)
        finish_rows(*rows, *how, true);
    else
        finish_rows(*rows, *how, false);
}

INLINE void depthwise_tile(const hx_depthwise_run *run, const hx_finish *how, size_t pixel, size_t pixels,
                           size_t channel, size_t vectors, size_t left) {
    const float *input = run->input + pixel * run->step + channel;
    const float *weights = run->weights + channel / HX_PANEL_ROWS * run->panel_floats + channel % HX_PANEL_ROWS;
    size_t weight_step = (int)WIDTH < HX_PANEL_ROWS ? WIDTH : run->panel_floats;
    vector sums[2][TILE_PIXELS] = {0};
    for (const hx_tap *tap = run->taps; tap < run->taps + run->tap_count; tap++) {
        UNROLL for (size_t v = 0; v < vectors; v++) {
            vector weight = SIMD(loadu)(weights + tap->weight + v * weight_step);
            UNROLL for (size_t i = 0; i < pixels; i++) {
                vector x = load_lanes(input + tap->input + i * run->step + v * WIDTH, left);
                sums[v][i] = SIMD(fmadd)(x, weight, sums[v][i]);
            }
        }
    }
    UNROLL for (size_t i = 0; i < pixels * vectors; i++) {
        size_t at = channel + i % vectors * WIDTH;
        vector x = limited(scaled(sums[i % vectors][i / vectors], how, at, left), how, how->gate_slope != 0);
        store_lanes(run->output + (pixel + i / vectors) * run->channels + at, left, x);
    }
}

INLINE void depthwise_pixels(const hx_depthwise_run *run, const hx_finish *how, size_t pixel, size_t pixels) {
    size_t channel = 0;
    for (; channel + PAIR <= run->channels; channel += PAIR)
        depthwise_tile(run, how, pixel, pixels, channel, 2, WIDTH);
    for (; channel < run->channels; channel += WIDTH)
        depthwise_tile(run, how, pixel, pixels, channel, 1, run->channels - channel);
}

static void depthwise(const hx_depthwise_run *given, const hx_finish *given_finish) {
    const hx_depthwise_run run = *given;
    const hx_finish how = *given_finish;
    size_t pixel = 0;
    for (; pixel + TILE_PIXELS <= run.pixels; pixel += TILE_PIXELS)
        depthwise_pixels(&run, &how, pixel, TILE_PIXELS);
    for (; pixel < run.pixels; pixel++)
        depthwise_pixels(&run, &how, pixel, 1);
}

INLINE void pool_vectors(bool adds, const float *first, size_t stride, size_t count, size_t vectors, size_t left,
                         float *result) {
    vector kept[POOL_VECTORS];
    UNROLL for (size_t v = 0; v < vectors; v++) {
        kept[v] = load_lanes(result + v * WIDTH, left);
    }
    for (size_t pixel = 0; pixel < count; pixel++) {
        UNROLL for (size_t v = 0; v < vectors; v++) {
            vector x = load_lanes(first + pixel * stride + v * WIDTH, left);
            kept[v] = adds ? SIMD(add)(x, kept[v]) : SIMD(max)(x, kept[v]);
        }
    }
    UNROLL for (size_t v = 0; v < vectors; v++) {
        store_lanes(result + v * WIDTH, left, kept[v]);
    }
}

INLINE void pool(bool adds, const float *first, size_t stride, size_t count, size_t channels, float *result) {
    enum { STEP = POOL_VECTORS * WIDTH };
    size_t done = 0;
    for (; done + STEP <= channels; done += STEP)
        pool_vectors(adds, first + done, stride, count, POOL_VECTORS, WIDTH, result + done);
    for (; done < channels; done += WIDTH)
        pool_vectors(adds, first + done, stride, count, 1, channels - done, result + done);
}

static void add_pixels(const float *first, size_t stride, size_t count, size_t channels, float *result) {
    pool(true, first, stride, count, channels, result);
}

static void keep_largest(const float *first, size_t stride, size_t count, size_t channels, float *result) {
    pool(false, first, stride, count, channels, result);
}

static const hx_spatial_kernels spatial_kernels = {finish, depthwise, add_pixels, keep_largest, HX_WINOGRAD_KERNELS};

#endif
