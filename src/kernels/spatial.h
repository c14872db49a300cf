/* The kernels of convolution and pooling, besides the matrix products. A pixel is a row of channels. */
#ifndef HX_KERNELS_SPATIAL_H
#define HX_KERNELS_SPATIAL_H

#include <stddef.h>

/* x = sum * scale + bias + residual; times min(max(gate_slope * x + gate_offset, 0), 1) unless the slope is 0; then
 * held between the limits. NaN stays NaN. */
typedef struct hx_finish {
    const float *scales, *biases; /* by channel; each may be NULL */
    float gate_slope, gate_offset, lowest, highest;
} hx_finish;

/* Some channels of neighbouring pixels. */
typedef struct hx_pixel_rows {
    size_t pixels, channels;
    float *sums;
    size_t sum_stride;
    const float *residual; /* may be NULL */
    float *output;         /* may be the sums */
    size_t stride;         /* of the last two */
} hx_pixel_rows;

/* In floats: from the window's first tap in the input, and from the start of a panel. */
typedef struct hx_tap {
    size_t input, weight;
} hx_tap;

/* Neighbouring output pixels whose windows have the same taps inside the input. */
typedef struct hx_depthwise_run {
    const float *input;
    size_t step; /* from one window to the next */
    const hx_tap *taps;
    size_t tap_count;
    const float *weights; /* float panels with a row for each channel */
    size_t panel_floats;
    size_t pixels, channels;
    float *output;
} hx_depthwise_run;

/* Winograd's F(2x2, 3x3) gets 2 x 2 outputs from a patch of 4 x 4 inputs with 16 products, where windows take 36. Each
 * of the 16 terms is a matrix product over the channels. Channel counts are multiples of 16. */
enum { HX_PATCH_SIDE = 4, HX_PATCH_TERMS = 16, HX_PATCH_STEP = 2, HX_PATCH_OUTPUTS = 4 };

typedef struct hx_winograd_kernels {
    /* Terms lie `term_stride` floats apart. */
    void (*spread_patch)(const float *const pixels[HX_PATCH_TERMS], size_t channels, float *terms, size_t term_stride);
    /* From a panel of nine taps, the panels of the four terms in one row of the patch. */
    void (*spread_weights)(const float *panel, size_t channels, size_t row, float *terms, size_t term_stride);
    /* Replaces the first four terms with the outputs, row by row. */
    void (*join_terms)(float *terms, size_t term_stride, size_t count);
} hx_winograd_kernels;

typedef struct hx_spatial_kernels {
    void (*finish)(const hx_pixel_rows *rows, const hx_finish *finish);
    void (*depthwise)(const hx_depthwise_run *run, const hx_finish *finish);
    /* Each takes `count` pixels, `stride` floats apart, into `result` in order. The largest ignores NaN. */
    void (*add_pixels)(const float *first, size_t stride, size_t count, size_t channels, float *result);
    void (*keep_largest)(const float *first, size_t stride, size_t count, size_t channels, float *result);
    hx_winograd_kernels winograd;
} hx_spatial_kernels;

#endif
