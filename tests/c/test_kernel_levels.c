/* The choice of a kernel level, and a whole model at each. */
#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/levels.h"
#include "support/kernel_checker.h"
#include "support/test.h"
#include "support/tiny_model.h"

TEST(every_level_passes_its_self_check_in_any_rounding_mode) {
    static const int modes[] = {FE_UPWARD, FE_TOWARDZERO, FE_TONEAREST};
    for (size_t level = 0; kernel_level(level); level++)
        for (size_t i = 0; i < HX_COUNT(modes); i++) {
            fesetround(modes[i]);
            bool agree = hx_kernels_agree(kernel_level(level), kernel_level(0));
            fesetround(FE_TONEAREST);
            assert_true(agree);
        }
}

static size_t fault;
static bool is_faulty;

static void wrong_in_the_last_of_many_rows(const hx_product *product) {
    kernel_level(0)->weights[HX_Q5_K].multiply(product);
    product->output[product->rows * HX_PANEL_ROWS - 1] *= product->rows > 1 ? 0.9F : 1;
}

static void without_bias(const hx_integer_product *product) {
    hx_integer_product changed = *product;
    changed.bias = NULL;
    kernel_level(0)->multiply_integers(&changed);
}

static void install_fault(hx_kernels *kernels) {
    is_faulty = true;
    switch (fault) {
    case 0:
        kernels->weights[HX_Q5_K].multiply = wrong_in_the_last_of_many_rows;
        break;
    case 1:
        kernels->weights[HX_Q4_0].multiply = kernels->weights[HX_IQ4_NL].multiply;
        break;
    case 2:
        kernels->weights[HX_F16].multiply = kernels->weights[HX_BF16].multiply;
        break;
    case 3:
        kernels->multiply_integers = without_bias;
        break;
    case 4:
        kernels->cache[HX_I8].mix = kernels->cache[HX_F16].mix;
        break;
    case 5:
        kernels->activate[HX_GELU] = kernels->activate[HX_SILU];
        break;
    case 6:
        kernels->spatial.keep_largest = kernels->spatial.add_pixels;
        break;
    default:
        is_faulty = false;
    }
}

static void install_nothing(__attribute__((unused)) hx_kernels *kernels) {}

static bool yes(void) {
    return true;
}

static bool no(void) {
    return false;
}

TEST(a_level_that_differs_from_plain_c_is_left_out_with_those_above) {
    for (fault = 0, is_faulty = true; is_faulty; fault++) {
        hx_kernel_level levels[] = {{"low", yes, install_nothing, HX_LEVEL_TRUSTED, false},
                                    {"middle", yes, install_fault, HX_LEVEL_UNCHECKED, false},
                                    {"high", yes, install_nothing, HX_LEVEL_TRUSTED, false},
                                    {.name = NULL}};
        for (size_t use = 0; use < 2; use++) {
            hx_kernels chosen = hx_kernels_climb(levels, "auto");
            assert_string_equal(chosen.name, is_faulty ? "low" : "high");
            assert_true(chosen.weights[HX_Q4_0].multiply == kernel_level(0)->weights[HX_Q4_0].multiply);
        }
    }
}

TEST(the_choice_stops_at_the_ceiling_and_at_what_the_cpu_lacks) {
    hx_kernel_level levels[] = {{"low", yes, install_nothing, HX_LEVEL_TRUSTED, false},
                                {"middle", yes, install_nothing, HX_LEVEL_TRUSTED, false},
                                {"high", no, install_nothing, HX_LEVEL_TRUSTED, false},
                                {.name = NULL}};
    static const char *const cases[][2] = {
        {"auto", "middle"}, {"high", "middle"}, {"low", "low"}, {"c", "c"}, {"of another architecture", "c"}};
    for (size_t i = 0; i < HX_COUNT(cases); i++)
        assert_string_equal(hx_kernels_climb(levels, cases[i][0]).name, cases[i][1]);
}

