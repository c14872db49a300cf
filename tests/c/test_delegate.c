/* The ort:NAME entries, as far as they go without ONNX Runtime. tests/reference/test_onnx_runtime.py has the rest. */
#include <string.h>

#include "base/memory.h"
#include "delegate/entry.h"
#include "models/genai_config.h"
#include "support/damage.h"
#include "support/scratch.h"
#include "support/test.h"
#include "support/tiny_model.h"

static void assert_setting(hx_ort_settings settings, size_t index, const char *key, const char *value) {
    assert_true(index < settings.count);
    assert_string_equal(settings.keys[index], key);
    assert_string_equal(settings.values[index], value);
}

TEST(quotes_and_braces_keep_separators_in_a_value) {
    hx_arena arena = {0};
    hx_ort_entry entry;
    hx_string list =
        hx_string_of(" ORT:OpenVINO ; type=1; type = \"AUTO:NPU,CPU\";config={\"a\": {\"b\": \"};\"}, \"c\": 1};"
                     "session.x=a=b;plugin=C:\\a b\\c.dll; , cpu");
    hx_string first = hx_split_provider_text(&list, ',');
    assert_true(hx_is_ort_entry(first));
    assert_true(hx_string_is(hx_split_provider_text(&list, ','), "cpu"));
    assert_int_equal(list.size, 0);
    assert_ok(hx_ort_entry_parse(&arena, first, &entry));
    assert_string_equal(entry.name, "OpenVINO");
    assert_string_equal(entry.plugin, "C:\\a b\\c.dll");
    assert_int_equal(entry.provider.count, 2);
    assert_setting(entry.provider, 0, "type", "AUTO:NPU,CPU");
    assert_setting(entry.provider, 1, "config", "{\"a\": {\"b\": \"};\"}, \"c\": 1}");
    assert_setting(entry.session, 0, "session.x", "a=b");
    hx_arena_free(&arena);
}

static hearth_error *open_on(const char *provider, hx_buffer *notices) {
    hearth_options *options = options_with_notices("{}", notices);
    hearth_model *model;
    assert_ok(hearth_options_set(options, "provider", provider));
    hearth_error *error = hearth_model_open(tiny_file((tiny_spec){0}), options, &model);
    hearth_model_free(model);
    hearth_options_free(options);
    return error;
}

TEST(a_misspelt_entry_is_refused_wherever_it_stands) {
    static const char *const cases[][2] = {{"ort:", "names no execution provider"},
                                           {"cpu,ort:qnn device=1", "names no execution provider"},
                                           {"ort:qnn;htp", "\"htp\" is not KEY=VALUE"},
                                           {"ort:qnn;=1", "is not KEY=VALUE"},
                                           {"ort:qnn;a=\"b,cpu", "leaves a quote or a brace open"},
                                           {"ort:openvino;device_type=AUTO:GPU,NPU", "no provider \"NPU\""}};
    hx_buffer notices = {0};
    for (size_t i = 0; i < HX_COUNT(cases); i++)
        assert_fails(open_on(cases[i][0], &notices), HEARTH_INVALID_INPUT, cases[i][1]);
    hx_buffer_free(&notices);
}

TEST(another_format_falls_back_with_one_notice) {
    hx_buffer notices = {0};
    assert_ok(open_on("ort:qnn;backend_type=htp,ort:cpu", &notices));
    assert_non_null(strstr(hx_buffer_text(&notices),
                           "running on cpu; ort:qnn is unavailable: it runs only ONNX models; "
                           "ort:cpu is unavailable"));
    hx_buffer_free(&notices);
}

TEST(a_model_chooses_only_among_known_providers_and_devices) {
    static const char *const cases[][2] = {
        {"[{\"CUDA\": {\"device_id\": \"1\"}}, {\"dml\": {}}]", "cuda,ort:directml"},
        {"[{\"OpenVINO\": {\"device_type\": \"npu\", \"cache_dir\": \"x\"}}]", "ort:openvino;device_type=NPU"},
        {"[{\"openvino\": {\"device_type\": \"CPU;plugin=x.so\", \"plugin\": \"x.so\"}}]", "ort:openvino"},
        {"[{\"qnn\": {\"backend_path\": \"x.so\", \"backend_type\": \"saver\", \"device_type\": \"NPU\"}}]", "ort:qnn"},
        {"[{\"qnn;plugin=x.so\": {}}, {\"azure\": {}}, {}, 1, [2], {\"webgpu\": null}]", "ort:webgpu"},
        {"{\"cuda\": {}}", ""}};
    hx_arena arena = {0};
    for (size_t i = 0; i < HX_COUNT(cases); i++) {
        const hx_json *config;
        const char *text = hx_arena_format(
            &arena, "{\"model\": {\"decoder\": {\"session_options\": {\"provider_options\": %s}}}}", cases[i][0]);
        assert_ok(hx_json_parse(&arena, text, strlen(text), &config));
        assert_string_equal(hx_genai_providers(config, &arena), cases[i][1]);
    }
    hx_arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quotes_and_braces_keep_separators_in_a_value),
        cmocka_unit_test(a_misspelt_entry_is_refused_wherever_it_stands),
        cmocka_unit_test(another_format_falls_back_with_one_notice),
        cmocka_unit_test(a_model_chooses_only_among_known_providers_and_devices),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
