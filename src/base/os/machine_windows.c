#include "base/os/machine.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/os/win32.h"

#include <bcrypt.h>
#include <psapi.h>
#include <time.h>

#if defined(__aarch64__)
/* The numbers are those of PF_ARM_V82_DP_INSTRUCTIONS_AVAILABLE and its like, which older headers lack. */
bool hx_cpu_has_neon(void) {
    return true;
}

bool hx_cpu_has_dotprod(void) {
    return IsProcessorFeaturePresent(43);
}

bool hx_cpu_has_i8mm(void) {
    return IsProcessorFeaturePresent(66);
}
#endif

typedef SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX core_record;

/* A higher class is faster. The slowest of several is left out. */
static size_t count_fast_cores(const char *records, DWORD size, KAFFINITY allowed) {
    size_t in_class[UINT8_MAX + 1] = {0}, all = 0, slowest = 0;
    for (DWORD at = 0; at < size;) {
        const core_record *core = (const void *)(records + at);
        /* The byte after Flags is EfficiencyClass, which older headers do not name. */
        const BYTE *bytes = (const BYTE *)&core->Processor;
        in_class[bytes[1]] += (core->Processor.GroupMask[0].Mask & allowed) != 0;
        at += core->Size;
    }
    for (size_t class = HX_COUNT(in_class); class --;) {
        all += in_class[class];
        slowest = in_class[class] ? in_class[class] : slowest;
    }
    return all > slowest ? all - slowest : all;
}

/* A container's share, which counts in ten-thousandths of the machine. */
static size_t cores_in_job(void) {
    enum { CPU_RATE_CLASS = 15, ENABLED_WITH_HARD_CAP = 5, WHOLE = 10000 };
    struct {
        DWORD flags, rate;
    } share;
    if (!QueryInformationJobObject(NULL, (JOBOBJECTINFOCLASS)CPU_RATE_CLASS, &share, sizeof share, NULL) ||
        (share.flags & ENABLED_WITH_HARD_CAP) != ENABLED_WITH_HARD_CAP)
        return SIZE_MAX;
    return (size_t)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS) * share.rate / WHOLE;
}

bool hx_may_generate_code(void) {
    return true;
}

size_t hx_usable_cores(void) {
    DWORD_PTR allowed, system;
    /* A process with threads in several groups of 64 has no mask. */
    if (!GetProcessAffinityMask(GetCurrentProcess(), &allowed, &system) || !allowed)
        allowed = ~(DWORD_PTR)0;
    DWORD size = 0;
    GetLogicalProcessorInformationEx(RelationProcessorCore, NULL, &size);
    void *records = hx_alloc(size, 1);
    bool is_known = records && GetLogicalProcessorInformationEx(RelationProcessorCore, records, &size);
    size_t cores = is_known ? count_fast_cores(records, size, allowed) : 1, quota = cores_in_job();
    hx_free(records);
    return HX_MAX(HX_MIN(cores, quota), 1);
}

static PROCESS_MEMORY_COUNTERS own_memory(void) {
    PROCESS_MEMORY_COUNTERS counters = {0};
    GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
    return counters;
}

static uint64_t memory_in_job(void) {
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION job;
    uint64_t limit = UINT64_MAX, used = own_memory().PagefileUsage;
    if (!QueryInformationJobObject(NULL, JobObjectExtendedLimitInformation, &job, sizeof job, NULL))
        return limit;
    if (job.BasicLimitInformation.LimitFlags & JOB_OBJECT_LIMIT_JOB_MEMORY)
        limit = job.JobMemoryLimit;
    if (job.BasicLimitInformation.LimitFlags & JOB_OBJECT_LIMIT_PROCESS_MEMORY)
        limit = HX_MIN(limit, job.ProcessMemoryLimit);
    return limit - HX_MIN(limit, used);
}

uint64_t hx_available_memory(void) {
    MEMORYSTATUSEX status = {.dwLength = sizeof status};
    uint64_t in_job = memory_in_job();
    return GlobalMemoryStatusEx(&status) ? HX_MIN(status.ullAvailPhys, in_job) : UINT64_MAX;
}

uint64_t hx_peak_memory(void) {
    return own_memory().PeakWorkingSetSize;
}

double hx_seconds(void) {
    LARGE_INTEGER ticks, each_second;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&each_second);
    return (double)ticks.QuadPart / (double)each_second.QuadPart;
}

int64_t hx_wall_clock_ns(void) {
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    return hx_nanoseconds_from_ticks((int64_t)((uint64_t)now.dwHighDateTime << 32 | now.dwLowDateTime));
}

uint64_t hx_entropy(void) {
    uint64_t bits;
    if (BCRYPT_SUCCESS(BCryptGenRandom(NULL, (UCHAR *)&bits, sizeof bits, BCRYPT_USE_SYSTEM_PREFERRED_RNG)))
        return bits;
    return hx_mix(hx_mix((uint64_t)(hx_seconds() * 1e9)) ^ GetCurrentProcessId() ^ (uintptr_t)&bits);
}

hx_date hx_local_date(void) {
    time_t now = time(NULL);
    struct tm local = {0};
    localtime_s(&local, &now);
    return (hx_date){local.tm_year + 1900, local.tm_mon + 1, local.tm_mday, local.tm_hour,
                     local.tm_min,         local.tm_sec,     local.tm_wday, local.tm_yday};
}
