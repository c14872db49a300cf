/* Convolution and pooling, four channels at a time. */
#include "kernels/arm/neon.h"

#include "kernels/vector/spatial.h"

void hx_install_neon_spatial(hx_kernels *kernels) {
    kernels->spatial = spatial_kernels;
}
