/* Batches, shared prefixes, the prompt store, eviction and speculation change no bit of any answer. */
#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/os/file.h"
#include "base/os/machine.h"
#include "base/os/thread.h"
#include "support/scratch.h"
#include "support/system.h"
#include "support/test.h"
#include "support/tiny_model.h"

enum { CONTEXT = 640, STEM = 330, JOBS = 24, LONGEST_ANSWER = 40, LANES = 4 };
static uint64_t seed = 11;
static int32_t stems[2][STEM];

typedef struct outcome {
    int32_t tokens[3][LONGEST_ANSWER];
    hearth_logprob logprobs[3][LONGEST_ANSWER][3];
} outcome;

typedef struct job {
    char options[200];
    int32_t prompt[STEM + 60];
    size_t length;
    outcome expected;
} job;

typedef struct totals {
    size_t cached, accepted, rejected, wrong;
} totals;

static bool note_outcome(hearth_generator *generator, outcome *noted, totals *sums) {
    while (!hearth_generator_is_done(generator))
        if (!hx_error_ignore(hearth_generator_next(generator, NULL)))
            return false;
    memset(noted, 0, sizeof *noted);
    const hearth_answer *answer;
    for (size_t i = 0; (answer = hearth_generator_answer(generator, i)) && answer->token_count; i++) {
        memcpy(noted->tokens[i], answer->tokens, answer->token_count * sizeof *answer->tokens);
        memcpy(noted->logprobs[i], answer->logprobs, answer->token_count * sizeof noted->logprobs[i][0]);
    }
    hearth_result result = {.size = sizeof result};
    hearth_generator_result(generator, &result);
    sums->cached += result.cached_tokens;
    sums->accepted += result.accepted_tokens;
    sums->rejected += result.drafted_tokens - result.accepted_tokens;
    return true;
}

static void make_job(hearth_model *plain, size_t index, job *made) {
    static const char *const searches[] = {"\"top_k\": 1",
                                           "\"logit_bias\": {\"50\": 99, \"51\": 98}", /* look-ups pay */
                                           "\"logit_bias\": {\"50\": 99}, \"frequency_penalty\": 1",
                                           "\"temperature\": 0.2",
                                           "\"temperature\": 1, \"top_k\": 2",
                                           "\"num_beams\": 3, \"num_return_sequences\": 3",
                                           "\"temperature\": 1, \"num_return_sequences\": 3"};
    size_t shared = random_below(&seed, STEM), own = 1 + random_below(&seed, 59);
    memcpy(made->prompt, stems[random_below(&seed, 2)], shared * sizeof *made->prompt);
    random_tokens(&seed, made->prompt + shared, own);
    made->length = shared + own;
    const char *search = searches[index % HX_COUNT(searches)];
    size_t draw = random_below(&seed, 1000), count = LONGEST_ANSWER - random_below(&seed, 30);
    const char *format = "{%s, \"logprobs\": 2, \"seed\": %zu, \"max_tokens\": %zu, \"cache_prompt\": %s}";
    snprintf(made->options, sizeof made->options, format, search, draw, count, "false");
    hearth_generator *generator = generator_with(plain, made->options);
    totals sums = {0};
    assert_ok(hearth_generator_append(generator, made->prompt, made->length));
    assert_true(note_outcome(generator, &made->expected, &sums));
    assert_int_equal(sums.cached + sums.accepted + sums.rejected, 0);
    hearth_generator_free(generator);
    snprintf(made->options, sizeof made->options, format, search, draw, count, "true");
}

typedef struct lane {
    hearth_generator *generators[JOBS];
    const job *jobs;
    uint64_t seed;
    totals sums;
    hx_thread *thread;
} lane;

