/* Resizes an image to the very bytes that Pillow gives, since those are what image models were trained on. */
#ifndef HX_TASKS_RESAMPLE_H
#define HX_TASKS_RESAMPLE_H

#include "base/arena.h"

enum { HX_RGB = 3 };

/* Numbered as `resample` in preprocessor_config.json. */
typedef enum hx_filter {
    HX_FILTER_NEAREST,
    HX_FILTER_LANCZOS,
    HX_FILTER_BILINEAR,
    HX_FILTER_BICUBIC,
    HX_FILTER_BOX,
    HX_FILTER_HAMMING,
    HX_FILTER_COUNT
} hx_filter;

/* Along one axis: the whole new size, and the part of it that is wanted, which is not empty. */
typedef struct hx_resized_part {
    size_t size, first, count;
} hx_resized_part;

/* `image` has its stride filled in. Gives [down.count][across.count][HX_RGB], or NULL without memory. */
const uint8_t *hx_resample(hx_arena *arena, const hearth_image *image, hx_filter filter, hx_resized_part across,
                           hx_resized_part down);

#endif
