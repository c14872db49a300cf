/* The hub client's C API. Downloads are tested from Python, against a mock hub. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hearth_net.h"
#include "support/scratch.h"
#include "support/system.h"
#include "support/test.h"

#define COMMIT "0123456789abcdef0123456789abcdef01234567"
#define SNAPSHOT "models--acme--tiny/snapshots/" COMMIT "/"

static char silent_address[64];

static int keep_to_a_silent_server(void **state) {
    (void)state;
    snprintf(silent_address, sizeof silent_address, "http://127.0.0.1:%u", start_silent_server());
    set_variable("HF_HUB_OFFLINE", NULL);
    set_variable("TRANSFORMERS_OFFLINE", NULL);
    set_variable("OLLAMA_MODELS", "absent");
    set_variable("no_proxy", "*");
    return 0;
}

/* Lets the call go on for as many ticks as `user` counts. */
static bool count_down(const hearth_progress *progress, void *user) {
    assert_non_null(progress->name);
    return --*(int *)user > 0;
}

static hearth_hub_settings settings_with_two_variants(int *ticks) {
    const char *cache = scratch_folder();
    scratch_text(cache, "models--acme--tiny/refs/main", COMMIT);
    scratch_text(cache, SNAPSHOT "tiny-Q4_0.gguf", "four");
    scratch_text(cache, SNAPSHOT "tiny-Q8_0.gguf", "eight");
    return (hearth_hub_settings){.size = sizeof(hearth_hub_settings),
                                 .cache = cache,
                                 .endpoint = silent_address,
                                 .token = "",
                                 .on_progress = count_down,
                                 .user = ticks};
}

TEST(a_cached_model_needs_no_network) {
    int ticks = 1;
    hearth_hub_settings settings = settings_with_two_variants(&ticks);
    hearth_hub_model *model;
    assert_ok(hearth_hub_resolve("acme/tiny:q8_0", 0, &settings, &model));
    assert_string_equal(model->name, "acme/tiny:Q8_0");
    assert_string_equal(model->path, scratch_path(settings.cache, SNAPSHOT "tiny-Q8_0.gguf"));
    assert_string_equal(model->format, "gguf");
    assert_int_equal(model->bytes, 5);
    hearth_free(model);
    assert_fails(hearth_hub_resolve("acme/tiny:F16", HEARTH_HUB_NO_DOWNLOAD, &settings, &model), HEARTH_NOT_FOUND,
                 "or take acme/tiny:Q4_0, acme/tiny:Q8_0");
    assert_null(model);
    assert_int_equal(ticks, 1);
}

TEST(the_callback_cancels_a_silent_request) {
    int ticks = 3;
    hearth_hub_settings settings = settings_with_two_variants(&ticks);
    hearth_hub_model *model;
    assert_fails(hearth_hub_resolve("acme/tiny", HEARTH_HUB_UPDATE, &settings, &model), HEARTH_CANCELLED, "resumes");
    assert_null(model);
    assert_int_equal(ticks, 0);
}

static bool count_down_models(const hearth_hub_model *model, void *user) {
    return count_down(&(hearth_progress){.name = model->name}, user);
}

TEST(the_list_ends_when_asked_and_follows_a_removal) {
    int left = 1;
    hearth_hub_settings settings = settings_with_two_variants(NULL);
    assert_ok(hearth_hub_list(&settings, count_down_models, &left));
    assert_int_equal(left, 0);
    assert_ok(hearth_hub_remove("acme/tiny:Q4_0", &settings, NULL));
    left = 10;
    assert_ok(hearth_hub_list(&settings, count_down_models, &left));
    assert_int_equal(left, 9);
}

TEST(settings_and_arguments_are_checked) {
    struct {
        hearth_hub_settings settings;
        char later_fields[32];
    } newer = {.settings = settings_with_two_variants(NULL)};
    hearth_hub_settings *settings = &newer.settings;
    hearth_hub_model *model;
    settings->size = sizeof newer;
    assert_ok(hearth_hub_resolve("acme/tiny", 0, settings, &model));
    hearth_free(model);
    assert_fails(hearth_hub_resolve("acme/tiny", 1U << 20, settings, &model), HEARTH_INVALID_INPUT, "flags");
    assert_fails(hearth_hub_resolve(NULL, 0, settings, &model), HEARTH_INVALID_INPUT, "empty");
    assert_fails(hearth_hub_resolve("acme/tiny", 0, settings, NULL), HEARTH_INVALID_INPUT, "\"model\" is NULL");
    assert_fails(hearth_hub_inspect("acme/tiny", settings, NULL, "json", NULL), HEARTH_INVALID_INPUT,
                 "\"text\" is NULL");
    assert_fails(hearth_hub_remove(NULL, settings, &model), HEARTH_INVALID_INPUT, "empty");
    assert_fails(hearth_hub_list(settings, NULL, NULL), HEARTH_INVALID_INPUT, "callback");
    settings->size = 0;
    assert_fails(hearth_hub_resolve("acme/tiny", 0, settings, &model), HEARTH_INVALID_INPUT, "sizeof");
}

TEST(a_random_name_is_refused_or_means_a_cached_file) {
    static const char *const pieces[] = {"acme/tiny", "acme/tiny:", "hf.co/", "https://", "/",    "@",    ":",
                                         "..",        "%2e",        "%",      "/blob/",   "main", COMMIT, "refs/",
                                         "Q4_0",      "tiny-",      ".gguf",  "?",        "\xff", "\\"};
    hearth_hub_settings settings = settings_with_two_variants(NULL);
    const char *snapshot = scratch_path(settings.cache, SNAPSHOT "tiny-Q");
    uint64_t seed = 1;
    size_t found = 0;
    for (int round = 0; round < 5000; round++) {
        char name[512] = "";
        for (size_t count = 1 + random_below(&seed, 7), size = 0; count--;)
            size += (size_t)snprintf(name + size, sizeof name - size, "%s",
                                     pieces[random_below(&seed, sizeof pieces / sizeof *pieces)]);
        hearth_hub_model *model;
        hearth_error *error = hearth_hub_resolve(name, HEARTH_HUB_NO_DOWNLOAD, &settings, &model);
        if (error) {
            assert_true(hearth_error_status(error) == HEARTH_INVALID_INPUT ||
                        hearth_error_status(error) == HEARTH_NOT_FOUND);
        } else if (model->name) {
            assert_int_equal(strncmp(model->path, snapshot, strlen(snapshot)), 0);
            found++;
        }
        hearth_error_free(error);
        hearth_free(model);
    }
    assert_true(found > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cached_model_needs_no_network),
        cmocka_unit_test(the_callback_cancels_a_silent_request),
        cmocka_unit_test(the_list_ends_when_asked_and_follows_a_removal),
        cmocka_unit_test(settings_and_arguments_are_checked),
        cmocka_unit_test(a_random_name_is_refused_or_means_a_cached_file),
    };
    return cmocka_run_group_tests(tests, keep_to_a_silent_server, NULL);
}
