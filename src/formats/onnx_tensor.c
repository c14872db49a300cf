/* ONNX's element types, and TensorProto. */
#include "base/memory.h"
#include "base/number.h"
#include "formats/content.h"
#include "formats/onnx_reader.h"

enum {
    DIMS = 1,
    DATA_TYPE = 2,
    FLOAT_DATA = 4,
    INT32_DATA = 5,
    STRING_DATA = 6,
    INT64_DATA = 7,
    NAME = 8,
    RAW_DATA = 9,
    DOUBLE_DATA = 10,
    UINT64_DATA = 11,
    EXTERNAL_DATA = 13,
    DATA_LOCATION = 14
};

typedef struct element {
    const char *name;
    hx_type type;
    uint32_t field; /* that holds the values when they are not raw; 0 for a type whose data is not read */
} element;

static const element *element_of(int64_t element_type) {
    static const element elements[] = {
        {"undefined", HX_NO_TYPE, 0},      {"float", HX_F32, FLOAT_DATA},     {"uint8", HX_U8, INT32_DATA},
        {"int8", HX_I8, INT32_DATA},       {"uint16", HX_U16, INT32_DATA},    {"int16", HX_I16, INT32_DATA},
        {"int32", HX_I32, INT32_DATA},     {"int64", HX_I64, INT64_DATA},     {"string", HX_STRING, STRING_DATA},
        {"bool", HX_BOOL, INT32_DATA},     {"float16", HX_F16, INT32_DATA},   {"double", HX_F64, DOUBLE_DATA},
        {"uint32", HX_U32, UINT64_DATA},   {"uint64", HX_U64, UINT64_DATA},   {"complex64", HX_NO_TYPE, 0},
        {"complex128", HX_NO_TYPE, 0},     {"bfloat16", HX_BF16, INT32_DATA}, {"float8e4m3fn", HX_NO_TYPE, 0},
        {"float8e4m3fnuz", HX_NO_TYPE, 0}, {"float8e5m2", HX_NO_TYPE, 0},     {"float8e5m2fnuz", HX_NO_TYPE, 0},
        {"uint4", HX_NO_TYPE, INT32_DATA}, {"int4", HX_NO_TYPE, INT32_DATA},  {"float4e2m1", HX_NO_TYPE, 0},
        {"float8e8m0", HX_NO_TYPE, 0},     {"uint2", HX_NO_TYPE, 0},          {"int2", HX_NO_TYPE, 0},
    };
    static const element unknown = {"unknown", HX_NO_TYPE, 0};
    return (uint64_t)element_type < HX_COUNT(elements) ? &elements[element_type] : &unknown;
}

hx_type hx_onnx_type(int64_t element_type) {
    return element_of(element_type)->type;
}

const char *hx_onnx_type_name(int64_t element_type) {
    return element_of(element_type)->name;
}

static void refuse(hx_onnx_reader *reader, const hx_onnx_tensor *tensor, const char *fault) {
    hx_onnx_fail(reader,
                 hx_error(HEARTH_DAMAGED, "the tensor \"%.*s\" %s" HX_GET_IT_AGAIN, HX_QUOTE(tensor->name), fault));
}

/* Sets the size too. */
static void read_shape(hx_onnx_reader *reader, hx_string message, hx_onnx_tensor *tensor) {
    size_t rank;
    const int64_t *dims = hx_onnx_numbers(reader, message, DIMS, HX_WIRE_VARINT, sizeof *dims, &rank);
    if (rank > HX_MAX_RANK) {
        hx_onnx_fail(reader,
                     hx_error(HEARTH_UNSUPPORTED, "the tensor \"%.*s\" has %zu dimensions; Hearth takes up to %d",
                              HX_QUOTE(tensor->name), rank, HX_MAX_RANK));
        return;
    }
    /* Even an empty tensor's other dimensions get multiplied, and by the widest element's size. */
    size_t span = sizeof(hx_string);
    bool fits = true;
    tensor->shape.rank = rank;
    for (size_t i = 0; i < rank; i++) {
        tensor->shape.dims[i] = (size_t)dims[i];
        fits = fits && dims[i] >= 0 && !__builtin_mul_overflow(span, HX_MAX(dims[i], 1), &span);
    }
    if (!fits) {
        refuse(reader, tensor, "has an impossible shape");
        return;
    }
    size_t count = hx_shape_count(&tensor->shape);
    bool is_nibbles = tensor->element_type == HX_ONNX_INT4 || tensor->element_type == HX_ONNX_UINT4;
    tensor->size = is_nibbles ? hx_divide_up(count, 2) : hx_type_bytes(tensor->type, count);
}

