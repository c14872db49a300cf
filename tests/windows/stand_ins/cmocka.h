/* The part of cmocka's interface that the C tests use, for a Windows build that has no cmocka. */
#ifndef TESTS_WINDOWS_STAND_INS_CMOCKA_H
#define TESTS_WINDOWS_STAND_INS_CMOCKA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef int test_fixture(void **state);
struct CMUnitTest {
    const char *name;
    void (*run)(void **state);
    test_fixture *set_up, *tear_down;
};

int run_tests(const struct CMUnitTest *tests, size_t count, test_fixture *set_up, test_fixture *tear_down);
#define cmocka_unit_test_setup_teardown(function, set_up, tear_down) \
    { #function, function, set_up, tear_down }
#define cmocka_unit_test(function) cmocka_unit_test_setup_teardown(function, NULL, NULL)
#define cmocka_run_group_tests(tests, set_up, tear_down) \
    run_tests(tests, sizeof(tests) / sizeof *(tests), set_up, tear_down)

void print_message(const char *format, ...);
#define print_error print_message

void _fail(const char *file, int line); /* NOLINT(bugprone-reserved-identifier): cmocka's name */
void skip(void);
#define fail() _fail(__FILE__, __LINE__)
#define fail_msg(...) (print_error(__VA_ARGS__), print_error("\n"), fail())

void expect_truth(bool holds, const char *claim, const char *file, int line);
void expect_numbers(bool equal, uintmax_t a, uintmax_t b, const char *file, int line);
void expect_range(uintmax_t value, uintmax_t least, uintmax_t most, const char *file, int line);
void expect_floats(float a, float b, float tolerance, const char *file, int line);
void expect_texts(bool equal, const char *a, const char *b, const char *file, int line);
void expect_bytes(bool equal, const void *a, const void *b, size_t size, const char *file, int line);

#define assert_true(claim) expect_truth(!!(claim), #claim, __FILE__, __LINE__)
#define assert_false(claim) assert_true(!(claim))
#define assert_null(pointer) assert_true((pointer) == NULL)
#define assert_non_null(pointer) assert_true((pointer) != NULL)
#define assert_int_equal(a, b) expect_numbers(true, (uintmax_t)(a), (uintmax_t)(b), __FILE__, __LINE__)
#define assert_int_not_equal(a, b) expect_numbers(false, (uintmax_t)(a), (uintmax_t)(b), __FILE__, __LINE__)
#define assert_ptr_equal(a, b) assert_int_equal((uintptr_t)(a), (uintptr_t)(b))
#define assert_ptr_not_equal(a, b) assert_int_not_equal((uintptr_t)(a), (uintptr_t)(b))
#define assert_in_range(value, least, most) \
    expect_range((uintmax_t)(value), (uintmax_t)(least), (uintmax_t)(most), __FILE__, __LINE__)
#define assert_float_equal(a, b, tolerance) \
    expect_floats((float)(a), (float)(b), (float)(tolerance), __FILE__, __LINE__)
#define assert_string_equal(a, b) expect_texts(true, a, b, __FILE__, __LINE__)
#define assert_string_not_equal(a, b) expect_texts(false, a, b, __FILE__, __LINE__)
#define assert_memory_equal(a, b, size) expect_bytes(true, a, b, size, __FILE__, __LINE__)
#define assert_memory_not_equal(a, b, size) expect_bytes(false, a, b, size, __FILE__, __LINE__)

#endif
