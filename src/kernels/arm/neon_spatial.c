/* Convolution and pooling, four channels at a time. */
#include "kernels/arm/neon.h"

#define SIMD V
#define load_lanes load_part
#define store_lanes store_part

#include "kernels/vector/spatial.h"

void hx_install_neon_spatial(hx_kernels *kernels) {
    kernels->spatial = spatial_kernels;
}
