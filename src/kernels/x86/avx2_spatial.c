/* Convolution and pooling, eight channels at a time. */
#include "kernels/x86/avx2.h"

enum { TILE_PIXELS = 4, POOL_VECTORS = 4 };

/* `left` counts the channels that remain; a constant of 8 or more makes the loads plain ones. */
INLINE __m256 scaled(__m256 x, const hx_finish *how, size_t channel, size_t left) {
    x = how->scales ? _mm256_mul_ps(x, load_part(how->scales + channel, left)) : x;
    return how->biases ? _mm256_add_ps(x, load_part(how->biases + channel, left)) : x;
}

INLINE __m256 clamp(__m256 x, float lowest, float highest) {
    return _mm256_min_ps(_mm256_set1_ps(highest), _mm256_max_ps(_mm256_set1_ps(lowest), x));
}

INLINE __m256 limited(__m256 x, const hx_finish *how, bool is_gated) {
    if (is_gated) {
        __m256 gate = _mm256_fmadd_ps(x, _mm256_set1_ps(how->gate_slope), _mm256_set1_ps(how->gate_offset));
        x = _mm256_mul_ps(x, clamp(gate, 0, 1));
    }
    return clamp(x, how->lowest, how->highest);
}

INLINE void finish_vector(const hx_pixel_rows *row, const hx_finish *how, bool is_gated, size_t channel, size_t left) {
    __m256 x = scaled(load_part(row->sums + channel, left), how, channel, left);
    if (row->residual)
        x = _mm256_add_ps(x, load_part(row->residual + channel, left));
    store_part(row->output + channel, left, limited(x, how, is_gated));
}

/* Copies of the arguments stay in registers, which the stores might otherwise change. */
INLINE void finish_rows(hx_pixel_rows rows, hx_finish how, bool is_gated) {
    for (size_t pixel = 0; pixel < rows.pixels; pixel++) {
        hx_pixel_rows row = {.sums = rows.sums + pixel * rows.sum_stride,
                             .residual = rows.residual ? rows.residual + pixel * rows.stride : NULL,
                             .output = rows.output + pixel * rows.stride};
        size_t channel = 0;
        for (; channel + HX_PANEL_ROWS <= rows.channels; channel += HX_PANEL_ROWS) {
            finish_vector(&row, &how, is_gated, channel, LANES);
            finish_vector(&row, &how, is_gated, channel + LANES, LANES);
        }
        for (; channel < rows.channels; channel += LANES)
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
    __m256 sums[2][TILE_PIXELS] = {0};
    for (const hx_tap *tap = run->taps; tap < run->taps + run->tap_count; tap++) {
        UNROLL for (size_t v = 0; v < vectors; v++) {
            __m256 weight = _mm256_loadu_ps(weights + tap->weight + v * LANES);
            UNROLL for (size_t i = 0; i < pixels; i++) {
                __m256 x = load_part(input + tap->input + i * run->step + v * LANES, left);
                sums[v][i] = _mm256_fmadd_ps(x, weight, sums[v][i]);
            }
        }
    }
    UNROLL for (size_t i = 0; i < pixels * vectors; i++) {
        size_t at = channel + i % vectors * LANES;
        __m256 x = limited(scaled(sums[i % vectors][i / vectors], how, at, left), how, how->gate_slope != 0);
        store_part(run->output + (pixel + i / vectors) * run->channels + at, left, x);
    }
}

INLINE void depthwise_pixels(const hx_depthwise_run *run, const hx_finish *how, size_t pixel, size_t pixels) {
    size_t channel = 0;
    for (; channel + HX_PANEL_ROWS <= run->channels; channel += HX_PANEL_ROWS)
        depthwise_tile(run, how, pixel, pixels, channel, 2, LANES);
    for (; channel < run->channels; channel += LANES)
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
    __m256 kept[POOL_VECTORS];
    UNROLL for (size_t v = 0; v < vectors; v++) {
        kept[v] = load_part(result + v * LANES, left);
    }
    for (size_t pixel = 0; pixel < count; pixel++) {
        UNROLL for (size_t v = 0; v < vectors; v++) {
            __m256 x = load_part(first + pixel * stride + v * LANES, left);
            kept[v] = adds ? _mm256_add_ps(x, kept[v]) : _mm256_max_ps(x, kept[v]);
        }
    }
    UNROLL for (size_t v = 0; v < vectors; v++) {
        store_part(result + v * LANES, left, kept[v]);
    }
}

INLINE void pool(bool adds, const float *first, size_t stride, size_t count, size_t channels, float *result) {
    enum { STEP = POOL_VECTORS * LANES };
    size_t done = 0;
    for (; done + STEP <= channels; done += STEP)
        pool_vectors(adds, first + done, stride, count, POOL_VECTORS, LANES, result + done);
    for (; done < channels; done += LANES)
        pool_vectors(adds, first + done, stride, count, 1, channels - done, result + done);
}

static void add_pixels(const float *first, size_t stride, size_t count, size_t channels, float *result) {
    pool(true, first, stride, count, channels, result);
}

static void keep_largest(const float *first, size_t stride, size_t count, size_t channels, float *result) {
    pool(false, first, stride, count, channels, result);
}

void hx_install_avx2_spatial(hx_kernels *kernels) {
    kernels->spatial = (hx_spatial_kernels){finish, depthwise, add_pixels, keep_largest};
}