/* Gets to the prompt by way of another, which it starts to answer and then rewinds. */
static bool take_detour(lane *own, hearth_generator *generator, const job *wanted) {
    const job *other = &own->jobs[random_below(&own->seed, JOBS)];
    size_t common = 0;
    while (common < HX_MIN(wanted->length, other->length) && wanted->prompt[common] == other->prompt[common])
        common++;
    return hx_error_ignore(hearth_generator_append(generator, other->prompt, other->length)) &&
           hx_error_ignore(hearth_generator_next(generator, NULL)) &&
           hx_error_ignore(hearth_generator_rewind(generator, common)) &&
           hx_error_ignore(hearth_generator_append(generator, wanted->prompt + common, wanted->length - common));
}

/* Some generators are left holding their pages. */
static void run_lane(void *argument) {
    lane *own = argument;
    for (size_t i = 0; i < JOBS; i++) {
        hearth_generator *generator = own->generators[i];
        const job *wanted = &own->jobs[i];
        outcome actual;
        if (!generator)
            continue;
        bool is_ready = random_below(&own->seed, 3)
                            ? hx_error_ignore(hearth_generator_append(generator, wanted->prompt, wanted->length))
                            : take_detour(own, generator, wanted);
        own->sums.wrong += !is_ready || !note_outcome(generator, &actual, &own->sums) ||
                           memcmp((const void *)&actual, (const void *)&wanted->expected, sizeof actual) != 0;
        if (random_below(&own->seed, 4)) {
            hearth_generator_free(generator);
            own->generators[i] = NULL;
        }
    }
}

static void run_jobs(hearth_model *model, const job *jobs, size_t lane_count, totals *sums) {
    lane lanes[LANES] = {0};
    for (size_t i = 0; i < JOBS; i++)
        lanes[random_below(&seed, lane_count)].generators[i] = generator_with(model, jobs[i].options);
    for (lane *own = lanes; own < lanes + lane_count; own++) {
        own->jobs = jobs;
        own->seed = random_below(&seed, SIZE_MAX);
        assert_ok(hx_thread_start(run_lane, own, &own->thread));
    }
    for (lane *own = lanes; own < lanes + lane_count; own++) {
        hx_thread_join(own->thread);
        for (size_t i = 0; i < JOBS; i++)
            hearth_generator_free(own->generators[i]);
        assert_int_equal(own->sums.wrong, 0);
        *sums = (totals){sums->cached + own->sums.cached, sums->accepted + own->sums.accepted,
                         sums->rejected + own->sums.rejected, 0};
    }
}

/* The smallest budget, to a page or two, under which one sequence reaches `length` tokens. */
static size_t budget_for(const char *path, size_t chunk, size_t length) {
    static int32_t zeros[CONTEXT];
    for (size_t budget = 100000;; budget += 8000) {
        char json[100];
        const float *logits;
        hearth_model *model;
        snprintf(json, sizeof json, "{\"threads\": 1, \"memory\": %zu, \"prefill_chunk\": %zu}", budget, chunk);
        hearth_options *options = options_from(json);
        bool fits = hx_error_ignore(hearth_model_open(path, options, &model));
        hearth_options_free(options);
        hearth_generator *generator = fits ? generator_with(model, "{}") : NULL;
        fits = fits && hx_error_ignore(hearth_generator_append(generator, zeros, length)) &&
               hx_error_ignore(hearth_generator_logits(generator, &logits, NULL));
        hearth_generator_free(generator);
        hearth_model_free(model);
        if (fits)
            return budget;
    }
}

