#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/options.h"
#include "support/test.h"

static hearth_options *options_of(const char *json) {
    hearth_options *options;
    assert_ok(hearth_options_create(&options));
    assert_ok(hearth_options_set_json(options, json));
    return options;
}

TEST(an_empty_set_gives_the_defaults) {
    size_t count = 1;
    assert_int_equal(hx_option_uint(NULL, HX_OPTION_THREADS), 0);
    assert_int_equal(hx_option_uint(NULL, HX_OPTION_PREFILL_CHUNK), 256);
    assert_int_equal(hx_option_uint(NULL, HX_OPTION_TOP_K), 50);
    assert_true(hx_option_number(NULL, HX_OPTION_TEMPERATURE) == 1);
    assert_true(hx_option_bool(NULL, HX_OPTION_MMAP));
    assert_false(hx_option_bool(NULL, HX_OPTION_DO_SAMPLE));
    assert_true(hx_option_is(NULL, HX_OPTION_KV_TYPE, "f16"));
    assert_string_equal(hx_option_text(NULL, HX_OPTION_PROVIDER), "auto");
    assert_null(hx_option_text(NULL, HX_OPTION_PACK_CACHE));
    assert_null(hx_option_list(NULL, HX_OPTION_STOP, &count));
    assert_int_equal(count, 0);
}

/* A default in words is either no value at all, or the value that an empty set gives. */
TEST(the_table_tells_the_truth) {
    hearth_options *options = options_of("{}");
    for (hx_option option = 0; option < HX_OPTION_COUNT; option++) {
        const hearth_option_info *info = hearth_option_at(option);
        assert_true(*info->type && *info->default_value && *info->help);
        assert_int_equal(info->scope, option < HX_OPTION_DO_SAMPLE ? HEARTH_SCOPE_MODEL : HEARTH_SCOPE_CALL);
        bool takes_any_text = strcmp(info->type, "text") == 0 || strcmp(info->type, "json") == 0;
        if (strcmp(info->type, "path") == 0 || strcmp(info->type, "list") == 0 ||
            (takes_any_text && !hx_option_text(NULL, option)))
            continue;
        hearth_error *error = hearth_options_set(options, info->name, info->default_value);
        assert_int_equal(hx_option_is_set(options, option), !error);
        assert_int_equal(hx_option_uint(NULL, option), error ? 0 : hx_option_uint(options, option));
        assert_true(hx_option_number(NULL, option) == hx_option_number(options, option));
        assert_true(
            hx_string_equal(hx_string_of(hx_option_text(NULL, option)), hx_string_of(hx_option_text(options, option))));
        hearth_error_free(error);
    }
    assert_null(hearth_option_at(HX_OPTION_COUNT));
    hearth_options_free(options);
}

TEST(values_are_read_from_text) {
    static const struct {
        hx_option option;
        const char *text;
        uint64_t value;
    } cases[] = {
        {HX_OPTION_MEMORY, "4GiB", 4294967296},
        {HX_OPTION_MEMORY, "512MB", 512000000},
        {HX_OPTION_MEMORY, "1.5G", 1610612736},
        {HX_OPTION_MEMORY, "2 kib", 2048},
        {HX_OPTION_MEMORY, "1e9", 1000000000},
        {HX_OPTION_MEMORY, "7B", 7},
        {HX_OPTION_MEMORY, "4.1GB", 4100000000},
        {HX_OPTION_SEED, "18446744073709551615", UINT64_MAX},
        {HX_OPTION_THREADS, "1024", 1024},
        {HX_OPTION_TOP_K, "0", 0},
        {HX_OPTION_TOP_K, "40.0", 40},
        {HX_OPTION_MMAP, "False", 0},
        {HX_OPTION_TRUNCATE, "1", 1},
    };
    hearth_options *options = options_of("{}");
    for (size_t i = 0; i < HX_COUNT(cases); i++) {
        assert_ok(hearth_options_set(options, hx_option_name(cases[i].option), cases[i].text));
        assert_int_equal(hx_option_uint(options, cases[i].option), cases[i].value);
    }
    assert_ok(hearth_options_set(options, "quantize", "q8_0"));
    assert_string_equal(hx_option_text(options, HX_OPTION_QUANTIZE), "Q8_0");
    assert_ok(hearth_options_set(options, "pack_cache", ""));
    assert_true(hx_option_is_set(options, HX_OPTION_PACK_CACHE));
    assert_null(hx_option_text(options, HX_OPTION_PACK_CACHE));
    assert_ok(hearth_options_set(options, "top_k", NULL));
    assert_int_equal(hx_option_uint(options, HX_OPTION_TOP_K), 50);
    hearth_options_free(options);
}

