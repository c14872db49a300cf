#include <string.h>

#include "base/memory.h"
#include "base/os/thread.h"
#include "support/scratch.h"
#include "support/test.h"
#include "support/tiny_model.h"
#include "support/tiny_onnx.h"

enum { THREADS = 4, ROUNDS = 300 };

static const float numbers[] = {1, 2, 3, 4, 5, 6, 7, 8};
static const hearth_string words[] = {{"oak tree", 3}, {"", 0}};
static const int64_t two[] = {2}, two_by_two[] = {2, 2};
static const hearth_tensor a = {"a", HEARTH_FLOAT32, 2, two_by_two, numbers},
                           b = {"b", HEARTH_FLOAT32, 2, two_by_two, numbers + 4},
                           text = {"words", HEARTH_STRING, 1, two, words};
static const char *adder_path, *counter_path;

/* The session alone keeps its model. */
static hearth_session *open_session(const char *path) {
    hearth_model *model = open_model_with(path, "{}");
    hearth_session *session;
    assert_ok(hearth_session_create(model, NULL, &session));
    hearth_model_free(model);
    return session;
}

TEST(types_have_names_and_sizes) {
    assert_string_equal(hearth_type_name(HEARTH_BFLOAT16), "bfloat16");
    assert_int_equal(hearth_type_size(HEARTH_STRING), sizeof(hearth_string));
    assert_null(hearth_type_name((hearth_type)14));
    assert_int_equal(hearth_type_size((hearth_type)14), 0);
}

TEST(ports_tell_their_symbols) {
    hearth_session *session = open_session(adder_path);
    const hearth_port *port = hearth_session_input(session, 1);
    assert_string_equal(port->name, "b");
    assert_true(port->type == HEARTH_FLOAT32 && port->has_shape && port->rank == 2 && !port->optional && !port->labels);
    assert_true(port->shape[0] == -1 && port->shape[1] == 2);
    assert_string_equal(port->symbols[0], "batch");
    assert_string_equal(port->symbols[1], "");
    assert_null(hearth_session_input(session, 3));
    assert_string_equal(hearth_session_output(session, 1)->name, "twice");
    assert_null(hearth_session_output(session, 2));
    hearth_session_free(session);
}

TEST(outputs_come_as_asked_and_outlive_everything) {
    hearth_session *session = open_session(adder_path);
    hearth_tensor *outputs;
    assert_ok(
        hearth_session_run(session, (hearth_tensor[]){text, b, a}, 3, (const char *[]){"twice", "sum"}, 2, &outputs));
    hearth_session_free(session);
    const hearth_string *twice = outputs[0].data;
    assert_string_equal(outputs[0].name, "twice");
    assert_true(outputs[0].type == HEARTH_STRING && outputs[0].rank == 1 && outputs[0].shape[0] == 4);
    assert_string_equal(twice[2].data, "oak");
    assert_true(twice[2].size == 3 && twice[3].size == 0);
    assert_memory_equal(outputs[1].data, ((float[]){6, 8, 10, 12}), 4 * sizeof(float));
    hearth_free(outputs);
}

static void assert_refused(hearth_session *session, const hearth_tensor *inputs, size_t count, const char *message) {
    hearth_tensor *outputs;
    hearth_error *error = hearth_session_run(session, inputs, count, NULL, 1, &outputs);
    assert_int_equal(hearth_error_status(error), HEARTH_INVALID_INPUT);
    assert_string_equal(hearth_error_message(error), message);
    assert_null(outputs);
    hearth_error_free(error);
}

