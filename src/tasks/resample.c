#include "tasks/resample.h"

#include <math.h>

#include "base/memory.h"

/* Weights are fixed-point, with room in 32 bits for a byte and for overshoot. */
enum { FRACTION_BITS = 22, ONE = 1 << FRACTION_BITS };

#define PI 3.14159265358979323846

/* The old pixels that make one new pixel. */
typedef struct blend {
    size_t first, count;
    int32_t *weights;
} blend;

enum { ACROSS, DOWN, AXES };

typedef struct view {
    const uint8_t *pixels;
    size_t steps[AXES], colour_step; /* in bytes; the last is 0 for grey */
} view;

static const double radii[HX_FILTER_COUNT] = {[HX_FILTER_LANCZOS] = 3,
                                              [HX_FILTER_BILINEAR] = 1,
                                              [HX_FILTER_BICUBIC] = 2,
                                              [HX_FILTER_BOX] = 0.5,
                                              [HX_FILTER_HAMMING] = 1};

static double sinc(double x) {
    return x == 0 ? 1 : sin(PI * x) / (PI * x);
}

static double weight_at(hx_filter filter, double offset) {
    double x = fabs(offset);
    if (filter == HX_FILTER_BOX)
        return offset > -0.5 && offset <= 0.5;
    if (x >= radii[filter])
        return 0;
    if (filter == HX_FILTER_BICUBIC)
        return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : -0.5 * (((x - 5) * x + 8) * x - 4);
    if (filter == HX_FILTER_BILINEAR)
        return 1 - x;
    return sinc(x) * (filter == HX_FILTER_LANCZOS ? sinc(x / 3) : 0.54F + 0.46F * cos(PI * x));
}

/* When shrinking, the filter widens to cover every old pixel. */
static blend blend_around(hx_arena *arena, hx_filter filter, double centre, double scale, size_t old_size) {
    double widening = fmax(scale, 1), reach = radii[filter] * widening, step = 1 / widening, total = 0;
    size_t first = (size_t)fmax(centre - reach + 0.5, 0), end = HX_MIN((size_t)(centre + reach + 0.5), old_size);
    int32_t *weights = hx_arena_alloc(arena, end - first, sizeof *weights);
    for (size_t i = first; i < end; i++)
        total += weight_at(filter, ((double)i - centre + 0.5) * step);
    for (size_t i = first; weights && total != 0 && i < end; i++)
        weights[i - first] = (int32_t)round(weight_at(filter, ((double)i - centre + 0.5) * step) / total * ONE);
    return (blend){first, end - first, weights};
}

static blend *plan_blends(hx_arena *arena, hx_filter filter, size_t old_size, hx_resized_part part) {
    blend *blends = hx_arena_alloc(arena, part.count, sizeof *blends);
    int32_t *whole = hx_arena_copy(arena, &(int32_t){ONE}, 1, sizeof *whole);
    if (!blends || !whole)
        return NULL;
    /* The nearest pixel is found by stepping, as Pillow does: its rounding settles the ties. */
    double scale = (double)old_size / (double)part.size, stepped = ((double)part.first + 0.5) * scale;
    for (size_t i = 0; i < part.count; i++, stepped += scale) {
        blends[i] = filter == HX_FILTER_NEAREST
                        ? (blend){HX_MIN((size_t)stepped, old_size - 1), 1, whole}
                        : blend_around(arena, filter, ((double)(part.first + i) + 0.5) * scale, scale, old_size);
        if (!blends[i].weights)
            return NULL;
    }
    return blends;
}

/* Counts the old pixels that the blends read, and moves the view and the blends to start at the first. */
static size_t skip_unread(view *old, size_t axis, blend *blends, size_t count) {
    size_t first = blends[0].first;
    old->pixels += first * old->steps[axis];
    for (size_t i = 0; i < count; i++)
        blends[i].first -= first;
    return blends[count - 1].first + blends[count - 1].count;
}

static inline void mix(blend mixed, const uint8_t *line, size_t step, size_t colour_step, uint8_t *pixel) {
    int32_t sums[HX_RGB] = {ONE / 2, ONE / 2, ONE / 2};
    const uint8_t *old = line + mixed.first * step;
    for (size_t i = 0; i < mixed.count; i++)
        for (size_t colour = 0; colour < HX_RGB; colour++)
            sums[colour] += old[i * step + colour * colour_step] * mixed.weights[i];
    for (size_t colour = 0; colour < HX_RGB; colour++)
        pixel[colour] = (uint8_t)HX_MIN(HX_MAX(sums[colour], 0) >> FRACTION_BITS, UINT8_MAX);
}

/* The result has no pixels if memory runs out. */
static view resize_axis(hx_arena *arena, view old, size_t axis, const blend *blends, const size_t sizes[AXES]) {
    uint8_t *pixels = hx_arena_alloc(arena, sizes[DOWN], sizes[ACROSS] * HX_RGB), *next = pixels;
    for (size_t y = 0; pixels && y < sizes[DOWN]; y++)
        for (size_t x = 0; x < sizes[ACROSS]; x++, next += HX_RGB) {
            const uint8_t *line = old.pixels + (axis == ACROSS ? y * old.steps[DOWN] : x * old.steps[ACROSS]);
            mix(blends[axis == ACROSS ? x : y], line, old.steps[axis], old.colour_step, next);
        }
    return (view){pixels, {HX_RGB, sizes[ACROSS] * HX_RGB}, 1};
}

/* Each pass rounds to bytes, so their order shows. This is Pillow's choice from release 13 on. */
static size_t first_axis(const hearth_image *image, size_t width, size_t height) {
    int64_t rows_lost = (int64_t)image->height - (int64_t)height, columns_lost = (int64_t)image->width - (int64_t)width;
    return rows_lost > 0 && rows_lost > 2 * columns_lost ? DOWN : ACROSS;
}

const uint8_t *hx_resample(hx_arena *arena, const hearth_image *image, hx_filter filter, hx_resized_part across,
                           hx_resized_part down) {
    blend *blends[] = {plan_blends(arena, filter, image->width, across),
                       plan_blends(arena, filter, image->height, down)};
    if (!blends[ACROSS] || !blends[DOWN])
        return NULL;
    view current = {image->pixels, {image->channels, image->stride}, image->channels >= HX_RGB};
    size_t wanted[] = {across.count, down.count}, sizes[AXES], axis = first_axis(image, across.size, down.size);
    for (size_t i = 0; i < AXES; i++)
        sizes[i] = skip_unread(&current, i, blends[i], wanted[i]);
    for (size_t pass = 0; pass < AXES && current.pixels; pass++, axis = !axis) {
        sizes[axis] = wanted[axis];
        current = resize_axis(arena, current, axis, blends[axis], sizes);
    }
    return current.pixels;
}
