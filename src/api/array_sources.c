/* The lazy arrays that expressions start from: the caller's data, and weights. */
#include <math.h>
#include <string.h>

#include "api/array_record.h"
#include "api/tensors.h"
#include "base/memory.h"
#include "formats/tensor_index.h"

static hearth_error *read_shape(const hearth_tensor *tensor, hx_shape *shape) {
    if (!tensor || (tensor->rank && !tensor->shape))
        return hx_error(HEARTH_INVALID_INPUT, "the tensor or its shape is NULL");
    if (!hx_private_type(tensor->type) || tensor->type == HEARTH_STRING)
        return hx_error(HEARTH_INVALID_INPUT, "an array holds numbers or bool, which type %d is not",
                        (int)tensor->type);
    if (tensor->rank > HX_MAX_RANK)
        return hx_error(HEARTH_INVALID_INPUT, "an array has at most %d dimensions, not %zu", HX_MAX_RANK, tensor->rank);
    *shape = (hx_shape){.rank = tensor->rank};
    for (size_t i = 0; i < tensor->rank; i++) {
        if (tensor->shape[i] < 0 || tensor->shape[i] > PTRDIFF_MAX)
            return hx_error(HEARTH_INVALID_INPUT, "an array cannot have a size of %lld", (long long)tensor->shape[i]);
        shape->dims[i] = (size_t)tensor->shape[i];
    }
    return NULL;
}

/* It has no data yet. */
static hearth_array *array_like(hearth_array_context *context, const hearth_tensor *tensor) {
    hx_shape shape = {0};
    hearth_error *error = read_shape(tensor, &shape);
    if (error)
        return hx_array_fail(context, error);
    hearth_array *array = hx_array_shaped(context, hx_private_type(tensor->type), shape, NULL, 0);
    if (!hx_array_has_failed(array) && !tensor->data && hx_shape_count(&shape))
        return hx_array_fail(context, hx_error(HEARTH_INVALID_INPUT, "the tensor's data is NULL"));
    return array;
}

/* Gives the array zeros of its own. */
static hearth_array *with_memory(hearth_array *array) {
    if (hx_array_has_failed(array))
        return array;
    void *data = hx_alloc(hx_tensor_bytes(&array->tensor), 1);
    if (!data)
        return &hx_array_without_memory;
    hx_array_settle(array, data);
    return array;
}

hearth_array *hearth_array_copy(hearth_array_context *context, const hearth_tensor *tensor) {
    hearth_array *array = with_memory(array_like(context, tensor));
    if (!hx_array_has_failed(array) && tensor->data)
        memcpy(array->tensor.data, tensor->data, hx_tensor_bytes(&array->tensor));
    return array;
}

hearth_array *hearth_array_borrow(hearth_array_context *context, const hearth_tensor *tensor,
                                  hearth_release_callback *release, void *user) {
    static const int64_t no_elements[1];
    hearth_array *array = array_like(context, tensor);
    if (!hx_array_has_failed(array) && (uintptr_t)tensor->data % hearth_type_size(tensor->type))
        array = hx_array_fail(context, hx_error(HEARTH_INVALID_INPUT, "the data is not aligned for %s; copy it instead",
                                                hearth_type_name(tensor->type)));
    if (hx_array_has_failed(array)) {
        if (release)
            release(user);
        return array;
    }
    array->view.data = array->tensor.data = (void *)(tensor->data ? tensor->data : no_elements);
    array->release = release;
    array->release_user = user;
    return array;
}

hearth_array *hearth_array_scalar(hearth_array_context *context, float value) {
    return hearth_array_copy(context, &(hearth_tensor){.type = HEARTH_FLOAT32, .data = &value});
}

hearth_array *hearth_array_rope_frequencies(hearth_array_context *context, size_t size, float base) {
    if (!size || size % 2 || !isfinite(base) || base <= 0)
        return hx_array_fail(context, hx_error(HEARTH_INVALID_INPUT,
                                               "rope_frequencies needs an even size and a finite base, both above 0"));
    hearth_array *array = with_memory(hx_array_shaped(context, HX_F32, hx_vector(size / 2), NULL, 0));
    for (size_t i = 0; !hx_array_has_failed(array) && i < size / 2; i++)
        ((float *)array->tensor.data)[i] = (float)pow(base, -2 * (double)i / (double)size);
    return array;
}

/* ---- Weights ---- */

static bool is_matrix(const hearth_array *array) {
    return array->tensor.shape.rank == 2 && hx_shape_count(&array->tensor.shape);
}

