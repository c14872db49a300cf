#ifndef HX_TENSOR_SHAPE_H
#define HX_TENSOR_SHAPE_H

#include "tensor/type.h"

enum { HX_MAX_RANK = 8 };

/* Outermost dimension first; the data is row-major. */
typedef struct hx_shape {
    size_t rank;
    size_t dims[HX_MAX_RANK];
} hx_shape;

typedef struct hx_shape_text {
    char text[HX_MAX_RANK * 22 + 3];
} hx_shape_text;

static inline hx_shape hx_vector(size_t size) {
    return (hx_shape){1, {size}};
}

static inline hx_shape hx_matrix(size_t rows, size_t columns) {
    return (hx_shape){2, {rows, columns}};
}

bool hx_shape_equal(const hx_shape *a, const hx_shape *b);
/* False if the size overflows, or the rows are no whole number of the type's blocks. */
bool hx_shape_bytes(const hx_shape *shape, hx_type type, size_t *bytes);
/* For a shape that hx_shape_bytes has accepted. */
size_t hx_shape_count(const hx_shape *shape);
/* Such as "[2, 3]". */
hx_shape_text hx_format_shape(const hx_shape *shape);

#endif
