#include "base/os/machine.h"

#if defined(__x86_64__)
#include <cpuid.h>

/* `state` is the register sets that the system must save; the others are bits of CPUID's leaf 7. */
static bool has_extensions(unsigned state, unsigned in_ebx, unsigned in_ecx) {
    const unsigned needed = bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C;
    unsigned eax, ebx, ecx, edx;
    if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) || (ecx & needed) != needed)
        return false;
    __asm__ volatile("xgetbv" : "=a"(eax), "=d"(edx) : "c"(0));
    if ((eax & state) != state)
        return false;
    return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && (ebx & in_ebx) == in_ebx && (ecx & in_ecx) == in_ecx;
}

bool hx_cpu_has_avx2(void) {
    return has_extensions(0x06, bit_AVX2, 0);
}

bool hx_cpu_has_avxvnni(void) {
    unsigned eax, ebx, ecx, edx;
    return hx_cpu_has_avx2() && __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) && eax >> 4 & 1;
}

bool hx_cpu_has_avx512(void) {
    return has_extensions(0xE6, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL, bit_AVX512VNNI);
}
#else
bool hx_cpu_has_avx2(void) {
    return false;
}

bool hx_cpu_has_avxvnni(void) {
    return false;
}

bool hx_cpu_has_avx512(void) {
    return false;
}
#endif