static void mix_everything(tiny_spec spec, const char *kv_type) {
    static job jobs[JOBS];
    static const size_t chunks[] = {5, 33, 256, 64};
    const char *path = tiny_file(spec), *store = scratch_folder();
    spec.window += 100; /* mostly right */
    spec.type = spec.hybrid ? HX_BF16 : spec.type;
    const char *draft = tiny_file(spec);
    char json[100];
    snprintf(json, sizeof json, "{\"kv_type\": \"%s\", \"threads\": 1, \"draft\": \"none\", \"prefill_chunk\": 640}",
             kv_type);
    hearth_model *plain = open_model_with(path, json);
    totals sums = {0};
    for (size_t i = 0; i < JOBS; i++)
        make_job(plain, i, &jobs[i]);
    for (size_t round = 0; round < HX_COUNT(chunks); round++) {
        hx_buffer options = {0};
        hx_buffer_format(&options, "{\"threads\": %zu, \"prefill_chunk\": %zu", 1 + round % 3, chunks[round]);
        hx_buffer_format(&options, ", \"kv_type\": \"%s\"", kv_type);
        if (round)
            hx_buffer_format(&options, ", \"prompt_cache\": \"%s\"", store);
        if (round % 2)
            hx_buffer_format(&options, ", \"memory\": %zu}", budget_for(path, chunks[round], STEM + 100));
        else
            hx_buffer_format(&options, ", \"draft\": \"%s\"}", round ? draft : "lookup");
        hearth_model *model = open_model_with(path, options.data);
        run_jobs(model, jobs, round == 3 ? 1 : LANES, &sums);
        hearth_model_free(model);
        hx_buffer_free(&options);
    }
    assert_true(sums.cached > 1000 && sums.accepted > 20 && sums.rejected > 0);
    hearth_model_free(plain);
}

TEST(every_mixture_gives_the_bits_of_a_plain_solo_run) {
    mix_everything((tiny_spec){.context = CONTEXT, .type = HX_F16}, "f16");
    mix_everything((tiny_spec){.context = CONTEXT, .type = HX_F16}, "q8");
    mix_everything((tiny_spec){.context = CONTEXT, .type = HX_F16, .window = 20}, "f16");
    mix_everything((tiny_spec){.context = CONTEXT, .type = HX_F16, .long_above = 200}, "f16");
    mix_everything((tiny_spec){.context = CONTEXT, .type = HX_F16, .hybrid = true}, "f16");
}

static void pester(void *generator) {
    for (size_t i = 0; i < 300; i++) {
        hearth_generator_cancel(generator);
        for (double until = hx_seconds() + 5e-5; hx_seconds() < until;)
            hx_spin_pause();
    }
}

TEST(cancellations_at_any_moment_change_no_search) {
    hearth_model *model = open_model_with(tiny_file((tiny_spec){0}), "{\"threads\": 1, \"draft\": \"none\"}");
    hearth_model *drafting = open_model_with(tiny_file((tiny_spec){0}), "{\"threads\": 1}");
    for (size_t i = 0; i < JOBS; i++) {
        job wanted;
        outcome actual;
        hx_thread *thread;
        make_job(model, i, &wanted);
        hearth_generator *generator = generator_with(drafting, wanted.options);
        assert_ok(hearth_generator_append(generator, wanted.prompt, wanted.length));
        hearth_generator_cancel(generator);
        assert_ok(hx_thread_start(pester, generator, &thread));
        size_t tries = 1;
        while (!note_outcome(generator, &actual, &(totals){0}))
            assert_true(++tries < 303);
        hx_thread_join(thread);
        assert_true(tries > 1);
        assert_memory_equal(&actual, &wanted.expected, sizeof actual);
        hearth_generator_free(generator);
    }
    hearth_model_free(model);
    hearth_model_free(drafting);
}

/* ---- What is reused ---- */

static size_t cached_of(hearth_model *model, const char *options, const int32_t *tokens, size_t count) {
    hearth_generator *generator = generator_with(model, options);
    hearth_result result = {.size = sizeof result};
    assert_ok(hearth_generator_append(generator, tokens, count));
    assert_ok(hearth_generator_next(generator, NULL));
    hearth_generator_result(generator, &result);
    hearth_generator_free(generator);
    return result.cached_tokens;
}

TEST(a_prefix_outlives_its_generator_unless_the_call_keeps_to_itself) {
    hearth_model *model = open_model_with(tiny_file((tiny_spec){0}), "{}");
    assert_int_equal(cached_of(model, "{\"cache_prompt\": false}", stems[0], 100), 0);
    assert_int_equal(cached_of(model, "{}", stems[0], 70), 0);
    assert_int_equal(cached_of(model, "{}", stems[0], 100), 70);
    assert_int_equal(cached_of(model, "{}", stems[0], 50), 49);
    assert_int_equal(cached_of(model, "{\"cache_prompt\": false}", stems[0], 100), 0);
    hearth_model_free(model);
}