TEST(a_side_step_is_taken_only_short_of_the_next_level) {
    for (size_t present = 0; present < 4; present++) {
        bool has_side = present & 1, has_high = present & 2;
        hx_kernel_level levels[] = {{"low", yes, install_nothing, HX_LEVEL_TRUSTED, false},
                                    {"side", has_side ? yes : no, install_nothing, HX_LEVEL_UNCHECKED, true},
                                    {"high", has_high ? yes : no, install_nothing, HX_LEVEL_TRUSTED, false},
                                    {.name = NULL}};
        assert_string_equal(hx_kernels_climb(levels, "auto").name, has_high ? "high" : has_side ? "side" : "low");
        assert_int_equal(levels[1].trust != HX_LEVEL_UNCHECKED, has_side && !has_high);
        assert_string_equal(hx_kernels_climb(levels, "side").name, has_side ? "side" : "low");
    }
}

enum { LENGTH = 70, LOGITS = LENGTH * TINY_VOCABULARY };

static const struct {
    hx_type type;
    const char *options;
    double tolerance; /* a rounding that goes the other way moves the logits */
} models[] = {
    {HX_F32, "\"kv_type\": \"f32\",", 2e-5},
    {HX_BF16, "", 2e-3},
    {HX_Q4_0, "\"activations\": \"f32\", \"kv_type\": \"f32\",", 2e-5},
    {HX_Q4_0, "", 5e-2},
    {HX_Q8_0, "\"kv_type\": \"q8\",", 1e-1},
};

static float *logits_of(size_t index, const char *level, size_t threads, size_t chunk) {
    char options[200];
    int32_t tokens[LENGTH];
    random_tokens(&(uint64_t){7}, tokens, LENGTH);
    snprintf(options, sizeof options, "{%s \"kernels\": \"%s\", \"threads\": %zu, \"prefill_chunk\": %zu}",
             models[index].options, level, threads, chunk);
    hearth_model *model = open_model_with(tiny_file((tiny_spec){models[index].type, .window = 50}), options);
    float *logits = all_logits(model, tokens, LENGTH);
    hearth_model_free(model);
    return logits;
}

/* With HEARTH_TEST_LOGITS, a run on the real CPU saves its logits under that name, and emulated ones are held to them.
 */
static void exchange_logits(size_t index, float *logits) {
    const char *stem = getenv("HEARTH_TEST_LOGITS");
    char path[4096];
    if (!stem)
        return;
    snprintf(path, sizeof path, "%s.%zu", stem, index);
    bool is_emulated = emulated_level() != NULL;
    FILE *file = fopen(path, is_emulated ? "rb" : "wb");
    assert_non_null(file);
    size_t count =
        is_emulated ? fread(logits, sizeof *logits, LOGITS, file) : fwrite(logits, sizeof *logits, LOGITS, file);
    assert_int_equal(fclose(file), 0);
    assert_int_equal(count, LOGITS);
}

TEST(a_model_gives_plain_cs_logits_at_every_level_and_the_same_bits_however_it_is_cut) {
    for (size_t i = 0; i < HX_COUNT(models); i++) {
        float *expected = logits_of(i, "c", 1, LENGTH);
        exchange_logits(i, expected);
        for (size_t level = 0; kernel_level(level); level++) {
            float *whole = logits_of(i, kernel_level(level)->name, 1, LENGTH);
            assert_close(whole, expected, LOGITS, models[i].tolerance);
            for (size_t chunk = 1; chunk < 10; chunk += 6) {
                float *cut = logits_of(i, kernel_level(level)->name, 2, chunk);
                assert_memory_equal(cut, whole, LOGITS * sizeof *cut);
                hx_free(cut);
            }
            hx_free(whole);
        }
        hx_free(expected);
    }
}

int main(int argc, char **argv) {
    checker_start(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_level_passes_its_self_check_in_any_rounding_mode),
        cmocka_unit_test(a_level_that_differs_from_plain_c_is_left_out_with_those_above),
        cmocka_unit_test(the_choice_stops_at_the_ceiling_and_at_what_the_cpu_lacks),
        cmocka_unit_test(a_side_step_is_taken_only_short_of_the_next_level),
        cmocka_unit_test(a_model_gives_plain_cs_logits_at_every_level_and_the_same_bits_however_it_is_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
