#include "formats/gguf.h"

#include <inttypes.h>

#include "base/memory.h"
#include "formats/content.h"

enum { DEFAULT_ALIGNMENT = 32, MAX_RANK = 4, MOST_KEYS = 1 << 16, MOST_TENSORS = 1 << 18 };

typedef struct tensor_type {
    const char *name;
    uint16_t block_values, block_bytes;
} tensor_type;

/* By ggml's id. The gaps are retired types. */
static const tensor_type tensor_types[] = {
    [0] = {"F32", 1, 4},         [1] = {"F16", 1, 2},         [2] = {"Q4_0", 32, 18},      [3] = {"Q4_1", 32, 20},
    [6] = {"Q5_0", 32, 22},      [7] = {"Q5_1", 32, 24},      [8] = {"Q8_0", 32, 34},      [9] = {"Q8_1", 32, 36},
    [10] = {"Q2_K", 256, 84},    [11] = {"Q3_K", 256, 110},   [12] = {"Q4_K", 256, 144},   [13] = {"Q5_K", 256, 176},
    [14] = {"Q6_K", 256, 210},   [15] = {"Q8_K", 256, 292},   [16] = {"IQ2_XXS", 256, 66}, [17] = {"IQ2_XS", 256, 74},
    [18] = {"IQ3_XXS", 256, 98}, [19] = {"IQ1_S", 256, 50},   [20] = {"IQ4_NL", 32, 18},   [21] = {"IQ3_S", 256, 110},
    [22] = {"IQ2_S", 256, 82},   [23] = {"IQ4_XS", 256, 136}, [24] = {"I8", 1, 1},         [25] = {"I16", 1, 2},
    [26] = {"I32", 1, 4},        [27] = {"I64", 1, 8},        [28] = {"F64", 1, 8},        [29] = {"IQ1_M", 256, 56},
    [30] = {"BF16", 1, 2},       [34] = {"TQ1_0", 256, 54},   [35] = {"TQ2_0", 256, 66},   [39] = {"MXFP4", 32, 17},
    [40] = {"NVFP4", 64, 36},    [41] = {"Q1_0", 128, 18},    [42] = {"Q2_0", 64, 18},
};

/* A string's is that of its length field. */
static const uint8_t item_sizes[] = {
    [HX_GGUF_U8] = 1,     [HX_GGUF_I8] = 1,  [HX_GGUF_U16] = 2, [HX_GGUF_I16] = 2,
    [HX_GGUF_U32] = 4,    [HX_GGUF_I32] = 4, [HX_GGUF_F32] = 4, [HX_GGUF_BOOL] = 1,
    [HX_GGUF_STRING] = 8, [HX_GGUF_U64] = 8, [HX_GGUF_I64] = 8, [HX_GGUF_F64] = 8,
};

static hx_string read_string(hx_cursor *cursor) {
    uint64_t size = hx_cursor_u64(cursor);
    const uint8_t *data = hx_cursor_take(cursor, size, 1);
    return data ? (hx_string){(const char *)data, (size_t)size} : hx_string_of("");
}

static hearth_error *check_not_cut(const hx_cursor *file) {
    if (!file->failed)
        return NULL;
    return hx_error(HEARTH_DAMAGED,
                    "the file is cut short or damaged: its header runs past its %zu bytes; download it again",
                    file->size);
}

static hearth_error *read_version(hx_cursor *file) {
    hx_string whole = {(const char *)file->data, file->size};
    if (hx_content_of(whole) != HX_CONTENT_GGUF)
        return hx_refuse_content(whole, "a GGUF file");
    hx_cursor_take(file, 4, 1);
    uint32_t version = hx_cursor_u32(file);
    HX_TRY(check_not_cut(file));
    if (version == 2 || version == 3)
        return NULL;
    if (version == 0)
        return hx_error(HEARTH_DAMAGED, "the file has no GGUF version" HX_GET_IT_AGAIN);
    if ((version & 0xFFFF) == 0)
        return hx_error(HEARTH_UNSUPPORTED,
                        "the file is a big-endian GGUF; use the model's ordinary, little-endian one");
    return hx_error(HEARTH_UNSUPPORTED, "the file is GGUF version %" PRIu32 ", and Hearth reads 2 and 3; %s", version,
                    version == 1 ? "download a newer conversion of the model" : "update Hearth");
}

