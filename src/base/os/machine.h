/* What this process may use of the machine. */
#ifndef HX_BASE_OS_MACHINE_H
#define HX_BASE_OS_MACHINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* With FMA and F16C, and only if the system saves the wide registers. */
bool hx_cpu_has_avx2(void);
/* Its F, BW, DQ, VL and VNNI parts, likewise. */
bool hx_cpu_has_avx512(void);
/* VNNI on AVX2's registers. */
bool hx_cpu_has_avxvnni(void);
/* Only on 64-bit Arm: its vectors, their dot products of bytes, and their matrix products of bytes. */
bool hx_cpu_has_neon(void);
bool hx_cpu_has_dotprod(void);
bool hx_cpu_has_i8mm(void);
/* Whether a process may run code that it has written itself. iOS ends one that tries. */
bool hx_may_generate_code(void);
/* Threads worth running: the physical cores in the affinity mask, without the efficiency cores of a mixed chip, and
 * no more than the cgroup's quota rounded down. At least 1. */
size_t hx_usable_cores(void);
/* Bytes that can be had without swapping, within the cgroup's limit. UINT64_MAX if unknown. */
uint64_t hx_available_memory(void);
/* The most that this process has had resident. */
uint64_t hx_peak_memory(void);
/* A steady clock. */
double hx_seconds(void);
/* Since 1970, on the clock that stamps files. */
int64_t hx_wall_clock_ns(void);
uint64_t hx_entropy(void);

typedef struct hx_date {
    int year, month, day, hour, minute, second; /* month and day count from 1 */
    int weekday, day_of_year;                   /* Sunday and 1 January are 0 */
} hx_date;

hx_date hx_local_date(void);

#endif
