/* Runs a kernel at every level that this CPU has, and compares each result with plain C's. With --time on the command
 * line it also prints how long each takes. */
#ifndef TESTS_SUPPORT_KERNEL_CHECKER_H
#define TESTS_SUPPORT_KERNEL_CHECKER_H

#include "kernels/kernels.h"

typedef void kernel_call(const hx_kernels *kernels, const void *inputs, float *output);

typedef struct kernel_case {
    const char *timed_as; /* NULL for a case that is only checked */
    kernel_call *call;
    const void *inputs;
    size_t output_count;
    double tolerance; /* as a share of the largest output */
} kernel_case;

/* HEARTH_TEST_LEVEL, or NULL. Under emulation it names the level that must be chosen. The others but plain C are then
 * left out, and the slowest tests take fewer cases. */
const char *emulated_level(void);
void checker_start(int argc, char **argv);
/* Level 0 is plain C. NULL past the last. */
const hx_kernels *kernel_level(size_t index);
void check_kernel(kernel_case checked);
void assert_close(const float *actual, const float *expected, size_t count, double tolerance);

/* Aligned, and exactly so large that ASan sees any access past it. */
void *kernel_buffer(size_t size);
void free_kernel_buffer(void *buffer);

#endif
