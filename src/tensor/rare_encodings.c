#include "tensor/rare_encodings.h"

#include "tensor/half.h"
#include "tensor/lattices.h"

enum { EIGHTS = 32 }; /* a block is taken eight values at a time */

static float half_at(const uint8_t *address) {
    return hx_f16_to_float(hx_load_u16(address));
}

static uint32_t word_at(const uint8_t *address) {
    return hx_load_u16(address) | (uint32_t)hx_load_u16(address + 2) << 16;
}

static unsigned nibble_at(const uint8_t *bytes, size_t index) {
    return bytes[index / 2] >> index % 2 * 4 & 15;
}

/* The eighth sign makes the number of negative values even. */
static unsigned completed_signs(unsigned seven) {
    return (seven & 127) | (unsigned)__builtin_parity(seven & 127) << 7;
}

static float with_sign(float value, unsigned signs, size_t index) {
    return hx_float_from_bits(hx_float_bits(value) ^ (signs >> index) << 31);
}

static void write_iq1(unsigned point, bool is_lowered, float scale, float *values) {
    for (size_t i = 0; i < 8; i++)
        values[i] = scale * ((float)(hx_iq1_lattice[point] >> 2 * i & 3) - (is_lowered ? 1.125F : 0.875F));
}

static void dequantize_iq1_s(const uint8_t *block, float *values) {
    for (size_t i = 0; i < EIGHTS; i++) {
        unsigned fields = hx_load_u16(block + 34 + i / 4 * 2);
        write_iq1(block[2 + i] | (fields >> i % 4 * 3 & 7) << 8, fields >> 15,
                  half_at(block) * (float)(2 * (fields >> 12 & 7) + 1), values + 8 * i);
    }
}

static void dequantize_iq1_m(const uint8_t *block, float *values) {
    const uint8_t *factors = block + 48;
    unsigned scale = 0; /* its nibbles top the four words of factors */
    for (size_t i = 0; i < 4; i++)
        scale |= nibble_at(factors, 4 * i + 3) << 4 * i;
    for (size_t i = 0; i < EIGHTS; i++) {
        unsigned fields = nibble_at(block + 32, i), factor = hx_load_u16(factors + i / 8 * 2) >> i / 2 % 4 * 3 & 7;
        write_iq1(block[i] | (fields & 7) << 8, fields >> 3, hx_f16_to_float((uint16_t)scale) * (float)(2 * factor + 1),
                  values + 8 * i);
    }
}

static void write_iq2(const uint8_t *block, unsigned point, unsigned signs, unsigned factor, float *values) {
    static const float magnitudes[4] = {8, 25, 43};
    float scale = half_at(block) * (0.5F + (float)factor) * 0.25F;
    for (size_t i = 0; i < 8; i++)
        values[i] = with_sign(scale * magnitudes[point >> 2 * i & 3], signs, i);
}

static void dequantize_iq2_xxs(const uint8_t *block, float *values) {
    for (size_t i = 0; i < EIGHTS; i++) {
        const uint8_t *points = block + 2 + i / 4 * 8;
        uint32_t fields = word_at(points + 4);
        write_iq2(block, hx_iq2_xxs_lattice[points[i % 4]], completed_signs(fields >> i % 4 * 7), fields >> 28,
                  values + 8 * i);
    }
}

static void dequantize_iq2_xs(const uint8_t *block, float *values) {
    for (size_t i = 0; i < EIGHTS; i++) {
        unsigned fields = hx_load_u16(block + 2 + 2 * i);
        write_iq2(block, hx_iq2_xs_lattice[fields & 511], completed_signs(fields >> 9), nibble_at(block + 66, i / 2),
                  values + 8 * i);
    }
}

static void dequantize_iq2_s(const uint8_t *block, float *values) {
    for (size_t i = 0; i < EIGHTS; i++) {
        unsigned index = block[2 + i] | (block[66 + i / 4] >> i % 4 * 2 & 3U) << 8;
        write_iq2(block, hx_iq2_s_lattice[index], block[34 + i], nibble_at(block + 74, i / 2), values + 8 * i);
    }
}

/* Here a point has four values. */
static void dequantize_iq3_xxs(const uint8_t *block, float *values) {
    static const float magnitudes[8] = {4, 12, 20, 28, 36, 44, 52, 62};
    for (size_t i = 0; i < EIGHTS; i++) {
        uint32_t fields = word_at(block + 66 + i / 4 * 4), signs = completed_signs(fields >> i % 4 * 7);
        float scale = half_at(block) * (0.5F + (float)(fields >> 28)) * 0.5F;
        unsigned points = hx_iq3_xxs_lattice[block[2 + 2 * i]] | (unsigned)hx_iq3_xxs_lattice[block[3 + 2 * i]] << 12;
        for (size_t j = 0; j < 8; j++)
            values[8 * i + j] = with_sign(scale * magnitudes[points >> 3 * j & 7], signs, j);
    }
}

static void dequantize_iq3_s(const uint8_t *block, float *values) {
    for (size_t i = 0; i < (size_t)2 * EIGHTS; i++) {
        float scale = half_at(block) * (float)(2 * nibble_at(block + 106, i / 8) + 1);
        unsigned point = hx_iq3_s_lattice[block[2 + i] | (block[66 + i / 8] >> i % 8 & 1) << 8];
        for (size_t j = 0; j < 4; j++)
            values[4 * i + j] = with_sign(scale * (float)(2 * (point >> 3 * j & 7) + 1), nibble_at(block + 74, i), j);
    }
}

/* A byte is a fraction in base 3. All bytes give their first digit, then all their second. */
static float *write_ternary_digits(const uint8_t *bytes, size_t count, size_t digits, float scale, float *values) {
    for (unsigned power = 1; digits--; power *= 3)
        for (size_t i = 0; i < count; i++)
            *values++ = scale * (float)(((uint8_t)(bytes[i] * power) * 3 >> 8) - 1);
    return values;
}

static void dequantize_tq1_0(const uint8_t *block, float *values) {
    float scale = half_at(block + 52);
    values = write_ternary_digits(block, 32, 5, scale, values);
    values = write_ternary_digits(block + 32, 16, 5, scale, values);
    write_ternary_digits(block + 48, 4, 4, scale, values);
}

static void dequantize_tq2_0(const uint8_t *block, float *values) {
    float scale = half_at(block + 64);
    for (size_t part = 0; part < 8; part++)
        for (size_t i = 0; i < 32; i++)
            values[32 * part + i] = scale * (float)((block[part / 4 * 32 + i] >> part % 4 * 2 & 3) - 1);
}

hx_block_dequantizer *hx_rare_dequantizer(hx_type type) {
#define ROW(name, type) [type] = dequantize_##name,
    static hx_block_dequantizer *const dequantizers[HX_TYPE_COUNT] = {HX_RARE_TYPES(ROW)};
    return dequantizers[type];
}
