#include "tensor/encoding.h"

#include <math.h>

#include "tensor/half.h"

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

void hx_q6_k_codes(const hx_q6_k_block *block, uint8_t codes[256]) {
    for (size_t half = 0; half < 2; half++) {
        const uint8_t *low = block->low_bits + 64 * half, *high = block->high_bits + 32 * half;
        for (size_t quarter = 0; quarter < 4; quarter++)
            for (size_t i = 0; i < 32; i++)
                codes[128 * half + 32 * quarter + i] =
                    (uint8_t)((low[32 * (quarter % 2) + i] >> 4 * (quarter / 2) & 15) | (high[i] >> 2 * quarter & 3)
                                                                                            << 4);
    }
}

static void dequantize_codes(hx_code_format format, const uint8_t *block, float *values) {
    int16_t whole[HX_CODE_BLOCK];
    hx_centre_codes(format, block + hx_codes_offset(format), block + hx_zeros_offset(format), whole);
    for (size_t half = 0; half < 2; half++) {
        float scale = hx_float_at(format.scale_type, block, half * (format.groups - 1));
        for (size_t i = 16 * half; i < 16 * half + 16; i++)
            values[i] = scale * (float)whole[i];
    }
}

static void dequantize_q6_k(const hx_q6_k_block *block, float *values) {
    float scale = hx_float_at(HX_F16, block->scale, 0);
    uint8_t codes[256];
    hx_q6_k_codes(block, codes);
    for (size_t group = 0; group < 16; group++)
        for (size_t i = 16 * group; i < 16 * group + 16; i++)
            values[i] = scale * (float)block->group_scales[group] * (float)(codes[i] - 32);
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
    case HX_Q6_K:
        for (size_t i = 0; i < count / 256; i++)
            dequantize_q6_k((const hx_q6_k_block *)data + i, values + 256 * i);
        break;
    case HX_F32:
        memcpy(values, data, count * sizeof *values);
        break;
    default:
        for (size_t i = 0; i < count; i += HX_CODE_BLOCK)
            dequantize_codes(hx_code_format_of(type), bytes + hx_type_bytes(type, i), values + i);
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
