/* Convolution and pooling, eight channels at a time. */
#include "kernels/x86/avx2_vector.h"

#include "kernels/vector/spatial.h"

void hx_install_avx2_spatial(hx_kernels *kernels) {
    kernels->spatial = spatial_kernels;
}
