/* Block-quantised matrices become weights that point at the file's codes, scales and zero points. */
#include <string.h>

#include "base/memory.h"
#include "models/onnx/contrib_operators.h"

enum { SCALES = 2, ZERO_POINTS, GROUP_INDICES, BIAS, SMALLEST_BLOCK = 16 };

typedef struct quantised {
    size_t rows, columns, blocks;
    hx_code_planes planes;
} quantised;

/* NULL for an absent input, and after a failure. */
static const hx_onnx_tensor *stored_input(hx_import *import, size_t index) {
    hx_value_id value = hx_import_input(import, index);
    const hx_onnx_tensor *stored = value == HX_NO_VALUE ? NULL : hx_import_stored(import, value);
    hx_import_lack(import, value != HX_NO_VALUE && !stored, "quantised weights that the graph computes");
    return hx_import_failed(import) ? NULL : stored;
}

static bool holds(size_t actual, size_t rows, size_t per_row) {
    size_t expected;
    return hx_multiply(rows, per_row, &expected) && actual == expected;
}

static void require_fit(hx_import *import, bool fits, const char *what, const quantised *matrix) {
    if (!fits)
        hx_import_fail(import, HEARTH_DAMAGED, "its %s do not fit %zu rows of %zu %zu-bit values in blocks of %zu",
                       what, matrix->rows, matrix->columns, matrix->planes.bits, matrix->planes.block);
}

static hx_code_planes start_planes(hx_import *import, size_t bits, int64_t usual_block) {
    size_t block = hx_import_size(import, "block_size", usual_block, 1, INT32_MAX);
    hx_import_lack(import, bits != 2 && bits != 4 && bits != 8, "codes of other than 2, 4 or 8 bits");
    if (block < SMALLEST_BLOCK || block & (block - 1))
        hx_import_fail(import, HEARTH_DAMAGED, "its block_size must be a power of two, and at least 16");
    return (hx_code_planes){.bits = bits, .block = block};
}

static void read_scales(hx_import *import, quantised *matrix) {
    const hx_onnx_tensor *scales = stored_input(import, SCALES);
    if (!scales)
        return;
    matrix->planes.scales = scales->data;
    matrix->planes.scale_type = scales->type;
    require_fit(import,
                hx_type_is_float(scales->type) && holds(hx_shape_count(&scales->shape), matrix->rows, matrix->blocks),
                "scales", matrix);
}

static void read_zeros(hx_import *import, const hx_onnx_tensor *codes, quantised *matrix) {
    const hx_onnx_tensor *zeros = stored_input(import, ZERO_POINTS);
    hx_code_planes *planes = &matrix->planes;
    if (!zeros) {
        planes->zero = codes->type == HX_U8 && !hx_import_failed(import) ? 1 << (planes->bits - 1) : 0;
        return;
    }
    bool is_float = hx_type_is_float(zeros->type);
    size_t per_element = zeros->type == HX_U8 ? 8 / planes->bits : 1;
    planes->zeros = zeros->data;
    planes->zero_type = is_float ? zeros->type : HX_U8;
    planes->zeros_per_row = hx_round_up(matrix->blocks, per_element);
    require_fit(import,
                (is_float || zeros->element_type == codes->element_type) &&
                    holds(hx_shape_count(&zeros->shape), matrix->rows, planes->zeros_per_row / per_element),
                "zero points", matrix);
}

static void read_group_indices(hx_import *import, quantised *matrix) {
    const hx_onnx_tensor *indices = stored_input(import, GROUP_INDICES);
    if (!indices)
        return;
    bool fits = indices->type == HX_I32 && hx_shape_count(&indices->shape) >= matrix->columns, in_order = true;
    for (size_t i = 0; fits && i < matrix->columns; i++) {
        int32_t block;
        memcpy(&block, indices->data + i * sizeof block, sizeof block);
        fits = block >= 0 && (size_t)block < matrix->blocks;
        in_order &= (size_t)block == i / matrix->planes.block;
    }
    require_fit(import, fits, "group indices (g_idx)", matrix);
    matrix->planes.column_blocks = in_order ? NULL : indices->data;
}

