#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifndef _WIN32
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

#include "base/json_writer.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/options.h"
#include "support/scratch.h"
#include "support/test.h"

static double parsed(const char *text) {
    double value = NAN;
    assert_true(hx_parse_double(hx_string_of(text), &value));
    return value;
}

TEST(integers_parse_to_their_limits) {
    int64_t integer;
    uint64_t natural;
    assert_true(hx_parse_int(hx_string_of("-9223372036854775808"), &integer) && integer == INT64_MIN);
    assert_true(hx_parse_int(hx_string_of("+9223372036854775807"), &integer) && integer == INT64_MAX);
    assert_true(hx_parse_int(hx_string_of("-0"), &integer) && integer == 0);
    assert_true(hx_parse_uint(hx_string_of("18446744073709551615"), &natural) && natural == UINT64_MAX);
    assert_false(hx_parse_int(hx_string_of("9223372036854775808"), &integer));
    assert_false(hx_parse_int(hx_string_of("-9223372036854775809"), &integer));
    assert_false(hx_parse_uint(hx_string_of("18446744073709551616"), &natural));
    assert_false(hx_parse_uint(hx_string_of("-1"), &natural));
    assert_false(hx_parse_int(hx_string_of("1.0"), &integer));
}

TEST(other_text_is_no_number) {
    static const char *const cases[] = {"",   "-",   ".",    "e5",  "1e",  "1e+", " 1",
                                        "1 ", "1,5", "0x10", "nan", "inf", "+-1", "1.2.3"};
    for (size_t i = 0; i < HX_COUNT(cases); i++) {
        double real;
        int64_t integer;
        assert_false(hx_parse_double(hx_string_of(cases[i]), &real));
        assert_false(hx_parse_int(hx_string_of(cases[i]), &integer));
    }
}

TEST(doubles_round_correctly_at_any_length) {
    assert_true(parsed(".5") == 0.5 && parsed("5.") == 5 && signbit(parsed("-0.0")));
    assert_true(isinf(parsed("1e99999999999999999999")) && parsed("1e-99999999999999999999") == 0);
    assert_true(parsed("0e99999999999999999999") == 0);
    hx_buffer text = {0};
    hx_buffer_format(&text, "9007199254740993.%020000d", 0);
    assert_true(parsed(text.data) == 9007199254740992.0);
    hx_buffer_append_byte(&text, '1');
    assert_true(parsed(text.data) == 9007199254740994.0);
    hx_buffer_cut(&text, 0);
    hx_buffer_format(&text, "0.%020000de20000", 3);
    assert_true(parsed(text.data) == 3);
    hx_buffer_free(&text);
}

TEST(parsing_agrees_with_strtod) {
    uint64_t seed = 1;
    for (size_t round = 0; round < 20000; round++) {
        char text[1024];
        size_t size = 2 + random_below(&seed, round % 20 ? 25 : 900);
        for (size_t i = 0; i < size; i++)
            text[i] = (char)('0' + random_below(&seed, 10));
        text[random_below(&seed, size)] = '.';
        snprintf(text + size, sizeof text - size, "e%d", (int)random_below(&seed, 700) - 350);
        assert_true(parsed(text) == strtod(text, NULL));
    }
}

TEST(numbers_are_spelled_as_in_python) {
    static const char *const spellings[] = {"0.0",
                                            "-0.0",
                                            "1.0",
                                            "0.1",
                                            "100.0",
                                            "123.456",
                                            "0.0001",
                                            "0.00012",
                                            "1e-05",
                                            "-1.5e-07",
                                            "1000000000000000.0",
                                            "9999999999999998.0",
                                            "1e+16",
                                            "1e+23",
                                            "0.30000000000000004",
                                            "5.684341886080802e-14",
                                            "5e-324",
                                            "-2.2250738585072014e-308",
                                            "1.7976931348623157e+308"};
    for (size_t i = 0; i < HX_COUNT(spellings); i++)
        assert_string_equal(hx_format_double(parsed(spellings[i])).text, spellings[i]);
    assert_string_equal(hx_format_double(-INFINITY).text, "-inf");
    assert_string_equal(hx_format_double(-NAN).text, "nan");
    assert_string_equal(hx_format_float(0.1F).text, "0.1");
    assert_string_equal(hx_format_float(FLT_MAX).text, "3.4028235e+38");
    assert_string_equal(hx_format_float(FLT_TRUE_MIN).text, "1e-45");
}

