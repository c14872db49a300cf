#include <math.h>

#include "base/memory.h"
#include "generate/sampler.h"
#include "support/test.h"
#include "support/tiny_model.h"

enum { VOCABULARY = 8, DRAWS = 20000 };
static const hx_token_span none = {NULL, 0};
/* In percent, and in no order. */
static const double shares[VOCABULARY] = {5, 30, 1, 20, 25, 2, 10, 7};

static hx_search settle(const char *caller_json, const char *files_json) {
    hearth_options *caller = options_from(caller_json), *files = options_from(files_json);
    hx_search search;
    assert_ok(hx_search_settle(caller, files, VOCABULARY, &search));
    hearth_options_free(caller);
    hearth_options_free(files);
    return search;
}

static hearth_error *choose(hx_search search, const float *logits, hx_token_span sequence, hx_token_span banned,
                            int32_t *token) {
    hx_sampler sampler;
    assert_ok(hx_sampler_create(VOCABULARY, &sampler));
    search.min_length = banned.count ? SIZE_MAX : 0;
    hearth_error *error =
        hx_sampler_choose(&sampler, &search, logits, &(hx_history){sequence, .ends = banned}, 0, token);
    hx_sampler_free(&sampler);
    return error;
}

/* The draws vary the seed in one half and the position in the other. */
static void assert_frequencies(const char *options, const double weights[VOCABULARY]) {
    static const int32_t zeros[DRAWS];
    hx_search search = settle(options, "{}");
    float logits[VOCABULARY];
    double counts[VOCABULARY] = {0}, total = 0, chi_squared = 0;
    for (size_t i = 0; i < VOCABULARY; i++) {
        logits[i] = (float)log(shares[i]) - 3;
        total += weights[i];
    }
    for (size_t draw = 0; draw < DRAWS; draw++) {
        int32_t token;
        search.seed = draw % 2 ? draw : 0;
        assert_ok(choose(search, logits, (hx_token_span){zeros, draw % 2 ? 0 : draw}, none, &token));
        assert_true(weights[token] > 0);
        counts[token]++;
    }
    for (size_t i = 0; i < VOCABULARY; i++)
        if (weights[i] > 0)
            chi_squared += pow(counts[i] - DRAWS * weights[i] / total, 2) / (DRAWS * weights[i] / total);
    assert_true(chi_squared < 24.3); /* p = 0.001 at seven degrees of freedom */
}

TEST(draws_follow_the_cut_and_renormalised_distribution) {
    assert_frequencies("{\"do_sample\": true}", shares);
    assert_frequencies("{\"do_sample\": true, \"top_k\": 0}", shares);
    assert_frequencies("{\"temperature\": 0.5}", (double[]){25, 900, 1, 400, 625, 4, 100, 49});
    assert_frequencies("{\"temperature\": 1, \"top_k\": 3}", (double[]){0, 30, 0, 20, 25, 0, 0, 0});
    assert_frequencies("{\"temperature\": 1, \"top_p\": 0.8}", (double[]){0, 30, 0, 20, 25, 0, 10, 0});
    assert_frequencies("{\"temperature\": 1, \"min_p\": 0.3}", (double[]){0, 30, 0, 20, 25, 0, 10, 0});
    /* Of the best three, the best two hold 73%; of all they hold only 55%. */
    assert_frequencies("{\"temperature\": 1, \"top_k\": 3, \"top_p\": 0.7}", (double[]){0, 30, 0, 0, 25, 0, 0, 0});
    assert_frequencies("{\"temperature\": 1, \"top_p\": 0}", (double[]){0, 1, 0, 0, 0, 0, 0, 0});
    assert_frequencies("{\"temperature\": 1e-300}", (double[]){0, 1, 0, 0, 0, 0, 0, 0});
    assert_frequencies("{\"temperature\": 1e300}", (double[]){1, 1, 1, 1, 1, 1, 1, 1});
}

