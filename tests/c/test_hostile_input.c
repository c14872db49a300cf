/* Inputs that no honest tool writes. Each once crashed, broke a promise, or took time or memory out of all proportion
 * to its size. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "support/onnx_builder.h"
#include "support/scratch.h"
#include "support/test.h"
#include "support/tiny_model.h"
#include "support/tokenizer_checks.h"
#include "text/grammar/schema.h"

/* Appends `pattern` so many times, with the count so far for each #. */
static void repeat(hx_buffer *text, const char *pattern, size_t times) {
    for (size_t i = 0; i < times; i++)
        for (const char *at = pattern; *at; at++)
            if (*at == '#')
                hx_buffer_format(text, "%zu", i);
            else
                hx_buffer_append_byte(text, *at);
}

/* ---- Schemas, with ' for " ---- */

typedef struct stretch {
    const char *pattern;
    size_t times;
} stretch;

static void assert_too_complex(const stretch *stretches) {
    hx_buffer text = {0};
    for (; stretches->pattern; stretches++)
        if (stretches->times)
            repeat(&text, stretches->pattern, stretches->times);
        else
            hx_buffer_append_text(&text, stretches->pattern);
    char *json = json_from_quoted(hx_buffer_text(&text));
    hx_arena arena = {0};
    const hx_json *schema;
    hx_grammar *grammar;
    assert_ok(hx_json_parse(&arena, json, strlen(json), &schema));
    assert_ok(hx_grammar_create(NULL, &grammar));
    /* Most of the allowance, so that the test is quick. */
    assert_true(hx_grammar_work(grammar, 15 << 20));
    hx_term_schema(grammar, schema, false);
    hx_grammar_seal(grammar);
    assert_fails(hx_grammar_check(grammar), HEARTH_INVALID_INPUT, "too complex");
    hx_grammar_free(grammar);
    hx_arena_free(&arena);
    hx_free(json);
    hx_buffer_free(&text);
}

#define ASSERT_TOO_COMPLEX(...) assert_too_complex((const stretch[]){__VA_ARGS__, {NULL, 0}})

TEST(making_the_same_terms_again_counts_as_work) {
    ASSERT_TOO_COMPLEX({"{'const': ['", 0}, {"a", 2000}, {"'], 'anyOf': [{}", 0}, {",{}", 2000}, {"]}", 0});
    ASSERT_TOO_COMPLEX({"{'type': 'string', 'pattern': '\\\\p{Zl}', 'anyOf': [{}", 0}, {",{}", 100}, {"]}", 0});
}

TEST(a_long_chain_of_rules_counts_as_work) {
    ASSERT_TOO_COMPLEX({"{'type': 'array', 'prefixItems': [{'const': '", 0}, {"a", 100000}, {"'}], 'items': ", 0},
                       {"{'type': 'array', 'minItems': 1, 'items': ", 100}, {"{'type': 'null'}", 0}, {"}", 101});
}

TEST(looking_through_a_schema_counts_as_steps) {
    ASSERT_TOO_COMPLEX({"{'type': 'null', ", 0}, {"'a#': 0, ", 5000}, {"'anyOf': [{}", 0}, {",{}", 2000}, {"]}", 0});
    ASSERT_TOO_COMPLEX({"{'allOf': [{'const': {", 0}, {"'#': 0, ", 5000}, {"'': 0}}, {'const': {", 0},
                       {"'#': 0, ", 5000}, {"'': 0}}]}", 0});
}

/* ---- Tokenizers ---- */

TEST(a_word_piece_is_of_limited_length) {
    hx_buffer text = {0};
    hx_buffer_append_text(&text, "{\"model\": {\"type\": \"WordPiece\", \"unk_token\": \"?\", "
                                 "\"max_input_chars_per_word\": 1000000, \"vocab\": {\"?\": 0, \"");
    repeat(&text, "a", 1025);
    hx_buffer_append_text(&text, "\": 1}}}");
    hearth_tokenizer *tokenizer;
    assert_fails(hearth_tokenizer_open(scratch_text(scratch_folder(), "tokenizer.json", text.data), NULL, &tokenizer),
                 HEARTH_UNSUPPORTED, "over 1024 bytes");
    hx_buffer_free(&text);
}

/* ---- Models ---- */

/* Frees the bytes. */
static void assert_refused(hx_buffer file, hearth_status status, const char *words) {
    hearth_model *model;
    assert_fails(hearth_model_open_memory(file.data, file.size, NULL, &model), status, words);
    hx_buffer_free(&file);
}

