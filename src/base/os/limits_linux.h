/* What /proc and /sys say of this process's share of the machine. `root` is put before every path: "" for the real
 * ones. A file that is missing or unreadable sets no limit. */
#ifndef HX_BASE_OS_LIMITS_LINUX_H
#define HX_BASE_OS_LIMITS_LINUX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* As hx_usable_cores, for the CPUs in this affinity mask. */
size_t hx_linux_usable_cores(const char *root, const size_t *cpus, size_t count);
uint64_t hx_linux_available_memory(const char *root);
/* 0 if unknown. */
uint64_t hx_linux_peak_memory(const char *root);

#endif