TEST(the_penalty_counts_once_and_lowers_either_sign) {
    hx_search search = settle("{\"repetition_penalty\": 2}", "{}");
    const hx_token_span repeats = {(const int32_t[]){0, 0, 0}, 3};
    int32_t token;
    assert_ok(choose(search, (float[VOCABULARY]){8, 3.9F}, repeats, none, &token));
    assert_int_equal(token, 0);
    assert_ok(choose(search, (float[VOCABULARY]){8, 4.1F}, repeats, none, &token));
    assert_int_equal(token, 1);
    assert_ok(choose(search, (float[]){-1, -1.9F, -9, -9, -9, -9, -9, -9}, repeats, none, &token));
    assert_int_equal(token, 1);
}

TEST(the_penalty_forgets_tokens_before_its_window) {
    const hx_token_span sequence = {(const int32_t[]){0, 1, 2}, 3};
    const float logits[VOCABULARY] = {7, 8, 9, 6};
    const char *const options[] = {"{\"repetition_penalty\": 2, \"repetition_window\": 1}",
                                   "{\"repetition_penalty\": 2, \"repetition_window\": 2}",
                                   "{\"repetition_penalty\": 2, \"repetition_window\": 4}"};
    const int32_t expected[] = {1, 0, 3};
    for (size_t i = 0; i < 3; i++) {
        int32_t token;
        assert_ok(choose(settle(options[i], "{}"), logits, sequence, none, &token));
        assert_int_equal(token, expected[i]);
    }
}

TEST(logits_that_leave_no_choice_are_an_error) {
    const hx_token_span all = {(const int32_t[]){0, 1, 2, 3, 4, 5, 6, 7}, VOCABULARY};
    hx_search search = settle("{\"temperature\": 1}", "{}");
    int32_t token;
    assert_fails(choose(search, (float[VOCABULARY]){1, 2, NAN}, none, none, &token), HEARTH_DAMAGED, "not finite");
    assert_fails(choose(search, (float[VOCABULARY]){INFINITY}, none, none, &token), HEARTH_DAMAGED, "not finite");
    assert_fails(choose(search, (float[VOCABULARY]){1}, none, all, &token), HEARTH_INVALID_INPUT, "no token is left");
}

TEST(the_callers_temperature_decides_unless_do_sample_does) {
    const char *greedy_files = "{\"do_sample\": false, \"top_k\": 1}", *sampling_files = "{\"do_sample\": true}";
    assert_false(settle("{}", "{\"temperature\": 0.7}").sample);
    assert_true(settle("{}", sampling_files).sample);
    assert_false(settle("{\"temperature\": 0}", sampling_files).sample);
    assert_false(settle("{\"temperature\": 0, \"do_sample\": true}", "{}").sample);
    assert_false(settle("{\"temperature\": 0.7, \"do_sample\": false}", sampling_files).sample);
    assert_true(settle("{\"temperature\": 0.7}", greedy_files).sample);
    assert_int_equal(settle("{\"temperature\": 0.7}", greedy_files).top_k, 50);
    assert_int_equal(settle("{\"temperature\": 0.7, \"top_k\": 1}", greedy_files).top_k, 1);
    assert_int_equal(settle("{\"temperature\": 0.7, \"do_sample\": true}", greedy_files).top_k, 1);
    assert_int_equal(settle("{}", "{\"max_length\": 20}").max_length, 20);
    assert_int_equal(settle("{\"max_tokens\": 99}", "{\"max_length\": 20}").max_length, SIZE_MAX);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(draws_follow_the_cut_and_renormalised_distribution),
        cmocka_unit_test(the_penalty_counts_once_and_lowers_either_sign),
        cmocka_unit_test(the_penalty_forgets_tokens_before_its_window),
        cmocka_unit_test(logits_that_leave_no_choice_are_an_error),
        cmocka_unit_test(the_callers_temperature_decides_unless_do_sample_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
