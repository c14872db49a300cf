/* A stand-in for NVIDIA's driver library, which runs the CUDA kernels' source on the CPU. It is strict where a GPU is
 * silent: device memory is out of the host's reach and starts as NaNs, and every access is checked. It shows nothing
 * about the code that the real driver compiles from PTX, or about speed. It serves one thread at a time.
 *
 * HEARTH_STAND_IN holds words that change it: integrated, no-device, broken, old, wrong, flushes,
 * adoption-kills (a kernel's first use of adopted memory loses the device), memory=BYTES, and lost-after=SUBMISSIONS.
 */
#ifndef TESTS_GPU_STAND_IN_H
#define TESTS_GPU_STAND_IN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct stand_in_kernel {
    const char *name;
    size_t argument_bytes;
    void (*run)(const void *arguments, uint32_t group, uint32_t lane, uint32_t variant);
} stand_in_kernel;

/* Ends with one that has no name. */
extern const stand_in_kernel stand_in_kernels[];
/* Makes square roots a little too large. */
extern bool stand_in_is_wrong;
/* Reads subnormal halves as 0 where a dialect may. */
extern bool stand_in_flushes;

/* Where the host keeps these bytes of device memory. A kernel that strays ends the program. */
void *stand_in_reach(uint64_t address, size_t size, bool writes);
_Noreturn void stand_in_fault(const char *reason);

/* Runs one group, with a fibre for each lane. */
void stand_in_run_group(const stand_in_kernel *kernel, const void *arguments, uint32_t group, uint32_t variant);
void stand_in_barrier(void);

#endif
