#include "api/tensors.h"

#include <stdalign.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

_Static_assert(sizeof(hearth_string) == sizeof(hx_string) && offsetof(hearth_string, size) == offsetof(hx_string, size),
               "a caller's strings are read in place");

static const struct {
    hearth_type type;
    const char *name;
} public_types[HX_TYPE_COUNT] = {
    [HX_F32] = {HEARTH_FLOAT32, "float32"},    [HX_F16] = {HEARTH_FLOAT16, "float16"},
    [HX_BF16] = {HEARTH_BFLOAT16, "bfloat16"}, [HX_F64] = {HEARTH_FLOAT64, "float64"},
    [HX_I8] = {HEARTH_INT8, "int8"},           [HX_I16] = {HEARTH_INT16, "int16"},
    [HX_I32] = {HEARTH_INT32, "int32"},        [HX_I64] = {HEARTH_INT64, "int64"},
    [HX_U8] = {HEARTH_UINT8, "uint8"},         [HX_U16] = {HEARTH_UINT16, "uint16"},
    [HX_U32] = {HEARTH_UINT32, "uint32"},      [HX_U64] = {HEARTH_UINT64, "uint64"},
    [HX_BOOL] = {HEARTH_BOOL, "bool"},         [HX_STRING] = {HEARTH_STRING, "string"},
};

hearth_type hx_public_type(hx_type type) {
    return public_types[type].type;
}

hx_type hx_private_type(hearth_type type) {
    for (hx_type ours = HX_NO_TYPE; ours < HX_TYPE_COUNT; ours++)
        if (public_types[ours].type == type)
            return ours;
    return HX_NO_TYPE;
}

const char *hearth_type_name(hearth_type type) {
    return public_types[hx_private_type(type)].name;
}

size_t hearth_type_size(hearth_type type) {
    return hx_type_bytes(hx_private_type(type), 1);
}

/* Lays a block out; without `start` it only measures, up to SIZE_MAX. */
typedef struct layout {
    uint8_t *start;
    size_t size;
} layout;

static void *put(layout *block, const void *data, size_t size, size_t alignment) {
    size_t offset = block->size > SIZE_MAX - alignment ? SIZE_MAX : (block->size + alignment - 1) & ~(alignment - 1);
    if (!hx_add(offset, size, &block->size))
        block->size = SIZE_MAX;
    if (!block->start)
        return NULL;
    return size ? memcpy(block->start + offset, data, size) : block->start + offset;
}

static const char *put_text(layout *block, hx_string text) {
    const char *copy = put(block, text.data, text.size, 1);
    put(block, "", 1, 1);
    return copy;
}

static hearth_tensor put_tensor(layout *block, const char *name, const hx_tensor *tensor) {
    int64_t shape[HX_MAX_RANK];
    for (size_t i = 0; i < tensor->shape.rank; i++)
        shape[i] = (int64_t)tensor->shape.dims[i];
    hearth_tensor copy = {put_text(block, hx_string_of(name)), hx_public_type(tensor->type),
                          .rank = tensor->shape.rank};
    copy.shape = put(block, shape, copy.rank * sizeof *shape, alignof(int64_t));
    void *data = put(block, tensor->data, hx_tensor_bytes(tensor), alignof(max_align_t));
    for (size_t i = 0, count = tensor->type == HX_STRING ? hx_shape_count(&tensor->shape) : 0; i < count; i++) {
        const char *text = put_text(block, ((const hx_string *)tensor->data)[i]);
        if (data)
            ((hearth_string *)data)[i].data = text;
    }
    copy.data = data;
    return copy;
}

static size_t put_tensors(hx_tensor_source *source, const void *context, size_t count, hearth_tensor *copies) {
    layout block = {(uint8_t *)copies, count * sizeof *copies};
    for (size_t i = 0; i < count; i++) {
        const char *name;
        hx_tensor tensor = source(context, i, &name);
        hearth_tensor copy = put_tensor(&block, name, &tensor);
        if (copies)
            copies[i] = copy;
    }
    return block.size;
}

hearth_error *hx_copy_tensors(hx_tensor_source *source, const void *context, size_t count, hearth_tensor **copies) {
    *copies = hx_realloc(NULL, put_tensors(source, context, count, NULL), 1);
    if (!*copies)
        return hx_no_memory();
    put_tensors(source, context, count, *copies);
    return NULL;
}
