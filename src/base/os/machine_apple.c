/* macOS and iOS. Not yet run on either. */
#include "base/os/machine.h"

#include <TargetConditionals.h>
#include <mach/mach.h>
#include <sys/resource.h>
#include <sys/sysctl.h>
#if TARGET_OS_IPHONE
#include <os/proc.h>
#endif

#include "base/memory.h"

/* 0 if this release does not know the name. */
static size_t system_number(const char *name) {
    int32_t number = 0;
    size_t size = sizeof number;
    return sysctlbyname(name, &number, &size, NULL, 0) == 0 && number > 0 ? (size_t)number : 0;
}

#if defined(__aarch64__)
bool hx_cpu_has_neon(void) {
    return true;
}

bool hx_cpu_has_dotprod(void) {
    return system_number("hw.optional.arm.FEAT_DotProd");
}

bool hx_cpu_has_i8mm(void) {
    return system_number("hw.optional.arm.FEAT_I8MM");
}
#endif

bool hx_may_generate_code(void) {
    return !TARGET_OS_IPHONE;
}

size_t hx_usable_cores(void) {
    size_t fast = system_number("hw.perflevel0.physicalcpu"), all = system_number("hw.physicalcpu");
    return fast ? fast : HX_MAX(all, 1);
}

uint64_t hx_available_memory(void) {
#if TARGET_OS_IPHONE
    /* iOS ends an app at a limit of its own. The simulator has none, and says 0. */
    size_t allowed = os_proc_available_memory();
    if (allowed)
        return allowed;
#endif
    vm_statistics64_data_t pages;
    mach_msg_type_number_t count = HOST_VM_INFO64_COUNT;
    mach_port_t host = mach_host_self();
    kern_return_t result = host_statistics64(host, HOST_VM_INFO64, (host_info64_t)&pages, &count);
    mach_port_deallocate(mach_task_self(), host);
    if (result != KERN_SUCCESS)
        return UINT64_MAX;
    /* The free pages, and those that the system drops at need. Pages read ahead count as both. */
    uint64_t spare = (uint64_t)pages.free_count + pages.external_page_count + pages.purgeable_count;
    return (spare - HX_MIN(spare, pages.speculative_count)) * vm_kernel_page_size;
}

uint64_t hx_peak_memory(void) {
    struct rusage usage;
    return getrusage(RUSAGE_SELF, &usage) == 0 ? (uint64_t)usage.ru_maxrss : 0; /* in bytes here */
}
