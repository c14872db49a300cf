/* What the spatial operators share: the walk over windows. */
#ifndef HX_PROVIDERS_CPU_SPATIAL_SPATIAL_H
#define HX_PROVIDERS_CPU_SPATIAL_SPATIAL_H

#include "graph/spatial_geometry.h"
#include "providers/cpu/cpu.h"

hx_cpu_operator hx_cpu_move_channels, hx_cpu_conv, hx_cpu_overlap_add, hx_cpu_pool_windows;

enum { HX_DEPTH, HX_HEIGHT, HX_WIDTH };

/* The taps of a window that lie inside the input along one axis, and the place of tap 0. */
typedef struct hx_reach {
    int64_t origin, first, end;
} hx_reach;

static inline hx_reach hx_reach_of(const hx_slide *axis, int64_t window) {
    int64_t origin = window * axis->stride - axis->before, step = axis->dilation;
    int64_t first = HX_MAX(-origin, 0), end = HX_MAX(axis->pixels - origin, 0);
    if (step > 1) {
        first = (first + step - 1) / step;
        end = (end + step - 1) / step;
    }
    end = HX_MIN(end, axis->kernel);
    return (hx_reach){origin, HX_MIN(first, end), end};
}

typedef struct hx_window_walk {
    const hx_geometry *geometry;
    size_t image;
    int64_t at[HX_SPATIAL_AXES];
    hx_reach reach[HX_SPATIAL_AXES];
} hx_window_walk;

/* `index` counts the windows of all images. */
static inline hx_window_walk hx_window_at(const hx_geometry *geometry, size_t index) {
    hx_window_walk walk = {.geometry = geometry};
    for (size_t i = HX_SPATIAL_AXES; i--; index /= (size_t)geometry->axes[i].windows) {
        walk.at[i] = (int64_t)(index % (size_t)geometry->axes[i].windows);
        walk.reach[i] = hx_reach_of(&geometry->axes[i], walk.at[i]);
    }
    walk.image = index;
    return walk;
}

static inline void hx_next_window(hx_window_walk *walk) {
    for (size_t i = HX_SPATIAL_AXES; i--;) {
        const hx_slide *axis = &walk->geometry->axes[i];
        walk->at[i] = walk->at[i] + 1 < axis->windows ? walk->at[i] + 1 : 0;
        walk->reach[i] = hx_reach_of(axis, walk->at[i]);
        if (walk->at[i])
            return;
    }
    walk->image++;
}

/* Along the width. */
static inline size_t hx_taps_inside(const hx_window_walk *walk) {
    return (size_t)(walk->reach[HX_WIDTH].end - walk->reach[HX_WIDTH].first);
}

/* How many windows from this one on lie whole inside their line; 1 if it does not itself. */
static inline size_t hx_run_length(const hx_window_walk *walk) {
    const hx_slide *axis = &walk->geometry->axes[HX_WIDTH];
    if ((int64_t)hx_taps_inside(walk) < axis->kernel || !axis->stride)
        return 1;
    int64_t room = axis->pixels - 1 - walk->reach[HX_WIDTH].origin - (axis->kernel - 1) * axis->dilation;
    return (size_t)HX_MIN(room / axis->stride + 1, axis->windows - walk->at[HX_WIDTH]);
}

/* The taps of a window that lie inside the input come in lines along the width. */
typedef struct hx_tap_line {
    int64_t depth, height;
    size_t tap, pixel; /* of its first, counted over the kernel and over all images */
} hx_tap_line;

/* Start with a zeroed line. False after the last. */
static inline bool hx_next_line(const hx_window_walk *walk, hx_tap_line *line) {
    const hx_slide *axes = walk->geometry->axes;
    const hx_reach *reach = walk->reach;
    if (reach[HX_HEIGHT].first + line->height == reach[HX_HEIGHT].end)
        *line = (hx_tap_line){.depth = line->depth + 1};
    int64_t taps[] = {reach[HX_DEPTH].first + line->depth, reach[HX_HEIGHT].first + line->height++,
                      reach[HX_WIDTH].first};
    line->tap = 0;
    line->pixel = walk->image;
    for (size_t i = 0; i < HX_SPATIAL_AXES; i++) {
        if (taps[i] >= reach[i].end)
            return false;
        line->tap = line->tap * (size_t)axes[i].kernel + (size_t)taps[i];
        line->pixel = line->pixel * (size_t)axes[i].pixels + (size_t)(reach[i].origin + taps[i] * axes[i].dilation);
    }
    return true;
}

/* A convolution whose weight is in panels. */
typedef struct hx_conv {
    const hx_cpu_call *call;
    hx_geometry geometry;
    size_t columns; /* of the weight */
    const uint8_t *panels;
    size_t panel_bytes;
    hx_finish finish;
    bool gives_codes;
    bool repeats_residual; /* it has fewer pixels than the output */
    const uint8_t *input;  /* floats, or else unsigned codes */
    /* For codes, as the integer product wants them; else NULL. */
    const float *unit_scales;
    const int16_t *weight_zeros;
    uint8_t input_zero;
} hx_conv;

/* Scales, adds and activates sums, and writes them as the output's pixels from `pixel` on and its channels from
 * `channel` on. It fills in the residual, output and stride of `rows`, and may overwrite the sums. */
void hx_finish_pixels(const hx_conv *conv, size_t pixel, size_t channel, hx_pixel_rows rows);
/* The steps that follow the kernel's own, in place. Codes go to the output's elements from `place` on. */
void hx_activate_and_code(const hx_conv *conv, float *values, size_t count, size_t place);
/* The answer does not depend on the threads or the batch, so neither do the result's bits. */
bool hx_suits_winograd(const hx_conv *conv);

/* Each says how much scratch a thread needs, and then runs. */
size_t hx_depthwise_scratch(const hx_conv *conv);
void hx_run_depthwise(const hx_conv *conv);
size_t hx_conv_product_scratch(const hx_conv *conv);
void hx_run_conv_product(const hx_conv *conv);
size_t hx_winograd_scratch(const hx_conv *conv);
void hx_run_winograd(const hx_conv *conv);

#endif