/* The first keys and tensors of a Llama or a Gemma 4, one value wide. */
static gguf_builder narrow_model(const char *family) {
    static const struct {
        const char *name;
        uint32_t value;
    } sizes[] = {{"block_count", 1},
                 {"embedding_length", 1},
                 {"context_length", 8},
                 {"feed_forward_length", 1},
                 {"attention.head_count", 1},
                 {"attention.key_length", 2},
                 {"attention.key_length_swa", 2},
                 {"attention.layer_norm_rms_epsilon", 1}};
    hx_arena arena = {0};
    gguf_builder builder = {0};
    gguf_add_string(&builder, "general.architecture", family);
    for (size_t i = 0; i < HX_COUNT(sizes); i++)
        gguf_add_u32(&builder, hx_arena_format(&arena, "%s.%s", family, sizes[i].name), sizes[i].value);
    hx_arena_free(&arena);
    gguf_add_tensor(&builder, "token_embd.weight", HX_F32, hx_matrix(32, 1), NULL);
    return builder;
}

static void add_zeros(gguf_builder *builder, const char *names, hx_shape shape) {
    hx_arena arena = {0};
    for (hx_string rest = hx_string_of(names); rest.size;) {
        hx_string name = hx_string_split(&rest, ' ');
        gguf_add_tensor(builder, hx_arena_format(&arena, "%.*s.weight", HX_QUOTE(name)), HX_F32, shape, NULL);
    }
    hx_arena_free(&arena);
}

static void add_narrow_layer(gguf_builder *builder) {
    add_zeros(builder, "output_norm blk.0.attn_norm blk.0.ffn_norm blk.0.ffn_gate blk.0.ffn_up blk.0.ffn_down",
              hx_vector(1));
    add_zeros(builder, "blk.0.attn_q blk.0.attn_k blk.0.attn_v blk.0.attn_output", hx_vector(2));
}

TEST(a_block_of_weights_may_not_span_rows) {
    gguf_builder builder = narrow_model("llama");
    add_narrow_layer(&builder);
    gguf_add_tensor(&builder, "output.weight", HX_Q4_0, hx_vector(32), NULL);
    assert_refused(gguf_finish(&builder), HEARTH_DAMAGED, "output.weight has the shape [32]");
}

TEST(a_layers_factor_may_have_no_dimensions) {
    gguf_builder builder = narrow_model("gemma4");
    add_narrow_layer(&builder);
    add_zeros(&builder, "blk.0.attn_q_norm blk.0.attn_k_norm", hx_vector(2));
    add_zeros(&builder, "blk.0.post_attention_norm blk.0.post_ffw_norm blk.0.layer_output_scale", (hx_shape){0});
    hearth_model_free(open_model_with(gguf_save(&builder, scratch_folder(), "a.gguf"), "{\"threads\": 1}"));
}

static hx_buffer labelled_graph(const char *input, const char *sizes, const char *label) {
    hx_buffer graph = {0}, attributes = {0};
    onnx_input(&graph, input, HX_F32, sizes);
    onnx_strings(&attributes, "classlabels_strings", &label, 1);
    onnx_node(&graph, "ai.onnx.ml.ZipMap", input, "y", &attributes);
    onnx_output(&graph, "y", HX_F32, NULL);
    return onnx_finish(&graph, 17);
}

TEST(texts_that_a_model_hands_out_must_be_utf8) {
    gguf_builder builder = tiny_encoder_builder(2);
    gguf_add_strings(&builder, "bert.classifier.output_labels", (const char *[]){"tea", "caf\xE9"}, 2);
    assert_refused(gguf_finish(&builder), HEARTH_DAMAGED, "the label \"caf\uFFFD\" is not UTF-8");
    assert_refused(labelled_graph("\xE9", "n,1", "a"), HEARTH_DAMAGED, "the input \"\uFFFD\" is not UTF-8");
    assert_refused(labelled_graph("x", "\xE9,1", "a"), HEARTH_DAMAGED, "the dimension \"\uFFFD\" is not UTF-8");
    assert_refused(labelled_graph("x", "n,1", "\xE9"), HEARTH_DAMAGED, "the label \"\uFFFD\" is not UTF-8");
    static const char empty_floats[] = "\x08\x00\x10\x01\x42\x01\xE9";
    hearth_tensor *tensor;
    assert_fails(hearth_tensor_parse(empty_floats, sizeof empty_floats - 1, &tensor), HEARTH_INVALID_INPUT, "UTF-8");
}

