/* The CUDA dialect of the kernels (see gpu/kernels/common.h). The build names one in KERNEL, with its ARGUMENTS. */
#include "providers/gpu/kernels/arguments.h"

#define FUNCTION static __device__ __forceinline__
#define SHARED static __shared__
#define UNROLLED _Pragma("unroll")
#define barrier __syncthreads

#define to_float __uint2float_rn
#define float_from_bits __uint_as_float
#define bits_of_float __float_as_uint
#define high_product __umulhi
#define exact_half low_half

typedef unsigned int uint;

FUNCTION float low_half(uint word) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"((unsigned short)word));
    return value;
}

FUNCTION float high_half(uint word) {
    return low_half(word >> 16);
}

FUNCTION uint half_of(float value) {
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}

FUNCTION uint pack_halves(float low, float high) {
    return half_of(low) | half_of(high) << 16;
}

FUNCTION bool is_absent(hx_address address) {
    return address == 0;
}

FUNCTION uint skew_of(hx_address address) {
    return address & 3;
}

FUNCTION hx_address word_start(hx_address address) {
    return address & ~(hx_address)3;
}

FUNCTION hx_address advance(hx_address address, uint count, uint bytes) {
    return address + (hx_address)count * bytes;
}

/* The read-only path is safe, since no kernel reads a word after writing it. */
FUNCTION uint load_word(hx_address address, uint index) {
    return __ldg((const uint *)address + index);
}

FUNCTION void store_word(hx_address address, uint index, uint word) {
    ((uint *)__cvta_global_to_generic(address))[index] = word;
}

FUNCTION float4 load_quad(hx_address address, uint index) {
    return __ldg((const float4 *)address + index);
}

FUNCTION hx_address load_address(hx_address address, uint index) {
    return __ldg((const unsigned long long *)address + index);
}

#include "providers/gpu/kernels/all.h"

/* The variant is written over the mark before the driver compiles the PTX (see launches.c), which then drops the other
 * variants' code. */
extern "C" __global__ void __launch_bounds__(HX_LANES) KERNEL_NAME(const ARGUMENTS arguments) {
    invocation self = {blockIdx.x, threadIdx.x, 0};
    asm("mov.u32 %0, 0x7A21A700;" : "=r"(self.variant));
    KERNEL(arguments, self);
}
