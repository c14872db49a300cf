/* What the kernels of every instruction set use. Whoever includes another header of this folder first defines `vector`,
 * VECTOR_LANES, V(operation), and load_vector and store_vector, which are told how many elements remain. */
#ifndef HX_KERNELS_VECTOR_COMMON_H
#define HX_KERNELS_VECTOR_COMMON_H

#include "kernels/kernels.h"

/* For bodies whose size arguments are constants at each call, so that arrays of vectors become registers. */
#define INLINE static inline __attribute__((always_inline))
#ifdef __SANITIZE_ADDRESS__
#define UNROLL /* with a check at each access, unrolled tiles take minutes to compile */
#else
#define UNROLL _Pragma("GCC unroll 16")
#endif
/* Fixes a value in a register here. Without it compilers reorder long integer sums, and spill. */
#ifdef __aarch64__
#define PIN(vector) __asm__ volatile("" : "+w"(vector))
#elif defined(HX_EMULATED_VECTORS)
#define PIN(vector) (void)(vector)
#else
#define PIN(vector) __asm__ volatile("" : "+v"(vector))
#endif

enum { CACHE_LINE = 64 };

/* Takes any address, also one past the end of the data. */
INLINE void prefetch(const void *base, size_t offset, size_t bytes) {
    UNROLL for (size_t line = 0; line < bytes; line += CACHE_LINE) {
        __builtin_prefetch((const void *)((uintptr_t)base + offset + line)); // NOLINT(performance-no-int-to-ptr)
    }
}

/* For half of ln 2 either way. */
static const float exponential_series[] = {0.0083125249F, 0.041890113F, 0.16667114F, 0.49999232F, 1, 1};

#endif
