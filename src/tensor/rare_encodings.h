/* GGUF's lattice and ternary encodings, in blocks of 256 values. They are multiplied through their dequantisers. */
#ifndef HX_TENSOR_RARE_ENCODINGS_H
#define HX_TENSOR_RARE_ENCODINGS_H

#include "tensor/type.h"

/* Calls `X(name, type)` for each. */
/* clang-format off */
#define HX_RARE_TYPES(X)                                                                                  \
    X(iq1_s, HX_IQ1_S) X(iq1_m, HX_IQ1_M) X(iq2_xxs, HX_IQ2_XXS) X(iq2_xs, HX_IQ2_XS) X(iq2_s, HX_IQ2_S) \
    X(iq3_xxs, HX_IQ3_XXS) X(iq3_s, HX_IQ3_S) X(tq1_0, HX_TQ1_0) X(tq2_0, HX_TQ2_0)
/* clang-format on */

typedef void hx_block_dequantizer(const uint8_t *block, float *values);

hx_block_dequantizer *hx_rare_dequantizer(hx_type type);

#endif