/* A model whose function f0, with the given body, is called 2^levels times. */
static hx_buffer with_many_calls(hx_buffer *body, size_t levels) {
    hx_arena arena = {0};
    hx_buffer graph = {0};
    onnx_input(&graph, "x", HX_F32, NULL);
    onnx_node(&graph, hx_arena_format(&arena, "own.f%zu", levels), "x", "y", NULL);
    onnx_output(&graph, "y", HX_F32, NULL);
    hx_buffer model = onnx_finish(&graph, 17);
    onnx_function(&model, "own.f0", "x", "y", body, NULL);
    for (size_t i = 0; i < levels; i++) {
        onnx_node(&graph, hx_arena_format(&arena, "own.f%zu", i), "x", "half", NULL);
        onnx_node(&graph, hx_arena_format(&arena, "own.f%zu", i), "half", "y", NULL);
        onnx_function(&model, hx_arena_format(&arena, "own.f%zu", i + 1), "x", "y", &graph, NULL);
    }
    hx_arena_free(&arena);
    return model;
}

TEST(a_functions_constants_count_at_every_call) {
    enum { COUNT = 1 << 18 };
    hx_buffer body = {0}, attributes = {0};
    float *zeros = hx_alloc(COUNT, sizeof *zeros);
    onnx_tensor(&attributes, "value", HX_F32, hx_vector(COUNT), zeros);
    onnx_node(&body, "Constant", "", "megabyte", &attributes);
    onnx_node(&body, "Identity", "x", "y", NULL);
    assert_refused(with_many_calls(&body, 11), HEARTH_UNSUPPORTED, "functions expand");
    hx_free(zeros);
}

TEST(a_fourier_transform_may_have_a_prime_length) {
    enum { LENGTH = 65537 };
    hx_buffer graph = {0};
    onnx_input(&graph, "x", HX_F64, "1,3,1");
    onnx_initializer(&graph, "length", HX_I64, (hx_shape){0}, &(int64_t){LENGTH});
    onnx_node(&graph, "DFT", "x,length", "y", NULL);
    onnx_output(&graph, "y", HX_F64, NULL);
    hearth_model *model = open_model_with(onnx_save(&graph, 17, scratch_folder(), "a.onnx"), "{\"threads\": 1}");
    hearth_session *session;
    hearth_tensor x = {"x", HEARTH_FLOAT64, 3, (int64_t[]){1, 3, 1}, (double[]){2, 0, 1}}, *y;
    assert_ok(hearth_session_create(model, NULL, &session));
    assert_ok(hearth_session_run(session, &x, 1, NULL, 1, &y));
    const double *parts = y->data;
    for (size_t k = 0; k < LENGTH; k++) {
        double angle = -4 * acos(-1) * (double)k / LENGTH;
        assert_true(hypot(parts[2 * k] - 2 - cos(angle), parts[2 * k + 1] - sin(angle)) < 1e-12);
    }
    hearth_free(y);
    hearth_session_free(session);
    hearth_model_free(model);
}

TEST(empty_slices_count_against_the_budget) {
    hx_buffer graph = {0}, attributes = {0};
    onnx_input(&graph, "x", HX_F32, NULL);
    onnx_int(&attributes, "axis", 0);
    onnx_node(&graph, "Unique", "x", "y", &attributes);
    onnx_output(&graph, "y", HX_F32, NULL);
    hearth_model *model = open_model_with(onnx_save(&graph, 17, scratch_folder(), "a.onnx"), "{\"memory\": \"1MiB\"}");
    hearth_session *session;
    hearth_tensor x = {"x", HEARTH_FLOAT32, 2, (int64_t[]){1LL << 40, 0}, NULL}, *y;
    assert_ok(hearth_session_create(model, NULL, &session));
    assert_fails(hearth_session_run(session, &x, 1, NULL, 1, &y), HEARTH_OUT_OF_MEMORY, "a tensor needs 8.0 TiB");
    hearth_session_free(session);
    hearth_model_free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(making_the_same_terms_again_counts_as_work),
        cmocka_unit_test(a_long_chain_of_rules_counts_as_work),
        cmocka_unit_test(looking_through_a_schema_counts_as_steps),
        cmocka_unit_test(a_word_piece_is_of_limited_length),
        cmocka_unit_test(a_block_of_weights_may_not_span_rows),
        cmocka_unit_test(a_layers_factor_may_have_no_dimensions),
        cmocka_unit_test(texts_that_a_model_hands_out_must_be_utf8),
        cmocka_unit_test(a_functions_constants_count_at_every_call),
        cmocka_unit_test(a_fourier_transform_may_have_a_prime_length),
        cmocka_unit_test(empty_slices_count_against_the_budget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
