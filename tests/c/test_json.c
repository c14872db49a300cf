#include <math.h>
#include <string.h>

#include "base/json_writer.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "support/damage.h"
#include "support/scratch.h"
#include "support/system.h"
#include "support/test.h"

static const char sample[] =
    "{\"a\\n\": [1, -2.5e+3, true, false, null, [], {}],\r\n\t\"é\": {\"x\": \"\\ud83d\\ude00\\u00e9\\/\\u0000\"}}";

static hx_arena arena;

static hearth_error *parse(const char *text, const hx_json **root) {
    hx_arena_free(&arena);
    return hx_json_parse(&arena, text, strlen(text), root);
}

static const hx_json *tree_of(const char *text) {
    const hx_json *root;
    assert_ok(parse(text, &root));
    return root;
}

static hx_buffer written(const hx_json *tree) {
    hx_json_writer writer = {0};
    hx_json_put_tree(&writer, NULL, tree);
    return writer.buffer;
}

TEST(a_tree_keeps_order_and_the_spelling_of_numbers) {
    hx_buffer text = written(tree_of(sample));
    assert_string_equal(text.data, "{\"a\\n\":[1,-2.5e+3,true,false,null,[],{}],\"é\":{\"x\":\"😀é/\\u0000\"}}");
    hx_buffer_free(&text);
}

TEST(the_reader_borrows_plain_strings_and_skips_values) {
    static const char text[] = "{\"skip\": [[1, {\"a\": \"]\"}]], \"k\\ty\": \"plain\", \"unread\": [1, 2]}";
    hx_json_reader reader;
    hx_json_reader_start(&reader, text, strlen(text));
    assert_int_equal(hx_json_next(&reader), HX_JSON_OBJECT);
    hx_json_skip(&reader, hx_json_next(&reader));
    assert_int_equal(hx_json_next(&reader), HX_JSON_STRING);
    assert_true(hx_string_is(reader.key, "k\ty"));
    assert_ptr_equal(reader.text.data, strstr(text, "plain"));
    assert_ok(hx_json_reader_finish(&reader));

    hx_json_reader_start(&reader, text, strlen(text) - 1);
    assert_fails(hx_json_reader_finish(&reader), HEARTH_INVALID_INPUT, "but the text ends");
}

TEST(look_ups_chain_and_convert) {
    const hx_json *root =
        tree_of("{\"n\": 1, \"n\": 4096.0, \"gone\": 1, \"gone\": null, \"half\": 0.5, \"on\": true, \"text\": \"7\","
                "\"huge\": 1000000000000000019884624838656, \"nan\": NaN, \"low\": -Infinity}");
    int64_t integer = 0;
    double real = 0;
    assert_true(hx_json_int(hx_json_get(root, "n"), &integer));
    static const char *const others[] = {"gone", "half", "on", "text", "huge", "nan", "low", "absent"};
    for (size_t i = 0; i < HX_COUNT(others); i++)
        assert_false(hx_json_int(hx_json_get(root, others[i]), &integer));
    assert_int_equal(integer, 4096);
    assert_true(hx_json_double(hx_json_get(root, "huge"), &real) && real == 1e30);
    assert_true(hx_json_double(hx_json_get(root, "nan"), &real) && isnan(real));
    assert_true(hx_json_double(hx_json_get(root, "low"), &real) && real == -INFINITY);
    assert_true(hx_json_bool(hx_json_get(root, "on"), false));
    assert_false(hx_json_bool(hx_json_get(root, "n"), false));
    assert_null(hx_json_text(hx_json_get(hx_json_get(root, "absent"), "deeper")));
}

TEST(a_large_object_gives_the_last_of_a_name_and_so_does_a_changed_copy) {
    hx_buffer text = {0};
    hx_buffer_append_text(&text, "{\"\": null");
    for (int i = 0; i < 300; i++)
        hx_buffer_format(&text, ", \"k%d\": %d", i % 200, i);
    hx_buffer_append_text(&text, "}");
    hx_json object = *tree_of(text.data);
    assert_string_equal(hx_json_get(&object, "k7")->text.data, "207");
    assert_string_equal(hx_json_get(&object, "k150")->text.data, "150");
    assert_null(hx_json_get(&object, "k200"));
    assert_null(hx_json_get(&object, ""));
    assert_ptr_equal(hx_json_member(&object, hx_string_of("")), object.items);
    object.count = 100;
    assert_string_equal(hx_json_get(&object, "k7")->text.data, "7");
    hx_buffer_free(&text);
}

TEST(bad_syntax_is_named_with_its_place) {
    static const char *const cases[][2] = {
        {"", "line 1, column 1: expected a value, but the text ends"},
        {"{\r\n  \"é\": 1,\r\n  \"é\" 2}", "line 3, column 7: expected ':'"},
        {"[1,]", "column 4: remove the comma"},
        {"{\"a\":1,}", "remove the comma"},
        {"[1 // one\n]", "no comments"},
        {"```json\n1\n```", "Markdown"},
        {"{'a':1}", "double quotes"},
        {"[1 2]", "expected ',' or ']'"},
        {"[1}", "expected ',' or ']'"},
        {"01", "nothing after"},
        {"{} {}", "nothing after"},
        {"1.", "a digit"},
        {"1e", "a digit"},
        {"-NaN", "a digit"},
        {"+1", "a value"},
        {"True", "a value"},
        {"\"a\nb\"", "closing quote"},
        {"\"\\x\"", "backslash"},
        {"\"\\u12g4\"", "hexadecimal"},
        {"\"\\ud83d\"", "surrogate"},
        {"\"\\ude00\\ud83d\"", "surrogate"},
        {"\"\\ud83d\\u0041\"", "surrogate"},
        {"\"\xE9\"", "UTF-8"},
        {"\"\xED\xA0\x80\"", "UTF-8"},
        {"\xFF\xFE{", "UTF-16"},
    };
    for (size_t i = 0; i < HX_COUNT(cases); i++) {
        const hx_json *root;
        assert_fails(parse(cases[i][0], &root), HEARTH_INVALID_INPUT, cases[i][1]);
        assert_null(root);
    }
}