typedef struct asker {
    hearth_generator *generator;
    hx_thread *thread;
} asker;

static void ask(void *generator) {
    hx_error_ignore(hearth_generator_next(generator, NULL));
}

TEST(prompts_that_come_together_compute_their_common_start_once) {
    hearth_model *model = open_model_with(tiny_file((tiny_spec){0}), "{\"prefill_chunk\": 16}");
    asker askers[LANES];
    size_t computed = 0;
    for (asker *own = askers; own < askers + LANES; own++) {
        own->generator = generator_with(model, "{}");
        assert_ok(hearth_generator_append(own->generator, stems[0], STEM));
    }
    for (asker *own = askers; own < askers + LANES; own++)
        assert_ok(hx_thread_start(ask, own->generator, &own->thread));
    for (asker *own = askers; own < askers + LANES; own++) {
        hearth_result result = {.size = sizeof result};
        hx_thread_join(own->thread);
        hearth_generator_result(own->generator, &result);
        computed += STEM - result.cached_tokens;
        hearth_generator_free(own->generator);
    }
    assert_in_range(computed, STEM, STEM + (LANES - 1) * 16);
    hearth_model_free(model);
}

TEST(a_window_holds_memory_flat) {
    const char *path = tiny_file((tiny_spec){.context = CONTEXT, .window = 20});
    assert_int_equal(budget_for(path, 32, CONTEXT), budget_for(path, 32, 250));
    path = tiny_file((tiny_spec){.context = CONTEXT});
    assert_true(budget_for(path, 32, CONTEXT) > budget_for(path, 32, 250));
}

/* ---- The store ---- */

static size_t cached_after_restart(const char *path, const char *store, const char *more_options, size_t stem) {
    char options[400];
    snprintf(options, sizeof options, "{%s \"prompt_cache\": \"%s\"}", more_options, store);
    hearth_model *model = open_model_with(path, options);
    size_t cached = cached_of(model, "{}", stems[stem], STEM);
    hearth_model_free(model);
    return cached;
}

static const char *page_file(hx_arena *arena, const char *store, const char *index) {
    const char **names, *found = NULL;
    size_t count;
    assert_ok(hx_folder_list(arena, store, &names, &count));
    for (size_t i = 0; i < count; i++)
        found = hx_string_starts_with(hx_string_of(names[i]), index) ? names[i] : found;
    assert_non_null(found);
    return found;
}

TEST(the_store_is_private_and_keyed_by_content_and_settings) {
    const char *path = tiny_file((tiny_spec){0}), *store = scratch_path(scratch_folder(), "prompts");
    hx_arena arena = {0};
    assert_int_equal(cached_after_restart(path, store, "", 0), 0);
    assert_int_equal(cached_after_restart(path, store, "\"threads\": 3, \"prefill_chunk\": 9,", 0), 320);
    assert_int_equal(cached_after_restart(tiny_file((tiny_spec){0}), store, "", 0), 320);
    assert_int_equal(cached_after_restart(tiny_file((tiny_spec){.seed = 9}), store, "", 0), 0);
    assert_int_equal(cached_after_restart(path, store, "\"quantize\": \"Q8_0\",", 0), 0);
    assert_int_equal(cached_after_restart(path, store, "", 1), 0);
    assert_true(admits_only_its_owner(store));
    assert_true(admits_only_its_owner(scratch_path(store, page_file(&arena, store, "0003"))));
    hx_arena_free(&arena);
}

