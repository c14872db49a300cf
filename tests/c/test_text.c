/* Strings, buffers, UTF-8 and error messages. */
#include <string.h>
#include <utf8proc.h>

#include "base/memory.h"
#include "base/utf8.h"
#include "support/test.h"

#define BAD "\xEF\xBF\xBD"

TEST(strings_compare_split_and_trim) {
    hx_string rest = hx_string_of(" a ,,b");
    assert_true(hx_string_is(hx_string_trim(hx_string_split(&rest, ',')), "a"));
    assert_true(hx_string_is(hx_string_split(&rest, ','), ""));
    assert_true(hx_string_is(hx_string_split(&rest, ','), "b"));
    assert_int_equal(rest.size, 0);
    assert_true(hx_string_equal((hx_string){NULL, 0}, hx_string_of("")));
    assert_true(hx_string_equal_any_case(hx_string_of("q4_0"), hx_string_of("Q4_0")));
    assert_false(hx_string_equal_any_case(hx_string_of("["), hx_string_of("{")));
    assert_false(hx_string_starts_with((hx_string){"abc", 2}, "abc"));
    assert_true(hx_string_ends_with((hx_string){"abc", 2}, "ab"));
    assert_int_equal(hx_edit_distance("kitten", "sitting"), 3);
    assert_int_equal(hx_edit_distance("", "abc"), 3);
}

TEST(finding_agrees_with_memmem) {
    static char text[3000], needle[400];
    uint64_t seed = 1;
    for (size_t round = 0; round < 3000; round++) {
        /* Long runs of one letter make near matches everywhere, which is the slow case. */
        size_t rarity = round % 2 ? 2 : 200, size = random_below(&seed, sizeof text);
        size_t needle_size = random_below(&seed, round % 2 ? 12 : sizeof needle);
        for (size_t i = 0; i < size; i++)
            text[i] = random_below(&seed, rarity) ? 'a' : '\xFF';
        for (size_t i = 0; i < needle_size; i++)
            needle[i] = random_below(&seed, rarity) ? 'a' : '\xFF';
        size_t expected = SIZE_MAX;
        for (size_t at = 0; at + needle_size <= size && expected == SIZE_MAX; at++)
            expected = memcmp(text + at, needle, needle_size) == 0 ? at : SIZE_MAX;
        assert_int_equal(hx_string_find((hx_string){text, size}, (hx_string){needle, needle_size}), expected);
    }
}

TEST(a_buffer_ends_in_nul_and_remembers_failure) {
    hx_buffer buffer = {0};
    assert_string_equal(hx_buffer_text(&buffer), "");
    for (int width = 250; width < 260; width++) {
        hx_buffer_cut(&buffer, 0);
        hx_buffer_format(&buffer, "%0*d", width, 7);
        assert_int_equal(buffer.size, width);
        assert_string_equal(buffer.data + width - 2, "07");
    }
    hx_buffer_cut(&buffer, 2);
    assert_false(hx_buffer_reserve(&buffer, SIZE_MAX));
    hx_buffer_append_text(&buffer, "lost");
    assert_string_equal(buffer.data, "00");
    char *text;
    size_t size;
    assert_fails(hx_buffer_take(&buffer, &text, &size), HEARTH_OUT_OF_MEMORY, "memory");
    assert_null(text);
    assert_ok(hx_buffer_take(&buffer, &text, NULL));
    assert_string_equal(text, "");
    hearth_free(text);
}

TEST(every_character_encodes_as_in_utf8proc_and_comes_back) {
    for (uint32_t code_point = 0, decoded; code_point <= 0x10FFFF; code_point += code_point == 0xD7FF ? 0x801 : 1) {
        char bytes[4];
        uint8_t expected[4];
        size_t size = hx_utf8_encode(code_point, bytes);
        assert_int_equal(size, utf8proc_encode_char((int32_t)code_point, expected));
        assert_memory_equal(bytes, expected, size);
        assert_int_equal(hx_utf8_decode(bytes, size, &decoded), size);
        assert_int_equal(decoded, code_point);
        assert_int_equal(hx_utf8_unfinished_size(bytes, size), 0);
        assert_int_equal(hx_utf8_unfinished_size(bytes, size - 1), size - 1);
    }
}

TEST(validity_agrees_with_utf8proc) {
    static const uint8_t tails[] = {0x7F, 0x80, 0xBF, 0xC0};
    for (unsigned i = 0; i < 1 << 20; i++) {
        uint8_t bytes[] = {(uint8_t)i, (uint8_t)(i >> 8), tails[i >> 16 & 3], tails[i >> 18]};
        int32_t expected;
        uint32_t code_point;
        utf8proc_ssize_t size = utf8proc_iterate(bytes, 4, &expected);
        assert_int_equal(hx_utf8_decode((const char *)bytes, 4, &code_point), HX_MAX(size, 0));
    }
}

/* The right-hand sides are Python's bytes.decode(errors="replace"). */
TEST(each_maximal_invalid_part_becomes_one_replacement) {
    static const char *const cases[][2] = {
        {"a\xF1\x80\x80\xE1\x80\xC2z\x80y\x80\xBFx", "a" BAD BAD BAD "z" BAD "y" BAD BAD "x"},
        {"\xC0\xAF\xE0\x80\xBF", BAD BAD BAD BAD BAD},
        {"\xED\xA0\x80", BAD BAD BAD},
        {"\xF4\x91\x92\x93\xFF", BAD BAD BAD BAD BAD},
        {"more than eight \xE2\x82", "more than eight " BAD},
    };
    for (size_t i = 0; i < HX_COUNT(cases); i++) {
        hx_buffer out = {0};
        hx_utf8_append_lossy(&out, cases[i][0], strlen(cases[i][0]));
        assert_string_equal(out.data, cases[i][1]);
        hx_buffer_free(&out);
    }
    assert_int_equal(hx_utf8_unfinished_size("a\xED\xA0", 3), 0);
}

TEST(errors_gather_context_and_are_safe_to_show) {
    hearth_error *error = hx_error(HEARTH_INVALID_INPUT, "bad %s", "\x1B[2J\n\xFF\xC2\x9B%s é");
    error = hx_error_as(hx_error_context(error, "line %d", 3), HEARTH_DAMAGED);
    assert_string_equal(hearth_error_message(error), "line 3: bad " BAD "[2J " BAD BAD "%s é");
    assert_string_equal(hearth_error_code(error), "damaged");
    hearth_error_free(error);

    assert_fails(hx_error_as(hx_no_memory(), HEARTH_DAMAGED), HEARTH_OUT_OF_MEMORY, "out of memory");
    assert_null(hx_error_as(hx_error_context(NULL, "unused"), HEARTH_DAMAGED));
    assert_int_equal(hearth_error_status(NULL), HEARTH_OK);
    assert_string_equal(hearth_error_code(NULL), "ok");
    assert_string_equal(hearth_error_message(NULL), "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(strings_compare_split_and_trim),
        cmocka_unit_test(finding_agrees_with_memmem),
        cmocka_unit_test(a_buffer_ends_in_nul_and_remembers_failure),
        cmocka_unit_test(every_character_encodes_as_in_utf8proc_and_comes_back),
        cmocka_unit_test(validity_agrees_with_utf8proc),
        cmocka_unit_test(each_maximal_invalid_part_becomes_one_replacement),
        cmocka_unit_test(errors_gather_context_and_are_safe_to_show),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
