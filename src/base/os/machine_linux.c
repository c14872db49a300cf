/* Android uses this too. What its apps may not read of /proc and /sys sets no limit. */
#include "base/os/machine.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>
#if defined(__aarch64__)
#include <sys/auxv.h>
#endif

#include "base/memory.h"
#include "base/os/limits_linux.h"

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

bool hx_may_generate_code(void) {
    return true;
}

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
