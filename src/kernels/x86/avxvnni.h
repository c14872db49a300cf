/* The one instruction that the AVX-VNNI kernels add to AVX2. */
#ifndef HX_KERNELS_X86_AVXVNNI_H
#define HX_KERNELS_X86_AVXVNNI_H

#include "kernels/x86/avx2.h"

/* sums += four unsigned bytes . four signed ones, in each lane. Given the intrinsic, GCC copies the sums each time. */
INLINE __m256i add_byte_products(__m256i sums, __m256i unsigned_bytes, __m256i signed_bytes) {
#ifdef HX_EMULATED_VECTORS
    return _mm256_dpbusd_epi32(sums, unsigned_bytes, signed_bytes);
#else
    __asm__ volatile("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(unsigned_bytes), "x"(signed_bytes));
    return sums;
#endif
}

#endif