static void read_location(hx_onnx_reader *reader, hx_string message, hx_onnx_tensor *tensor) {
    enum { KEY = 1, VALUE };
    uint64_t length = tensor->size;
    bool sound = tensor->type != HX_STRING;
    for (hx_field field; hx_onnx_next(reader, &message, EXTERNAL_DATA, &field);) {
        hx_string key = hx_onnx_field(reader, field.bytes, KEY).bytes;
        hx_string value = hx_onnx_field(reader, field.bytes, VALUE).bytes;
        if (hx_string_is(key, "location"))
            tensor->location = value;
        else if (hx_string_is(key, "offset"))
            sound &= hx_parse_uint(value, &tensor->offset);
        else if (hx_string_is(key, "length"))
            sound &= hx_parse_uint(value, &length);
    }
    if (!sound || !tensor->location.size || length != tensor->size)
        refuse(reader, tensor, "describes its external data wrongly");
    tensor->next_external = reader->external;
    reader->external = tensor;
}

static hx_string read_values(hx_onnx_reader *reader, hx_string message, const hx_onnx_tensor *tensor) {
    uint32_t number = element_of(tensor->element_type)->field;
    size_t item_size = tensor->type ? hx_type_bytes(tensor->type, 1) : 1, count;
    if (number == STRING_DATA) {
        const char *strings = hx_onnx_list(reader, message, number, hx_onnx_string_item, item_size, &count);
        return (hx_string){strings, count * item_size};
    }
    hx_field raw = hx_onnx_field(reader, message, RAW_DATA);
    if (raw.bytes.size)
        return raw.bytes;
    hx_wire_type wire = number == FLOAT_DATA    ? HX_WIRE_32_BITS
                        : number == DOUBLE_DATA ? HX_WIRE_64_BITS
                                                : HX_WIRE_VARINT;
    /* Packed floats are already what raw data would be. */
    hx_field packed = hx_onnx_field(reader, message, number);
    if (wire != HX_WIRE_VARINT && packed.bytes.size == tensor->size)
        return packed.bytes;
    const char *values = hx_onnx_numbers(reader, message, number, wire, item_size, &count);
    return (hx_string){values, count * item_size};
}

void hx_onnx_tensor_item(hx_onnx_reader *reader, hx_string bytes, void *item) {
    hx_onnx_tensor *tensor = item;
    *tensor = (hx_onnx_tensor){.name = hx_onnx_field(reader, bytes, NAME).bytes, .location = {"", 0}};
    tensor->element_type = (int64_t)hx_onnx_field(reader, bytes, DATA_TYPE).value;
    tensor->type = hx_onnx_type(tensor->element_type);
    read_shape(reader, bytes, tensor);
    if (!element_of(tensor->element_type)->field)
        return;
    if (hx_onnx_field(reader, bytes, DATA_LOCATION).value == 1) {
        read_location(reader, bytes, tensor);
        return;
    }
    hx_string values = read_values(reader, bytes, tensor);
    if (values.size != tensor->size)
        refuse(reader, tensor, "has more or less data than its shape says");
    tensor->data = values.size ? (const uint8_t *)values.data : hx_onnx_alloc(reader, 0, 1);
}

hearth_error *hx_onnx_read_tensor(hx_arena *arena, const void *data, size_t size, hx_onnx_tensor *tensor) {
    hx_onnx_reader reader = {.arena = arena};
    hx_onnx_tensor_item(&reader, (hx_string){data, size}, tensor);
    if (reader.external)
        hx_onnx_fail(&reader,
                     hx_error(HEARTH_UNSUPPORTED, "the tensor's data is in another file; save it in one piece"));
    return reader.error;
}
