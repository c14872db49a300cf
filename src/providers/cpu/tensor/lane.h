/* Evenly spaced elements of any type. Arithmetic is written for a few types, and meets the others through here. */
#ifndef HX_PROVIDERS_CPU_TENSOR_LANE_H
#define HX_PROVIDERS_CPU_TENSOR_LANE_H

#include "tensor/tensor.h"

typedef struct hx_lane {
    hx_type type;
    uint8_t *data;
    ptrdiff_t step; /* in bytes; 0 repeats one element */
} hx_lane;

enum { HX_CHUNK = 256 };

/* Room for a piece of a lane, on the stack. */
typedef union hx_chunk {
    float floats[HX_CHUNK];
    double doubles[HX_CHUNK];
    int64_t integers[HX_CHUNK];
} hx_chunk;

static inline size_t hx_element_size(hx_type type) {
    return hx_type_info_of(type)->block_bytes;
}

static inline hx_lane hx_dense_lane(hx_type type, void *data) {
    return (hx_lane){type, data, (ptrdiff_t)hx_element_size(type)};
}

static inline hx_lane hx_lane_from(hx_lane lane, size_t first) {
    lane.data += (ptrdiff_t)first * lane.step;
    return lane;
}

/* All of a tensor's elements from `first` on. */
static inline hx_lane hx_elements(const hx_tensor *tensor, size_t first) {
    return hx_lane_from(hx_dense_lane(tensor->type, tensor->data), first);
}

/* Between numbers, integers wrap around and floats saturate, with 0 for NaN. Strings go only to strings. */
void hx_lane_copy(hx_lane to, hx_lane from, size_t count);

/* Where to compute dense elements of `type` that are meant for the lane: in it if they fit, or else in `spare`. */
static inline void *hx_lane_room(hx_lane lane, hx_type type, void *spare) {
    return lane.type == type && lane.step == (ptrdiff_t)hx_element_size(type) ? lane.data : spare;
}

/* Dense elements of `type`, in the lane or in `spare`. */
const void *hx_lane_read(hx_lane lane, size_t count, hx_type type, void *spare);
/* Costs nothing if the values are in the lane already. */
void hx_lane_write(hx_lane lane, size_t count, hx_type type, void *values);

#endif
