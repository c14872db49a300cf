/* Where the windows of a spatial operator lie. Its shape rule and every provider ask here. */
#ifndef HX_GRAPH_SPATIAL_GEOMETRY_H
#define HX_GRAPH_SPATIAL_GEOMETRY_H

#include <math.h>

#include "graph/graph.h"

/* Tap t of window w is at w * stride + t * dilation - before. The windows are an overlap's input, and else the
 * output. */
typedef struct hx_slide {
    int64_t pixels, windows;
    int64_t kernel, stride, dilation, before, after;
} hx_slide;

/* Missing spatial dimensions are leading ones of size 1. */
typedef struct hx_geometry {
    hx_slide axes[HX_SPATIAL_AXES];
    size_t batch, channels, outputs; /* the last two count the input's and the output's channels */
    size_t taps, groups;
    hx_shape shape; /* of the output, before a residual widens it */
} hx_geometry;

/* Gives NULL, or the reason why the node cannot take its inputs. */
const char *hx_geometry_of(const hx_node *node, const hx_tensor *tensors, hx_geometry *geometry);

/* Makes a convolution's constant weight of shape `whole` a matrix to be packed, and tells the window its kernel. False,
 * with nothing changed, for one that is better left to the shape rule. */
bool hx_adopt_weight(hx_window *window, const hx_shape *whole, hx_stored_matrix *stored, hx_shape *matrix);

static inline hx_attributes hx_plain_conv(const hx_window *window) {
    return (hx_attributes){.spatial = {window, .finish = {.lowest = -INFINITY, .highest = INFINITY}}};
}

#endif
