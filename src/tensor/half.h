/* 16-bit floats in plain C. */
#ifndef HX_TENSOR_HALF_H
#define HX_TENSOR_HALF_H

#include <stdint.h>
#include <string.h>

#define HX_F16_MAX 65504.0F

static inline uint32_t hx_float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float hx_float_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* From an address of any alignment. */
static inline uint16_t hx_load_u16(const void *address) {
    uint16_t value;
    memcpy(&value, address, sizeof value);
    return value;
}

static inline float hx_bf16_to_float(uint16_t half) {
    return hx_float_from_bits((uint32_t)half << 16);
}

static inline float hx_f16_to_float(uint16_t half) {
    uint32_t sign = (uint32_t)(half & 0x8000) << 16, rest = half & 0x7FFF;
    /* Multiplying moves the exponent's bias and normalises a subnormal, both exactly. */
    uint32_t finite = hx_float_bits(hx_float_from_bits(rest << 13) * 0x1p112F);
    return hx_float_from_bits(sign | finite | (rest >= 0x7C00 ? 0x7F800000 : 0));
}

/* Rounds to nearest, ties to even. */
static inline uint16_t hx_float_to_f16(float value) {
    uint32_t bits = hx_float_bits(value), sign = (bits >> 16) & 0x8000, rest = bits & 0x7FFFFFFF;
    if (rest >= 0x47800000) /* 65536 and up, or NaN */
        return (uint16_t)(sign | (rest > 0x7F800000 ? 0x7E00 : 0x7C00));
    if (rest < 0x38800000) /* a subnormal half: adding 0.5 rounds to its last place */
        return (uint16_t)(sign | (hx_float_bits(hx_float_from_bits(rest) + 0.5F) - hx_float_bits(0.5F)));
    return (uint16_t)(sign | (rest - 0x38000000 + 0xFFF + ((rest >> 13) & 1)) >> 13);
}

#endif
