/* A caller who goes on after a failure passes NULL handles. No call may crash on them. */
#include "support/test.h"
#include "support/tiny_model.h"

#define assert_refuses(call, name) assert_fails(call, HEARTH_INVALID_INPUT, "the argument \"" name "\" is NULL")

static const char chat[] = "{\"messages\": [{\"role\": \"user\", \"content\": \"a\"}]}";
static const int32_t ids[] = {3, 4};
static const char *path;
static hearth_model *model;

static bool take_text(const char *text, size_t size, __attribute__((unused)) void *user) {
    return text && size;
}

static bool take_logits(size_t position, const float *logits, size_t count, __attribute__((unused)) void *user) {
    return logits && position < count;
}

TEST(models) {
    hearth_model *opened = model;
    char *text = (char *)chat;
    assert_refuses(hearth_model_open(NULL, NULL, &opened), "path");
    assert_null(opened);
    assert_refuses(hearth_model_open(path, NULL, NULL), "model");
    assert_refuses(hearth_model_open_memory(NULL, 0, NULL, &opened), "data");
    assert_refuses(hearth_model_open_memory(chat, 1, NULL, NULL), "model");
    assert_refuses(hearth_model_describe(NULL, &text), "model");
    assert_null(text);
    assert_refuses(hearth_model_describe(model, NULL), "json");
    assert_refuses(hearth_model_profile(NULL, "totals", &text), "model");
    assert_refuses(hearth_model_profile(model, NULL, &text), "format");
    assert_refuses(hearth_inspect(NULL, NULL, "json", &text), "path");
    assert_refuses(hearth_inspect(path, NULL, NULL, &text), "format");
    assert_refuses(hearth_inspect(path, NULL, "json", NULL), "text");
    assert_refuses(hearth_devices(NULL, NULL), "json");
    assert_refuses(hearth_convert(NULL, "out", "F16", NULL, NULL, NULL), "path");
    assert_refuses(hearth_convert(path, NULL, "F16", NULL, NULL, NULL), "output");
    assert_refuses(hearth_convert(path, "out", NULL, NULL, NULL, NULL), "type");
    assert_refuses(hearth_chat(NULL, &(hearth_message){"user", "a"}, 1, NULL, take_text, NULL), "model");
    assert_refuses(hearth_chat(model, NULL, 1, NULL, take_text, NULL), "messages");
    assert_refuses(hearth_chat(model, NULL, 0, NULL, NULL, NULL), "callback");
    assert_refuses(hearth_score(NULL, ids, 2, NULL, take_logits, NULL), "model");
    assert_refuses(hearth_score(model, NULL, 2, NULL, take_logits, NULL), "tokens");
    assert_refuses(hearth_score(model, ids, 2, NULL, NULL, NULL), "callback");
}

TEST(tokenizers) {
    hearth_tokenizer *tokenizer;
    hearth_text_stream *stream;
    int32_t *tokens;
    char *text;
    const char *piece;
    size_t count = 1;
    assert_refuses(hearth_tokenizer_open(NULL, NULL, &tokenizer), "path");
    assert_refuses(hearth_model_tokenizer(NULL, &tokenizer), "model");
    assert_refuses(hearth_model_tokenizer(model, NULL), "tokenizer");
    assert_refuses(hearth_tokenizer_encode(NULL, "a", 1, 0, &tokens, &count), "tokenizer");
    assert_int_equal(count, 0);
    assert_refuses(hearth_tokenizer_decode(NULL, ids, 2, 0, &text, NULL), "tokenizer");
    assert_refuses(hearth_tokenizer_piece(NULL, 3, &piece, NULL), "tokenizer");
    assert_refuses(hearth_tokenizer_describe(NULL, &text), "tokenizer");
    assert_refuses(hearth_tokenizer_render_chat(NULL, chat, &text, NULL), "tokenizer");
    assert_refuses(hearth_tokenizer_encode_chat(NULL, chat, &tokens, &count), "tokenizer");
    assert_refuses(hearth_template_render(NULL, chat, &text, NULL), "jinja");
    assert_refuses(hearth_template_render("", chat, NULL, NULL), "text");
    assert_refuses(hearth_text_stream_create(NULL, 0, &stream), "tokenizer");
    assert_refuses(hearth_text_stream_push(NULL, 3, &piece, NULL), "stream");
    assert_false(hearth_tokenizer_has_template(NULL));

    assert_ok(hearth_model_tokenizer(model, &tokenizer));
    assert_refuses(hearth_tokenizer_encode(tokenizer, NULL, 1, 0, &tokens, &count), "text");
    assert_refuses(hearth_tokenizer_encode(tokenizer, "a", 1, 0, &tokens, NULL), "count");
    assert_refuses(hearth_tokenizer_decode(tokenizer, NULL, 1, 0, &text, NULL), "tokens");
    assert_refuses(hearth_tokenizer_encode_chat(tokenizer, NULL, &tokens, &count), "chat");
    assert_refuses(hearth_tokenizer_render_chat(tokenizer, NULL, &text, NULL), "chat");
    assert_ok(hearth_tokenizer_decode(tokenizer, NULL, 0, 0, &text, NULL));
    assert_string_equal(text, "");
    hearth_free(text);
    hearth_tokenizer_free(tokenizer);
}

