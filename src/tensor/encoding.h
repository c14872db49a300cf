/* Weight encodings as files store them, with the plain conversions that define their values. */
#ifndef HX_TENSOR_ENCODING_H
#define HX_TENSOR_ENCODING_H

#include "tensor/type.h"

/* Every field is bytes, so that a block may sit at any address. A scale is an f16. */

/* scale * (nibble - 8). Byte j holds value j in its low nibble and value j + 16 in its high one. */
typedef struct hx_q4_0_block {
    uint8_t scale[2], nibbles[16];
} hx_q4_0_block;

typedef struct hx_q8_0_block {
    uint8_t scale[2];
    int8_t values[32];
} hx_q8_0_block;

/* scale * group_scales[i / 16] * (code i - 32). */
typedef struct hx_q6_k_block {
    uint8_t low_bits[128], high_bits[64];
    int8_t group_scales[16];
    uint8_t scale[2];
} hx_q6_k_block;

/* The block's six-bit codes, in order. */
void hx_q6_k_codes(const hx_q6_k_block *block, uint8_t codes[256]);

/* `count` is a whole number of blocks. */
void hx_dequantize(hx_type type, const void *data, size_t count, float *values);
/* To Q4_0 or Q8_0, with GGUF's reference rounding. */
void hx_quantize(hx_type type, const float *values, size_t count, void *data);

#endif
