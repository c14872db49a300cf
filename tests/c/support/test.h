/* What every C test includes. */
#ifndef TESTS_SUPPORT_TEST_H
#define TESTS_SUPPORT_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "hearth.h"

/* Declares a test that needs no state. */
#define TEST(name) static void name(__attribute__((unused)) void **state)

_Noreturn void fail_with_error(hearth_error *error, const char *file, int line);
void check_error(hearth_error *error, hearth_status status, const char *words, const char *file, int line);

#define assert_ok(call)                                      \
    do {                                                     \
        hearth_error *unexpected = (call);                   \
        if (unexpected)                                      \
            fail_with_error(unexpected, __FILE__, __LINE__); \
    } while (0)
/* The call fails with this status, and its message contains `words`. */
#define assert_fails(call, status, words) check_error((call), (status), (words), __FILE__, __LINE__)

/* Seeded, so that a failure repeats. */
uint64_t random_bits(uint64_t *seed);
size_t random_below(uint64_t *seed, size_t limit);
/* From -1 up to 1. */
float random_float(uint64_t *seed);

#endif
