#include <string.h>

#include "base/memory.h"
#include "base/os/thread.h"
#include "exec/profile.h"
#include "support/onnx_builder.h"
#include "support/scratch.h"
#include "support/test.h"
#include "support/tiny_model.h"
#include "support/tiny_onnx.h"
#include "support/tiny_onnx_encoder.h"

enum { THREADS = 4, ROUNDS = 200 };

static const char profiled[] = "{\"profile\": true}";
static const float zeros[4096];
static hx_arena arena;

static const hx_json *read_profile(const hearth_model *model, const char *format) {
    char *json;
    const hx_json *profile;
    assert_ok(hearth_model_profile(model, format, &json));
    assert_ok(hx_json_parse(&arena, json, strlen(json), &profile));
    hearth_free(json);
    return profile;
}

static double number(const hx_json *object, const char *key) {
    double value = 0;
    assert_true(hx_json_double(hx_json_get(object, key), &value));
    return value;
}

static bool has_text(const hx_json *object, const char *key, const char *text) {
    return !text || strcmp(hx_json_text(hx_json_get(object, key)), text) == 0;
}

/* A NULL `name` takes every operator. */
static size_t sum(const hearth_model *model, const char *phase, const char *name, const char *key) {
    const hx_json *rows = hx_json_get(read_profile(model, "totals"), "operators");
    double all = 0;
    for (size_t i = 0; i < rows->count; i++)
        if (has_text(&rows->items[i], "phase", phase) && has_text(&rows->items[i], "operator", name))
            all += number(&rows->items[i], key);
    return (size_t)all;
}

static hearth_model *open_bytes(hx_buffer bytes) {
    const char *path = scratch_file(scratch_folder(), "model.onnx", bytes.data, bytes.size);
    hx_buffer_free(&bytes);
    return open_model_with(path, profiled);
}

static void run(hearth_model *model, const hearth_tensor *inputs, size_t count, size_t times) {
    hearth_session *session;
    assert_ok(hearth_session_create(model, NULL, &session));
    for (size_t i = 0; i < times; i++) {
        hearth_tensor *outputs;
        assert_ok(hearth_session_run(session, inputs, count, NULL, 1, &outputs));
        hearth_free(outputs);
    }
    hearth_session_free(session);
}

TEST(a_profile_must_be_asked_for_and_starts_empty) {
    const char *path = tiny_file((tiny_spec){0});
    hearth_model *plain = open_model_with(path, "{}"), *model = open_model_with(path, profiled);
    char *json;
    assert_fails(hearth_model_profile(plain, "totals", &json), HEARTH_INVALID_INPUT, "with `profile` on");
    assert_fails(hearth_model_profile(model, "table", &json), HEARTH_INVALID_INPUT, "use totals or trace");
    assert_fails(hearth_model_profile(model, NULL, &json), HEARTH_INVALID_INPUT, "is NULL");
    assert_null(json);
    assert_int_equal(sum(model, NULL, NULL, "calls"), 0);
    assert_int_equal(hx_json_get(read_profile(model, "trace"), "traceEvents")->count, 0);
    hearth_model_free(plain);
    hearth_model_free(model);
}

TEST(a_window_limits_what_attention_counts) {
    const int32_t tokens[] = {5, 6, 7, 8, 9, 10};
    hearth_model *whole = open_model_with(tiny_file((tiny_spec){0}), profiled);
    hearth_model *windowed = open_model_with(tiny_file((tiny_spec){.window = 3}), profiled);
    hx_free(all_logits(whole, tokens, HX_COUNT(tokens)));
    hx_free(all_logits(windowed, tokens, HX_COUNT(tokens)));
    size_t per_key = sum(whole, "prompt", "attention", "calls") * 2 * 3 * 20;
    assert_true(per_key > 0);
    assert_int_equal(sum(whole, "prompt", "attention", "multiply_adds"), per_key * (1 + 2 + 3 + 4 + 5 + 6));
    assert_int_equal(sum(windowed, "prompt", "attention", "multiply_adds"), per_key * (1 + 2 + 3 + 3 + 3 + 3));
    hearth_model_free(whole);
    hearth_model_free(windowed);
}

TEST(convolutions_and_products_are_counted) {
    hx_buffer graph = {0};
    onnx_input(&graph, "x", HX_F32, "1,3,7,7");
    onnx_initializer(&graph, "w", HX_F32, (hx_shape){4, {4, 3, 3, 3}}, zeros);
    onnx_node(&graph, "Conv", "x,w", "y", NULL);
    onnx_node(&graph, "MatMul", "y,y", "z", NULL);
    onnx_output(&graph, "z", HX_F32, NULL);
    hearth_model *model = open_bytes(onnx_finish(&graph, 17));
    run(model, &(hearth_tensor){"x", HEARTH_FLOAT32, 4, (int64_t[]){1, 3, 7, 7}, zeros}, 1, 2);
    assert_int_equal(sum(model, "graph", "conv", "multiply_adds"), 2 * (4 * 5 * 5) * (3 * 3 * 3));
    assert_int_equal(sum(model, "graph", "matmul", "multiply_adds"), 2 * (4 * 5 * 5) * 5);
    assert_int_equal(sum(model, "graph", "matmul", "bytes"), sizeof(float[2][3][4 * 5 * 5]));
    hearth_model_free(model);
}

