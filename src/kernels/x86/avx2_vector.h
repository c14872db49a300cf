/* AVX2 under the names that kernels/vector expects. */
#ifndef HX_KERNELS_X86_AVX2_VECTOR_H
#define HX_KERNELS_X86_AVX2_VECTOR_H

#include "kernels/x86/avx2.h"

typedef __m256 vector;
enum { VECTOR_LANES = LANES };
#define V(operation) _mm256_##operation##_ps
#define load_vector load_part
#define store_vector store_part

#endif
