/* Reading images between their pixels: at the points of a grid, and over regions. */
#include <math.h>

#include "graph/operator_info.h"
#include "providers/cpu/tensor/operators.h"

enum { MOST_TAPS = 4 * 4 * 4 };

/* The pixels that make up one sample, the same in every channel. */
typedef struct stencil {
    size_t count, places[MOST_TAPS];
    float weights[MOST_TAPS];
} stencil;

typedef struct sampling {
    hx_interpolation interpolation;
    hx_padding padding;
    bool mirrors_at_centres;
} sampling;

/* `size` or more for a pixel that counts as zero. */
static size_t padded_place(const sampling *how, int64_t place, int64_t size) {
    if (how->padding == HX_PAD_CONSTANT)
        return (size_t)place;
    if (how->padding == HX_PAD_EDGE || size == 1)
        return (size_t)HX_MIN(HX_MAX(place, 0), size - 1);
    int64_t period = 2 * (size - how->mirrors_at_centres);
    place = (place % period + period) % period;
    return (size_t)(place < size ? place : period - place - !how->mirrors_at_centres);
}

static void start_stencil(stencil *pixels) {
    pixels->count = 1;
    pixels->places[0] = 0;
    pixels->weights[0] = 1;
}

/* Adds the next axis, outermost first. */
static void extend_stencil(stencil *pixels, const sampling *how, double position, size_t size) {
    position = fmin(fmax(position, -0x1p52), 0x1p52);
    int64_t taps = how->interpolation == HX_CUBIC ? 4 : how->interpolation == HX_LINEAR ? 2 : 1;
    int64_t first = taps == 1 ? (int64_t)rint(position) : (int64_t)floor(position) + 1 - taps / 2;
    size_t count = 0, places[4];
    float weights[4];
    for (int64_t place = first; place < first + taps; place++) {
        places[count] = padded_place(how, place, (int64_t)size);
        weights[count] =
            taps == 1 ? 1 : (float)hx_interpolation_weight(how->interpolation, -0.75, position - (double)place);
        count += places[count] < size;
    }
    for (size_t i = pixels->count * count; i--;) {
        pixels->places[i] = pixels->places[i / count] * size + places[i % count];
        pixels->weights[i] = pixels->weights[i / count] * weights[i % count];
    }
    pixels->count *= count;
}

static float weighted_sum(const stencil *pixels, const float *plane) {
    float sum = 0;
    for (size_t i = 0; i < pixels->count; i++)
        sum += pixels->weights[i] * plane[pixels->places[i]];
    return sum;
}

/* A line is one point of the grid, in all channels. */
static void sample_point(const hx_lines *lines, size_t line, __attribute__((unused)) void *spare) {
    const hx_tensor *x = hx_cpu_input(lines->call, 0);
    const sampling *how = lines->context;
    size_t axes = x->shape.rank - 2, area = hx_dims_product(&x->shape, 2, x->shape.rank);
    const float *point = (const float *)hx_cpu_input(lines->call, 1)->data + line * axes;
    stencil pixels;
    start_stencil(&pixels);
    for (size_t axis = 0; axis < axes; axis++) {
        size_t size = x->shape.dims[2 + axis];
        float shifted = point[axes - 1 - axis] + 1;
        extend_stencil(&pixels, how,
                       how->mirrors_at_centres ? shifted / 2 * (float)(size - 1) : (shifted * (float)size - 1) / 2,
                       size);
    }
    const float *image = (const float *)x->data + line / lines->inner * lines->length * area;
    float *samples = (float *)hx_line_of(lines, hx_cpu_output(lines->call, 0), lines->length, line).data;
    for (size_t channel = 0; channel < lines->length; channel++)
        samples[channel * lines->inner] = weighted_sum(&pixels, image + channel * area);
}

static hx_lines lines_across_channels(const hx_cpu_call *call, const void *context) {
    const hx_shape *shape = &hx_cpu_output(call, 0)->shape;
    size_t area = hx_dims_product(shape, 2, shape->rank);
    return (hx_lines){call, shape->dims[0] * area, shape->dims[1], area, context};
}

hearth_error *hx_cpu_grid_sample(const hx_cpu_call *call) {
    const hx_tensor_attributes *attributes = hx_tensor_attributes_of(call);
    sampling how = {attributes->grid.interpolation, attributes->grid.padding, attributes->grid.aligns_corners};
    hx_lines lines = lines_across_channels(call, &how);
    return hx_lines_run(&lines, 0, sample_point);
}

