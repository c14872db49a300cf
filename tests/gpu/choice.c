/* What auto chooses, and what a lost device does to a caller. It needs the CUDA stand-in and lavapipe as the drivers.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/drivers.h"
#include "support/test.h"
#include "support/tiny_model.h"

static bool has_card;

/* The linker puts it in place of hx_may_gain_from_gpu, so that a tiny model counts as a large one. */
bool pretend_gain(uint64_t weight_bytes);
bool pretend_gain(uint64_t weight_bytes) {
    return has_card && weight_bytes;
}

/* `words` are in the one notice, or empty if there is to be none. */
static void assert_auto(const char *stand_in, const char *more, const char *provider, const char *words) {
    hx_buffer notices = {0};
    hearth_options *options = options_with_notices(more, &notices);
    hearth_model *model;
    hearth_result result = {.size = sizeof result};
    setenv("HEARTH_STAND_IN", stand_in, true);
    assert_ok(hearth_model_open(tiny_file((tiny_spec){0}), options, &model));
    hearth_generator *generator = generator_with(model, "{}");
    hearth_generator_result(generator, &result);
    assert_string_equal(result.provider, provider);
    assert_non_null(strstr(hx_buffer_text(&notices), words));
    assert_true(*words ? strchr(hx_buffer_text(&notices), '\n') == notices.data + notices.size - 1 : !notices.size);
    hearth_generator_free(generator);
    hearth_model_free(model);
    hearth_options_free(options);
    hx_buffer_free(&notices);
}

TEST(auto_takes_only_a_discrete_gpu_that_works) {
    has_card = false;
    assert_auto("", "{}", "cpu", "");
    has_card = true;
    assert_auto("", "{}", "cuda", "running on cuda (Stand-in 0)");
    assert_auto("integrated", "{}", "cpu", "");
    assert_auto("no-device", "{}", "cpu", "");
    assert_auto("wrong", "{\"require_provider\": true}", "cpu", "failed its self-check: its rms_norm gave");
    assert_auto("memory=100000", "{}", "cpu", "cuda is unavailable: the model needs");
}

TEST(a_lost_device_fails_each_call_and_spoils_no_handle) {
    for (int submissions = 2; submissions <= 6; submissions++) {
        char settings[64];
        snprintf(settings, sizeof settings, "integrated lost-after=%d", submissions);
        setenv("HEARTH_STAND_IN", settings, true);
        hearth_model *model =
            open_model_with(tiny_file((tiny_spec){0}), "{\"provider\": \"cuda\", \"draft\": \"none\"}");
        hearth_generator *generator = generator_with(model, "{\"ignore_eos\": true}");
        hearth_error *error = hearth_generator_append(generator, (int32_t[]){5, 6}, 2);
        while (!error)
            error = hearth_generator_next(generator, NULL);
        assert_fails(error, HEARTH_DEVICE, "Stand-in 0 was lost (cuStreamSynchronize failed");
        assert_fails(hearth_generator_next(generator, NULL), HEARTH_DEVICE, "open the model again");
        hearth_generator_free(generator);
        hearth_generator *another = generator_with(model, "{}");
        assert_ok(hearth_generator_append(another, (int32_t[]){7}, 1));
        assert_fails(hearth_generator_next(another, NULL), HEARTH_DEVICE, "was lost");
        hearth_model_free(model);
        hearth_generator_free(another);
    }
}

static hearth_error *feed(hearth_model *model, size_t count) {
    static int32_t tokens[1000];
    hearth_generator *generator = generator_with(model, "{}");
    hearth_error *error = hearth_generator_append(generator, tokens, count);
    error = error ? error : hearth_generator_next(generator, NULL);
    hearth_generator_free(generator);
    return error;
}

TEST(a_device_that_refuses_memory_says_whether_it_is_lost_or_full) {
    const char *cases[][3] = {{"", "lost-after=0", "was lost"},
                              {"integrated", "integrated lost-after=0", "was lost"},
                              {"", "memory=1", "cuda has no memory left for the KV cache"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        setenv("HEARTH_STAND_IN", cases[i][0], true);
        hearth_model *model = open_model_with(tiny_file((tiny_spec){0}), "{\"provider\": \"cuda\"}");
        setenv("HEARTH_STAND_IN", cases[i][1], true);
        for (size_t count = 2; count < 1000; count *= 20)
            assert_fails(feed(model, count), i < 2 ? HEARTH_DEVICE : HEARTH_OUT_OF_MEMORY, cases[i][2]);
        hearth_model_free(model);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(auto_takes_only_a_discrete_gpu_that_works),
        cmocka_unit_test(a_lost_device_fails_each_call_and_spoils_no_handle),
        cmocka_unit_test(a_device_that_refuses_memory_says_whether_it_is_lost_or_full),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
