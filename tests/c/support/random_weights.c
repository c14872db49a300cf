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

void set_block_scale(hx_type type, uint8_t *block, size_t group, float scale) {
    hx_code_format format = hx_code_format_of(type);
    uint16_t half = type == HX_BF16 ? (uint16_t)(hx_float_bits(scale) >> 16) : hx_float_to_f16(scale);
    if (format.bits && format.scale_type == HX_F32)
        memcpy(block + group * sizeof scale, &scale, sizeof scale);
    else
        memcpy(block + (type == HX_Q6_K ? offsetof(hx_q6_k_block, scale) : 0), &half, sizeof half);
}

void *random_weights(uint64_t *seed, hx_type type, size_t count, float scale) {
    if (type == HX_F32)
        return random_floats(seed, count, scale);
    size_t size = hx_type_bytes(type, count), block_bytes = hx_type_info_of(type)->block_bytes;
    uint8_t *bytes = hx_alloc(size, 1);
    assert_non_null(bytes);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)random_bits(seed);
    hx_code_format format = hx_code_format_of(type);
    float largest_code = type == HX_Q6_K ? 32 * 128 : format.bits ? (float)(1 << (format.bits - 1)) : 1;
    for (uint8_t *block = bytes; block < bytes + size; block += block_bytes)
        for (size_t group = 0; group < format.groups; group++) {
            set_block_scale(type, block, group, scale * random_float(seed) / largest_code);
            if (format.has_zeros)
                block[hx_zeros_offset(format) + group] &= (uint8_t)((1 << format.bits) - 1);
        }
    return bytes;
}