static hearth_error *read_value(hx_cursor *file, hx_string key, hx_gguf_value *value) {
    uint32_t type = hx_cursor_u32(file);
    bool is_array = type == HX_GGUF_ARRAY;
    type = is_array ? hx_cursor_u32(file) : type;
    uint64_t count = is_array ? hx_cursor_u64(file) : 1;
    HX_TRY(check_not_cut(file));
    if (type == HX_GGUF_ARRAY)
        return hx_error(HEARTH_UNSUPPORTED, "the key \"%.*s\" holds nested arrays; convert the model with llama.cpp",
                        HX_QUOTE(key));
    if (type >= HX_COUNT(item_sizes))
        return hx_error(HEARTH_DAMAGED, "the key \"%.*s\" has the unknown type %" PRIu32 HX_GET_IT_AGAIN, HX_QUOTE(key),
                        type);
    size_t start = file->offset;
    if (type == HX_GGUF_STRING && count <= hx_cursor_remaining(file) / item_sizes[type])
        for (uint64_t i = 0; i < count; i++)
            read_string(file);
    else
        hx_cursor_take(file, count, item_sizes[type]);
    *value =
        (hx_gguf_value){type, is_array, (size_t)count, hx_cursor_over(file->data + start, file->offset - start), key};
    return check_not_cut(file);
}

static hearth_error *too_many(const char *what, int most) {
    return hx_error(HEARTH_DAMAGED, "the file has over %d %s, far more than any model" HX_GET_IT_AGAIN, most, what);
}

/* The array grows with what is really there, since `count` may lie. */
static hearth_error *read_keys(hx_cursor *file, uint64_t count, hx_gguf *gguf) {
    size_t capacity = 0;
    for (; gguf->value_count < count; gguf->value_count++) {
        if (gguf->value_count == MOST_KEYS)
            return too_many("keys", MOST_KEYS);
        hx_string key = read_string(file);
        if (!HX_RESERVE(gguf->values, capacity, gguf->value_count + 1))
            return hx_no_memory();
        HX_TRY(read_value(file, key, &gguf->values[gguf->value_count]));
        if (key.size == 0)
            return hx_error(HEARTH_DAMAGED, "a key has no name" HX_GET_IT_AGAIN);
        if (hx_map_get(&gguf->by_key, key) >= 0)
            return hx_error(HEARTH_DAMAGED, "the key \"%.*s\" appears twice" HX_GET_IT_AGAIN, HX_QUOTE(key));
        if (!hx_map_put(&gguf->by_key, key, (int32_t)gguf->value_count))
            return hx_no_memory();
    }
    return check_not_cut(file);
}

static hearth_error *read_alignment(const hx_gguf *gguf, size_t *alignment) {
    int64_t value = hx_gguf_find(gguf, "general.alignment") ? 0 : DEFAULT_ALIGNMENT;
    hx_gguf_int(gguf, "general.alignment", &value);
    if (value <= 0 || value > INT32_MAX || (value & (value - 1)) != 0)
        return hx_error(HEARTH_DAMAGED, "general.alignment is not a power of two" HX_GET_IT_AGAIN);
    *alignment = (size_t)value;
    return NULL;
}