TEST(a_recurrent_state_is_resumed_from_its_snapshots) {
    const char *path = tiny_file((tiny_spec){.hybrid = true}), *store = scratch_folder();
    hearth_model *model = open_model_with(path, "{}");
    assert_int_equal(cached_of(model, "{}", stems[0], 110), 0);
    assert_int_equal(cached_of(model, "{}", stems[0], 110), 96);
    assert_int_equal(cached_of(model, "{}", stems[0], 150), 110);
    assert_int_equal(cached_of(model, "{}", stems[0], 90), 0);
    hearth_model_free(model);

    hx_arena arena = {0};
    const char **names;
    size_t count;
    assert_int_equal(cached_after_restart(path, store, "\"prefill_chunk\": 50,", 0), 0);
    assert_int_equal(cached_after_restart(path, store, "", 0), 320);
    assert_ok(hx_folder_list(&arena, store, &names, &count));
    for (size_t i = 0; i < count; i++)
        if (hx_string_starts_with(hx_string_of(names[i]), "0009"))
            scratch_text(store, names[i], "damaged");
    for (size_t found_out = 0; found_out < 2; found_out++) /* the page, then the state after it */
        assert_int_equal(cached_after_restart(path, store, "", 0), 256);
    assert_int_equal(cached_after_restart(path, store, "", 0), 320);
    hx_arena_free(&arena);
}

TEST(a_damaged_page_is_computed_and_stored_again) {
    const char *path = tiny_file((tiny_spec){0}), *store = scratch_folder();
    hx_arena arena = {0};
    cached_after_restart(path, store, "", 0);
    const char *name = page_file(&arena, store, "0003");
    for (size_t round = 0; round < 12; round++) {
        hx_buffer file = {0};
        assert_ok(hx_file_read(scratch_path(store, name), SIZE_MAX / 2, &file));
        /* The header, the tokens and the page in turn; last, the length. */
        size_t at = random_below(&seed, round < 4 ? 32 : round < 7 ? 500 : file.size);
        file.data[at] ^= 4;
        scratch_file(store, name, file.data, round < 10 ? file.size : at);
        assert_int_equal(cached_after_restart(path, store, "", 0), 96);
        assert_int_equal(cached_after_restart(path, store, "", 0), 320);
        hx_buffer_free(&file);
    }
    hx_arena_free(&arena);
}

TEST(the_store_keeps_to_its_limit_and_spares_other_files) {
    const char *path = tiny_file((tiny_spec){0}), *store = scratch_folder(), **names;
    const char *limit = "\"prompt_cache_limit\": 40000,", *own = scratch_text(store, "notes.kv", "mine");
    hx_arena arena = {0};
    size_t count, bytes = 0;
    for (size_t stem = 0; stem < 2; stem++) {
        cached_after_restart(path, store, limit, stem);
        assert_in_range(cached_after_restart(path, store, limit, stem), 64, 288);
    }
    assert_ok(hx_folder_list(&arena, store, &names, &count));
    for (size_t i = 0; i < count; i++) {
        hx_file_identity identity;
        assert_ok(hx_file_identify(scratch_path(store, names[i]), &identity));
        bytes += identity.size;
    }
    assert_in_range(bytes, 20000, 40000 + strlen("mine"));
    assert_int_equal(hx_path_kind_of(own), HX_PATH_FILE);
    assert_int_equal(cached_after_restart(path, own, "", 0), 0);
    hx_arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_mixture_gives_the_bits_of_a_plain_solo_run),
        cmocka_unit_test(cancellations_at_any_moment_change_no_search),
        cmocka_unit_test(a_prefix_outlives_its_generator_unless_the_call_keeps_to_itself),
        cmocka_unit_test(prompts_that_come_together_compute_their_common_start_once),
        cmocka_unit_test(a_window_holds_memory_flat),
        cmocka_unit_test(the_store_is_private_and_keyed_by_content_and_settings),
        cmocka_unit_test(a_recurrent_state_is_resumed_from_its_snapshots),
        cmocka_unit_test(a_damaged_page_is_computed_and_stored_again),
        cmocka_unit_test(the_store_keeps_to_its_limit_and_spares_other_files),
    };
    random_tokens(&seed, stems[0], STEM);
    random_tokens(&seed, stems[1], STEM);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
