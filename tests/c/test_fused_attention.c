/* The passes that recognise attention, on a sound graph and on damaged ones. */
#include <string.h>

#include "api/model.h"
#include "passes/passes.h"
#include "support/damage.h"
#include "support/test.h"
#include "support/tiny_onnx_encoder.h"

enum { PADDED = 37, SHOWN = 5 };

static hearth_options *one_thread;

/* The text has SHOWN tokens, and is padded to `length`. */
static hearth_error *run_text(hearth_model *model, int64_t length, hearth_tensor **outputs) {
    static const int64_t ids[PADDED] = {2, 0, 3, 1, 3}, mask[PADDED] = {1, 1, 1, 1, 1};
    const int64_t shape[] = {1, length};
    hearth_tensor inputs[] = {{"input_ids", HEARTH_INT64, 2, shape, ids},
                              {"attention_mask", HEARTH_INT64, 2, shape, mask}};
    hearth_session *session;
    HX_TRY(hearth_session_create(model, NULL, &session));
    hearth_error *error = hearth_session_run(session, inputs, 2, (const char *[]){"heads"}, 1, outputs);
    hearth_session_free(session);
    return error;
}

TEST(padding_changes_no_bit) {
    hx_buffer file = tiny_onnx_encoder();
    hearth_model *model;
    hearth_tensor *alone = NULL, *padded = NULL;
    assert_ok(hearth_model_open_memory(file.data, file.size, one_thread, &model));
    assert_true(hx_graph_has(hx_model_graph(model), HX_OP_BATCH_ATTENTION));
    assert_true(hx_graph_has(hx_model_graph(model), HX_OP_CODE_ROWS));
    assert_false(hx_graph_has(hx_model_graph(model), HX_OP_TRANSPOSE));
    assert_ok(run_text(model, SHOWN, &alone));
    assert_ok(run_text(model, PADDED, &padded));
    assert_memory_equal(alone->data, padded->data, sizeof(float) * SHOWN * ENCODER_WIDTH);
    hearth_free(alone);
    hearth_free(padded);
    hearth_model_free(model);
    hx_buffer_free(&file);
}

static void run_or_refuse(hx_string file) {
    hearth_model *model = NULL;
    hearth_tensor *outputs = NULL;
    hearth_error *error = hearth_model_open_memory(file.data, file.size, one_thread, &model);
    error = error ? error : run_text(model, PADDED, &outputs);
    assert_true(error ? strlen(hearth_error_message(error)) > 0 : outputs != NULL);
    hearth_error_free(error);
    hearth_free(outputs);
    hearth_model_free(model);
}

TEST(a_damaged_graph_runs_or_is_refused) {
    hx_buffer file = tiny_onnx_encoder();
    for_each_mutation((hx_string){file.data, file.size}, file.size, 500, run_or_refuse);
    hx_buffer_free(&file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(padding_changes_no_bit),
        cmocka_unit_test(a_damaged_graph_runs_or_is_refused),
    };
    assert_ok(hearth_options_create(&one_thread));
    assert_ok(hearth_options_set_json(one_thread, "{\"threads\": 1, \"memory\": \"16MiB\"}"));
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    hearth_options_free(one_thread);
    return failures;
}
