/* Which elements a tensor operator works on. Its shape rule and every provider ask here, so they cannot disagree. A
 * function that returns false has met a node that the rule refuses. */
#ifndef HX_GRAPH_TENSOR_GEOMETRY_H
#define HX_GRAPH_TENSOR_GEOMETRY_H

#include "graph/graph.h"

static inline bool hx_type_is_real(hx_type type) {
    return hx_type_is_float(type) || type == HX_F64;
}

static inline bool hx_type_is_integer(hx_type type) {
    return type >= HX_I8 && type <= HX_U64;
}

static inline bool hx_binary_compares(hx_binary function) {
    return function >= HX_EQUAL && function <= HX_GREATER_OR_EQUAL;
}

static inline bool hx_holds_indices(const hx_tensor *tensor) {
    return tensor->type == HX_I32 || tensor->type == HX_I64;
}

static inline int64_t hx_index_at(const hx_tensor *indices, size_t at) {
    return indices->type == HX_I32 ? ((const int32_t *)indices->data)[at] : ((const int64_t *)indices->data)[at];
}

/* Where an axis or an index points among `count` places: to `count` or beyond if it is out of range. */
static inline size_t hx_place_of(int64_t index, size_t count) {
    return (size_t)index + (index < 0 ? count : 0);
}

/* The product of the dimensions from `first` up to `end`. */
size_t hx_dims_product(const hx_shape *shape, size_t first, size_t end);
/* Widens `shape` to what it and `other` broadcast to. */
bool hx_broadcast_with(hx_shape *shape, const hx_shape *other);

/* Distinct axes, each below the rank. */
typedef struct hx_axes {
    size_t count, items[HX_MAX_RANK];
    bool has[HX_MAX_RANK];
} hx_axes;

/* Those that `list` names, or without one the first `otherwise`. */
bool hx_read_axes(const hx_tensor *list, size_t rank, size_t otherwise, hx_axes *axes);
bool hx_reduced_axes(const hx_node *node, const hx_tensor *tensors, hx_axes *axes);
/* For each dimension of the output, the input's. */
bool hx_permutation_of(const hx_node *node, const hx_tensor *tensors, size_t order[HX_MAX_RANK]);

typedef struct hx_slice {
    hx_shape shape;
    size_t starts[HX_MAX_RANK];
    int64_t steps[HX_MAX_RANK];
} hx_slice;

bool hx_slice_of(const hx_node *node, const hx_tensor *tensors, hx_slice *slice);

/* Along one dimension, the `kept` elements from `first` on get `before` and `after` more. Negative amounts crop. */
typedef struct hx_margins {
    size_t first, kept, before, after;
} hx_margins;

bool hx_margins_of(const hx_node *node, const hx_tensor *tensors, hx_margins margins[HX_MAX_RANK]);

/* For each dimension: its scale, and the part of the input that it covers, from 0 to 1. */
typedef struct hx_resizing {
    hx_shape shape;
    double scales[HX_MAX_RANK], starts[HX_MAX_RANK], ends[HX_MAX_RANK];
} hx_resizing;

bool hx_resizing_of(const hx_node *node, const hx_tensor *tensors, hx_resizing *resizing);
/* How many points a Fourier transform has, given the input's size along its axis. */
size_t hx_fourier_length(const hx_node *node, const hx_tensor *tensors, size_t given);

/* Products of [rows, depth] and [depth, columns], for each place in `batch`. */
typedef struct hx_matmul_sizes {
    hx_shape batch, left_batch, right_batch;
    size_t rows, depth, columns;
} hx_matmul_sizes;

bool hx_matmul_sizes_of(const hx_shape *left, const hx_shape *right, hx_matmul_sizes *sizes);

#endif
