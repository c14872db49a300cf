/* Whole small models on a device, and split with the CPU. Usage: test_models cuda|vulkan */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/os/thread.h"
#include "support/scratch.h"
#include "support/test.h"
#include "support/tiny_adapter.h"
#include "support/tiny_model.h"

enum { TOKENS = 75, NEW_TOKENS = 12 };

static const char *provider;
static int32_t tokens[TOKENS];

/* `more` is members of a JSON object, each after a comma. */
static hearth_model *open_on(const char *name, const char *path, const char *more) {
    char json[1024];
    snprintf(
        json, sizeof json,
        "{\"provider\": \"%s\", \"threads\": 1, \"activations\": \"f32\", \"kv_type\": \"f32\", \"draft\": \"none\", "
        "\"ignore_eos\": true%s}",
        name, more);
    return open_model_with(path, json);
}

/* Of the first provider in the placement; -1 if it has no such count. */
static int64_t count_of(const hearth_model *model, const char *key) {
    char *json;
    hx_arena arena = {0};
    const hx_json *description;
    int64_t count = -1;
    assert_ok(hearth_model_describe(model, &json));
    assert_ok(hx_json_parse(&arena, json, strlen(json), &description));
    hx_json_int(hx_json_get(hx_json_get(description, "placement")->items, key), &count);
    hx_arena_free(&arena);
    hearth_free(json);
    return count;
}

static void assert_close(const float *got, const float *wanted, size_t count) {
    for (size_t i = 0; i < count; i++)
        assert_true(fabsf(got[i] - wanted[i]) < 1e-3F);
}

static void assert_same_logits(hearth_model *model, hearth_model *cpu) {
    float *got = all_logits(model, tokens, TOKENS), *wanted = all_logits(cpu, tokens, TOKENS);
    assert_close(got, wanted, (size_t)TOKENS * TINY_VOCABULARY);
    hx_free(got);
    hx_free(wanted);
}

static hearth_generator *answer(hearth_model *model, const char *options) {
    hearth_generator *generator = generator_with(model, options);
    assert_ok(hearth_generator_append(generator, tokens, TOKENS));
    while (!hearth_generator_is_done(generator))
        assert_ok(hearth_generator_next(generator, NULL));
    return generator;
}

/* Returns how many tokens of the prompt the model had cached. */
static size_t assert_same_answer(hearth_model *model, hearth_model *cpu, const char *options) {
    hearth_generator *got = answer(model, options), *wanted = answer(cpu, options);
    hearth_result result = {.size = sizeof result};
    size_t count;
    const int32_t *sequence = hearth_generator_sequence(wanted, 0, &count);
    assert_memory_equal(hearth_generator_sequence(got, 0, &count), sequence, count * sizeof *sequence);
    hearth_generator_result(got, &result);
    assert_string_equal(result.provider, provider);
    hearth_generator_free(got);
    hearth_generator_free(wanted);
    return result.cached_tokens;
}

/* Opens it with the least budget, in steps, that puts something on the device. */
static hearth_model *open_split(const char *path, const char *more) {
    for (size_t budget = 1 << 16;; budget += 1 << 16) {
        char options[512];
        snprintf(options, sizeof options, ", \"prefill_chunk\": 40, \"device_memory\": %zu%s", budget, more);
        hearth_model *model = open_on(provider, path, options);
        if (count_of(model, "submissions") >= 0)
            return model;
        hearth_model_free(model);
    }
}

static void check_decoder(tiny_spec spec) {
    const char *path = tiny_file(spec);
    hearth_model *cpu = open_on("cpu", path, "");
    hearth_model *models[] = {open_on(provider, path, ", \"prefill_chunk\": 40"), open_split(path, "")};
    assert_true(spec.hybrid || count_of(models[0], "nodes") == count_of(cpu, "nodes"));
    assert_true(count_of(models[1], "nodes") < count_of(cpu, "nodes"));
    for (size_t m = 0; m < HX_COUNT(models); m++) {
        assert_same_logits(models[m], cpu);
        assert_same_answer(models[m], cpu, "{\"max_tokens\": 6}");
        assert_same_answer(models[m], cpu, "{\"max_tokens\": 4, \"num_beams\": 3}"); /* which copy pages */
        hearth_model_free(models[m]);
    }
    hearth_model_free(cpu);
}

