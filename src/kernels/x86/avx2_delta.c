#include "kernels/x86/avx2.h"

typedef __m256 vector;
enum { VECTOR_LANES = LANES };
#define V(operation) _mm256_##operation##_ps

#include "kernels/vector/delta.h"

void hx_install_avx2_delta(hx_kernels *kernels) {
    kernels->delta_step = delta_step;
}
