/* Operators that slide a window over signals, images or volumes. They work channels-last, on
 * [batch, one to three spatial dimensions, channels], and on F32 unless they say otherwise. */
#ifndef HX_GRAPH_SPATIAL_OPERATORS_H
#define HX_GRAPH_SPATIAL_OPERATORS_H

#include "tensor/activation.h"
#include "tensor/coded_row.h"
#include "tensor/tensor.h"

// clang-format off
#define HX_SPATIAL_OPERATORS                                                                                      \
    HX_OP_CHANNELS_LAST,  /* any x [batch, channels, ...] -> [batch, ..., channels] */                            \
    HX_OP_CHANNELS_FIRST, /* the way back */                                                                      \
    HX_OP_CONV,           /* see below */                                                                         \
    HX_OP_OVERLAP_ADD,    /* see below */                                                                         \
    HX_OP_POOL            /* x -> each window's value, and optionally where in channels-first x its largest is */
// clang-format on

/* The weight is a tensor [outputs, channels / groups, kernel...], of which a matrix has a kernel of 1, or a weight
 * [outputs, kernel... * channels / groups]. The result is sums * scale + bias + residual, then as hx_conv_finish says.
 * Scale and bias are optional and [outputs]. The optional residual has the result's rank and channels, and broadcasts.
 *
 * With I8 or U8 input and weight, each less its optional zero (one, or for the weight one an output), the sums are
 * exact. Without a scale they are the result, as I32. */
enum {
    HX_CONV_INPUT,
    HX_CONV_WEIGHT,
    HX_CONV_SCALE,
    HX_CONV_BIAS,
    HX_CONV_RESIDUAL,
    HX_CONV_INPUT_ZERO,
    HX_CONV_WEIGHT_ZERO,
    HX_CONV_INPUT_COUNT
};

/* The second half of a transposed convolution: each pixel of x holds a window, as [groups][kernel...][channels], which
 * is added at its place in the output. The kernel's size is the end of an I64 vector [any, any, kernel...]. */
enum { HX_OVERLAP_INPUT, HX_OVERLAP_WEIGHT_SHAPE };

enum { HX_SPATIAL_AXES = 3 };

/* The two `same` kinds give input / stride outputs, and say which end gets the larger half of the padding. */
typedef enum hx_window_padding { HX_PADS_GIVEN, HX_PADS_SAME_UPPER, HX_PADS_SAME_LOWER } hx_window_padding;

/* No size is above INT32_MAX. */
typedef struct hx_window_axis {
    int64_t kernel; /* 0 if the weight tells */
    int64_t stride, dilation, before, after;
    int64_t extra, output; /* of an overlap: more outputs at the end, and their whole count unless that is 0 */
} hx_window_axis;

typedef struct hx_window {
    size_t rank;                          /* of the spatial dimensions; 0 if only the input tells */
    hx_window_axis axes[HX_SPATIAL_AXES]; /* the last `rank` count; the others have a stride and dilation of 1 */
    hx_window_padding padding;
    bool rounds_up; /* a last window may reach past the padding */
    size_t groups;
} hx_window;

/* x * min(max(gate_slope * x + gate_offset, 0), 1) unless the slope is 0; then held between the limits; then the
 * activation. Then, unless the coding's scale is 0, rounded to U8 codes, for which there is no residual. */
typedef struct hx_conv_finish {
    float gate_slope, gate_offset, lowest, highest;
    hx_activation activation;
    hx_coding coding;
} hx_conv_finish;

typedef enum hx_window_function {
    HX_WINDOW_LARGEST,
    HX_WINDOW_MEAN,
    HX_WINDOW_MEAN_WITH_PADDING,
    HX_WINDOW_NORM
} hx_window_function;

typedef struct hx_spatial_attributes {
    const hx_window *window; /* in the graph's arena. NULL pools over all pixels, in any number of dimensions. */
    union {
        hx_conv_finish finish;
        struct {
            hx_window_function function;
            float order;       /* of the norm */
            bool column_major; /* how indices count the spatial dimensions */
        } pool;
    };
} hx_spatial_attributes;

#endif
