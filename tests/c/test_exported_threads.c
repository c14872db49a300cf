/* Threads share an ONNX decoder that runs as it was exported: through generators, beams and one session at once. */
#include "base/os/thread.h"
#include "support/scratch.h"
#include "support/test.h"
#include "support/tiny_model.h"
#include "support/tiny_onnx.h"

enum { THREADS = 4, ROUNDS = 20, ANSWER = 5 };

typedef struct worker {
    hearth_model *model;
    hearth_session *session;
    hearth_options *options;
    int32_t token;
    size_t right;
} worker;

/* The model favours whichever token it has seen most. */
static bool repeats_token(const worker *self) {
    hearth_generator *generator;
    hearth_error *error = hearth_generator_create(self->model, self->options, &generator);
    error = error ? error : hearth_generator_append(generator, (int32_t[]){0, self->token, self->token}, 3);
    while (!error && !hearth_generator_is_done(generator))
        error = hearth_generator_next(generator, NULL);
    const hearth_answer *answer = hx_error_ignore(error) ? hearth_generator_answer(generator, 0) : NULL;
    size_t repeats = 0;
    for (size_t i = 0; answer && i < answer->token_count; i++)
        repeats += answer->tokens[i] == self->token;
    hearth_generator_free(generator);
    return repeats == ANSWER;
}

static bool counts_token(const worker *self) {
    hearth_tensor ids = {"input_ids", HEARTH_INT64, 2, (int64_t[]){1, 1}, (int64_t[]){self->token}}, *logits;
    bool is_right = hx_error_ignore(hearth_session_run(self->session, &ids, 1, NULL, 1, &logits)) &&
                    ((const float *)logits->data)[self->token] == 3;
    hearth_free(logits);
    return is_right;
}

static void work(void *argument) {
    worker *self = argument;
    for (size_t round = 0; round < ROUNDS; round++)
        self->right += repeats_token(self) && counts_token(self);
}

TEST(each_thread_gets_its_own_answers) {
    hx_buffer file = tiny_onnx_counter();
    const char *path = scratch_file(scratch_folder(), "model.onnx", file.data, file.size);
    hearth_model *model = open_model_with(path, "{\"threads\": 2, \"max_tokens\": 5}");
    hearth_session *session;
    assert_ok(hearth_session_create(model, NULL, &session));
    worker workers[THREADS];
    hx_thread *threads[THREADS];
    for (int32_t i = 0; i < THREADS; i++) {
        workers[i] = (worker){model, session, options_from(i % 2 ? "{\"num_beams\": 2}" : "{}"), .token = 1 + i};
        assert_ok(hx_thread_start(work, &workers[i], &threads[i]));
    }
    for (size_t i = 0; i < THREADS; i++) {
        hx_thread_join(threads[i]);
        assert_int_equal(workers[i].right, ROUNDS);
        hearth_options_free(workers[i].options);
    }
    hearth_session_free(session);
    hearth_model_free(model);
    hx_buffer_free(&file);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_thread_gets_its_own_answers)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
