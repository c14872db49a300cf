#include "formats/tensor_index.h"

#include <string.h>

#include "base/memory.h"
#include "formats/content.h"
#include "tensor/encoding.h"

hearth_error *hx_tensor_index_add(hx_tensor_index *index, hx_string name, hx_stored_tensor tensor) {
    if (name.size == 0 || memchr(name.data, '\0', name.size))
        return hx_error(HEARTH_DAMAGED, "a tensor has no usable name" HX_GET_IT_AGAIN);
    if (hx_map_get(&index->by_name, name) >= 0)
        return hx_error(HEARTH_DAMAGED, "the tensor \"%.*s\" appears twice" HX_GET_IT_AGAIN, HX_QUOTE(name));
    tensor.name = hx_arena_strndup(&index->arena, name.data, name.size);
    if (!tensor.name || !HX_RESERVE(index->tensors, index->capacity, index->count + 1) ||
        !hx_map_put(&index->by_name, (hx_string){tensor.name, name.size}, (int32_t)index->count))
        return hx_no_memory();
    index->tensors[index->count++] = tensor;
    return NULL;
}

const hx_stored_tensor *hx_tensor_index_find(const hx_tensor_index *index, const char *name) {
    int32_t at = hx_map_get(&index->by_name, hx_string_of(name));
    return at < 0 ? NULL : &index->tensors[at];
}

void hx_tensor_index_free(hx_tensor_index *index) {
    hx_free(index->tensors);
    hx_map_free(&index->by_name);
    hx_arena_free(&index->arena);
    *index = (hx_tensor_index){0};
}

hx_stored_matrix hx_as_stored_matrix(const hx_stored_tensor *tensor) {
    return (hx_stored_matrix){tensor->data, tensor->planes.bits ? HX_NO_TYPE : tensor->type, .planes = tensor->planes};
}

void hx_read_stored_row(const hx_stored_tensor *tensor, size_t row, float *values, void *scratch) {
    size_t columns = tensor->shape.rank ? tensor->shape.dims[tensor->shape.rank - 1] : 1;
    hx_stored_matrix matrix = hx_as_stored_matrix(tensor);
    hx_dequantize(tensor->type, hx_stored_rows(&matrix, hx_matrix(row + 1, columns), row, 1, scratch), columns, values);
}

hx_type hx_stored_type(const char *type_name) {
    for (hx_type type = HX_NO_TYPE + 1; type < HX_TYPE_COUNT; type++)
        if (strcmp(hx_type_name(type), type_name) == 0)
            return type;
    return HX_NO_TYPE;
}

bool hx_stored_size(const hx_shape *shape, size_t block_values, size_t block_bytes, size_t *size) {
    size_t values;
    if (!hx_shape_bytes(shape, HX_F32, &values))
        return false;
    values /= sizeof(float);
    return values % block_values == 0 && hx_multiply(values / block_values, block_bytes, size);
}
