#include "convert/encode.h"

#include <float.h>
#include <math.h>

#include "base/memory.h"
#include "convert/fit.h"
#include "tensor/half.h"

enum { BLOCK = 32, SUPER_BLOCK = 256 };

/* Returns the value as stored. */
static float store_half(uint8_t *place, float value) {
    uint16_t half = hx_float_to_f16(HX_MAX(-HX_F16_MAX, HX_MIN(value, HX_F16_MAX)));
    memcpy(place, &half, sizeof half);
    return hx_f16_to_float(half);
}

/* Rounds to nearest, ties to even. */
static void store_bf16(uint8_t *place, float value) {
    uint32_t bits = hx_float_bits(value);
    uint16_t half = (uint16_t)((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
    memcpy(place, &half, sizeof half);
}

/* Byte j takes the low four bits of codes j and j + count. */
static void pack_nibbles(const uint8_t *codes, size_t count, uint8_t *bytes) {
    for (size_t j = 0; j < count; j++)
        bytes[j] = (uint8_t)((codes[j] & 15) | codes[j + count] << 4);
}

/* `step` steps from the multiple of `unit` that is nearest to the value. */
static int multiple_near(float value, float unit, int step, int lowest, int highest) {
    float multiple = (unit != 0 ? roundf(value / unit) : 0) + (float)step;
    return (int)HX_MAX((float)lowest, HX_MIN(multiple, (float)highest));
}

/* ---- Blocks of 32: a scale, an offset for Q5_1, the fifth bits, the rest ---- */

static void encode_q8_0(const float *values, const float *importance, uint8_t *block) {
    /* ggml's kernels negate codes, so -128 is left out. */
    hx_group group = hx_group_of(values, importance, BLOCK, -127, 127);
    hx_fit_codes(&group, (hx_grid){store_half(block, hx_fit_scale(&group)), 0}, block + 2);
    for (size_t i = 0; i < BLOCK; i++)
        block[2 + i] = (uint8_t)(block[2 + i] - 127);
}

static void encode_narrow(const float *values, const float *importance, int lowest, int highest, uint8_t *block) {
    hx_group group = hx_group_of(values, importance, BLOCK, lowest, highest);
    hx_grid fit = lowest ? (hx_grid){hx_fit_scale(&group), 0} : hx_fit_range(&group, true);
    fit.scale = store_half(block, fit.scale);
    if (!lowest)
        fit.offset = store_half(block += 2, fit.offset);
    uint8_t codes[BLOCK];
    hx_fit_codes(&group, fit, codes);
    block += 2;
    if (highest - lowest > 15) {
        uint32_t fifth_bits = 0;
        for (size_t i = 0; i < BLOCK; i++)
            fifth_bits |= (uint32_t)(codes[i] >> 4) << i;
        memcpy(block, &fifth_bits, sizeof fifth_bits);
        block += sizeof fifth_bits;
    }
    pack_nibbles(codes, BLOCK / 2, block);
}

/* ---- Blocks of 256, whose groups' scales are multiples of the block's ---- */

typedef struct multiples {
    int scale, minimum;
} multiples;

/* Rounding the fit's scale and offset apart is often not best, so their neighbours are tried too. */
static multiples settle_group(const hx_group *group, hx_grid fit, hx_grid units, uint8_t *codes) {
    multiples tried[HX_FIT_CHOICES];
    hx_grid choices[HX_FIT_CHOICES];
    static const int steps[] = {0, 1, -1, 2};
    for (size_t k = 0; k < HX_FIT_CHOICES; k++) {
        tried[k] = (multiples){multiple_near(fit.scale, units.scale, steps[k % 3], 0, 63),
                               multiple_near(-fit.offset, units.offset, steps[k / 3], 0, 63)};
        choices[k] = (hx_grid){units.scale * (float)tried[k].scale, -units.offset * (float)tried[k].minimum};
    }
    size_t best = hx_fit_choose(group, choices);
    hx_fit_codes(group, choices[best], codes);
    return tried[best];
}

/* Q4_K and Q5_K: two units, twelve bytes of six-bit multiples, the fifth bits, the rest. */
static void encode_with_minima(const float *values, const float *importance, int highest, uint8_t *block) {
    enum { GROUPS = SUPER_BLOCK / BLOCK };
    hx_group groups[GROUPS];
    hx_grid fits[GROUPS], units = {0};
    for (size_t g = 0; g < GROUPS; g++) {
        groups[g] = hx_group_of(values + g * BLOCK, importance + g * BLOCK, BLOCK, 0, highest);
        fits[g] = hx_fit_range(&groups[g], false);
        units = (hx_grid){HX_MAX(units.scale, fits[g].scale), HX_MAX(units.offset, -fits[g].offset)};
    }
    units = (hx_grid){store_half(block, units.scale / 63), store_half(block + 2, units.offset / 63)};
    uint8_t codes[SUPER_BLOCK], *packed = block + 4, *rest = block + 16;
    multiples chosen[GROUPS];
    for (size_t g = 0; g < GROUPS; g++)
        chosen[g] = settle_group(&groups[g], fits[g], units, codes + g * BLOCK);
    for (size_t g = 0; g < GROUPS / 2; g++) {
        multiples first = chosen[g], second = chosen[g + GROUPS / 2];
        packed[g] = (uint8_t)(first.scale | second.scale >> 4 << 6);
        packed[g + 4] = (uint8_t)(first.minimum | second.minimum >> 4 << 6);
        packed[g + 8] = (uint8_t)((second.scale & 15) | second.minimum << 4);
    }
    if (highest > 15) {
        memset(rest, 0, BLOCK);
        for (size_t i = 0; i < SUPER_BLOCK; i++)
            rest[i % BLOCK] |= (uint8_t)(codes[i] >> 4 << i / BLOCK);
        rest += BLOCK;
    }
    for (size_t g = 0; g < GROUPS; g += 2)
        pack_nibbles(codes + g * BLOCK, BLOCK, rest + g * BLOCK / 2);
}

/* The low four bits, the high two, sixteen signed multiples, the unit. */
static void encode_q6_k(const float *values, const float *importance, uint8_t *block) {
    enum { GROUP = 16, GROUPS = SUPER_BLOCK / GROUP, HALF = SUPER_BLOCK / 2 };
    uint8_t codes[SUPER_BLOCK], *high_bits = block + HALF, *chosen = high_bits + HALF / 2;
    hx_group groups[GROUPS];
    float scales[GROUPS], extreme = 0;
    for (size_t g = 0; g < GROUPS; g++) {
        groups[g] = hx_group_of(values + g * GROUP, importance + g * GROUP, GROUP, -32, 31);
        scales[g] = hx_fit_scale(&groups[g]);
        extreme = fabsf(scales[g]) > fabsf(extreme) ? scales[g] : extreme;
    }
    /* Such a unit is often subnormal, where rounding down would put the largest scale out of reach. */
    float unit = store_half(chosen + GROUPS, extreme / -128);
    if (fabsf(unit) * 129 < fabsf(extreme))
        unit = store_half(chosen + GROUPS, unit - copysignf(0x1p-24F, extreme));
    for (size_t g = 0; g < GROUPS; g++) {
        int tried[HX_FIT_CHOICES];
        hx_grid choices[HX_FIT_CHOICES];
        for (int k = 0; k < HX_FIT_CHOICES; k++) {
            tried[k] = multiple_near(scales[g], unit, k % 2 ? (k + 1) / 2 : -k / 2, INT8_MIN, INT8_MAX);
            choices[k] = (hx_grid){unit * (float)tried[k], 0};
        }
        size_t best = hx_fit_choose(&groups[g], choices);
        hx_fit_codes(&groups[g], choices[best], codes + g * GROUP);
        chosen[g] = (uint8_t)tried[best];
    }
    memset(high_bits, 0, HALF / 2);
    for (size_t i = 0; i < SUPER_BLOCK; i++)
        high_bits[i / HALF * BLOCK + i % BLOCK] |= (uint8_t)(codes[i] >> 4 << i % HALF / BLOCK * 2);
    pack_nibbles(codes, HALF / 2, block);
    pack_nibbles(codes + HALF, HALF / 2, block + HALF / 2);
}

/* ---- Any ---- */

static void encode_block(hx_type type, const float *values, const float *importance, uint8_t *block) {
    switch (type) {
    case HX_F16:
        store_half(block, *values);
        break;
    case HX_BF16:
        store_bf16(block, *values);
        break;
    case HX_Q4_0:
        encode_narrow(values, importance, -8, 7, block);
        break;
    case HX_Q5_0:
        encode_narrow(values, importance, -16, 15, block);
        break;
    case HX_Q5_1:
        encode_narrow(values, importance, 0, 31, block);
        break;
    case HX_Q8_0:
        encode_q8_0(values, importance, block);
        break;
    case HX_Q4_K:
    case HX_Q5_K:
        encode_with_minima(values, importance, type == HX_Q4_K ? 15 : 31, block);
        break;
    case HX_Q6_K:
        encode_q6_k(values, importance, block);
        break;
    default:
        memcpy(block, values, sizeof *values);
    }
}

bool hx_encode(hx_type type, const float *values, const float *importance, size_t count, uint8_t *data) {
    const float limit = type == HX_F32 ? FLT_MAX : type == HX_BF16 ? 0x1.FEp127F : HX_F16_MAX;
    size_t within = 0;
    for (size_t i = 0; i < count; i++)
        within += fabsf(values[i]) <= limit;
    const hx_type_info info = *hx_type_info_of(type);
    for (size_t i = 0; i < count && within == count; i += info.block_values, data += info.block_bytes)
        encode_block(type, values + i, importance + i, data);
    return within == count;
}
