/* Unlike in cmocka, the first failure ends the program. */
#include "cmocka.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static jmp_buf after_test;

void print_message(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    fflush(stdout);
}

void _fail(const char *file, int line) { /* NOLINT(bugprone-reserved-identifier): cmocka's name */
    print_message("FAILED at %s:%d\n", file, line);
    exit(EXIT_FAILURE);
}

void skip(void) {
    longjmp(after_test, 1);
}

/* False if it skipped. */
static bool run_one(const struct CMUnitTest *test, void **state) {
    print_message("%s\n", test->name);
    if (setjmp(after_test))
        return false;
    test->run(state);
    return true;
}

int run_tests(const struct CMUnitTest *tests, size_t count, test_fixture *set_up, test_fixture *tear_down) {
    void *state = NULL;
    size_t passed = 0;
    assert_true(!set_up || set_up(&state) == 0);
    for (const struct CMUnitTest *test = tests; test < tests + count; test++) {
        void *own_state = state;
        assert_true(!test->set_up || test->set_up(&own_state) == 0);
        passed += run_one(test, &own_state);
        assert_true(!test->tear_down || test->tear_down(&own_state) == 0);
    }
    assert_true(!tear_down || tear_down(&state) == 0);
    print_message("%zu passed, 0 failed, %zu skipped\n", passed, count - passed);
    return 0;
}

#define DEMAND(holds, ...) ((holds) ? (void)0 : (print_message(__VA_ARGS__), _fail(file, line)))

void expect_truth(bool holds, const char *claim, const char *file, int line) {
    DEMAND(holds, "not so: %s\n", claim);
}

void expect_numbers(bool equal, uintmax_t a, uintmax_t b, const char *file, int line) {
    DEMAND((a == b) == equal, "%ju %s %ju\n", a, equal ? "!=" : "==", b);
}

void expect_range(uintmax_t value, uintmax_t least, uintmax_t most, const char *file, int line) {
    DEMAND(value >= least && value <= most, "%ju is not from %ju to %ju\n", value, least, most);
}

void expect_floats(float a, float b, float tolerance, const char *file, int line) {
    DEMAND(a == b || fabsf(a - b) <= tolerance, "%.9g != %.9g\n", a, b);
}

void expect_texts(bool equal, const char *a, const char *b, const char *file, int line) {
    DEMAND((strcmp(a, b) == 0) == equal, "\"%s\" %s \"%s\"\n", a, equal ? "!=" : "==", b);
}

void expect_bytes(bool equal, const void *a, const void *b, size_t size, const char *file, int line) {
    DEMAND((size == 0 || memcmp(a, b, size) == 0) == equal, "the %zu bytes %s\n", size, equal ? "differ" : "are equal");
}