static hearth_error *read_shape(hx_cursor *file, hx_string name, hx_shape *shape) {
    shape->rank = hx_cursor_u32(file);
    if (shape->rank > MAX_RANK)
        return hx_error(HEARTH_DAMAGED, "the tensor \"%.*s\" has %zu dimensions, and GGUF allows %d" HX_GET_IT_AGAIN,
                        HX_QUOTE(name), shape->rank, MAX_RANK);
    for (size_t i = shape->rank; i-- > 0;) {
        uint64_t size = hx_cursor_u64(file);
        if (size > PTRDIFF_MAX)
            return hx_error(HEARTH_DAMAGED, "the tensor \"%.*s\" has a negative dimension" HX_GET_IT_AGAIN,
                            HX_QUOTE(name));
        shape->dims[i] = (size_t)size;
    }
    return NULL;
}

static hearth_error *set_type(hx_stored_tensor *tensor, hx_string name, uint32_t id) {
    const tensor_type *type = id < HX_COUNT(tensor_types) ? &tensor_types[id] : NULL;
    if (!type || !type->name)
        return hx_error(HEARTH_UNSUPPORTED,
                        "the tensor \"%.*s\" has the type number %" PRIu32
                        ", which is %s; use the model in another quantisation, such as Q4_0 or Q8_0",
                        HX_QUOTE(name), id, type ? "retired" : "new or private to a fork of ggml");
    const hx_shape *shape = &tensor->shape;
    size_t row = shape->rank ? shape->dims[shape->rank - 1] : 1;
    if (row % type->block_values != 0 || !hx_stored_size(shape, type->block_values, type->block_bytes, &tensor->size))
        return hx_error(HEARTH_DAMAGED, "the tensor \"%.*s\" cannot have the shape %s in %s" HX_GET_IT_AGAIN,
                        HX_QUOTE(name), hx_format_shape(shape).text, type->name);
    tensor->type_name = type->name;
    tensor->type = hx_stored_type(type->name);
    return NULL;
}

/* As in ggml, each tensor starts at the first aligned offset after `end`, where the one before it ends. */
static hearth_error *read_tensor(hx_cursor *file, size_t alignment, size_t *end, hx_tensor_index *tensors) {
    hx_stored_tensor tensor = {0};
    hx_string name = read_string(file);
    HX_TRY(read_shape(file, name, &tensor.shape));
    uint32_t type_id = hx_cursor_u32(file);
    uint64_t offset = hx_cursor_u64(file);
    HX_TRY(check_not_cut(file));
    HX_TRY(set_type(&tensor, name, type_id));
    if (offset != hx_round_up(*end, alignment))
        return hx_error(HEARTH_DAMAGED,
                        "the tensor \"%.*s\" starts at offset %" PRIu64 " instead of %zu" HX_GET_IT_AGAIN,
                        HX_QUOTE(name), offset, hx_round_up(*end, alignment));
    if (!hx_add((size_t)offset, tensor.size, end) || *end > PTRDIFF_MAX)
        return hx_error(HEARTH_DAMAGED, "the tensor \"%.*s\" is impossibly large" HX_GET_IT_AGAIN, HX_QUOTE(name));
    return hx_tensor_index_add(tensors, name, tensor);
}

static hearth_error *read_tensors(hx_cursor *file, uint64_t count, hx_gguf *gguf, hx_tensor_index *tensors) {
    size_t alignment = DEFAULT_ALIGNMENT, first = tensors->count, end = 0;
    HX_TRY(read_alignment(gguf, &alignment));
    for (uint64_t i = 0; i < count; i++)
        HX_TRY(i < MOST_TENSORS ? read_tensor(file, alignment, &end, tensors) : too_many("tensors", MOST_TENSORS));
    /* A file without tensors may lack the padding. */
    gguf->header_size = count ? hx_round_up(file->offset, alignment) : file->offset;
    if (gguf->header_size + end > file->size)
        return hx_cut_file_error(gguf->header_size + end, true, file->size);
    size_t offset = gguf->header_size;
    for (size_t i = first; i < tensors->count; i++) {
        tensors->tensors[i].data = file->data + offset;
        offset += hx_round_up(tensors->tensors[i].size, alignment);
    }
    return NULL;
}