static hearth_array *make_weights(const hx_array_call *call, hx_type type, size_t columns, hx_stored_matrix stored) {
    const hearth_array *data = call->operands[0];
    hearth_array *array =
        hx_array_shaped(data->context, HX_F32, hx_matrix(hx_rows(&data->tensor), columns), call->operands, call->count);
    if (hx_array_has_failed(array))
        return array;
    array->weights = hx_alloc(1, sizeof *array->weights);
    if (!array->weights)
        return &hx_array_without_memory;
    atomic_init(&array->weights->references, 1);
    array->weights->type = type;
    array->weights->stored = stored;
    return array;
}

static hearth_array *weights_of_floats(const hx_array_call *call, const char *encoding) {
    const hx_tensor *matrix = &call->operands[0]->tensor;
    hx_type type = encoding ? hx_stored_type(encoding) : matrix->type;
    if (encoding && type != HX_Q4_0 && type != HX_Q8_0)
        return hx_array_refuse(call, "floats can be quantised to Q4_0 or Q8_0, not to \"%.40s\"", encoding);
    if (hx_columns(matrix) % hx_type_info_of(type)->block_values)
        return hx_array_refuse(call, "%s needs a multiple of %zu columns", hx_type_name(type),
                               hx_type_info_of(type)->block_values);
    return make_weights(call, type, hx_columns(matrix), (hx_stored_matrix){.type = matrix->type});
}

static hearth_array *weights_of_blocks(const hx_array_call *call, const char *encoding) {
    size_t bytes = hx_columns(&call->operands[0]->tensor);
    hx_type type = encoding ? hx_stored_type(encoding) : HX_NO_TYPE;
    bool is_ours_alone = type >= HX_INT4 && !hx_type_is_rare(type);
    if (!hx_type_is_quantised(type) || is_ours_alone)
        return hx_array_refuse(call, "bytes need the name of a quantised GGUF type, such as Q4_K, not \"%.40s\"",
                               encoding ? encoding : "");
    const hx_type_info *block = hx_type_info_of(type);
    if (bytes % block->block_bytes)
        return hx_array_refuse(call, "a row of %s is whole blocks of %zu bytes", block->name, block->block_bytes);
    return make_weights(call, type, bytes / block->block_bytes * block->block_values, (hx_stored_matrix){.type = type});
}

hearth_array *hearth_array_weights(hearth_array *matrix, const char *encoding) {
    hx_array_call call = {"weights", HX_ARRAYS(matrix)};
    HX_CHECK_CALL(&call, 1, NULL);
    if (!is_matrix(matrix))
        return hx_array_refuse(&call, "it needs a matrix that is not empty");
    if (hx_type_is_float(matrix->tensor.type))
        return weights_of_floats(&call, encoding);
    return matrix->tensor.type == HX_U8
               ? weights_of_blocks(&call, encoding)
               : hx_array_refuse(&call, "it needs float32, float16, bfloat16, or encoded rows as uint8");
}

hearth_array *hearth_array_affine_weights(hearth_array *codes, hearth_array *scales, hearth_array *biases, int bits) {
    hx_array_call call = {"affine_weights", HX_ARRAYS(codes, scales, biases)};
    HX_CHECK_CALL(&call, 3, NULL);
    if (bits < 2 || bits > 8 || bits == 7)
        return hx_array_refuse(&call, "codes have 2, 3, 4, 5, 6 or 8 bits, not %d", bits);
    if (!is_matrix(codes) || codes->tensor.type != HX_U32 || !is_matrix(scales) ||
        !hx_type_is_float(scales->tensor.type) || hx_rows(&scales->tensor) != hx_rows(&codes->tensor) ||
        biases->tensor.type != scales->tensor.type || !hx_shape_equal(&biases->tensor.shape, &scales->tensor.shape))
        return hx_array_refuse(&call, "it needs a matrix of uint32 codes, and for each row float scales and biases "
                                      "of one type and count");
    size_t groups = hx_columns(&scales->tensor), words = hx_columns(&codes->tensor) / groups;
    size_t group = words / (size_t)bits * 32;
    if (hx_columns(&codes->tensor) % groups || words % (size_t)bits || (group != 32 && group != 64 && group != 128))
        return hx_array_refuse(&call, "each scale needs 32, 64 or 128 codes of %d bits", bits);
    /* The type depends on whether there are offsets, whose address is not known yet. */
    hx_stored_matrix stored = {
        .planes = {(size_t)bits, group, .scale_type = scales->tensor.type, .offsets = (const uint8_t *)""}};
    return make_weights(&call, hx_stored_matrix_type(&stored, groups * group), groups * group, stored);
}
