#include "support/random_weights.h"

#include "base/memory.h"
#include "support/test.h"
#include "tensor/encoding.h"
#include "tensor/half.h"

float *random_floats(uint64_t *seed, size_t count, float scale) {
    float *values = hx_alloc(count, sizeof *values);
    assert_non_null(values);
    for (size_t i = 0; i < count; i++)
        values[i] = scale * random_float(seed);
    return values;
}

static void write_scale(hx_type type, float scale, uint8_t *target) {
    uint16_t half = type == HX_BF16 ? (uint16_t)(hx_float_bits(scale) >> 16) : hx_float_to_f16(scale);
    if (type == HX_U8)
        *target = (uint8_t)((hx_float_bits(scale) >> 23) + 1);
    else
        memcpy(target, type == HX_F32 ? (void *)&scale : &half, hx_type_bytes(type, 1));
}

void set_block_scale(hx_type type, uint8_t *block, size_t index, float scale) {
    static const uint8_t places[HX_TYPE_COUNT] = {
        [HX_Q2_K] = 80, [HX_Q3_K] = 108, [HX_Q6_K] = 208, [HX_TQ1_0] = 52, [HX_TQ2_0] = 64};
    const hx_code_format *format = hx_code_format_of(type);
    for (size_t i = 0; type == HX_IQ1_M && i < 4; i++)
        block[49 + 2 * i] = (uint8_t)((block[49 + 2 * i] & 15) | hx_float_to_f16(scale) >> 4 * i << 4);
    if (type != HX_IQ1_M)
        write_scale(format->bits            ? format->scale_type
                    : hx_type_is_rare(type) ? HX_F16
                                            : type,
                    scale, block + places[type] + index * hx_scale_bytes(format));
}

size_t block_scale_count(hx_type type) {
    const hx_code_format *format = hx_code_format_of(type);
    return format->bits ? hx_scale_count(format) + format->has_offsets : 1;
}

static float largest_whole(hx_type type) {
    const hx_code_format *format = hx_code_format_of(type);
    if (!format->bits)
        return hx_type_is_rare(type) ? 128 : 1;
    return (float)((format->levels ? format->zero : 1 << (format->bits - 1)) * (format->has_factors ? 128 : 1));
}

void *random_weights(uint64_t *seed, hx_type type, size_t count, float scale) {
    if (type == HX_F32)
        return random_floats(seed, count, scale);
    size_t size = hx_type_bytes(type, count), block_bytes = hx_type_info_of(type)->block_bytes;
    uint8_t *bytes = hx_alloc(size, 1);
    assert_non_null(bytes);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)random_bits(seed);
    const hx_code_format *format = hx_code_format_of(type);
    for (uint8_t *block = bytes; block < bytes + size; block += block_bytes) {
        for (size_t i = 0; i < block_scale_count(type); i++)
            set_block_scale(type, block, i, scale * random_float(seed) / largest_whole(type));
        for (size_t group = 0; format->has_zeros && group < format->groups; group++)
            block[hx_span_head_bytes(format) + group] &= (uint8_t)((1 << format->bits) - 1);
    }
    return bytes;
}
