/* Convolution and pooling, sixteen channels at a time. */
#include "kernels/x86/avx512_vector.h"

#include "kernels/vector/spatial.h"

void hx_install_avx512_spatial(hx_kernels *kernels) {
    kernels->spatial = spatial_kernels;
}