TEST(decoders_run_whole_and_split) {
    check_decoder((tiny_spec){.type = HX_Q4_0});
    check_decoder((tiny_spec){.window = 9});
    check_decoder((tiny_spec){.long_above = TOKENS + 3});
    check_decoder((tiny_spec){.hybrid = true});
}

TEST(models_can_share_the_callers_memory) {
    gguf_builder builder = tiny_builder((tiny_spec){0});
    hx_buffer file = gguf_finish(&builder);
    hearth_options *options = options_from("{\"kv_type\": \"f32\", \"require_provider\": true}");
    hearth_model *cpu = open_on("cpu", tiny_file((tiny_spec){0}), ""), *models[2];
    assert_ok(hearth_options_set(options, "provider", provider));
    for (size_t i = 0; i < HX_COUNT(models); i++)
        assert_ok(hearth_model_open_memory(file.data, file.size, options, &models[i]));
    for (size_t i = 0; i < HX_COUNT(models); i++) {
        assert_same_logits(models[i], cpu);
        hearth_model_free(models[i]);
    }
    hearth_model_free(cpu);
    hearth_options_free(options);
    hx_buffer_free(&file);
}

TEST(a_decode_step_is_one_replayed_submission_that_copies_no_weight) {
    hearth_model *model = open_on(provider, tiny_file((tiny_spec){.type = HX_Q4_0}), "");
    hearth_generator *generator = generator_with(model, "{}");
    assert_ok(hearth_generator_append(generator, tokens, 25));
    for (size_t i = 0; i < 3; i++)
        assert_ok(hearth_generator_next(generator, NULL));
    int64_t submissions = count_of(model, "submissions"), recordings = count_of(model, "recordings");
    int64_t bytes = count_of(model, "bytes_copied"), weight_bytes = count_of(model, "weight_bytes_copied");
    for (size_t i = 0; i < NEW_TOKENS; i++) /* into a new page */
        assert_ok(hearth_generator_next(generator, NULL));
    assert_int_equal(count_of(model, "submissions") - submissions, NEW_TOKENS);
    assert_int_equal(recordings, 1);
    assert_int_equal(count_of(model, "recordings"), recordings);
    assert_int_equal(count_of(model, "weight_bytes_copied"), weight_bytes);
    /* At most the logits, 64 pages' addresses, and a few integers. */
    assert_true(count_of(model, "bytes_copied") - bytes <= (int64_t)NEW_TOKENS * (4 * TINY_VOCABULARY + 64 * 8 + 32));
    hearth_generator_free(generator);
    hearth_model_free(model);
}

TEST(stored_prompts_come_back_only_to_the_same_placement) {
    char option[400];
    const char *path = tiny_file((tiny_spec){0});
    snprintf(option, sizeof option, ", \"prompt_cache\": \"%s\"", scratch_folder());
    hearth_model *cpu = open_on("cpu", path, option);
    for (size_t round = 0; round < 4; round++) {
        hearth_model *model = round < 2 ? open_on(provider, path, option) : open_split(path, option);
        assert_int_equal(assert_same_answer(model, cpu, "{\"max_tokens\": 6}"), round % 2 ? 64 : 0);
        hearth_model_free(model);
    }
    hearth_model_free(cpu);
}

TEST(encoders_and_decoders_embed) {
    const char *paths[] = {tiny_encoder_file(0), tiny_file((tiny_spec){0})};
    const hearth_string texts[] = {{"a", 1}, {"a longer text than that", 23}, {"a third", 7}};
    for (size_t i = 0; i < HX_COUNT(paths); i++) {
        hearth_model *model = open_on(provider, paths[i], ", \"require_provider\": true"),
                     *cpu = open_on("cpu", paths[i], "");
        hearth_rows *got, *wanted;
        assert_ok(hearth_embed(model, texts, HX_COUNT(texts), NULL, &got));
        assert_ok(hearth_embed(cpu, texts, HX_COUNT(texts), NULL, &wanted));
        assert_close(got->values, wanted->values, got->count * got->width);
        assert_true(i ? count_of(model, "submissions") > 0 : count_of(model, "submissions") == 1);
        hearth_free(got);
        hearth_free(wanted);
        hearth_model_free(model);
        hearth_model_free(cpu);
    }
}

