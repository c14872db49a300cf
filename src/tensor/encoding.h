/* Weight encodings row by row, with the plain conversions that define their values. A block may sit at any address. */
#ifndef HX_TENSOR_ENCODING_H
#define HX_TENSOR_ENCODING_H

#include "tensor/type.h"

/* Most encodings are blocks of 32 values, scale * (code - zero), laid out as [scales][zeros][codes]. With four bits,
 * byte j holds value j in its low nibble and value j + 16 in its high one. */
typedef struct hx_code_format {
    size_t bits;   /* 4 or 8; 0 for any other kind of encoding */
    size_t groups; /* 1, or 2 where each half of the block has its own scale and zero */
    hx_type scale_type;
    bool has_zeros; /* a byte each. Without them the zero of four bits is 8, and eight bits are signed. */
} hx_code_format;

enum { HX_CODE_BLOCK = 32 };

static inline hx_code_format hx_code_format_of(hx_type type) {
    switch (type) {
    case HX_Q4_0:
        return (hx_code_format){4, 1, HX_F16, false};
    case HX_Q8_0:
        return (hx_code_format){8, 1, HX_F16, false};
    case HX_INT4:
        return (hx_code_format){4, 1, HX_F32, false};
    case HX_INT4_ZERO:
        return (hx_code_format){4, 1, HX_F32, true};
    case HX_INT4_ZERO_16:
        return (hx_code_format){4, 2, HX_F32, true};
    case HX_INT8_ZERO:
        return (hx_code_format){8, 1, HX_F32, true};
    case HX_INT8_ZERO_16:
        return (hx_code_format){8, 2, HX_F32, true};
    default:
        return (hx_code_format){0, 1, HX_F32, false};
    }
}

/* Calls `X(name, type)` for each of those encodings. */
#define HX_FOUR_BIT_TYPES(X) \
    X(q4_0, HX_Q4_0) X(int4, HX_INT4) X(int4_zero, HX_INT4_ZERO) X(int4_zero_16, HX_INT4_ZERO_16)
#define HX_EIGHT_BIT_TYPES(X) X(q8_0, HX_Q8_0) X(int8_zero, HX_INT8_ZERO) X(int8_zero_16, HX_INT8_ZERO_16)

static inline size_t hx_scale_bytes(hx_code_format format) {
    return format.scale_type == HX_F16 ? 2 : 4;
}

static inline size_t hx_zeros_offset(hx_code_format format) {
    return format.groups * hx_scale_bytes(format);
}

static inline size_t hx_codes_offset(hx_code_format format) {
    return hx_zeros_offset(format) + (format.has_zeros ? format.groups : 0);
}

static inline size_t hx_code_block_bytes(hx_code_format format) {
    return hx_codes_offset(format) + HX_CODE_BLOCK * format.bits / 8;
}

/* Gives code - zero for a block's 32 values. `zeros` has one for each group, and is read only if the format has them.
 */
static inline void hx_centre_codes(hx_code_format format, const uint8_t *codes, const uint8_t *zeros,
                                   int16_t whole[HX_CODE_BLOCK]) {
    int first_zero = format.has_zeros ? zeros[0] : 8, second_zero = format.has_zeros ? zeros[format.groups - 1] : 8;
    for (size_t i = 0; i < 16; i++) {
        if (format.bits == 4) {
            whole[i] = (int16_t)((codes[i] & 15) - first_zero);
            whole[i + 16] = (int16_t)((codes[i] >> 4) - second_zero);
        } else {
            whole[i] = (int16_t)(format.has_zeros ? codes[i] - first_zero : (int8_t)codes[i]);
            whole[i + 16] = (int16_t)(format.has_zeros ? codes[i + 16] - second_zero : (int8_t)codes[i + 16]);
        }
    }
}

/* scale * group_scales[i / 16] * (code i - 32), with an f16 scale. */
typedef struct hx_q6_k_block {
    uint8_t low_bits[128], high_bits[64];
    int8_t group_scales[16];
    uint8_t scale[2];
} hx_q6_k_block;

/* The block's six-bit codes, in order. */
void hx_q6_k_codes(const hx_q6_k_block *block, uint8_t codes[256]);

/* One element of an F32, F16 or BF16 array. */
float hx_float_at(hx_type type, const void *array, size_t index);
/* `count` is a whole number of blocks. */
void hx_dequantize(hx_type type, const void *data, size_t count, float *values);
/* To Q4_0 or Q8_0, with GGUF's reference rounding. */
void hx_quantize(hx_type type, const float *values, size_t count, void *data);

#endif