static hx_value_id finish_weight(hx_import *import, const hx_onnx_tensor *codes, quantised *matrix) {
    if (hx_import_failed(import))
        return HX_NO_VALUE;
    matrix->blocks = hx_divide_up(matrix->columns, matrix->planes.block);
    require_fit(import,
                holds(codes->size, matrix->rows, matrix->blocks * (matrix->planes.block / 8) * matrix->planes.bits),
                "codes", matrix);
    read_scales(import, matrix);
    read_zeros(import, codes, matrix);
    read_group_indices(import, matrix);
    return hx_import_weight(import, codes->name, hx_matrix(matrix->rows, matrix->columns),
                            (hx_stored_matrix){.data = codes->data, .planes = matrix->planes});
}

/* accuracy_level only permits rounding the input, which the `activations` option decides. */
void hx_import_matmul_n_bits(hx_import *import) {
    quantised matrix = {.rows = hx_import_size(import, "N", 0, 1, INT32_MAX),
                        .columns = hx_import_size(import, "K", 0, 1, INT32_MAX)};
    matrix.planes = start_planes(import, hx_import_size(import, "bits", 4, 1, INT32_MAX), 0);
    hx_import_lack(import, hx_import_int(import, "weight_prepacked", 0) != 0, "weights packed for CUDA");
    const hx_onnx_tensor *codes = stored_input(import, 1);
    if (!codes)
        return;
    require_fit(import, codes->type == HX_U8, "codes", &matrix);
    hx_value_id weight = finish_weight(import, codes, &matrix);
    import->outputs[0] = hx_import_emit(
        import, HX_OP_LINEAR, HX_INPUTS(import->inputs[0], HX_NO_VALUE, weight, hx_import_input(import, BIAS)),
        HX_NO_ATTRIBUTES);
}

/* Bytes have the packed shape, and 4-bit types the logical one. A tied table is a Reshape of the output matrix. */
void hx_import_gather_block_quantized(hx_import *import) {
    hx_shape shape = {0};
    const hx_onnx_tensor *codes = hx_import_reshaped(import, import->inputs[0], &shape);
    hx_import_lack(import, !codes, "quantised weights that the graph computes");
    if (!codes)
        return;
    bool is_bytes = codes->type == HX_U8;
    int64_t gather_axis = hx_import_int(import, "gather_axis", 0),
            block_axis = hx_import_int(import, "quantize_axis", 1);
    quantised matrix = {.planes =
                            start_planes(import, is_bytes ? hx_import_size(import, "bits", 4, 1, INT32_MAX) : 4, 128)};
    if (!is_bytes && codes->element_type != HX_ONNX_INT4 && codes->element_type != HX_ONNX_UINT4)
        hx_import_fail(import, HEARTH_UNSUPPORTED, "Hearth lacks quantised tables of %s; export the model with int4",
                       hx_onnx_type_name(codes->element_type));
    hx_import_lack(import,
                   shape.rank != 2 || (gather_axis != 0 && gather_axis != -2) || (block_axis != 1 && block_axis != -1),
                   "a quantised gather of anything but the rows of a matrix with blocks along them");
    if (hx_import_failed(import))
        return;
    matrix.planes.is_signed = codes->element_type == HX_ONNX_INT4;
    matrix.rows = shape.dims[0];
    matrix.columns = shape.dims[1] * (is_bytes ? 8 / matrix.planes.bits : 1);
    hx_import_lack(import, !matrix.rows || !matrix.columns || matrix.columns % matrix.planes.block,
                   "quantised tables whose rows are not whole blocks");
    hx_value_id weight = finish_weight(import, codes, &matrix);
    import->outputs[0] =
        hx_import_emit_as(import, HX_F32, HX_OP_EMBED, HX_INPUTS(weight, import->inputs[1]), HX_NO_ATTRIBUTES);
}