TEST(what_has_no_kernel_stays_on_the_cpu_and_says_so) {
    char adapter[400], json[512];
    gguf_builder builder = tiny_adapter(1, 4);
    snprintf(adapter, sizeof adapter, "\"adapter\": [\"a=%s\"]", gguf_save(&builder, scratch_folder(), "a.gguf"));
    const char *cases[][2] = {{"\"kv_type\": \"q8\"", "no kernel for `kv_type` q8"},
                              {adapter, "no kernel for adapters"}};
    for (size_t i = 0; i < HX_COUNT(cases); i++) {
        hx_buffer notices = {0};
        hearth_model *model;
        snprintf(json, sizeof json, "{\"provider\": \"%s\", %s}", provider, cases[i][0]);
        hearth_options *options = options_with_notices(json, &notices);
        assert_ok(hearth_model_open(tiny_file((tiny_spec){0}), options, &model));
        assert_non_null(strstr(hx_buffer_text(&notices), cases[i][1]));
        hearth_generator_free(answer(model, "{\"max_tokens\": 2}"));
        hearth_model_free(model);
        assert_ok(hearth_options_set(options, "require_provider", "true"));
        assert_fails(hearth_model_open(tiny_file((tiny_spec){0}), options, &model), HEARTH_DEVICE, cases[i][1]);
        hearth_options_free(options);
        hx_buffer_free(&notices);
    }
}

typedef struct caller {
    hearth_generator *generator;
    hearth_error *error;
} caller;

static void generate(void *context) {
    caller *self = context;
    while (!self->error && !hearth_generator_is_done(self->generator))
        self->error = hearth_generator_next(self->generator, NULL);
}

TEST(threads_share_the_device) {
    const char *path = tiny_file((tiny_spec){0});
    hearth_model *models[] = {open_on(provider, path, ""), open_on("cpu", path, "")};
    caller callers[2][3];
    hx_thread *threads[2][3];
    for (size_t i = 0; i < 6; i++) {
        caller *self = &callers[i / 3][i % 3];
        *self = (caller){generator_with(models[i / 3], "{\"max_tokens\": 8}"), NULL};
        assert_ok(hearth_generator_append(self->generator, tokens + i % 3, 5 + 20 * (i % 3)));
        assert_ok(hx_thread_start(generate, self, &threads[i / 3][i % 3]));
    }
    for (size_t i = 0; i < 3; i++) {
        hx_thread_join(threads[0][i]);
        hx_thread_join(threads[1][i]);
        assert_ok(callers[0][i].error);
        assert_memory_equal(hearth_generator_answer(callers[0][i].generator, 0)->tokens,
                            hearth_generator_answer(callers[1][i].generator, 0)->tokens, 8 * sizeof(int32_t));
        hearth_generator_free(callers[0][i].generator);
        hearth_generator_free(callers[1][i].generator);
    }
    hearth_model_free(models[0]);
    hearth_model_free(models[1]);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decoders_run_whole_and_split),
        cmocka_unit_test(models_can_share_the_callers_memory),
        cmocka_unit_test(a_decode_step_is_one_replayed_submission_that_copies_no_weight),
        cmocka_unit_test(stored_prompts_come_back_only_to_the_same_placement),
        cmocka_unit_test(encoders_and_decoders_embed),
        cmocka_unit_test(what_has_no_kernel_stays_on_the_cpu_and_says_so),
        cmocka_unit_test(threads_share_the_device),
    };
    uint64_t seed = 5;
    provider = count > 1 ? arguments[1] : "vulkan";
    random_tokens(&seed, tokens, TOKENS);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
