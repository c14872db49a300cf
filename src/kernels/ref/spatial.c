/* Convolution and pooling in plain C. */
#include "kernels/kernels.h"

typedef float vector __attribute__((vector_size(16)));
#include "kernels/winograd.h"

static inline float clamp(float x, float lowest, float highest) {
    x = x < lowest ? lowest : x;
    return x > highest ? highest : x;
}

static inline float finished(float x, const hx_finish *how, size_t channel, const float *residual) {
    x = how->scales ? x * how->scales[channel] : x;
    x = how->biases ? x + how->biases[channel] : x;
    x = residual ? x + residual[channel] : x;
    x = how->gate_slope != 0 ? x * clamp(how->gate_slope * x + how->gate_offset, 0, 1) : x;
    return clamp(x, how->lowest, how->highest);
}

static void finish(const hx_pixel_rows *rows, const hx_finish *how) {
    for (size_t pixel = 0; pixel < rows->pixels; pixel++) {
        const float *residual = rows->residual ? rows->residual + pixel * rows->stride : NULL;
        for (size_t i = 0; i < rows->channels; i++)
            rows->output[pixel * rows->stride + i] =
                finished(rows->sums[pixel * rows->sum_stride + i], how, i, residual);
    }
}

static void depthwise(const hx_depthwise_run *run, const hx_finish *how) {
    for (size_t pixel = 0; pixel < run->pixels; pixel++)
        for (size_t first = 0; first < run->channels; first += HX_PANEL_ROWS) {
            const float *input = run->input + pixel * run->step + first;
            const float *weights = run->weights + first / HX_PANEL_ROWS * run->panel_floats;
            size_t count = HX_MIN(HX_PANEL_ROWS, run->channels - first);
            float sums[HX_PANEL_ROWS] = {0};
            for (const hx_tap *tap = run->taps; tap < run->taps + run->tap_count; tap++)
                for (size_t i = 0; i < count; i++)
                    sums[i] += input[tap->input + i] * weights[tap->weight + i];
            for (size_t i = 0; i < count; i++)
                run->output[pixel * run->channels + first + i] = finished(sums[i], how, first + i, NULL);
        }
}

static void add_pixels(const float *first, size_t stride, size_t count, size_t channels, float *result) {
    for (size_t pixel = 0; pixel < count; pixel++)
        for (size_t i = 0; i < channels; i++)
            result[i] += first[pixel * stride + i];
}

static void keep_largest(const float *first, size_t stride, size_t count, size_t channels, float *result) {
    for (size_t pixel = 0; pixel < count; pixel++)
        for (size_t i = 0; i < channels; i++)
            result[i] = HX_MAX(first[pixel * stride + i], result[i]);
}

void hx_install_c_spatial(hx_kernels *kernels) {
    kernels->spatial = (hx_spatial_kernels){finish, depthwise, add_pixels, keep_largest, HX_WINOGRAD_KERNELS};
}
