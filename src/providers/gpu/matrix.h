/* How a weight or a constant lies on a device: as in its file wherever a kernel can read that. */
#ifndef HX_PROVIDERS_GPU_MATRIX_H
#define HX_PROVIDERS_GPU_MATRIX_H

#include "graph/graph.h"
#include "providers/gpu/kernels/arguments.h"

/* In the order of hx_gpu_matrix's addresses. */
enum { HX_CODES_PLANE, HX_SCALES_PLANE, HX_OFFSETS_PLANE, HX_ZEROS_PLANE, HX_PLANE_COUNT };

typedef struct hx_gpu_plane {
    const uint8_t *bytes; /* NULL for codes that hx_gpu_convert_rows has to make */
    size_t size, alignment;
} hx_gpu_plane;

typedef struct hx_gpu_layout {
    uint32_t format;      /* the variant of the kernels that read it; 0 if there is none, and for a constant */
    hx_gpu_matrix matrix; /* without its addresses */
    hx_gpu_plane planes[HX_PLANE_COUNT];
} hx_gpu_layout;

/* Reads none of the value's data. */
hx_gpu_layout hx_gpu_layout_of(const hx_value *value);
size_t hx_gpu_layout_bytes(const hx_gpu_layout *layout);
/* Writes rows of a weight in its tensor's type. `spare` has room for two rows of floats. */
void hx_gpu_convert_rows(const hx_value *weight, size_t first, size_t count, float *spare, uint8_t *target);

#endif
