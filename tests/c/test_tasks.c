/* What hearth_classify, hearth_embed and hearth_rerank promise their callers. tests/reference checks the values. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/os/thread.h"
#include "support/damage.h"
#include "support/scratch.h"
#include "support/test.h"
#include "support/tiny_model.h"

#define TEXT(literal) \
    { literal, sizeof(literal) - 1 }
#define LABELS "\"label\": [\"yes\", \"no=not at all\", \"yes please\"]"

enum { MANY = 40 };
static const char letters[] = "the quick brown fox jumps over the lazy dog, and back again";
static hearth_string many[MANY];

typedef hearth_error *task(hearth_model *, const hearth_string *, size_t, const hearth_options *, hearth_rows **);

static hearth_error *rerank(hearth_model *model, const hearth_string *texts, size_t count,
                            const hearth_options *options, hearth_rows **rows) {
    return hearth_rerank(model, (hearth_string)TEXT("fox"), texts, count, options, rows);
}

typedef struct worker {
    task *run;
    hearth_model *model;
    const hearth_rows *together;
    size_t equal;
} worker;

static void run_alone_and_in_threes(void *context) {
    worker *w = context;
    for (size_t first = 0; first < MANY; first++) {
        size_t count = HX_MIN(1 + first % 2 * 2, MANY - first), width = w->together->width;
        hearth_rows *rows;
        hearth_error_free(w->run(w->model, many + first, count, NULL, &rows));
        w->equal += rows && !memcmp(rows->values, w->together->values + first * width, count * width * sizeof(float));
        hearth_free(rows);
    }
}

TEST(neighbours_and_other_callers_change_no_bit) {
    enum { WORKERS = 3 };
    const char *embedder = tiny_encoder_file(0), *decoder = tiny_file((tiny_spec){HX_Q4_0, .window = 9});
    const struct {
        task *run;
        const char *path, *options;
    } cases[] = {
        {hearth_embed, embedder, "{\"prefill_chunk\": 70}"},
        {hearth_classify, embedder, "{" LABELS "}"},
        {rerank, embedder, "{}"},
        {hearth_classify, tiny_encoder_file(3), "{}"},
        {rerank, tiny_encoder_file(1), "{}"},
        {hearth_embed, decoder, "{}"},
        {hearth_embed, decoder, "{\"pooling\": \"last\", \"prefix\": \"a prefix that is long enough to be shared: \"}"},
        {hearth_classify, decoder, "{" LABELS "}"},
    };
    for (size_t c = 0; c < HX_COUNT(cases); c++) {
        hearth_model *model = open_model_with(cases[c].path, cases[c].options);
        hearth_rows *together;
        assert_ok(cases[c].run(model, many, MANY, NULL, &together));
        for (size_t i = 0; i < MANY * together->width; i++)
            assert_true(isfinite(together->values[i]));
        assert_memory_not_equal(together->values, together->values + together->width, together->width * sizeof(float));
        worker workers[WORKERS];
        hx_thread *threads[WORKERS];
        for (size_t i = 0; i < WORKERS; i++) {
            workers[i] = (worker){cases[c].run, model, together, 0};
            assert_ok(hx_thread_start(run_alone_and_in_threes, &workers[i], &threads[i]));
        }
        for (size_t i = 0; i < WORKERS; i++)
            hx_thread_join(threads[i]);
        for (size_t i = 0; i < WORKERS; i++)
            assert_int_equal(workers[i].equal, MANY);
        hearth_free(together);
        hearth_model_free(model);
    }
}

TEST(a_bad_text_fails_only_its_row) {
    const hearth_string texts[] = {TEXT("caf\xE9"), TEXT("a\0b"), TEXT(letters), {NULL, 0}, {NULL, 1}};
    hearth_model *model = open_model_with(tiny_encoder_file(1), "{}");
    hearth_rows *rows;
    assert_ok(rerank(model, texts, HX_COUNT(texts), NULL, &rows));
    hearth_model_free(model);
    const hearth_status statuses[] = {HEARTH_INVALID_INPUT, HEARTH_OK, HEARTH_CONTEXT_EXCEEDED, HEARTH_OK,
                                      HEARTH_INVALID_INPUT};
    for (size_t i = 0; i < HX_COUNT(texts); i++) {
        assert_int_equal(rows->statuses[i], statuses[i]);
        assert_true(!rows->errors[i] == !statuses[i] && !isnan(rows->values[i]) == !statuses[i]);
    }
    assert_non_null(strstr(rows->errors[0], "not UTF-8 at byte 3"));
    assert_non_null(strstr(rows->errors[2], "have 66 tokens, but the model takes 40"));
    assert_int_equal(rows->tokens[1], 10);
    assert_true(rows->values[rows->order[0]] >= rows->values[rows->order[1]]);
    assert_memory_equal(rows->order + 2, ((size_t[]){0, 2, 4}), 3 * sizeof(size_t));
    assert_true(!rows->labels && !rows->best);
    hearth_free(rows);
}

TEST(truncate_keeps_the_start_and_says_so) {
    const hearth_string texts[] = {TEXT(letters), {letters, TINY_ENCODER_CONTEXT - 2}};
    hx_buffer notices = {0};
    hearth_options *options = options_with_notices("{\"truncate\": true}", &notices);
    hearth_model *model = open_model_with(tiny_encoder_file(0), "{}");
    hearth_rows *rows;
    assert_ok(hearth_embed(model, texts, 2, options, &rows));
    assert_memory_equal(rows->values, rows->values + rows->width, rows->width * sizeof(float));
    assert_int_equal(rows->tokens[0], TINY_ENCODER_CONTEXT);
    assert_non_null(strstr(hx_buffer_text(&notices), "limit of 40 tokens"));
    hearth_free(rows);
    hearth_model_free(model);
    hearth_options_free(options);
    hx_buffer_free(&notices);
}

TEST(a_chat_model_keeps_its_question_when_it_truncates) {
    hearth_model *model = open_model_with(tiny_file((tiny_spec){.context = 120}), "{" LABELS "}");
    hearth_options *options = options_from("{\"truncate\": true}");
    hearth_rows *refused, *cut;
    assert_ok(hearth_classify(model, &(hearth_string)TEXT(letters), 1, NULL, &refused));
    assert_ok(hearth_classify(model, &(hearth_string)TEXT(letters), 1, options, &cut));
    assert_int_equal(refused->statuses[0], HEARTH_CONTEXT_EXCEEDED);
    assert_in_range(cut->tokens[0], 100, 120);
    assert_float_equal(cut->values[0] + cut->values[1] + cut->values[2], 1, 1e-6);
    assert_string_equal(cut->labels[1], "no");
    hearth_free(refused);
    hearth_free(cut);
    hearth_options_free(options);
    hearth_model_free(model);
}

TEST(no_texts_tell_the_labels_and_wrong_calls_are_refused) {
    hearth_model *model = open_model_with(tiny_encoder_file(2), "{}");
    hearth_rows *rows;
    assert_ok(hearth_classify(model, NULL, 0, NULL, &rows));
    assert_true(rows->count == 0 && rows->width == 2);
    assert_string_equal(rows->labels[1], "LABEL_1");
    hearth_free(rows);
    assert_fails(hearth_classify(model, NULL, 1, NULL, &rows), HEARTH_INVALID_INPUT, "\"inputs\" is NULL");
    assert_null(rows);
    assert_fails(hearth_embed(NULL, many, 1, NULL, &rows), HEARTH_INVALID_INPUT, "\"model\" is NULL");
    assert_fails(hearth_classify(model, many, 1, NULL, NULL), HEARTH_INVALID_INPUT, "\"rows\" is NULL");
    hearth_session *session;
    assert_fails(hearth_session_create(model, NULL, &session), HEARTH_UNSUPPORTED, "use hearth classify");
    hearth_model_free(model);
}

static size_t survivors;

static void open_and_classify(hx_string file) {
    hearth_options *options = options_from("{\"threads\": 1}");
    hearth_model *model = NULL;
    hearth_rows *rows = NULL;
    hearth_error *error = hearth_model_open_memory(file.data, file.size, options, &model);
    error = error ? error : hearth_classify(model, many, 3, NULL, &rows);
    survivors += !error;
    hearth_error_free(error);
    hearth_free(rows);
    hearth_model_free(model);
    hearth_options_free(options);
}

TEST(a_damaged_encoder_runs_or_is_refused) {
    enum { SETTINGS_BYTES = 300 };
    gguf_builder builder = tiny_encoder_builder(2);
    hx_buffer file = gguf_finish(&builder);
    for_each_mutation((hx_string){file.data, file.size}, SETTINGS_BYTES, 200, open_and_classify);
    assert_true(survivors > 0);
    hx_buffer_free(&file);
}

int main(void) {
    for (size_t i = 0; i < MANY; i++)
        many[i] = (hearth_string){letters + i % 23, 1 + i * 7 % 30};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(neighbours_and_other_callers_change_no_bit),
        cmocka_unit_test(a_bad_text_fails_only_its_row),
        cmocka_unit_test(truncate_keeps_the_start_and_says_so),
        cmocka_unit_test(a_chat_model_keeps_its_question_when_it_truncates),
        cmocka_unit_test(no_texts_tell_the_labels_and_wrong_calls_are_refused),
        cmocka_unit_test(a_damaged_encoder_runs_or_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
