/* The same input gives the same logits, whatever the threads, chunks, neighbours and history. */
#include <fenv.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/os/thread.h"
#include "support/test.h"
#include "support/tiny_model.h"

enum { LENGTH = 600 }; /* over two attention segments */
static const size_t row_bytes = TINY_VOCABULARY * sizeof(float);
static uint64_t seed = 4;
static int32_t tokens[LENGTH];

static hearth_model *open_variant(const char *path, const char *fixed, size_t threads, size_t chunk) {
    char options[200];
    snprintf(options, sizeof options, "{%s \"threads\": %zu, \"prefill_chunk\": %zu}", fixed, threads, chunk);
    return open_model_with(path, options);
}

TEST(threads_and_chunks_change_no_bit) {
    static const struct {
        tiny_spec spec;
        const char *options;
    } cases[] = {
        {{.type = HX_Q4_0}, ""},
        {{.type = HX_Q8_0, .kv_heads = 3, .window = 300}, "\"kv_type\": \"f32\","},
        {{.type = HX_Q4_0, .hybrid = true}, ""},
        {{.type = HX_F16, .hybrid = true}, "\"kernels\": \"c\","},
        {{.type = HX_BF16, .window = 5}, ""},
        {{.type = HX_Q8_0, .window = 290}, "\"kv_type\": \"q8\","},
        {{.type = HX_F32, .window = 40}, "\"kv_type\": \"q8\", \"kernels\": \"c\","},
        {{.type = HX_F16, .long_above = 100}, "\"quantize\": \"Q4_0\", \"activations\": \"f32\","},
        {{.type = HX_Q4_0, .window = 70}, "\"kernels\": \"c\","},
    };
    static const size_t variants[][2] = {{2, 1}, {5, 7}, {3, 33}, {2, 512}};
    for (size_t i = 0; i < HX_COUNT(cases); i++) {
        const char *path = tiny_file(cases[i].spec);
        hearth_model *plain = open_variant(path, cases[i].options, 1, LENGTH);
        float *expected = all_logits(plain, tokens, LENGTH);
        for (size_t v = 0; v < HX_COUNT(variants); v++) {
            hearth_model *model = open_variant(path, cases[i].options, variants[v][0], variants[v][1]);
            float *actual = all_logits(model, tokens, LENGTH);
            assert_memory_equal(actual, expected, LENGTH * row_bytes);
            hx_free(actual);
            hearth_model_free(model);
        }
        hx_free(expected);
        hearth_model_free(plain);
    }
}

/* A generator that wanders up and down one sequence, with detours through other tokens. */
typedef struct walk {
    hearth_model *model;
    const float *short_logits, *long_logits;
    size_t long_above;
    uint64_t seed;
    size_t checked, wrong;
} walk;

static bool step_to(hearth_generator *generator, walk *w, size_t from, size_t to) {
    const float *logits;
    hearth_error *error = to < from ? hearth_generator_rewind(generator, to)
                                    : hearth_generator_append(generator, tokens + from, to - from);
    error = error ? error : hearth_generator_logits(generator, &logits, NULL);
    const float *expected = (to > w->long_above ? w->long_logits : w->short_logits) + (to - 1) * TINY_VOCABULARY;
    bool is_right = !error && memcmp((const void *)logits, (const void *)expected, row_bytes) == 0;
    for (size_t detour = random_below(&w->seed, 3); !error && detour; detour--)
        error = hearth_generator_next(generator, NULL);
    error = error ? error : hearth_generator_rewind(generator, to);
    hearth_error_free(error);
    return is_right && !error;
}

static void take_walk(void *context) {
    walk *w = context;
    hearth_generator *generator;
    hearth_error_free(hearth_generator_create(w->model, NULL, &generator));
    for (size_t length = 0; generator && w->checked < 40; w->checked++) {
        size_t next = w->checked % 4 ? HX_MIN(LENGTH, length + 1) : 1 + random_below(&w->seed, LENGTH);
        w->wrong += !step_to(generator, w, length, next);
        length = next;
    }
    hearth_generator_free(generator);
}

enum { WALKERS = 4, LONG_ABOVE = 290 };

static void take_walks(tiny_spec spec) {
    const char *path = tiny_file(spec);
    hearth_model *model = open_variant(path, "\"ignore_eos\": true,", 2, 50);
    float *short_logits = all_logits(model, tokens, LONG_ABOVE), *long_logits = all_logits(model, tokens, LENGTH);
    assert_memory_not_equal(short_logits + TINY_VOCABULARY, long_logits + TINY_VOCABULARY, row_bytes);
    walk walks[WALKERS];
    hx_thread *threads[WALKERS];
    for (size_t i = 0; i < WALKERS; i++) {
        walks[i] = (walk){model, short_logits, long_logits, LONG_ABOVE, .seed = i};
        assert_ok(hx_thread_start(take_walk, &walks[i], &threads[i]));
    }
    for (size_t i = 0; i < WALKERS; i++)
        hx_thread_join(threads[i]);
    for (size_t i = 0; i < WALKERS; i++)
        assert_true(walks[i].checked == 40 && walks[i].wrong == 0);
    hx_free(short_logits);
    hx_free(long_logits);
    hearth_model_free(model);
}

TEST(rewinds_and_neighbours_change_no_bit_on_either_side_of_long_rope) {
    take_walks((tiny_spec){HX_Q4_0, .window = 400, .long_above = LONG_ABOVE});
    take_walks((tiny_spec){HX_Q4_0, .hybrid = true, .long_above = LONG_ABOVE});
}

TEST(the_hosts_rounding_mode_changes_no_bit_and_stays) {
    hearth_model *model = open_variant(tiny_file((tiny_spec){.type = HX_Q8_0}), "", 2, 16);
    float *expected = all_logits(model, tokens, 40);
    fesetround(FE_UPWARD);
    float *actual = all_logits(model, tokens, 40);
    int mode = fegetround();
    fesetround(FE_TONEAREST);
    assert_int_equal(mode, FE_UPWARD);
    assert_memory_equal(actual, expected, 40 * row_bytes);
    hx_free(expected);
    hx_free(actual);
    hearth_model_free(model);
}

int main(void) {
    random_tokens(&seed, tokens, LENGTH);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_and_chunks_change_no_bit),
        cmocka_unit_test(rewinds_and_neighbours_change_no_bit_on_either_side_of_long_rope),
        cmocka_unit_test(the_hosts_rounding_mode_changes_no_bit_and_stays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
