/* hx_kernels.decode, which the compiler vectorises for whichever instruction set includes it. */
#ifndef HX_KERNELS_DECODE_H
#define HX_KERNELS_DECODE_H

#include "kernels/kernels.h"

static void decode(const uint8_t *restrict codes, size_t count, hx_coding coding, bool adds, float *restrict values) {
    for (size_t i = 0; i < count; i++) {
        float value = (float)(codes[i] - coding.zero) * coding.scale;
        values[i] = adds ? values[i] + value : value;
    }
}

#endif
