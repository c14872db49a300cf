#include "cli/elements.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/number.h"
#include "tensor/half.h"

hearth_error *hx_too_many_dimensions(void) {
    return hx_error(HEARTH_INVALID_INPUT, "a tensor can have at most %d dimensions", HX_MOST_DIMENSIONS);
}

size_t hx_element_count(const hearth_tensor *tensor) {
    size_t count = 1;
    for (size_t i = 0; i < tensor->rank; i++)
        count *= (size_t)tensor->shape[i];
    return count;
}

bool hx_type_is_real(hearth_type type) {
    return type == HEARTH_FLOAT32 || type == HEARTH_FLOAT64 || type == HEARTH_FLOAT16 || type == HEARTH_BFLOAT16;
}

static bool is_signed(hearth_type type) {
    return type == HEARTH_INT8 || type == HEARTH_INT16 || type == HEARTH_INT32 || type == HEARTH_INT64;
}

static uint64_t bits_of(const hearth_tensor *tensor, size_t index) {
    size_t size = hearth_type_size(tensor->type);
    return hx_little_endian((const char *)tensor->data + index * size, size);
}

static int64_t signed_element(const hearth_tensor *tensor, size_t index) {
    uint64_t sign = (uint64_t)1 << (8 * hearth_type_size(tensor->type) - 1);
    return (int64_t)((bits_of(tensor, index) ^ sign) - sign);
}

double hx_element_real(const hearth_tensor *tensor, size_t index) {
    switch (tensor->type) {
    case HEARTH_FLOAT16:
        return hx_f16_to_float((uint16_t)bits_of(tensor, index));
    case HEARTH_BFLOAT16:
        return hx_bf16_to_float((uint16_t)bits_of(tensor, index));
    case HEARTH_FLOAT32:
        return ((const float *)tensor->data)[index];
    default:
        return ((const double *)tensor->data)[index];
    }
}

static bool parse_real(hx_string text, double *value) {
    static const struct {
        const char *word;
        double value;
    } words[] = {{"NaN", NAN}, {"Infinity", INFINITY}, {"-Infinity", -INFINITY}, {"true", 1}, {"false", 0}};
    if (hx_parse_double(text, value))
        return true;
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        *value = words[i].value;
        if (hx_string_is(text, words[i].word))
            return true;
    }
    return false;
}

static uint64_t real_bits(hearth_type type, double value) {
    uint32_t bits = hx_float_bits((float)value);
    if (type == HEARTH_FLOAT16)
        return hx_float_to_f16((float)value);
    if (type == HEARTH_BFLOAT16) /* to nearest, ties to even */
        return (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16;
    return type == HEARTH_FLOAT32 ? bits : hx_little_endian(&value, sizeof value);
}

static void store_bits(hearth_type type, uint64_t bits, void *data, size_t index) {
    memcpy((char *)data + index * hearth_type_size(type), &bits, hearth_type_size(type));
}

void hx_element_set_real(hearth_type type, double value, void *data, size_t index) {
    store_bits(type, real_bits(type, value), data, index);
}

static bool parse_integer(hearth_type type, hx_string text, uint64_t *bits) {
    int64_t value;
    double real;
    if (type == HEARTH_UINT64 && hx_parse_uint(text, bits))
        return true;
    if (!hx_parse_int(text, &value)) {
        if (!parse_real(text, &real) || real != trunc(real) || fabs(real) > 0x1p53)
            return false;
        value = (int64_t)real;
    }
    *bits = (uint64_t)value;
    size_t magnitude_bits = type == HEARTH_BOOL ? 1 : 8 * hearth_type_size(type) - is_signed(type);
    if (value < 0)
        return is_signed(type) && ~*bits >> magnitude_bits == 0;
    return magnitude_bits == 64 || *bits >> magnitude_bits == 0;
}

bool hx_element_parse(hearth_type type, hx_string text, void *data, size_t index) {
    if (type == HEARTH_STRING) {
        ((hearth_string *)data)[index] = (hearth_string){text.data, text.size};
        return true;
    }
    uint64_t bits;
    double real;
    if (hx_type_is_real(type) && parse_real(text, &real))
        hx_element_set_real(type, real, data, index);
    else if (!hx_type_is_real(type) && parse_integer(type, text, &bits))
        store_bits(type, bits, data, index);
    else
        return false;
    return true;
}

const char *hx_element_label(hx_arena *arena, const hearth_tensor *labels, size_t index) {
    if (labels->type != HEARTH_STRING)
        return hx_arena_format(arena, "%" PRId64, signed_element(labels, index));
    hearth_string label = ((const hearth_string *)labels->data)[index];
    return hx_arena_strndup(arena, label.data, label.size);
}

static void put_element(hx_json_writer *json, const char *key, const hearth_tensor *tensor, size_t index) {
    const hearth_string *strings = tensor->data;
    if (tensor->type == HEARTH_STRING)
        hx_json_put_string(json, key, (hx_string){strings[index].data, strings[index].size});
    else if (tensor->type == HEARTH_BOOL)
        hx_json_put_bool(json, key, bits_of(tensor, index) != 0);
    else if (tensor->type == HEARTH_FLOAT64)
        hx_json_put_double(json, key, hx_element_real(tensor, index));
    else if (hx_type_is_real(tensor->type))
        hx_json_put_float(json, key, (float)hx_element_real(tensor, index));
    else if (is_signed(tensor->type))
        hx_json_put_int(json, key, signed_element(tensor, index));
    else
        hx_json_put_uint(json, key, bits_of(tensor, index));
}

void hx_elements_put_json(hx_json_writer *json, const char *key, const hearth_tensor *tensor, size_t axis, size_t index,
                          const char *const *labels) {
    if (axis == tensor->rank) {
        put_element(json, key, tensor, index);
        return;
    }
    bool is_object = labels && axis + 1 == tensor->rank;
    size_t size = (size_t)tensor->shape[axis];
    (is_object ? hx_json_begin_object : hx_json_begin_array)(json, key);
    for (size_t i = 0; i < size && !json->buffer.failed; i++)
        hx_elements_put_json(json, is_object ? labels[i] : NULL, tensor, axis + 1, index * size + i, labels);
    (is_object ? hx_json_end_object : hx_json_end_array)(json);
}