TEST(a_refusal_names_the_option_the_value_and_the_range) {
    static const char *const cases[][3] = {
        {"top_p", "1.5", "top_p cannot be \"1.5\"; it takes a finite number, 0 to 1"},
        {"temperature", "nan", "\"nan\""},
        {"temperature", "1e999", "finite"},
        {"temperature", "-0.1", "0 or more"},
        {"repetition_penalty", "0", "above 0"},
        {"threads", "0", "1 to 1024"},
        {"threads", "1025", "1 to 1024"},
        {"threads", "", "an integer"},
        {"top_k", "-1", "0 or more"},
        {"top_k", "1.5", "an integer"},
        {"max_tokens", "99999999999999999999", "as large as"},
        {"seed", "18446744073709551616", "18446744073709551615"},
        {"memory", "4 parsecs", "such as 4GiB"},
        {"memory", "GiB", "4GiB"},
        {"memory", "0", "4GiB"},
        {"memory", "-1G", "4GiB"},
        {"memory", "1e30", "4GiB"},
        {"quantize", "Q4", "one of none, Q4_0, Q8_0"},
        {"mmap", "maybe", "true, false"},
        {"stop", "", "not empty"},
        {"stop", "\xE2\x82", "UTF-8"},
        {"provider", "", "not empty"},
        {"temprature", "1", "unknown option \"temprature\"; did you mean \"temperature\"?"},
        {"top-k", "1", "\"top_k\""},
        {NULL, "1", "NULL"},
    };
    hearth_options *options = options_of("{}");
    for (size_t i = 0; i < HX_COUNT(cases); i++)
        assert_fails(hearth_options_set(options, cases[i][0], cases[i][1]), HEARTH_INVALID_INPUT, cases[i][2]);
    for (hx_option option = 0; option < HX_OPTION_COUNT; option++)
        assert_false(hx_option_is_set(options, option));
    hearth_options_free(options);
}

TEST(json_sets_all_or_nothing) {
    static const char *const cases[][2] = {
        {"{\"top_k\": 2, \"top_p\": NaN}", "top_p cannot be \"NaN\""},
        {"{\"top_k\": \"2\"}", "cannot be the string \"2\""},
        {"{\"mmap\": 0}", "cannot be the number 0"},
        {"{\"stop\": [\"b\", null]}", "cannot be null"},
        {"{\"top_k\": [2]}", "cannot be an array"},
        {"{\"tokenizer\": \"a\\u0000b\"}", "a path"},
        {"{\"top_k\\u0000\": 2}", "unknown option"},
        {"[]", "JSON object"},
        {"{\"top_k\": 2", "invalid JSON"},
    };
    hearth_options *options = options_of("{\"top_k\": 1, \"memory\": 1024, \"seed\": 18446744073709551615}");
    for (size_t i = 0; i < HX_COUNT(cases); i++)
        assert_fails(hearth_options_set_json(options, cases[i][0]), HEARTH_INVALID_INPUT, cases[i][1]);
    assert_int_equal(hx_option_uint(options, HX_OPTION_TOP_K), 1);
    assert_int_equal(hx_option_uint(options, HX_OPTION_MEMORY), 1024);
    assert_int_equal(hx_option_uint(options, HX_OPTION_SEED), UINT64_MAX);
    assert_ok(hearth_options_set_json(options, "{\"top_k\": null, \"memory\": \"2K\"}"));
    assert_false(hx_option_is_set(options, HX_OPTION_TOP_K));
    assert_int_equal(hx_option_uint(options, HX_OPTION_MEMORY), 2048);
    hearth_options_free(options);
}

TEST(a_list_grows_from_text_and_is_replaced_by_json) {
    hearth_options *options = options_of("{\"stop\": \"a\"}"), *empty = options_of("{\"stop\": []}");
    size_t count;
    assert_ok(hearth_options_set(options, "stop", "b,c"));
    assert_string_equal(hx_option_list(options, HX_OPTION_STOP, &count)[1].data, "b,c");
    assert_int_equal(count, 2);
    assert_ok(hearth_options_set_json(options, "{\"stop\": [\"d\"]}"));
    assert_string_equal(hx_option_list(options, HX_OPTION_STOP, &count)[0].data, "d");
    assert_int_equal(count, 1);
    assert_ok(hx_options_overlay(options, empty));
    hx_option_list(options, HX_OPTION_STOP, &count);
    assert_int_equal(count, 0);
    hearth_options_free(options);
    hearth_options_free(empty);
}

static void remember(const char *message, void *heard) {
    snprintf(heard, 32, "%s", message);
}

TEST(an_overlay_owns_its_copies_and_carries_the_callback) {
    char heard[32] = "";
    hearth_options *under = options_of("{\"top_k\": 1, \"top_p\": 0.5}"), *copy;
    hearth_options *over = options_of("{\"top_k\": 2, \"tokenizer\": \"t.json\"}");
    hearth_options_on_notice(over, remember, heard);
    assert_ok(hx_options_copy(under, &copy));
    assert_ok(hx_options_overlay(copy, over));
    assert_ok(hx_options_overlay(copy, NULL));
    hearth_options_free(over);
    assert_ok(hearth_options_set_json(copy, "{\"seed\": 1}"));
    assert_int_equal(hx_option_uint(under, HX_OPTION_TOP_K), 1);
    assert_int_equal(hx_option_uint(copy, HX_OPTION_TOP_K), 2);
    assert_true(hx_option_number(copy, HX_OPTION_TOP_P) == 0.5);
    assert_string_equal(hx_option_text(copy, HX_OPTION_TOKENIZER), "t.json");
    hx_notice(copy, "two\n%s", "lines");
    hx_notice(under, "unheard");
    assert_string_equal(heard, "two lines");
    hearth_options_free(under);
    hearth_options_free(copy);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_empty_set_gives_the_defaults),
        cmocka_unit_test(the_table_tells_the_truth),
        cmocka_unit_test(values_are_read_from_text),
        cmocka_unit_test(a_refusal_names_the_option_the_value_and_the_range),
        cmocka_unit_test(json_sets_all_or_nothing),
        cmocka_unit_test(a_list_grows_from_text_and_is_replaced_by_json),
        cmocka_unit_test(an_overlay_owns_its_copies_and_carries_the_callback),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