TEST(an_exported_encoder_is_counted) {
    const int64_t shape[] = {1, 3}, ones[] = {1, 1, 1};
    hearth_model *model = open_bytes(tiny_onnx_encoder());
    run(model,
        (hearth_tensor[]){{"input_ids", HEARTH_INT64, 2, shape, ones},
                          {"attention_mask", HEARTH_INT64, 2, shape, ones}},
        2, 1);
    assert_int_equal(sum(model, "graph", "batch_attention", "multiply_adds"), 2 * 3 * 3 * ENCODER_WIDTH);
    assert_int_equal(sum(model, "graph", "linear", "multiply_adds"), 3 * ENCODER_WIDTH * ENCODER_WIDTH);
    hearth_model_free(model);
}

TEST(packed_texts_attend_only_to_themselves) {
    hearth_model *model = open_model_with(tiny_encoder_file(0), profiled);
    hearth_rows *rows;
    assert_ok(hearth_embed(model, (hearth_string[]){{"a", 1}, {"longer", 6}}, 2, NULL, &rows));
    size_t pairs = rows->tokens[0] * rows->tokens[0] + rows->tokens[1] * rows->tokens[1];
    size_t layers = sum(model, "graph", "text_attention", "calls");
    assert_true(layers > 0);
    assert_int_equal(sum(model, "graph", "text_attention", "multiply_adds"), layers * 2 * pairs * rows->width);
    hearth_free(rows);
    hearth_model_free(model);
}

TEST(a_decoder_that_runs_as_exported_has_phases) {
    hearth_model *model = open_bytes(tiny_onnx_counter());
    hearth_generator *generator = generator_with(model, "{}");
    assert_ok(hearth_generator_append(generator, (int32_t[]){1, 2, 3}, 3));
    assert_ok(hearth_generator_next(generator, NULL));
    size_t prompt_calls = sum(model, "prompt", NULL, "calls");
    assert_true(prompt_calls > 0 && prompt_calls == sum(model, NULL, NULL, "calls"));
    assert_ok(hearth_generator_next(generator, NULL));
    assert_true(sum(model, "decode", NULL, "calls") > 0 && prompt_calls == sum(model, "prompt", NULL, "calls"));
    hearth_generator_free(generator);
    hearth_model_free(model);
}

static hearth_model *open_negation(void) {
    hx_buffer graph = {0};
    onnx_input(&graph, "x", HX_F32, "n");
    onnx_node(&graph, "Neg", "x", "y", NULL);
    onnx_output(&graph, "y", HX_F32, NULL);
    return open_bytes(onnx_finish(&graph, 17));
}

static void negate_again_and_again(void *model) {
    run(model, &(hearth_tensor){"x", HEARTH_FLOAT32, 1, (int64_t[]){HX_COUNT(zeros)}, zeros}, 1, ROUNDS);
}

TEST(concurrent_calls_are_all_kept_and_never_overlap_on_a_track) {
    hearth_model *model = open_negation();
    hx_thread *threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        assert_ok(hx_thread_start(negate_again_and_again, model, &threads[i]));
    for (size_t i = 0; i < THREADS; i++) {
        read_profile(model, "trace");
        hx_thread_join(threads[i]);
    }
    const hx_json *events = hx_json_get(read_profile(model, "trace"), "traceEvents");
    double ends[THREADS * ROUNDS + 1] = {0};
    assert_int_equal(events->count, THREADS * ROUNDS);
    for (const hx_json *event = events->items; event < events->items + events->count; event++) {
        double *end = &ends[(size_t)number(event, "tid")];
        assert_true(number(event, "ts") > *end - 1e-4);
        *end = number(event, "ts") + number(event, "dur");
    }
    hearth_model_free(model);
}

TEST(totals_go_on_when_the_trace_is_full) {
    hearth_model *model = open_negation();
    run(model, &(hearth_tensor){"x", HEARTH_FLOAT32, 1, (int64_t[]){1}, zeros}, 1, HX_MOST_TRACED_CALLS + 7);
    assert_int_equal(sum(model, NULL, NULL, "calls"), HX_MOST_TRACED_CALLS + 7);
    assert_int_equal(number(read_profile(model, "totals"), "untraced_calls"), 7);
    hearth_model_free(model);
}

TEST(ever_new_shapes_end_in_one_row) {
    enum { SHAPES = 1100 };
    hx_buffer graph = {0};
    onnx_input(&graph, "x", HX_F32, "1,1,1");
    onnx_input(&graph, "w", HX_F32, "outputs,1,1");
    onnx_node(&graph, "Conv", "x,w", "y", NULL);
    onnx_output(&graph, "y", HX_F32, NULL);
    hearth_model *model = open_bytes(onnx_finish(&graph, 17));
    for (int64_t outputs = 1; outputs <= SHAPES; outputs++)
        run(model,
            (hearth_tensor[]){{"x", HEARTH_FLOAT32, 3, (int64_t[]){1, 1, 1}, zeros},
                              {"w", HEARTH_FLOAT32, 3, (int64_t[]){outputs, 1, 1}, zeros}},
            2, 1);
    assert_true(hx_json_get(read_profile(model, "totals"), "operators")->count < SHAPES);
    assert_int_equal(sum(model, NULL, "conv", "multiply_adds"), SHAPES * (SHAPES + 1) / 2);
    hearth_model_free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_profile_must_be_asked_for_and_starts_empty),
        cmocka_unit_test(a_window_limits_what_attention_counts),
        cmocka_unit_test(convolutions_and_products_are_counted),
        cmocka_unit_test(an_exported_encoder_is_counted),
        cmocka_unit_test(packed_texts_attend_only_to_themselves),
        cmocka_unit_test(a_decoder_that_runs_as_exported_has_phases),
        cmocka_unit_test(concurrent_calls_are_all_kept_and_never_overlap_on_a_track),
        cmocka_unit_test(totals_go_on_when_the_trace_is_full),
        cmocka_unit_test(ever_new_shapes_end_in_one_row),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    hx_arena_free(&arena);
    return failures;
}
