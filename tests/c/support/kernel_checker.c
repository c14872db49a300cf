#include "support/kernel_checker.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/os/machine.h"
#include "support/test.h"

static const char *const level_names[] = {"c", "avx2", "avxvnni", "avx512", "neon", "dotprod", "i8mm"};
static hx_kernels levels[HX_COUNT(level_names)];
static size_t level_count;
static bool is_timing;

const char *emulated_level(void) {
    return getenv("HEARTH_TEST_LEVEL");
}

void checker_start(int argc, char **argv) {
    is_timing = argc > 1 && strcmp(argv[1], "--time") == 0;
    if (emulated_level()) /* only an emulated AVX-VNNI may find a real level above it */
        assert_string_equal(hx_kernels_choose(strcmp(emulated_level(), "avxvnni") ? "auto" : "avxvnni").name,
                            emulated_level());
    for (size_t i = 0; i < HX_COUNT(level_names); i++) {
        if (i > 0 && emulated_level() && strcmp(level_names[i], emulated_level()) != 0)
            continue;
        levels[level_count] = hx_kernels_choose(level_names[i]);
        level_count += strcmp(levels[level_count].name, level_names[i]) == 0;
    }
}

const hx_kernels *kernel_level(size_t index) {
    return index < level_count ? &levels[index] : NULL;
}

void *kernel_buffer(size_t size) {
#ifdef _WIN32
    void *buffer = _aligned_malloc(size, 64);
    if (!buffer)
#else
    void *buffer = NULL;
    if (posix_memalign(&buffer, 64, size))
#endif
        abort();
    memset(buffer, 0, size);
    return buffer;
}

void free_kernel_buffer(void *buffer) {
#ifdef _WIN32
    _aligned_free(buffer);
#else
    free(buffer);
#endif
}

void assert_close(const float *actual, const float *expected, size_t count, double tolerance) {
    float largest = 0; /* as a double, its loop crashes GCC 12 for Arm */
    for (size_t i = 0; i < count; i++)
        largest = fmaxf(largest, fabsf(expected[i]));
    assert_true(largest > 0);
    for (size_t i = 0; i < count; i++)
        if (!(fabsf(actual[i] - expected[i]) <= tolerance * largest))
            fail_msg("output %zu of %zu is %.9g, not %.9g", i, count, actual[i], expected[i]);
}

static double best_seconds(const kernel_case *timed, const hx_kernels *kernels, float *output) {
    double best = INFINITY;
    size_t calls = 1;
    for (double end = hx_seconds() + 0.2, start; (start = hx_seconds()) < end;) {
        for (size_t i = 0; i < calls; i++)
            timed->call(kernels, timed->inputs, output);
        double seconds = hx_seconds() - start;
        best = fmin(best, seconds / (double)calls);
        calls *= seconds < 1e-4 ? 2 : 1;
    }
    return best;
}

static void print_times(const kernel_case *timed, float *output) {
    double plain = best_seconds(timed, &levels[0], output);
    printf("%-36s c %9.2f us", timed->timed_as, plain * 1e6);
    for (size_t level = 1; level < level_count; level++) {
        double seconds = best_seconds(timed, &levels[level], output);
        printf("   %s %8.2f us (%.1fx)", levels[level].name, seconds * 1e6, plain / seconds);
    }
    printf("\n");
}

void check_kernel(kernel_case checked) {
    float *expected = kernel_buffer(checked.output_count * sizeof(float));
    float *actual = kernel_buffer(checked.output_count * sizeof(float));
    checked.call(&levels[0], checked.inputs, expected);
    for (size_t level = 1; level < level_count; level++) {
        memset(actual, 0xFF, checked.output_count * sizeof(float));
        checked.call(&levels[level], checked.inputs, actual);
        assert_close(actual, expected, checked.output_count, checked.tolerance);
    }
    if (is_timing && checked.timed_as)
        print_times(&checked, actual);
    free_kernel_buffer(expected);
    free_kernel_buffer(actual);
}
