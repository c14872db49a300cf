#include "tensor/encoding.h"

#include <math.h>

#include "tensor/half.h"
#include "tensor/rare_encodings.h"
#include "tensor/span.h"

float hx_float_at(hx_type type, const void *array, size_t index) {
    float value;
    if (type == HX_F32) {
        memcpy(&value, (const uint8_t *)array + index * sizeof value, sizeof value);
        return value;
    }
    uint16_t half = hx_load_u16((const uint8_t *)array + index * sizeof half);
    return type == HX_F16 ? hx_f16_to_float(half) : hx_bf16_to_float(half);
}

static void write_scale(uint8_t scale[2], float value) {
    uint16_t half = hx_float_to_f16(value);
    memcpy(scale, &half, sizeof half);
}

float hx_scale_at(hx_type type, const void *array, size_t index) {
    if (type != HX_U8)
        return hx_float_at(type, array, index);
    uint32_t exponent = ((const uint8_t *)array)[index];
    return hx_float_from_bits(exponent < 2 ? 0x00200000U << exponent : (exponent - 1) << 23);
}

static inline void dequantize_span(hx_type type, const uint8_t *stored, float *values) {
    const hx_code_format *format = hx_code_format_of(type);
    hx_span span;
    hx_read_span(type, stored, &span);
    size_t size = HX_CODE_BLOCK / format->groups;
    for (size_t group = 0; group < format->span * format->groups; group++, values += size) {
        float scale = hx_scale_at(format->scale_type, span.head, group % hx_scale_count(format));
        float offset = format->has_offsets ? hx_scale_at(format->scale_type, span.head, 1) : 0;
        scale *= format->has_factors ? (float)span.factors[group] : 1;
        offset *= format->has_factors && format->has_offsets ? (float)span.offset_factors[group] : 1;
        int zero = format->has_zeros ? span.zeros[group] : format->zero;
        const uint8_t *codes = (const uint8_t *)span.codes + group * size;
        for (size_t i = 0; i < size; i++) {
            float value = scale * (float)(hx_level_of(format, codes[i]) - zero);
            values[i] = format->has_offsets ? value + offset : value;
        }
    }
}

#define DEFINE_DEQUANTIZER(name, type)                                                             \
    __attribute__((flatten)) static void dequantize_##name(const uint8_t *stored, float *values) { \
        dequantize_span(type, stored, values);                                                     \
    }
HX_CODE_TYPES(DEFINE_DEQUANTIZER)

static void dequantize_blocks(hx_type type, const uint8_t *stored, size_t count, float *values) {
#define DEQUANTIZER_ROW(name, type) [type] = dequantize_##name,
    static hx_block_dequantizer *const dequantizers[HX_TYPE_COUNT] = {HX_CODE_TYPES(DEQUANTIZER_ROW)};
    hx_block_dequantizer *dequantize = hx_type_is_rare(type) ? hx_rare_dequantizer(type) : dequantizers[type];
    const hx_type_info *info = hx_type_info_of(type);
    for (size_t i = 0; i < count; i += info->block_values, stored += info->block_bytes)
        dequantize(stored, values + i);
}

void hx_dequantize(hx_type type, const void *data, size_t count, float *values) {
    const uint8_t *bytes = data;
    switch (type) {
    case HX_F16:
        for (size_t i = 0; i < count; i++)
            values[i] = hx_f16_to_float(hx_load_u16(bytes + 2 * i));
        break;
    case HX_BF16:
        for (size_t i = 0; i < count; i++)
            values[i] = hx_bf16_to_float(hx_load_u16(bytes + 2 * i));
        break;
    case HX_F32:
        memcpy(values, data, count * sizeof *values);
        break;
    default:
        dequantize_blocks(type, bytes, count, values);
    }
}

typedef struct q4_0_block {
    uint8_t scale[2], nibbles[16];
} q4_0_block;

typedef struct q8_0_block {
    uint8_t scale[2];
    int8_t values[32];
} q8_0_block;

/* The first value of the largest magnitude. A NaN counts as largest, so that it reaches the scale. */
static float extreme_of_block(const float *values) {
    int32_t largest = 0;
    for (size_t i = 0; i < 32; i++) {
        int32_t magnitude = (int32_t)(hx_float_bits(values[i]) & 0x7FFFFFFF);
        largest = magnitude > largest ? magnitude : largest;
    }
    while ((int32_t)(hx_float_bits(*values) & 0x7FFFFFFF) != largest)
        values++;
    return *values;
}

/* False where dividing by the scale would give no number: the block's codes then stay 0. */
static bool can_divide_by(float scale) {
    return isfinite(scale) && (scale == 0 || isfinite(1 / scale));
}

static void quantize_q4_0(const float *values, q4_0_block *block) {
    float scale = extreme_of_block(values) / -8, inverse = scale != 0 ? 1 / scale : 0;
    *block = (q4_0_block){0};
    write_scale(block->scale, scale);
    if (!can_divide_by(scale))
        return;
    for (size_t i = 0; i < 16; i++) {
        int low = (int)(values[i] * inverse + 8.5F), high = (int)(values[i + 16] * inverse + 8.5F);
        block->nibbles[i] = (uint8_t)((low < 15 ? low : 15) | (high < 15 ? high : 15) << 4);
    }
}

static void quantize_q8_0(const float *values, q8_0_block *block) {
    float scale = fabsf(extreme_of_block(values)) / 127, inverse = scale != 0 ? 1 / scale : 0;
    *block = (q8_0_block){0};
    write_scale(block->scale, scale);
    if (!can_divide_by(scale))
        return;
    for (size_t i = 0; i < 32; i++) {
        /* roundf, in a form that vectorises: add the largest float below a half, then cut. */
        float scaled = values[i] * inverse;
        block->values[i] = (int8_t)(int)(scaled + copysignf(0x1.fffffep-2F, scaled));
    }
}

void hx_quantize(hx_type type, const float *values, size_t count, void *data) {
    for (size_t i = 0; i < count / 32; i++)
        if (type == HX_Q4_0)
            quantize_q4_0(values + 32 * i, (q4_0_block *)data + i);
        else
            quantize_q8_0(values + 32 * i, (q8_0_block *)data + i);
}