TEST(formatted_numbers_read_back) {
    uint64_t seed = 1;
    for (size_t round = 0; round < 10000; round++) {
        union {
            uint64_t bits;
            double wide;
            float narrow;
        } number = {random_bits(&seed)};
        assert_true(isnan(number.wide) || strtod(hx_format_double(number.wide).text, NULL) == number.wide);
        assert_true(isnan(number.narrow) || strtof(hx_format_float(number.narrow).text, NULL) == number.narrow);
    }
}

TEST(byte_counts_take_the_nearest_unit) {
    assert_string_equal(hx_format_bytes(1023).text, "1023 B");
    assert_string_equal(hx_format_bytes(1024).text, "1.0 KiB");
    assert_string_equal(hx_format_bytes((1 << 20) - 1).text, "1.0 MiB");
    assert_string_equal(hx_format_bytes((uint64_t)3 << 29).text, "1.5 GiB");
    assert_string_equal(hx_format_bytes(UINT64_MAX).text, "16.0 EiB");
}

#ifdef _WIN32
static bool use_comma_locale(void) {
    return setlocale(LC_NUMERIC, "German") != NULL;
}
#else
/* Few machines have one installed, but glibc's localedef can make one from these two files. */
static bool use_comma_locale(void) {
    if (setlocale(LC_NUMERIC, "fr_FR.UTF-8") || setlocale(LC_NUMERIC, "de_DE.UTF-8"))
        return true;
    const char *folder = scratch_folder();
    const char *characters = scratch_text(
        folder, "characters", "<code_set_name> ASCII\n<escape_char> /\nCHARMAP\n<U0000>..<U007F> /x00\nEND CHARMAP\n");
    const char *source = scratch_text(
        folder, "source", "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \".\"\ngrouping 3\nEND LC_NUMERIC\n");
    const char *command[] = {
        "localedef", "--quiet", "-c", "-f", characters, "-i", source, scratch_path(folder, "comma"), NULL};
    pid_t child;
    if (posix_spawnp(&child, command[0], NULL, NULL, (char *const *)command, environ) != 0)
        return false;
    waitpid(child, NULL, 0);
    setenv("LOCPATH", folder, 1);
    return setlocale(LC_NUMERIC, "comma") != NULL;
}
#endif

TEST(a_decimal_comma_changes_nothing) {
    if (!use_comma_locale())
        skip();
    assert_string_equal(localeconv()->decimal_point, ",");
    assert_true(parsed("0.1") == 0.1);
    assert_string_equal(hx_format_bytes(1536).text, "1.5 KiB");

    hearth_options *options;
    assert_ok(hearth_options_create(&options));
    assert_ok(hearth_options_set_json(options, "{\"top_p\": 0.25}"));
    assert_fails(hearth_options_set(options, "top_p", "0,5"), HEARTH_INVALID_INPUT, "0,5");
    hx_json_writer writer = {0};
    hx_json_put_double(&writer, NULL, hx_option_number(options, HX_OPTION_TOP_P));
    hx_json_put_float(&writer, NULL, 1234.5F);
    assert_string_equal(writer.buffer.data, "0.25,1234.5");
    hx_buffer_free(&writer.buffer);
    hearth_options_free(options);
    setlocale(LC_NUMERIC, "C");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_parse_to_their_limits),        cmocka_unit_test(other_text_is_no_number),
        cmocka_unit_test(doubles_round_correctly_at_any_length), cmocka_unit_test(parsing_agrees_with_strtod),
        cmocka_unit_test(numbers_are_spelled_as_in_python),      cmocka_unit_test(formatted_numbers_read_back),
        cmocka_unit_test(byte_counts_take_the_nearest_unit),     cmocka_unit_test(a_decimal_comma_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
