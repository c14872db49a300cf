#include "base/os/machine.h"

#include <sched.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>
#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

#include "base/hash.h"
#include "base/memory.h"
#include "base/os/limits_linux.h"

#if defined(__x86_64__)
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

#if defined(__aarch64__)
/* The bits are Linux's, which older C libraries do not name. */
bool hx_cpu_has_neon(void) {
    return getauxval(AT_HWCAP) >> 1 & 1;
}

bool hx_cpu_has_dotprod(void) {
    return getauxval(AT_HWCAP) >> 20 & 1;
}

bool hx_cpu_has_i8mm(void) {
    return getauxval(AT_HWCAP2) >> 13 & 1;
}
#endif

size_t hx_usable_cores(void) {
    enum { MOST_CPUS = 8192 }; /* that a kernel can be built for */
    cpu_set_t mask[MOST_CPUS / CPU_SETSIZE];
    bool has_mask = sched_getaffinity(0, sizeof mask, mask) == 0;
    long allowed = has_mask ? CPU_COUNT_S(sizeof mask, mask) : sysconf(_SC_NPROCESSORS_ONLN);
    size_t *cpus = allowed > 0 ? hx_alloc((size_t)allowed, sizeof *cpus) : NULL, count = 0;
    if (!cpus)
        return 1;
    for (size_t cpu = 0; count < (size_t)allowed; cpu++)
        if (!has_mask || CPU_ISSET_S(cpu, sizeof mask, mask))
            cpus[count++] = cpu;
    size_t cores = hx_linux_usable_cores("", cpus, count);
    hx_free(cpus);
    return cores;
}

uint64_t hx_available_memory(void) {
    return hx_linux_available_memory("");
}

uint64_t hx_peak_memory(void) {
    /* getrusage comes second: its figure includes the parent's memory from before exec. */
    uint64_t peak = hx_linux_peak_memory("");
    struct rusage usage;
    return peak == 0 && getrusage(RUSAGE_SELF, &usage) == 0 ? (uint64_t)usage.ru_maxrss * 1024 : peak;
}

static int64_t read_clock(clockid_t clock) {
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

double hx_seconds(void) {
    return (double)read_clock(CLOCK_MONOTONIC) / 1e9;
}

int64_t hx_wall_clock_ns(void) {
    return read_clock(CLOCK_REALTIME_COARSE);
}

uint64_t hx_entropy(void) {
    uint64_t bits;
    if (getrandom(&bits, sizeof bits, GRND_NONBLOCK) == sizeof bits)
        return bits;
    return hx_mix(hx_mix((uint64_t)read_clock(CLOCK_REALTIME)) ^ (uint64_t)getpid() ^ (uintptr_t)&bits);
}

hx_date hx_local_date(void) {
    time_t now = time(NULL);
    struct tm local = {0};
    localtime_r(&now, &local);
    return (hx_date){local.tm_year + 1900, local.tm_mon + 1, local.tm_mday, local.tm_hour,
                     local.tm_min,         local.tm_sec,     local.tm_wday, local.tm_yday};
}
