/* AVX-512 under the names that kernels/vector expects. */
#ifndef HX_KERNELS_X86_AVX512_VECTOR_H
#define HX_KERNELS_X86_AVX512_VECTOR_H

#include "kernels/x86/avx512.h"

typedef __m512 vector;
enum { VECTOR_LANES = WIDE_LANES };
#define V(operation) _mm512_##operation##_ps
#define load_vector load_wide_part
#define store_vector store_wide_part

#endif