/* ---- Regions ---- */

enum { ACROSS, DOWN, SAMPLES_PER_PLACE = 64 };

/* One side of a region's cells. */
typedef struct side {
    float start, length, samples;
} side;

static side side_of(const hx_cpu_call *call, size_t region, size_t direction) {
    const hx_tensor_attributes *attributes = hx_tensor_attributes_of(call);
    const float *corners = (const float *)hx_cpu_input(call, 1)->data + 4 * region + direction;
    float start = corners[0] * attributes->regions.scale, length = corners[2] * attributes->regions.scale - start;
    length = attributes->regions.half_pixel ? length : fmaxf(length, 1);
    length /= (float)(direction == DOWN ? attributes->regions.height : attributes->regions.width);
    return (side){start - (attributes->regions.half_pixel ? 0.5F : 0), length,
                  attributes->regions.samples ? (float)attributes->regions.samples : fmaxf(ceilf(length), 0)};
}

/* A sample more than a pixel beyond the image is zero. */
static void extend_into_cell(stencil *pixels, side along, size_t cell, size_t sample, size_t size) {
    float position = along.start + along.length * ((float)cell + ((float)sample + 0.5F) / along.samples);
    if (position >= -1 && position <= (float)size)
        extend_stencil(pixels, &(sampling){HX_LINEAR, .padding = HX_PAD_EDGE},
                       fminf(fmaxf(position, 0), (float)(size - 1)), size);
    else
        pixels->count = 0;
}

/* As ONNX defines it: the largest of the weighted pixels, not of their sums. */
static float largest_share(const stencil *pixels, const float *plane) {
    float largest = pixels->count ? -INFINITY : 0;
    for (size_t i = 0; i < pixels->count; i++)
        largest = fmaxf(largest, pixels->weights[i] * plane[pixels->places[i]]);
    return largest;
}

static void pool_cell(const hx_lines *lines, size_t line, void *spare) {
    const hx_cpu_call *call = lines->call;
    const hx_tensor *x = hx_cpu_input(call, 0), *result = hx_cpu_output(call, 0);
    size_t region = line / lines->inner, cell = line % lines->inner, height = x->shape.dims[2], width = hx_columns(x);
    const float *image =
        (const float *)x->data + (size_t)hx_index_at(hx_cpu_input(call, 2), region) * lines->length * height * width;
    side down = side_of(call, region, DOWN), across = side_of(call, region, ACROSS);
    size_t columns = (size_t)across.samples, count = (size_t)down.samples * columns;
    bool takes_largest = hx_tensor_attributes_of(call)->regions.takes_largest;
    float *pooled = spare;
    for (size_t channel = 0; channel < lines->length; channel++)
        pooled[channel] = takes_largest && count ? -INFINITY : 0;
    for (size_t sample = 0; sample < count; sample++) {
        stencil pixels;
        start_stencil(&pixels);
        extend_into_cell(&pixels, down, cell / hx_columns(result), sample / columns, height);
        extend_into_cell(&pixels, across, cell % hx_columns(result), sample % columns, width);
        for (size_t channel = 0; channel < lines->length; channel++) {
            const float *plane = image + channel * height * width;
            pooled[channel] = takes_largest ? fmaxf(pooled[channel], largest_share(&pixels, plane))
                                            : pooled[channel] + weighted_sum(&pixels, plane) / (float)count;
        }
    }
    hx_lane_write(hx_line_of(lines, result, lines->length, line), lines->length, HX_F32, pooled);
}

static double cell_samples(const hx_cpu_call *call, size_t region) {
    return fmax(side_of(call, region, DOWN).samples, 1) * fmax(side_of(call, region, ACROSS).samples, 1);
}

/* An attribute or a corner alone could ask for hours of work, so a region's samples are tied to the tensors' sizes. */
hearth_error *hx_cpu_region_align(const hx_cpu_call *call) {
    const size_t *image = hx_cpu_input(call, 0)->shape.dims, *result = hx_cpu_output(call, 0)->shape.dims;
    double cells = (double)result[2] * (double)result[3], pixels = (double)image[2] * (double)image[3];
    for (size_t region = 0; region < result[0]; region++)
        if (cells * cell_samples(call, region) > SAMPLES_PER_PLACE * (cells + pixels))
            return hx_node_refuse(call->node, call->tensors,
                                  "a region needs more than 64 samples for each of its cells and the image's pixels");
    hx_lines lines = lines_across_channels(call, NULL);
    return hx_lines_run(&lines, lines.length, pool_cell);
}
