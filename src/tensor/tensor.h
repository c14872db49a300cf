#ifndef HX_TENSOR_TENSOR_H
#define HX_TENSOR_TENSOR_H

#include "tensor/shape.h"

/* A view of dense, row-major data. */
typedef struct hx_tensor {
    hx_type type;
    hx_shape shape;
    void *data;
} hx_tensor;

static inline size_t hx_tensor_bytes(const hx_tensor *tensor) {
    return hx_type_bytes(tensor->type, hx_shape_count(&tensor->shape));
}

/* Any tensor can be seen as a matrix whose rows run along its last dimension. */
static inline size_t hx_columns(const hx_tensor *tensor) {
    return tensor->shape.rank ? tensor->shape.dims[tensor->shape.rank - 1] : 1;
}

static inline size_t hx_rows(const hx_tensor *tensor) {
    size_t rows = 1;
    for (size_t i = 0; i + 1 < tensor->shape.rank; i++)
        rows *= tensor->shape.dims[i];
    return rows;
}

#endif
