#include "kernels/x86/avx2_vector.h"

#include "kernels/vector/delta.h"

void hx_install_avx2_delta(hx_kernels *kernels) {
    kernels->delta_step = delta_step;
}