TEST(generators) {
    hearth_generator *generator;
    const float *logits;
    int32_t token = 0;
    size_t count = 1;
    hearth_result result = {.size = sizeof result, .new_tokens = 1};
    assert_refuses(hearth_generator_create(NULL, NULL, &generator), "model");
    assert_refuses(hearth_generator_append(generator, ids, 2), "generator");
    assert_refuses(hearth_generator_rewind(generator, 0), "generator");
    assert_refuses(hearth_generator_set_chat(generator, chat), "generator");
    assert_refuses(hearth_generator_next(generator, &token), "generator");
    assert_int_equal(token, HEARTH_NO_TOKEN);
    assert_refuses(hearth_generator_logits(generator, &logits, NULL), "generator");
    assert_refuses(hearth_generator_set_logits(generator, (float[]){0}, 1), "generator");
    assert_true(hearth_generator_is_done(generator));
    assert_string_equal(hearth_generator_text(generator, &count), "");
    assert_int_equal(count, 0);
    assert_null(hearth_generator_sequence(generator, 0, &count));
    assert_null(hearth_generator_answer(generator, 0));
    hearth_generator_cancel(generator);
    hearth_generator_result(generator, &result);
    assert_int_equal(result.new_tokens, 0);

    assert_refuses(hearth_generator_create(model, NULL, NULL), "generator");
    generator = generator_with(model, "{}");
    assert_refuses(hearth_generator_append(generator, NULL, 1), "tokens");
    assert_refuses(hearth_generator_set_chat(generator, NULL), "chat");
    assert_refuses(hearth_generator_logits(generator, NULL, NULL), "logits");
    assert_refuses(hearth_generator_set_logits(generator, NULL, TINY_VOCABULARY), "logits");
    assert_null(hearth_generator_sequence(generator, 0, NULL));
    hearth_generator_result(generator, NULL);
    hearth_generator_free(generator);
}

TEST(sessions_and_tasks) {
    hearth_session *session;
    hearth_tensor *tensor;
    hearth_rows *rows;
    hearth_string text = {"a", 1};
    assert_refuses(hearth_session_create(model, NULL, NULL), "session");
    assert_refuses(hearth_session_create(NULL, NULL, &session), "model");
    assert_null(hearth_session_input(session, 0));
    assert_null(hearth_session_output(session, 0));
    assert_refuses(hearth_session_run(session, NULL, 0, NULL, 0, &tensor), "session");
    assert_refuses(hearth_session_run(session, NULL, 0, NULL, 0, NULL), "outputs");
    assert_refuses(hearth_tensor_parse(NULL, 1, &tensor), "data");
    assert_refuses(hearth_tensor_parse(chat, 1, NULL), "tensor");
    assert_refuses(hearth_classify(NULL, &text, 1, NULL, &rows), "model");
    assert_refuses(hearth_embed(model, NULL, 1, NULL, &rows), "inputs");
    assert_refuses(hearth_rerank(model, text, &text, 1, NULL, NULL), "rows");
    assert_refuses(hearth_classify_images(model, NULL, 1, NULL, &rows), "inputs");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(models),
        cmocka_unit_test(tokenizers),
        cmocka_unit_test(generators),
        cmocka_unit_test(sessions_and_tasks),
    };
    path = tiny_file((tiny_spec){0});
    model = open_model_with(path, "{\"threads\": 1}");
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    hearth_model_free(model);
    return failures;
}
