#include "providers/gpu/matrix.h"

#include <string.h>

#include "base/memory.h"
#include "tensor/encoding.h"

enum { QUAD_BYTES = 16 };

/* Kernels read blocks whose size is whole words by words, and others from any even address. */
static const struct {
    uint8_t format, alignment;
} encodings[HX_TYPE_COUNT] = {
    [HX_F32] = {HX_GPU_F32, 4},   [HX_F16] = {HX_GPU_F16, 4},       [HX_BF16] = {HX_GPU_BF16, 4},
    [HX_Q4_0] = {HX_GPU_Q4_0, 2}, [HX_Q4_1] = {HX_GPU_Q4_1, 2},     [HX_Q5_0] = {HX_GPU_Q5_0, 2},
    [HX_Q5_1] = {HX_GPU_Q5_1, 2}, [HX_Q8_0] = {HX_GPU_Q8_0, 2},     [HX_Q2_K] = {HX_GPU_Q2_K, 4},
    [HX_Q3_K] = {HX_GPU_Q3_K, 2}, [HX_Q4_K] = {HX_GPU_Q4_K, 4},     [HX_Q5_K] = {HX_GPU_Q5_K, 4},
    [HX_Q6_K] = {HX_GPU_Q6_K, 2}, [HX_IQ4_NL] = {HX_GPU_IQ4_NL, 2}, [HX_IQ4_XS] = {HX_GPU_IQ4_XS, 4},
};

static bool has_readable_planes(const hx_value *weight) {
    const hx_code_planes *planes = &weight->stored->planes;
    hx_type type = hx_stored_matrix_type(weight->stored, hx_columns(&weight->tensor));
    return (planes->bits == 4 || planes->bits == 8) && type == weight->tensor.type && type != HX_F32 &&
           hx_type_is_float(planes->scale_type) &&
           weight->stored->rows_before * planes->zeros_per_row * planes->bits % 8 == 0;
}

static hx_gpu_plane rows_of(const hx_value *weight, const uint8_t *plane, size_t row_bits, size_t alignment) {
    if (!plane)
        return (hx_gpu_plane){0};
    return (hx_gpu_plane){plane + weight->stored->rows_before * row_bits / 8,
                          hx_divide_up(hx_rows(&weight->tensor) * row_bits, 8), alignment};
}

static void lay_out_planes(const hx_value *weight, hx_gpu_layout *layout) {
    const hx_code_planes *planes = &weight->stored->planes;
    hx_gpu_matrix *matrix = &layout->matrix;
    size_t blocks = hx_divide_up(matrix->columns, planes->block), scale_bytes = hx_type_bytes(planes->scale_type, 1);
    layout->format = planes->bits == 4 ? HX_GPU_PLANES_4 : HX_GPU_PLANES_8;
    matrix->row_bytes = (uint32_t)(blocks * planes->block * planes->bits / 8);
    matrix->block_shift = (uint32_t)__builtin_ctzll(planes->block);
    matrix->blocks_per_row = (uint32_t)blocks;
    matrix->zeros_per_row = (uint32_t)planes->zeros_per_row;
    matrix->scale_format = encodings[planes->scale_type].format;
    matrix->sign_offset = planes->is_signed ? 1U << (planes->bits - 1) : 0;
    matrix->zero = (uint32_t)planes->zero + matrix->sign_offset;
    layout->planes[HX_CODES_PLANE] = rows_of(weight, weight->stored->data, 8 * (size_t)matrix->row_bytes, 4);
    layout->planes[HX_SCALES_PLANE] = rows_of(weight, planes->scales, 8 * blocks * scale_bytes, scale_bytes);
    layout->planes[HX_OFFSETS_PLANE] = rows_of(weight, planes->offsets, 8 * blocks * scale_bytes, scale_bytes);
    if (planes->zero_type != HX_NO_TYPE)
        layout->planes[HX_ZEROS_PLANE] = rows_of(weight, planes->zeros, planes->zeros_per_row * planes->bits, 1);
}

hx_gpu_layout hx_gpu_layout_of(const hx_value *value) {
    const hx_tensor *tensor = &value->tensor;
    const hx_stored_matrix *stored = value->stored;
    if (value->kind != HX_VALUE_WEIGHT)
        return (hx_gpu_layout){.planes = {{tensor->data, hx_tensor_bytes(tensor), QUAD_BYTES}}};
    size_t row_bytes = hx_type_bytes(tensor->type, hx_columns(tensor));
    hx_gpu_layout layout = {
        encodings[tensor->type].format,
        {.rows = (uint32_t)hx_rows(tensor), .columns = (uint32_t)hx_columns(tensor), .row_bytes = (uint32_t)row_bytes},
        {{NULL, hx_tensor_bytes(tensor), encodings[tensor->type].alignment}}};
    if (has_readable_planes(value))
        lay_out_planes(value, &layout);
    else if (stored->type == tensor->type && !stored->transposed && stored->taps <= 1)
        layout.planes[HX_CODES_PLANE].bytes = stored->data + stored->rows_before * row_bytes;
    return layout;
}

size_t hx_gpu_layout_bytes(const hx_gpu_layout *layout) {
    size_t bytes = 0;
    for (size_t i = 0; i < HX_PLANE_COUNT; i++)
        bytes += layout->planes[i].size;
    return bytes;
}

void hx_gpu_convert_rows(const hx_value *weight, size_t first, size_t count, float *spare, uint8_t *target) {
    size_t columns = hx_columns(&weight->tensor), row_bytes = hx_type_bytes(weight->tensor.type, columns);
    hx_type type = hx_stored_matrix_type(weight->stored, columns);
    if (type == weight->tensor.type) {
        const void *rows = hx_stored_rows(weight->stored, weight->tensor.shape, first, count, target);
        memmove(target, rows, count * row_bytes);
        return;
    }
    for (size_t row = 0; row < count; row++) {
        hx_dequantize(type, hx_stored_rows(weight->stored, weight->tensor.shape, first + row, 1, spare + columns),
                      columns, spare);
        hx_quantize(weight->tensor.type, spare, columns, target + row * row_bytes);
    }
}
