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

static void write_u16(uint8_t *address, uint16_t value) {
    memcpy(address, &value, sizeof value);
}

void *random_weights(uint64_t *seed, hx_type type, size_t count, float scale) {
    if (type == HX_F32)
        return random_floats(seed, count, scale);
    size_t size = hx_type_bytes(type, count), block_bytes = hx_type_info_of(type)->block_bytes;
    uint8_t *bytes = hx_alloc(size, 1);
    assert_non_null(bytes);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)random_bits(seed);
    float largest_code = type == HX_Q4_0 ? 8 : type == HX_Q8_0 ? 128 : type == HX_Q6_K ? 32 * 128 : 1;
    for (uint8_t *block = bytes; block < bytes + size; block += block_bytes) {
        float value = scale * random_float(seed) / largest_code;
        write_u16(block + (type == HX_Q6_K ? offsetof(hx_q6_k_block, scale) : 0),
                  type == HX_BF16 ? (uint16_t)(hx_float_bits(value) >> 16) : hx_float_to_f16(value));
    }
    return bytes;
}
