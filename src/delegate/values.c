#include "delegate/values.h"

#include <string.h>

#include "base/memory.h"

#define ELEMENT(name) ONNX_TENSOR_ELEMENT_DATA_TYPE_##name

static const ONNXTensorElementDataType elements[] = {
    [HX_F32] = ELEMENT(FLOAT), [HX_F16] = ELEMENT(FLOAT16),  [HX_BF16] = ELEMENT(BFLOAT16), [HX_F64] = ELEMENT(DOUBLE),
    [HX_I8] = ELEMENT(INT8),   [HX_I16] = ELEMENT(INT16),    [HX_I32] = ELEMENT(INT32),     [HX_I64] = ELEMENT(INT64),
    [HX_U8] = ELEMENT(UINT8),  [HX_U16] = ELEMENT(UINT16),   [HX_U32] = ELEMENT(UINT32),    [HX_U64] = ELEMENT(UINT64),
    [HX_BOOL] = ELEMENT(BOOL), [HX_STRING] = ELEMENT(STRING)};

static hearth_error *write_strings(const hx_ort *ort, const hx_string *strings, size_t count, OrtValue *value) {
    for (size_t i = 0; i < count; i++) {
        char *place = NULL;
        HX_TRY(HX_ORT(ort, GetResizedStringTensorElementBuffer, value, i, strings[i].size, &place));
        if (strings[i].size)
            memcpy(place, strings[i].data, strings[i].size);
    }
    return NULL;
}

hearth_error *hx_ort_value_of(const hx_delegate *delegate, const hx_tensor *tensor, OrtValue **value) {
    const hx_ort *ort = &delegate->ort;
    int64_t sizes[HX_MAX_RANK] = {0};
    for (size_t i = 0; i < tensor->shape.rank; i++)
        sizes[i] = (int64_t)tensor->shape.dims[i];
    if (tensor->type != HX_STRING)
        return HX_ORT(ort, CreateTensorWithDataAsOrtValue, delegate->host_memory, tensor->data, hx_tensor_bytes(tensor),
                      sizes, tensor->shape.rank, elements[tensor->type], value);
    OrtAllocator *allocator = NULL;
    HX_TRY(HX_ORT(ort, GetAllocatorWithDefaultOptions, &allocator));
    HX_TRY(HX_ORT(ort, CreateTensorAsOrtValue, allocator, sizes, tensor->shape.rank, ELEMENT(STRING), value));
    return write_strings(ort, tensor->data, hx_shape_count(&tensor->shape), *value);
}

static hearth_error *read_form(const hx_ort *ort, const OrtTensorTypeAndShapeInfo *info, hx_tensor *form) {
    ONNXTensorElementDataType element = ELEMENT(UNDEFINED);
    int64_t sizes[HX_MAX_RANK] = {0};
    HX_TRY(HX_ORT(ort, GetTensorElementType, info, &element));
    HX_TRY(HX_ORT(ort, GetDimensionsCount, info, &form->shape.rank));
    for (size_t type = 0; type < HX_COUNT(elements); type++)
        form->type = elements[type] == element ? (hx_type)type : form->type;
    if (form->type == HX_NO_TYPE || form->shape.rank > HX_MAX_RANK)
        return hx_error(HEARTH_UNSUPPORTED, "Hearth has no tensors of ONNX's element type %d with %zu dimensions",
                        (int)element, form->shape.rank);
    HX_TRY(HX_ORT(ort, GetDimensions, info, sizes, form->shape.rank));
    for (size_t i = 0; i < form->shape.rank; i++)
        form->shape.dims[i] = (size_t)sizes[i];
    return NULL;
}

static hearth_error *read_strings(const hx_ort *ort, const OrtValue *value, hx_arena *arena, const hx_tensor *tensor) {
    for (size_t i = 0, size = 0, count = hx_shape_count(&tensor->shape); i < count; i++) {
        HX_TRY(HX_ORT(ort, GetStringTensorElementLength, value, i, &size));
        char *bytes = hx_arena_alloc(arena, size + 1, 1);
        if (!bytes)
            return hx_no_memory();
        HX_TRY(HX_ORT(ort, GetStringTensorElement, value, size, i, bytes));
        ((hx_string *)tensor->data)[i] = (hx_string){bytes, size};
    }
    return NULL;
}

hearth_error *hx_ort_read_value(const hx_ort *ort, OrtValue *value, hx_execution *execution, hx_value_id output) {
    OrtTensorTypeAndShapeInfo *info = NULL;
    hx_tensor form = {0};
    HX_TRY(HX_ORT(ort, GetTensorTypeAndShape, value, &info));
    hearth_error *error = read_form(ort, info, &form);
    ort->api->ReleaseTensorTypeAndShapeInfo(info);
    HX_TRY(error);
    HX_TRY(hx_execution_make(execution, output, form.type, form.shape));
    const hx_tensor *tensor = &execution->run.tensors[output];
    if (form.type == HX_STRING)
        return read_strings(ort, value, &execution->strings, tensor);
    if (!hx_tensor_bytes(tensor))
        return NULL;
    HX_TRY(HX_ORT(ort, GetTensorMutableData, value, &form.data));
    memcpy(tensor->data, form.data, hx_tensor_bytes(tensor));
    return NULL;
}
