/* Convolution and pooling, for vectors of any width. */
#ifndef HX_KERNELS_VECTOR_SPATIAL_H
#define HX_KERNELS_VECTOR_SPATIAL_H

#include "kernels/winograd.h"

enum { PAIR = 2 * VECTOR_LANES, TILE_PIXELS = 4, POOL_VECTORS = 4 };

/* `left` counts the channels that remain; a constant of VECTOR_LANES or more makes the loads plain ones. */
INLINE vector scaled(vector x, const hx_finish *how, size_t channel, size_t left) {
    x = how->scales ? V(mul)(x, load_vector(how->scales + channel, left)) : x;
    return how->biases ? V(add)(x, load_vector(how->biases + channel, left)) : x;
}

INLINE vector clamp(vector x, float lowest, float highest) {
    return V(min)(V(set1)(highest), V(max)(V(set1)(lowest), x));
}

INLINE vector limited(vector x, const hx_finish *how, bool is_gated) {
    if (is_gated) {
        vector gate = V(fmadd)(x, V(set1)(how->gate_slope), V(set1)(how->gate_offset));
        x = V(mul)(x, clamp(gate, 0, 1));
    }
    return clamp(x, how->lowest, how->highest);
}

INLINE void finish_vector(const hx_pixel_rows *row, const hx_finish *how, bool is_gated, size_t channel, size_t left) {
    vector x = scaled(load_vector(row->sums + channel, left), how, channel, left);
    if (row->residual)
        x = V(add)(x, load_vector(row->residual + channel, left));
    store_vector(row->output + channel, left, limited(x, how, is_gated));
}

/* Copies of the arguments stay in registers, which the stores might otherwise change. */
INLINE void finish_rows(hx_pixel_rows rows, hx_finish how, bool is_gated) {
    for (size_t pixel = 0; pixel < rows.pixels; pixel++) {
        hx_pixel_rows row = {.sums = rows.sums + pixel * rows.sum_stride,
                             .residual = rows.residual ? rows.residual + pixel * rows.stride : NULL,
                             .output = rows.output + pixel * rows.stride};
        size_t channel = 0;
        for (; channel + PAIR <= rows.channels; channel += PAIR) {
            finish_vector(&row, &how, is_gated, channel, VECTOR_LANES);
            finish_vector(&row, &how, is_gated, channel + VECTOR_LANES, VECTOR_LANES);
        }
        for (; channel < rows.channels; channel += VECTOR_LANES)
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
    size_t weight_step = (int)VECTOR_LANES < HX_PANEL_ROWS ? VECTOR_LANES : run->panel_floats;
    vector sums[2][TILE_PIXELS] = {0};
    for (const hx_tap *tap = run->taps; tap < run->taps + run->tap_count; tap++) {
        UNROLL for (size_t v = 0; v < vectors; v++) {
            vector weight = V(loadu)(weights + tap->weight + v * weight_step);
            UNROLL for (size_t i = 0; i < pixels; i++) {
                vector x = load_vector(input + tap->input + i * run->step + v * VECTOR_LANES, left);
                sums[v][i] = V(fmadd)(x, weight, sums[v][i]);
            }
        }
    }
    UNROLL for (size_t i = 0; i < pixels * vectors; i++) {
        size_t at = channel + i % vectors * VECTOR_LANES;
        vector x = limited(scaled(sums[i % vectors][i / vectors], how, at, left), how, how->gate_slope != 0);
        store_vector(run->output + (pixel + i / vectors) * run->channels + at, left, x);
    }
}

INLINE void depthwise_pixels(const hx_depthwise_run *run, const hx_finish *how, size_t pixel, size_t pixels) {
    size_t channel = 0;
    for (; channel + PAIR <= run->channels; channel += PAIR)
        depthwise_tile(run, how, pixel, pixels, channel, 2, VECTOR_LANES);
    for (; channel < run->channels; channel += VECTOR_LANES)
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
        kept[v] = load_vector(result + v * VECTOR_LANES, left);
    }
    for (size_t pixel = 0; pixel < count; pixel++) {
        UNROLL for (size_t v = 0; v < vectors; v++) {
            vector x = load_vector(first + pixel * stride + v * VECTOR_LANES, left);
            kept[v] = adds ? V(add)(x, kept[v]) : V(max)(x, kept[v]);
        }
    }
    UNROLL for (size_t v = 0; v < vectors; v++) {
        store_vector(result + v * VECTOR_LANES, left, kept[v]);
    }
}

INLINE void pool(bool adds, const float *first, size_t stride, size_t count, size_t channels, float *result) {
    enum { STEP = POOL_VECTORS * VECTOR_LANES };
    size_t done = 0;
    for (; done + STEP <= channels; done += STEP)
        pool_vectors(adds, first + done, stride, count, POOL_VECTORS, VECTOR_LANES, result + done);
    for (; done < channels; done += VECTOR_LANES)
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