TEST(nesting_is_limited) {
    char text[2 * HX_JSON_MAX_DEPTH + 1] = {0};
    memset(text, '[', HX_JSON_MAX_DEPTH);
    memset(text + HX_JSON_MAX_DEPTH, ']', HX_JSON_MAX_DEPTH);
    const hx_json *root;
    assert_ok(parse(text, &root));
    text[HX_JSON_MAX_DEPTH] = '[';
    assert_fails(parse(text, &root), HEARTH_INVALID_INPUT, "too deeply");
}

TEST(a_file_may_have_a_mark_and_its_errors_name_it) {
    const char *folder = scratch_folder();
    const hx_json *root;
    assert_ok(
        hx_json_parse_file(&arena, scratch_text(folder, "a.json", "\xEF\xBB\xBF{\r\n\"a\": \"b\"\r\n}\r\n"), &root));
    assert_string_equal(hx_json_text(hx_json_get(root, "a")), "b");
    assert_fails(hx_json_parse_file(&arena, scratch_text(folder, "b.json", "{"), &root), HEARTH_DAMAGED,
                 "b.json: invalid");
    assert_fails(hx_json_parse_file(&arena, scratch_file(folder, "c.json", "{\0}\0", 4), &root), HEARTH_DAMAGED,
                 "UTF-16");
    assert_fails(hx_json_parse_file(&arena, scratch_path(folder, "d.json"), &root), HEARTH_NOT_FOUND, "d.json");
}

TEST(a_pipe_is_no_json_file) {
    const char *pipe = scratch_path(scratch_folder(), "pipe");
    const hx_json *root;
    make_pipe(pipe);
    assert_fails(hx_json_parse_file(&arena, pipe, &root), HEARTH_DAMAGED, "pipe");
}

TEST(the_writer_gives_valid_json_for_any_value) {
    hx_json_writer writer = {0};
    hx_json_begin_object(&writer, NULL);
    hx_json_put_string(&writer, "\"", (hx_string){"\0\x1F\n\\\xE2\x82<é", 9});
    hx_json_put_text(&writer, "", NULL);
    hx_json_begin_array(&writer, "list");
    hx_json_put_int(&writer, NULL, INT64_MIN);
    hx_json_put_uint(&writer, NULL, UINT64_MAX);
    hx_json_put_float(&writer, NULL, -INFINITY);
    hx_json_put_double(&writer, NULL, NAN);
    hx_json_put_tree(&writer, NULL, tree_of("[Infinity]"));
    hx_json_end_array(&writer);
    hx_json_put_bool(&writer, "last", false);
    hx_json_end_object(&writer);
    assert_string_equal(writer.buffer.data,
                        "{\"\\\"\":\"\\u0000\\u001f\\n\\\\\xEF\xBF\xBD<é\",\"\":null,\"list\":[-9223372036854775808,"
                        "18446744073709551615,\"-Infinity\",\"NaN\",[\"Infinity\"]],\"last\":false}");
    hx_buffer_free(&writer.buffer);
}

static void check_refused(hx_string text) {
    const hx_json *root;
    assert_fails(hx_json_parse(&arena, text.data, text.size, &root), HEARTH_INVALID_INPUT, "invalid JSON at line");
}

static void check_refused_or_stable(hx_string text) {
    const hx_json *root;
    hx_arena_free(&arena);
    hearth_error *error = hx_json_parse(&arena, text.data, text.size, &root);
    if (error) {
        assert_fails(error, HEARTH_INVALID_INPUT, "invalid JSON at line");
        return;
    }
    assert_int_equal(hx_utf8_valid_size(text.data, text.size), text.size);
    hx_buffer once = written(root), twice = written(tree_of(once.data));
    assert_string_equal(once.data, twice.data);
    hx_buffer_free(&once);
    hx_buffer_free(&twice);
}

TEST(damaged_text_is_refused_or_read_whole) {
    for_each_cut(hx_string_of(sample), check_refused);
    for_each_mutation(hx_string_of(sample), strlen(sample), 20000, check_refused_or_stable);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tree_keeps_order_and_the_spelling_of_numbers),
        cmocka_unit_test(the_reader_borrows_plain_strings_and_skips_values),
        cmocka_unit_test(look_ups_chain_and_convert),
        cmocka_unit_test(a_large_object_gives_the_last_of_a_name_and_so_does_a_changed_copy),
        cmocka_unit_test(bad_syntax_is_named_with_its_place),
        cmocka_unit_test(nesting_is_limited),
        cmocka_unit_test(a_file_may_have_a_mark_and_its_errors_name_it),
        cmocka_unit_test(a_pipe_is_no_json_file),
        cmocka_unit_test(the_writer_gives_valid_json_for_any_value),
        cmocka_unit_test(damaged_text_is_refused_or_read_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