TEST(a_wrong_input_is_named_with_its_cure) {
#define EXPECTED "b: expected float32 [batch, 2], got "
    const struct {
        hearth_tensor last;
        const char *message;
    } cases[] = {
        {{"b", HEARTH_FLOAT32, 1, two, numbers}, EXPECTED "float32 [2]; add a batch dimension"},
        {{"b", HEARTH_FLOAT32, 0, NULL, numbers}, EXPECTED "float32 []; give it 2 dimensions"},
        {{"b", HEARTH_INT32, 2, two_by_two, numbers}, EXPECTED "int32 [2, 2]; convert it to float32"},
        {{"b", (hearth_type)15, 2, two_by_two, numbers}, EXPECTED "type 15 [2, 2]; convert it to float32"},
        {{"b", HEARTH_FLOAT32, 2, (int64_t[]){2, 3}, numbers}, EXPECTED "float32 [2, 3]; make dimension 1 of size 2"},
        {{"b", HEARTH_FLOAT32, 2, (int64_t[]){1, 2}, numbers},
         EXPECTED "float32 [1, 2]; batch is 2 in a, so make it that here too"},
        {{"b", HEARTH_FLOAT32, 2, (int64_t[]){-1, 2}, numbers},
         EXPECTED "float32 [-1, 2]; no tensor can have these sizes"},
        {{"b", HEARTH_FLOAT32, 2, two_by_two, NULL}, EXPECTED "float32 [2, 2]; its data is NULL"},
        {{"b", HEARTH_FLOAT32, 2, two_by_two, (const char *)numbers + 1},
         EXPECTED "float32 [2, 2]; align its data to 4 bytes"},
        {{"b", HEARTH_FLOAT32, 2, NULL, numbers}, "b: its shape is NULL"},
        {{"b", HEARTH_FLOAT32, 9, two, numbers}, "b: it has 9 dimensions, but a tensor can have at most 8"},
        {{"c", HEARTH_FLOAT32, 2, two_by_two, numbers}, "c: the model has no such input; it has a, b, words"},
        {{NULL, HEARTH_FLOAT32, 2, two_by_two, numbers}, "the name of input 2 is NULL"},
        {a, "a: given twice; give each input once"},
    };
    hearth_session *session = open_session(adder_path);
    hearth_tensor inputs[] = {a, text, b}, *outputs;
    assert_refused(session, inputs, 2, EXPECTED "nothing; give this input too");
    for (size_t i = 0; i < HX_COUNT(cases); i++)
        assert_refused(session, (hearth_tensor[]){a, text, cases[i].last}, 3, cases[i].message);
    assert_fails(hearth_session_run(session, inputs, 3, (const char *[]){"all"}, 1, &outputs), HEARTH_INVALID_INPUT,
                 "all: the model has no such output; it has sum, twice");
    assert_fails(hearth_session_run(session, inputs, 3, NULL, 3, &outputs), HEARTH_INVALID_INPUT, "the model has 2");
    assert_ok(hearth_session_run(session, inputs, 3, NULL, 2, &outputs));
    hearth_free(outputs);
    hearth_session_free(session);
}

TEST(empty_tensors_need_no_data) {
    hearth_session *session = open_session(adder_path);
    const int64_t none[] = {0, 2};
    hearth_tensor *outputs, inputs[] = {{"a", HEARTH_FLOAT32, 2, none, NULL},
                                        {"b", HEARTH_FLOAT32, 2, none, NULL},
                                        {"words", HEARTH_STRING, 1, none, NULL}};
    assert_ok(hearth_session_run(session, inputs, 3, NULL, 2, &outputs));
    assert_true(outputs[0].shape[0] == 0 && outputs[1].shape[0] == 0);
    hearth_free(outputs);
    hearth_session_free(session);
}

typedef struct worker {
    hearth_session *session;
    size_t index, right;
} worker;

static void add_again_and_again(void *argument) {
    worker *self = argument;
    for (size_t round = 0; round < ROUNDS; round++) {
        float own[] = {(float)self->index, (float)round, 0, 0};
        hearth_tensor inputs[] = {{"a", HEARTH_FLOAT32, 2, two_by_two, own}, b, text}, *outputs;
        hearth_error_free(hearth_session_run(self->session, inputs, 3, NULL, 1, &outputs));
        const float *sum = outputs ? outputs->data : own;
        self->right += sum[0] == own[0] + 5 && sum[1] == own[1] + 6;
        hearth_free(outputs);
        hx_thread_yield();
    }
}

TEST(threads_share_a_session) {
    hearth_session *session = open_session(adder_path);
    worker workers[THREADS];
    hx_thread *threads[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        workers[i] = (worker){session, i, 0};
        assert_ok(hx_thread_start(add_again_and_again, &workers[i], &threads[i]));
    }
    for (size_t i = 0; i < THREADS; i++) {
        hx_thread_join(threads[i]);
        assert_int_equal(workers[i].right, ROUNDS);
    }
    hearth_session_free(session);
}