hearth_error *hx_gguf_read(const uint8_t *data, size_t size, hx_gguf *gguf, hx_tensor_index *tensors) {
    *gguf = (hx_gguf){0};
    hx_cursor file = hx_cursor_over(data, size);
    HX_TRY(read_version(&file));
    uint64_t tensor_count = hx_cursor_u64(&file);
    uint64_t key_count = hx_cursor_u64(&file);
    hearth_error *error = read_keys(&file, key_count, gguf);
    if (!error)
        error = read_tensors(&file, tensor_count, gguf, tensors);
    gguf->is_header_cut = file.failed;
    return error;
}

void hx_gguf_free(hx_gguf *gguf) {
    hx_free(gguf->values);
    hx_map_free(&gguf->by_key);
    *gguf = (hx_gguf){0};
}

uint32_t hx_gguf_type_number(hx_type type) {
    uint32_t id = 0;
    while (id < HX_COUNT(tensor_types) &&
           (!tensor_types[id].name || strcmp(tensor_types[id].name, hx_type_name(type)) != 0))
        id++;
    return id;
}

const hx_gguf_value *hx_gguf_find(const hx_gguf *gguf, const char *key) {
    int32_t at = hx_map_get(&gguf->by_key, hx_string_of(key));
    return at < 0 ? NULL : &gguf->values[at];
}

static bool has_next(const hx_gguf_value *iterator) {
    return hx_cursor_remaining(&iterator->items) > 0;
}

bool hx_gguf_next_int(hx_gguf_value *iterator, int64_t *item) {
    hx_gguf_type type = iterator->type;
    if (!has_next(iterator) || type == HX_GGUF_STRING || type == HX_GGUF_F32 || type == HX_GGUF_F64)
        return false;
    size_t size = item_sizes[type];
    uint64_t bits = hx_little_endian(hx_cursor_take(&iterator->items, 1, size), size);
    if (type == HX_GGUF_U64 && bits > INT64_MAX)
        return false;
    bool is_signed = type == HX_GGUF_I8 || type == HX_GGUF_I16 || type == HX_GGUF_I32;
    uint64_t sign = is_signed ? (uint64_t)1 << (8 * size - 1) : 0;
    *item = type == HX_GGUF_BOOL ? bits != 0 : (int64_t)((bits ^ sign) - sign);
    return true;
}

bool hx_gguf_next_number(hx_gguf_value *iterator, double *item) {
    int64_t integer;
    if (!has_next(iterator))
        return false;
    if (iterator->type == HX_GGUF_F32)
        *item = hx_cursor_f32(&iterator->items);
    else if (iterator->type == HX_GGUF_F64)
        *item = hx_cursor_f64(&iterator->items);
    else if (hx_gguf_next_int(iterator, &integer))
        *item = (double)integer;
    else
        return false;
    return true;
}

bool hx_gguf_next_string(hx_gguf_value *iterator, hx_string *item) {
    if (!has_next(iterator) || iterator->type != HX_GGUF_STRING)
        return false;
    *item = read_string(&iterator->items);
    return true;
}

/* Empty unless the key holds exactly one item. */
static hx_gguf_value only_item(const hx_gguf *gguf, const char *key) {
    const hx_gguf_value *value = hx_gguf_find(gguf, key);
    return value && value->count == 1 ? *value : (hx_gguf_value){0};
}

bool hx_gguf_int(const hx_gguf *gguf, const char *key, int64_t *value) {
    hx_gguf_value iterator = only_item(gguf, key);
    return hx_gguf_next_int(&iterator, value);
}

bool hx_gguf_number(const hx_gguf *gguf, const char *key, double *value) {
    hx_gguf_value iterator = only_item(gguf, key);
    return hx_gguf_next_number(&iterator, value);
}

bool hx_gguf_string(const hx_gguf *gguf, const char *key, hx_string *value) {
    hx_gguf_value iterator = only_item(gguf, key);
    return hx_gguf_next_string(&iterator, value);
}
