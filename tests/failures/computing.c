/* Sessions, the text tasks and lazy arrays. */
#include "base/memory.h"
#include "hearth_array.h"
#include "models.h"
#include "support/onnx_builder.h"
#include "support/random_weights.h"
#include "support/scratch.h"
#include "support/tiny_model.h"
#include "sweep.h"

enum { SIDE = 32 };

static void note_tensor(const hearth_tensor *tensor) {
    size_t size = hearth_type_size(tensor->type);
    for (size_t i = 0; i < tensor->rank; i++)
        size *= (size_t)tensor->shape[i];
    NOTE(tensor->data, size);
}

/* With other shapes each time, so that it plans again. */
static void infer(const job *given) {
    hearth_model *model = model_of(given);
    hearth_session *session;
    STEP(hearth_session_create(model, NULL, &session));
    const hearth_port *port = hearth_session_input(session, 0);
    for (int64_t size = 2; size < 4; size++) {
        static const float numbers[3 * SIDE] = {1, -2, 3, [SIDE] = 4};
        static const int64_t ids[] = {3, 1, 2};
        hearth_tensor input = port->type == HEARTH_INT64
                                  ? (hearth_tensor){port->name, port->type, 2, (int64_t[]){1, size}, ids}
                                  : (hearth_tensor){port->name, port->type, 2, (int64_t[]){size, SIDE}, numbers};
        hearth_tensor *output;
        STEP(hearth_session_run(session, &input, 1, NULL, 1, &output));
        note_tensor(output);
        hearth_free(output);
    }
    hearth_session_free(session);
    hearth_model_free(model);
}

/* Its weights are in a second file, and it has a constant to fold and a branch. */
static const char *plain_onnx(void) {
    const char *folder = scratch_folder();
    float *weights = random_floats(&(uint64_t){1}, (size_t)SIDE * SIDE, 1);
    scratch_file(folder, "weights", weights, sizeof(float[SIDE][SIDE]));
    hx_free(weights);
    hx_buffer graph = {0}, branch = {0}, branches = {0};
    onnx_input(&graph, "x", HX_F32, "batch,32");
    onnx_external(&graph, "w", HX_F32, hx_matrix(SIDE, SIDE), "weights", 0);
    onnx_initializer(&graph, "two", HX_F32, (hx_shape){0}, &(float){2});
    onnx_node(&graph, "Sqrt", "two", "root", NULL);
    onnx_node(&graph, "MatMul", "x,w", "product", NULL);
    onnx_node(&graph, "ReduceMax", "product", "most", NULL);
    onnx_node(&graph, "Greater", "most,two", "is_large", NULL);
    onnx_node(&branch, "Mul", "product,root", "scaled", NULL);
    onnx_output(&branch, "scaled", HX_F32, NULL);
    onnx_subgraph(&branches, "then_branch", &branch);
    onnx_node(&branch, "Neg", "product", "negated", NULL);
    onnx_output(&branch, "negated", HX_F32, NULL);
    onnx_subgraph(&branches, "else_branch", &branch);
    onnx_node(&graph, "If", "is_large", "chosen", &branches);
    onnx_node(&graph, "Softmax", "chosen", "y", NULL);
    onnx_output(&graph, "y", HX_F32, NULL);
    return onnx_save(&graph, 20, folder, "model.onnx");
}

void inferring(__attribute__((unused)) void **state) {
    sweep((job){"ONNX session", infer, plain_onnx(), .options = "{\"threads\": 2}"});
    sweep((job){"ONNX decoder session", infer, .path = genai_folder()});
}

static void note_rows(hearth_rows *rows) {
    NOTE(rows->statuses, rows->count * sizeof *rows->statuses);
    NOTE(rows->values, rows->count * rows->width * sizeof *rows->values);
    hearth_free(rows);
}

static const hearth_string texts[] = {{"One", 3}, {"\xFF", 1}, {"one two", 7}};

static void classify(const job *given) {
    hearth_model *model = model_of(given);
    hearth_rows *rows;
    STEP(hearth_classify(model, texts, HX_COUNT(texts), NULL, &rows));
    note_rows(rows);
    hearth_model_free(model);
}

static void embed_and_rerank(const job *given) {
    hearth_model *model = model_of(given);
    hearth_rows *rows;
    STEP(hearth_embed(model, texts, HX_COUNT(texts), NULL, &rows));
    note_rows(rows);
    STEP(hearth_rerank(model, texts[0], texts, HX_COUNT(texts), NULL, &rows));
    note_rows(rows);
    hearth_model_free(model);
}

void text_tasks(__attribute__((unused)) void **state) {
    const char *labels = "{\"label\": [\"ab\", \"c=d\"]}", *decoder = tiny_file((tiny_spec){0});
    sweep((job){"embed, GGUF", embed_and_rerank, .path = tiny_encoder_file(0)});
    sweep((job){"embed, ONNX", embed_and_rerank, .path = embedder_folder()});
    sweep((job){"classify", classify, .path = tiny_encoder_file(3)});
    sweep((job){"classify, embedder", classify, tiny_encoder_file(0), .options = labels});
    sweep((job){"classify, decoder", classify, decoder, .options = labels});
}

static hearth_error *record_layer(hearth_array *matrix, hearth_array *weights, int64_t tokens, hearth_array **result) {
    hearth_array *x = hearth_array_rms_norm(hearth_array_slice(matrix, 0, 0, tokens, 1), NULL, 1);
    x = hearth_array_reshape(hearth_array_linear(x, weights, NULL), (int64_t[]){1, tokens, 2, SIDE / 2}, 4);
    *result = hearth_array_binary(HEARTH_ADD, hearth_array_attention(x, x, x, NULL, 0, true), x);
    return hearth_array_check(*result);
}

/* A failed array stays failed, so it is recorded anew. A failed evaluation is repeated on the same array. */
static void evaluate_layers(const job *given) {
    static const float numbers[SIDE * SIDE] = {1, 2, 3, [SIDE] = -1, 5, [2 * SIDE] = 7};
    const hearth_tensor tensor = {"", HEARTH_FLOAT32, 2, (int64_t[]){SIDE, SIDE}, numbers};
    hearth_options *options = options_of(given);
    hearth_array_context *context;
    hearth_array *matrix, *weights, *result;
    STEP(hearth_array_context_create(options, &context));
    STEP(hearth_array_check(matrix = hearth_array_copy(context, &tensor)));
    STEP(hearth_array_check(weights = hearth_array_weights(hearth_array_transpose(matrix, NULL, 0), "Q8_0")));
    for (int64_t tokens = 3; tokens; tokens--) {
        STEP(record_layer(matrix, weights, tokens, &result));
        STEP(hearth_array_eval(&result, 1));
        note_tensor(hearth_array_tensor(result));
    }
    hearth_array_context_free(context);
    hearth_options_free(options);
}

void lazy_arrays(__attribute__((unused)) void **state) {
    sweep((job){"lazy arrays", evaluate_layers, .options = "{\"threads\": 2}"});
}
