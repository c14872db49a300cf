/* Convolution and pooling, eight channels at a time. */
#include "kernels/x86/avx2.h"

typedef __m256 vector;
#define SIMD(name) _mm256_##name##_ps
#define load_lanes load_part
#define store_lanes store_part

#include "kernels/vector/spatial.h"

void hx_install_avx2_spatial(hx_kernels *kernels) {
    kernels->spatial = spatial_kernels;
}
