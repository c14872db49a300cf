/* A text as an editor may have saved it, as JSON, as options and as a number. */
#include <math.h>

#include "base/json_writer.h"
#include "base/number.h"
#include "base/saved_text.h"
#include "fuzzer.h"

static bool are_equal(const hx_json *a, const hx_json *b) {
    bool is_finite = a->kind != HX_JSON_NUMBER || hx_parse_double(a->text, &(double){0});
    bool are = (a->kind == b->kind || !is_finite) && a->count == b->count && hx_string_equal(a->key, b->key) &&
               hx_string_equal(a->text, b->text);
    for (size_t i = 0; are && i < a->count; i++)
        are = are_equal(&a->items[i], &b->items[i]);
    return are;
}

static void check_values(const hx_json *value) {
    double number, again;
    CHECK(hx_is_utf8(value->key) && hx_is_utf8(value->text));
    hx_json_int(value, &(int64_t){0});
    if (hx_json_double(value, &number) && isfinite(number))
        CHECK(hx_parse_double(hx_string_of(hx_format_double(number).text), &again) && again == number);
    for (size_t i = 0; i < value->count; i++)
        check_values(&value->items[i]);
}

static bool read_json(const fuzz_input *input, hx_string text) {
    const hx_json *root = parsed(input, text);
    hx_json_reader reader;
    hx_json_reader_start(&reader, text.data, text.size);
    hx_json_skip(&reader, hx_json_next(&reader));
    CHECK(succeeds(hx_json_reader_finish(&reader)) == (root != NULL));
    if (!root)
        return false;
    check_values(root);
    hx_json_writer writer = {0};
    hx_json_put_tree(&writer, NULL, root);
    const hx_json *again = parsed(input, (hx_string){writer.buffer.data, writer.buffer.size});
    CHECK(again && are_equal(root, again));
    hx_buffer_free(&writer.buffer);
    return true;
}

static void set_options(const char *json) {
    hearth_options *options;
    CHECK(succeeds(hearth_options_create(&options)));
    succeeds(hearth_options_set_json(options, json));
    hearth_options_free(options);
}

static bool run(const fuzz_input *input) {
    hx_string bytes = input->count ? input->files[0].content : hx_string_of("");
    hx_buffer text = {0};
    hx_buffer_append(&text, bytes.data, bytes.size);
    bool is_text = succeeds(hx_saved_text_decode(&text));
    hx_string decoded = {hx_buffer_text(&text), text.size};
    CHECK(!is_text || hx_is_utf8(decoded));
    bool is_sound = read_json(input, bytes) || (is_text && read_json(input, decoded));
    set_options(decoded.data);
    hx_buffer_free(&text);
    return is_sound;
}

const fuzzer json_fuzzer = {"json", run, 500, NULL};
