/* Sequences with different adapters share steps, and never keys and values. */
#include <stdio.h>
#include <string.h>

#include "api/model.h"
#include "support/damage.h"
#include "support/scratch.h"
#include "support/test.h"
#include "support/tiny_adapter.h"
#include "support/tiny_model.h"

enum { LENGTH = 100, CHOICES = 3, SEQUENCES = 2 * CHOICES, ROW_BYTES = TINY_VOCABULARY * sizeof(float) };
static const char *const names[CHOICES] = {"none", "a", "b"};
static const char *base, *paths[CHOICES];
static int32_t tokens[LENGTH];
static float *alone[CHOICES]; /* each from a model that has no other adapter */

static hearth_model *open_with(const char *a, const char *b, const char *more) {
    char json[1000];
    snprintf(json, sizeof json, "{\"adapter\": {\"a\": \"%s\", \"b\": \"%s\"}, %s}", a, b, more);
    return open_model_with(base, json);
}

static int set_up(__attribute__((unused)) void **state) {
    uint64_t seed = 1;
    base = tiny_file((tiny_spec){.type = HX_Q4_0});
    random_tokens(&seed, tokens, LENGTH);
    for (size_t i = 0; i < CHOICES; i++) {
        char json[500] = "{}";
        if (i) {
            gguf_builder builder = tiny_adapter(i, i == 1 ? 3 : 40);
            paths[i] = gguf_save(&builder, scratch_folder(), "adapter.gguf");
            snprintf(json, sizeof json, "{\"adapter\": [\"x=%s\"], \"use_adapter\": \"x\", \"threads\": 1}", paths[i]);
        }
        hearth_model *model = open_model_with(base, json);
        alone[i] = all_logits(model, tokens, LENGTH);
        hearth_model_free(model);
        for (size_t other = 0; other < i; other++)
            assert_memory_not_equal(alone[i], alone[other], ROW_BYTES);
    }
    return 0;
}

static int tear_down(__attribute__((unused)) void **state) {
    for (size_t i = 0; i < CHOICES; i++)
        hx_free(alone[i]);
    return 0;
}

/* A prompt of each sequence's own length, then token by token, all in the same steps. */
static void run_together(hearth_model *model) {
    static float logits[SEQUENCES][TINY_VOCABULARY];
    hx_sequence *sequences = hx_alloc(SEQUENCES, sizeof *sequences);
    hx_request *requests = hx_alloc(SEQUENCES, sizeof *requests);
    assert_true(sequences && requests);
    for (size_t step = 0; step < 4; step++) {
        for (size_t i = 0; i < SEQUENCES; i++) {
            size_t count = 5 + 17 * i + step;
            sequences[i].is_shared = true;
            requests[i] = (hx_request){
                &sequences[i],     tokens, count, count, count - 1, logits[i], .adapter = (uint32_t)(i % CHOICES),
                .is_prompt = !step};
        }
        assert_ok(hx_tier_compute_all(model->tier, requests, SEQUENCES));
        for (size_t i = 0; i < SEQUENCES; i++)
            assert_memory_equal(logits[i], alone[i % CHOICES] + requests[i].first_wanted * TINY_VOCABULARY, ROW_BYTES);
    }
    for (size_t i = 0; i < SEQUENCES; i++)
        hx_tier_release(model->tier, &sequences[i]);
    hx_free(sequences);
    hx_free(requests);
}

TEST(a_mixed_batch_has_the_bits_of_each_alone) {
    static const char *const settings[] = {"\"threads\": 1", "\"threads\": 3, \"prefill_chunk\": 1000",
                                           "\"threads\": 2, \"prefill_chunk\": 7"};
    for (size_t i = 0; i < HX_COUNT(settings); i++) {
        hearth_model *model = open_with(paths[1], paths[2], settings[i]);
        run_together(model);
        hearth_model_free(model);
    }
}

/* Checks the logits after the prompt, and returns how much of it was cached. */
static size_t ask(hearth_model *model, const char *name, const float *expected) {
    char json[100];
    snprintf(json, sizeof json, "{\"use_adapter\": \"%s\"}", name);
    hearth_generator *generator = generator_with(model, json);
    const float *logits;
    assert_ok(hearth_generator_append(generator, tokens, LENGTH));
    assert_ok(hearth_generator_logits(generator, &logits, NULL));
    assert_memory_equal(logits, expected + (size_t)(LENGTH - 1) * TINY_VOCABULARY, ROW_BYTES);
    hearth_result result = {.size = sizeof result};
    hearth_generator_result(generator, &result);
    hearth_generator_free(generator);
    return result.cached_tokens;
}

TEST(a_prefix_serves_its_own_adapter_only) {
    hearth_model *model = open_with(paths[1], paths[2], "\"use_adapter\": \"b\"");
    for (size_t i = 0; i < SEQUENCES; i++)
        assert_int_equal(ask(model, names[i % CHOICES], alone[i % CHOICES]) > 0, i >= CHOICES);
    hearth_model_free(model);
}

TEST(so_does_one_on_disk_when_names_change_hands) {
    char settings[500];
    snprintf(settings, sizeof settings, "\"prompt_cache\": \"%s\"", scratch_folder());
    gguf_builder builder = tiny_adapter(77, 3);
    const char *retrained = gguf_save(&builder, scratch_folder(), "adapter.gguf");
    hearth_model *model = open_with(retrained, paths[2], settings);
    hearth_generator *generator = generator_with(model, "{\"use_adapter\": \"a\"}");
    assert_ok(hearth_generator_append(generator, tokens, LENGTH));
    assert_ok(hearth_generator_next(generator, NULL));
    hearth_generator_free(generator);
    hearth_model_free(model);
    for (size_t start = 0; start < 2; start++) {
        model = open_with(paths[1], paths[2], settings);
        for (size_t i = 0; i < CHOICES; i++)
            assert_int_equal(ask(model, names[i], alone[i]) > 0, start);
        hearth_model_free(model);
    }
    model = open_with(paths[2], paths[1], settings);
    assert_int_equal(ask(model, "a", alone[2]), 0);
    hearth_model_free(model);
}

static bool ignore_logits(__attribute__((unused)) size_t position, __attribute__((unused)) const float *logits,
                          __attribute__((unused)) size_t count, __attribute__((unused)) void *user) {
    return true;
}

static void runs_or_is_refused(hx_string damaged) {
    static const char *folder;
    folder = folder ? folder : scratch_folder();
    char json[500];
    snprintf(json, sizeof json, "{\"adapter\": {\"a\": \"%s\"}, \"use_adapter\": \"a\", \"threads\": 1}",
             scratch_file(folder, "adapter.gguf", damaged.data, damaged.size));
    hearth_options *options = options_from(json);
    hearth_model *model;
    hearth_error *error = hearth_model_open(base, options, &model);
    if (error)
        assert_non_null(strstr(hearth_error_message(error), "adapter a: "));
    else
        assert_ok(hearth_score(model, tokens, 2, NULL, ignore_logits, NULL));
    hearth_error_free(error);
    hearth_model_free(model);
    hearth_options_free(options);
}

TEST(a_damaged_adapter) {
    gguf_builder builder = tiny_adapter(1, 1);
    hx_buffer file = gguf_finish(&builder);
    for_each_mutation((hx_string){file.data, file.size}, 300, 200, runs_or_is_refused);
    hx_buffer_free(&file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mixed_batch_has_the_bits_of_each_alone),
        cmocka_unit_test(a_prefix_serves_its_own_adapter_only),
        cmocka_unit_test(so_does_one_on_disk_when_names_change_hands),
        cmocka_unit_test(a_damaged_adapter),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