static bool ignore_logits(__attribute__((unused)) size_t position, __attribute__((unused)) const float *logits,
                          __attribute__((unused)) size_t count, __attribute__((unused)) void *user) {
    return true;
}

TEST(only_a_decoder_generates) {
    hearth_model *model = open_model_with(adder_path, "{}"), *refused;
    hearth_generator *generator;
    hearth_tokenizer *tokenizer;
    assert_fails(hearth_generator_create(model, NULL, &generator), HEARTH_UNSUPPORTED, "run it with a session");
    assert_fails(hearth_score(model, (int32_t[]){0}, 1, NULL, ignore_logits, NULL), HEARTH_UNSUPPORTED,
                 "not generate text");
    assert_fails(hearth_model_tokenizer(model, &tokenizer), HEARTH_UNSUPPORTED, "not generate text");
    hearth_model_free(model);

    hearth_options *paged = options_from("{\"tier\": \"paged\"}"), *exported = options_from("{\"tier\": \"exported\"}");
    assert_fails(hearth_model_open(adder_path, paged, &refused), HEARTH_UNSUPPORTED, "cannot run in the paged tier");
    assert_fails(hearth_model_open(counter_path, paged, &refused), HEARTH_UNSUPPORTED, "cannot run in the paged tier");
    assert_fails(hearth_model_open(tiny_file((tiny_spec){0}), exported, &refused), HEARTH_INVALID_INPUT,
                 "only an ONNX");
    hearth_options_free(paged);
    hearth_options_free(exported);
}

TEST(a_decoder_needs_only_its_ids_and_goes_on_from_a_past) {
    static const int64_t ids[] = {3, 5, 3, 5, 5, 0, 0, 0, 0, 0, 0, 0};
    hearth_session *session = open_session(counter_path);
    hearth_tensor inputs[2] = {{"input_ids", HEARTH_INT64, 1, (int64_t[]){12}, ids}}, *first, *second;
    assert_true(!hearth_session_input(session, 0)->optional && hearth_session_input(session, 2)->optional);
    assert_refused(session, inputs, 1,
                   "input_ids: expected int64 [batch, sequence], got int64 [12]; add a batch dimension");
    inputs[0] = (hearth_tensor){"input_ids", HEARTH_INT64, 2, (int64_t[]){1, 3}, ids};
    assert_ok(hearth_session_run(session, inputs, 1, NULL, 2, &first));
    inputs[0] = (hearth_tensor){"input_ids", HEARTH_INT64, 2, (int64_t[]){1, 2}, ids + 3};
    inputs[1] = first[1];
    inputs[1].name = "past_key_values.0.key";
    assert_ok(hearth_session_run(session, inputs, 2, NULL, 1, &second));
    assert_memory_equal(second->data, ((float[]){0, 0, 0, 6, 0, 6, 0, 0, 0, 0, 0, 6, 0, 9, 0, 0}), 16 * sizeof(float));
    hearth_free(first);
    hearth_free(second);
    hearth_session_free(session);
}

TEST(a_gguf_gives_the_logits_that_scoring_does) {
    enum { LENGTH = 5 };
    hearth_model *model = open_model_with(tiny_file((tiny_spec){.context = 8}), "{}");
    hearth_session *session;
    assert_ok(hearth_session_create(model, NULL, &session));
    int64_t ids[] = {9, 8, 7, 6, 5, 40, 41, 42, 43, 44};
    hearth_tensor input = {"input_ids", HEARTH_INT64, 2, (int64_t[]){2, LENGTH}, ids}, *logits;
    assert_ok(hearth_session_run(session, &input, 1, NULL, 1, &logits));
    float *second = all_logits(model, (int32_t[]){40, 41, 42, 43, 44}, LENGTH);
    size_t count = (size_t)LENGTH * TINY_VOCABULARY;
    assert_memory_equal(logits->shape, ((int64_t[]){2, LENGTH, TINY_VOCABULARY}), 3 * sizeof(int64_t));
    assert_memory_equal((const float *)logits->data + count, second, count * sizeof(float));
    hx_free(second);
    hearth_free(logits);

    ids[7] = 1LL << 32;
    assert_fails(hearth_session_run(session, &input, 1, NULL, 1, &logits), HEARTH_INVALID_INPUT,
                 "input_ids: token 4294967296");
    input.shape = (int64_t[]){1, 10};
    assert_fails(hearth_session_run(session, &input, 1, NULL, 1, &logits), HEARTH_CONTEXT_EXCEEDED, "holds 8");
    hearth_session_free(session);
    hearth_model_free(model);
}

