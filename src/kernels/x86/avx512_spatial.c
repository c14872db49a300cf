/* Convolution and pooling, sixteen channels at a time. */
#include "kernels/x86/avx512.h"

typedef __m512 vector;
#define SIMD(name) _mm512_##name##_ps
#define load_lanes load_wide_part
#define store_lanes store_wide_part

#include "kernels/vector/spatial.h"

void hx_install_avx512_spatial(hx_kernels *kernels) {
    kernels->spatial = spatial_kernels;
}
