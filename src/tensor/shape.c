#include "tensor/shape.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"

bool hx_shape_equal(const hx_shape *a, const hx_shape *b) {
    return a->rank == b->rank && memcmp(a->dims, b->dims, a->rank * sizeof a->dims[0]) == 0;
}

bool hx_shape_bytes(const hx_shape *shape, hx_type type, size_t *bytes) {
    const hx_type_info *info = hx_type_info_of(type);
    size_t count = 1;
    for (size_t i = 0; i < shape->rank; i++)
        if (!hx_multiply(count, shape->dims[i], &count))
            return false;
    size_t row = shape->rank ? shape->dims[shape->rank - 1] : 1;
    return row % info->block_values == 0 && hx_multiply(count / info->block_values, info->block_bytes, bytes);
}

size_t hx_shape_count(const hx_shape *shape) {
    size_t count = 1;
    for (size_t i = 0; i < shape->rank; i++)
        count *= shape->dims[i];
    return count;
}

hx_shape_text hx_format_shape(const hx_shape *shape) {
    hx_shape_text out = {"["};
    size_t used = 1;
    for (size_t i = 0; i < shape->rank; i++)
        used += (size_t)snprintf(out.text + used, sizeof out.text - used, "%s%zu", i ? ", " : "", shape->dims[i]);
    out.text[used] = ']';
    return out;
}