/* ---- The as-exported tier ---- */

static void assert_counts_its_tokens(hearth_generator *generator) {
    size_t count;
    const int32_t *tokens = hearth_generator_sequence(generator, 0, &count);
    float expected[COUNTER_VOCABULARY] = {0};
    for (size_t i = 0; i < count; i++)
        expected[tokens[i]] += 3;
    const float *logits;
    assert_ok(hearth_generator_logits(generator, &logits, NULL));
    assert_memory_equal(logits, expected, sizeof expected);
}

TEST(the_past_follows_appending_rewinding_and_cancelling) {
    uint64_t seed = 3;
    hearth_model *model = open_model_with(counter_path, "{\"prefill_chunk\": 4}");
    hearth_generator *generators[] = {generator_with(model, "{}"), generator_with(model, "{}")};
    hearth_model_free(model);
    for (size_t round = 0; round < 200; round++) {
        hearth_generator *generator = generators[random_below(&seed, 2)];
        int32_t tokens[10] = {0};
        size_t old_length, count = 1 + random_below(&seed, HX_COUNT(tokens));
        for (size_t i = 0; i < count; i++)
            tokens[i] = (int32_t)random_below(&seed, COUNTER_VOCABULARY);
        const int32_t *old = hearth_generator_sequence(generator, 0, &old_length);
        size_t length = round % 3 ? old_length : random_below(&seed, old_length + 1), known = length;
        while (known < HX_MIN(old_length, length + count - 1) && old[known] == tokens[known - length])
            known++;
        assert_ok(hearth_generator_rewind(generator, length));
        assert_ok(hearth_generator_append(generator, tokens, count));
        if (round % 5 == 0) {
            hearth_generator_cancel(generator);
            assert_fails(hearth_generator_next(generator, NULL), HEARTH_CANCELLED, "interrupted");
        }
        assert_counts_its_tokens(generator);
        hearth_result result = {.size = sizeof result};
        hearth_generator_result(generator, &result);
        assert_int_equal(result.cached_tokens, known);
    }
    hearth_generator_free(generators[0]);
    hearth_generator_free(generators[1]);
}

TEST(the_past_keeps_to_the_budget) {
    static const int32_t tokens[20000];
    hearth_model *model = open_model_with(counter_path, "{\"memory\": \"1MiB\"}");
    hearth_generator *generator = generator_with(model, "{}");
    assert_ok(hearth_generator_append(generator, tokens, HX_COUNT(tokens)));
    assert_fails(hearth_generator_next(generator, NULL), HEARTH_OUT_OF_MEMORY, "raise `memory`");
    assert_ok(hearth_generator_rewind(generator, 1000));
    assert_counts_its_tokens(generator);
    hearth_generator_free(generator);
    hearth_model_free(model);
}

static const char *save(hx_buffer model) {
    const char *path = scratch_file(scratch_folder(), "model.onnx", model.data, model.size);
    hx_buffer_free(&model);
    return path;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(types_have_names_and_sizes),
        cmocka_unit_test(ports_tell_their_symbols),
        cmocka_unit_test(outputs_come_as_asked_and_outlive_everything),
        cmocka_unit_test(a_wrong_input_is_named_with_its_cure),
        cmocka_unit_test(empty_tensors_need_no_data),
        cmocka_unit_test(threads_share_a_session),
        cmocka_unit_test(only_a_decoder_generates),
        cmocka_unit_test(a_decoder_needs_only_its_ids_and_goes_on_from_a_past),
        cmocka_unit_test(a_gguf_gives_the_logits_that_scoring_does),
        cmocka_unit_test(the_past_follows_appending_rewinding_and_cancelling),
        cmocka_unit_test(the_past_keeps_to_the_budget),
    };
    adder_path = save(tiny_onnx_adder());
    counter_path = save(tiny_onnx_counter());
    return cmocka_run_group_tests(tests, NULL, NULL);
}
