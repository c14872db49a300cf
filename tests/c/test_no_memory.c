/* Fails each allocation of a job in turn. The linker routes the library's allocations here; ASan finds the leaks. */
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/options.h"
#include "base/os/machine.h"
#include "formats/model_files.h"
#include "hearth_array.h"
#include "support/gguf_builder.h"
#include "support/jinja_tour.h"
#include "support/onnx_builder.h"
#include "support/safetensors_file.h"
#include "support/scratch.h"
#include "support/test.h"
#include "support/tiny_adapter.h"
#include "support/tiny_model.h"
#include "support/tiny_onnx.h"
#include "support/tiny_onnx_encoder.h"

void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");
void *real_realloc(void *block, size_t size) __asm__("__real_realloc");
void *failing_calloc(size_t count, size_t size) __asm__("__wrap_calloc");
void *failing_realloc(void *block, size_t size) __asm__("__wrap_realloc");

static size_t allocations, doomed_allocation;

void *failing_calloc(size_t count, size_t size) {
    return ++allocations == doomed_allocation ? NULL : real_calloc(count, size);
}

void *failing_realloc(void *block, size_t size) {
    return ++allocations == doomed_allocation ? NULL : real_realloc(block, size);
}

/* The job must end as it does undisturbed, or say that memory ran out. */
static void fail_each_allocation(hearth_error *(*job)(const char *), const char *input, hearth_status undisturbed) {
    size_t doomed = 0;
    do {
        allocations = 0;
        doomed_allocation = ++doomed;
        hearth_error *error = job(input);
        doomed_allocation = 0;
        if (allocations < doomed || hearth_error_status(error) != HEARTH_OUT_OF_MEMORY)
            assert_int_equal(hearth_error_status(error), undisturbed);
        hearth_error_free(error);
    } while (allocations >= doomed);
    assert_true(doomed > 1);
}

static hearth_error *set_options(const char *json) {
    hearth_options *options, *copy = NULL;
    HX_TRY(hearth_options_create(&options));
    hearth_error *error = hearth_options_set(options, "stop", "first");
    error = error ? error : hearth_options_set_json(options, json);
    error = error ? error : hx_options_copy(options, &copy);
    if (!error)
        assert_string_equal(hx_option_text(copy, HX_OPTION_TOKENIZER), "a\tb");
    hearth_options_free(options);
    hearth_options_free(copy);
    return error;
}

TEST(options_and_json) {
    fail_each_allocation(set_options, "{\"stop\": [\"a\", \"b\"], \"token\\u0069zer\": \"a\\tb\"}", HEARTH_OK);
    fail_each_allocation(set_options, "{\"stop\": [\"a\", 1]}", HEARTH_INVALID_INPUT);
}

static hearth_error *open_model(const char *path) {
    hx_model_files *files;
    HX_TRY(hx_model_files_open(path, HX_MAP, &files));
    assert_int_equal(files->tensors.count, 2);
    hx_model_files_free(files);
    return NULL;
}

TEST(a_split_gguf) {
    static const char *const names[] = {"m-00001-of-00002.gguf", "m-00002-of-00002.gguf"};
    const char *folder = scratch_folder();
    for (uint32_t i = 0; i < 2; i++) {
        fail_each_allocation(open_model, folder, HEARTH_NOT_FOUND);
        gguf_builder builder = {0};
        gguf_add_u32(&builder, "split.no", i);
        gguf_add_u32(&builder, "split.count", 2);
        gguf_add_tensor(&builder, names[i], HX_F32, hx_vector(1), NULL);
        gguf_save(&builder, folder, names[i]);
    }
    fail_each_allocation(open_model, folder, HEARTH_OK);
}

TEST(sharded_safetensors) {
    const char *folder = scratch_folder();
    scratch_text(folder, "config.json", "{}");
    scratch_text(folder, "model.safetensors.index.json", "{\"weight_map\": {\"a\": \"1\", \"b\": \"2\"}}");
    safetensors_save(folder, "1", "a");
    scratch_text(folder, "2", "<html>");
    fail_each_allocation(open_model, folder, HEARTH_DAMAGED);
    safetensors_save(folder, "2", "b");
    fail_each_allocation(open_model, folder, HEARTH_OK);
}

static hearth_error *use_the_system(const char *path) {
    assert_true(hx_usable_cores() >= 1 && hx_available_memory() > 0);
    hx_new_file *file;
    HX_TRY(hx_new_file_create(path, &file));
    return hx_new_file_commit(file);
}

TEST(limits_and_new_files) {
    fail_each_allocation(use_the_system, scratch_path(scratch_folder(), "file"), HEARTH_OK);
}

static hearth_error *render_tour(const char *jinja) {
    char *text;
    HX_TRY(hearth_template_render(jinja, TOUR_CHAT, &text, NULL));
    hearth_free(text);
    return NULL;
}

TEST(a_chat_template) {
    fail_each_allocation(render_tour, TOUR_TEMPLATE, HEARTH_OK);
}

static hearth_error *run_decoder(const char *path) {
    hearth_model *model;
    hearth_session *session = NULL;
    hearth_generator *generator = NULL;
    hearth_tensor ids = {"input_ids", HEARTH_INT64, 2, (int64_t[]){1, 2}, (int64_t[]){3, 4}}, *outputs = NULL;
    HX_TRY(hearth_model_open(path, NULL, &model));
    hearth_error *error = hearth_session_create(model, NULL, &session);
    error = error ? error : hearth_session_run(session, &ids, 1, NULL, 2, &outputs);
    error = error ? error : hearth_generator_create(model, NULL, &generator);
    error = error ? error : hearth_generator_append(generator, (int32_t[]){1, 2, 3}, 3);
    error = error ? error : hearth_generator_next(generator, NULL);
    error = error ? error : hearth_generator_rewind(generator, 2);
    error = error ? error : hearth_generator_next(generator, NULL);
    hearth_free(outputs);
    hearth_generator_free(generator);
    hearth_session_free(session);
    hearth_model_free(model);
    return error;
}

TEST(an_onnx_decoder) {
    hx_buffer model = tiny_onnx_counter();
    fail_each_allocation(run_decoder, scratch_file(scratch_folder(), "model.onnx", model.data, model.size), HEARTH_OK);
    hx_buffer_free(&model);
}

static hearth_options *adapter_options;

static hearth_error *inspect_with_an_adapter(const char *path) {
    char *json;
    HX_TRY(hearth_inspect(path, adapter_options, "json", &json));
    hearth_free(json);
    return NULL;
}

TEST(an_adapter) {
    gguf_builder builder = tiny_adapter(1, 2);
    hx_buffer entry = {0};
    hx_buffer_format(&entry, "a=%s", gguf_save(&builder, scratch_folder(), "adapter.gguf"));
    assert_ok(hearth_options_create(&adapter_options));
    assert_ok(hearth_options_set(adapter_options, "adapter", entry.data));
    fail_each_allocation(inspect_with_an_adapter, tiny_file((tiny_spec){0}), HEARTH_OK);
    hearth_options_free(adapter_options);
    hx_buffer_free(&entry);
}

static const char *paged_path;

static hearth_error *answer_twice(const char *json) {
    static const int32_t prompt[40] = {5, 6, 7};
    hearth_options *options;
    hearth_model *model = NULL;
    HX_TRY(hearth_options_create(&options));
    hearth_error *error = hearth_options_set_json(options, json);
    error = error ? error : hearth_options_set_json(options, "{\"threads\": 1, \"max_tokens\": 4, \"logprobs\": 1}");
    error = error ? error : hearth_model_open(paged_path, options, &model);
    for (size_t round = 0; round < 2 && !error; round++) {
        hearth_generator *generator;
        error = hearth_generator_create(model, NULL, &generator);
        error = error ? error : hearth_generator_append(generator, prompt, HX_COUNT(prompt));
        while (!error && !hearth_generator_is_done(generator))
            error = hearth_generator_next(generator, NULL);
        hearth_generator_free(generator);
    }
    hearth_model_free(model);
    hearth_options_free(options);
    return error;
}

static void fail_every_search(tiny_spec spec) {
    hx_buffer options = {0};
    paged_path = tiny_file(spec);
    hx_buffer_format(&options, "{\"draft\": \"%s\", \"prompt_cache\": \"%s\"}", paged_path, scratch_folder());
    fail_each_allocation(answer_twice, options.data, HEARTH_OK);
    fail_each_allocation(answer_twice, "{\"num_beams\": 3}", HEARTH_OK);
    fail_each_allocation(answer_twice, "{\"temperature\": 1, \"seed\": 1, \"num_return_sequences\": 3}", HEARTH_OK);
    hx_buffer_free(&options);
}

TEST(every_search) {
    fail_every_search((tiny_spec){.window = 20});
    fail_every_search((tiny_spec){.hybrid = true});
}

static hearth_model *calling_model;

static hearth_error *call_a_tool(const char *json) {
    static const char chat[] =
        "{\"messages\": [{\"role\": \"user\", \"content\": \"a\"}], \"tool_choice\": {\"name\": \"f\"}, \"tools\": "
        "[{\"name\": \"f\", \"parameters\": {\"const\": {\"n\": 1}}}]}";
    hearth_options *options;
    hearth_generator *generator = NULL;
    HX_TRY(hearth_options_create(&options));
    hearth_error *error = hearth_options_set_json(options, json);
    error = error ? error : hearth_generator_create(calling_model, options, &generator);
    error = error ? error : hearth_generator_set_chat(generator, chat);
    while (!error && !hearth_generator_is_done(generator))
        error = hearth_generator_next(generator, NULL);
    if (!error) {
        const hearth_answer *answer = hearth_generator_answer(generator, 0);
        assert_int_equal(answer->tool_call_count, 1);
        assert_string_equal(answer->tool_calls[0].arguments, "{\"n\":1}");
    }
    hearth_generator_free(generator);
    hearth_options_free(options);
    return error;
}

TEST(a_constraint_and_a_tool_call) {
    calling_model = open_model_with(tiny_file((tiny_spec){0}), "{\"threads\": 1}");
    fail_each_allocation(call_a_tool, "{\"json_schema\": {\"type\": \"null\"}, \"num_beams\": 2}", HEARTH_OK);
    hearth_model_free(calling_model);
}

static hearth_error *run_on_an_image(const char *path) {
    hearth_model *model;
    hearth_session *session = NULL;
    hearth_tensor image = {"x", HEARTH_FLOAT32, 3, (int64_t[]){1, 4, 4}, (float[16]){0, 0, 1, 1, 2, 2, 3, 3}},
                  *outputs = NULL;
    HX_TRY(hearth_model_open(path, NULL, &model));
    hearth_error *error = hearth_session_create(model, NULL, &session);
    error = error ? error : hearth_session_run(session, &image, 1, NULL, 1, &outputs);
    hearth_free(outputs);
    hearth_session_free(session);
    hearth_model_free(model);
    return error;
}

TEST(tensor_operators_with_memory_of_their_own) {
    hx_buffer graph = {0}, attributes = {0};
    onnx_input(&graph, "x", HX_F32, "1,4,4");
    onnx_initializer(&graph, "sizes", HX_I64, hx_vector(3), (int64_t[]){2, 3, 1});
    onnx_initializer(&graph, "most", HX_I64, hx_vector(1), (int64_t[]){3});
    onnx_node(&graph, "RNN", "x,x,x", "states", NULL);
    onnx_node(&graph, "NonMaxSuppression", "x,x,most", "kept", NULL);
    onnx_string(&attributes, "mode", "cubic");
    onnx_node(&graph, "Resize", "x,,,sizes", "signal", &attributes);
    onnx_node(&graph, "DFT", "signal", "spectrum", NULL);
    onnx_node(&graph, "Unique", "spectrum", "distinct", NULL);
    onnx_output(&graph, "states", HX_F32, NULL);
    onnx_output(&graph, "kept", HX_I64, NULL);
    onnx_output(&graph, "distinct", HX_F32, NULL);
    fail_each_allocation(run_on_an_image, onnx_save(&graph, 20, scratch_folder(), "model.onnx"), HEARTH_OK);
}

static hearth_error *classify_texts(const char *path) {
    static const hearth_string texts[] = {{"one", 3}, {"\xFF", 1}, {"two", 3}};
    hearth_options *options;
    hearth_model *model = NULL;
    hearth_rows *vectors = NULL, *labelled = NULL;
    HX_TRY(hearth_options_create(&options));
    hearth_error *error = hearth_options_set_json(options, "{\"threads\": 1, \"label\": [\"ab\", \"c=d\"]}");
    error = error ? error : hearth_model_open(path, options, &model);
    error = error ? error : hearth_embed(model, texts, 3, NULL, &vectors);
    error = error ? error : hearth_classify(model, texts, 3, NULL, &labelled);
    if (!error)
        assert_true(!labelled->errors[0] && labelled->errors[1] && !labelled->errors[2]);
    hearth_free(vectors);
    hearth_free(labelled);
    hearth_model_free(model);
    hearth_options_free(options);
    return error;
}

TEST(text_tasks) {
    fail_each_allocation(classify_texts, tiny_encoder_file(0), HEARTH_OK);
    fail_each_allocation(classify_texts, tiny_file((tiny_spec){0}), HEARTH_OK);

    const char *folder = scratch_folder();
    hx_buffer model = tiny_onnx_encoder();
    scratch_text(folder, "vocab.txt", "[UNK]\n[CLS]\n[SEP]\none\n");
    fail_each_allocation(classify_texts, scratch_file(folder, "model.onnx", model.data, model.size), HEARTH_OK);
    hx_buffer_free(&model);
}

static hearth_error *classify_images(const char *path) {
    static const uint8_t pixels[7 * 5 * 3] = {0};
    const hearth_image images[] = {{pixels, 7, 5, 3, 0}, {pixels, 0, 5, 3, 0}, {pixels, 1, 35, 1, 0}};
    hearth_model *model;
    hearth_rows *rows;
    HX_TRY(hearth_model_open(path, NULL, &model));
    hearth_error *error = hearth_classify_images(model, images, 3, NULL, &rows);
    if (!error)
        assert_true(!rows->errors[0] && rows->errors[1] && !rows->errors[2]);
    hearth_free(rows);
    hearth_model_free(model);
    return error;
}

TEST(a_quantised_image_classifier) {
    const char *folder = scratch_folder();
    hx_buffer graph = {0};
    onnx_input(&graph, "x", HX_F32, "1,3,4,4");
    onnx_initializer(&graph, "codes", HX_I8, (hx_shape){4, {2, 3, 2, 2}}, (int8_t[24]){1, 2, 3});
    onnx_initializer(&graph, "scale", HX_F32, (hx_shape){0}, &(float){0.5F});
    onnx_initializer(&graph, "zero", HX_I8, (hx_shape){0}, &(int8_t){0});
    onnx_node(&graph, "QuantizeLinear", "x,scale,zero", "coded", NULL);
    onnx_node(&graph, "DequantizeLinear", "coded,scale,zero", "rounded", NULL);
    onnx_node(&graph, "DequantizeLinear", "codes,scale,zero", "weight", NULL);
    onnx_node(&graph, "Conv", "rounded,weight", "sums", NULL);
    onnx_node(&graph, "Mul", "sums,scale", "halves", NULL);
    onnx_node(&graph, "GlobalAveragePool", "halves", "logits", NULL);
    onnx_output(&graph, "logits", HX_F32, "1,2,1,1");
    scratch_text(folder, "config.json", "{\"id2label\": {\"0\": \"crane\", \"1\": \"crane\"}}");
    scratch_text(folder, "preprocessor_config.json", "{\"size\": 4}");
    fail_each_allocation(classify_images, onnx_save(&graph, 20, folder, "model.onnx"), HEARTH_OK);
}

static hearth_error *convert(const char *path) {
    hearth_options *options;
    HX_TRY(hearth_options_create(&options));
    hearth_error *error = hearth_options_set(options, "threads", "1");
    /* A tokenizer that is named is exported anew. */
    error = error ? error : hearth_options_set(options, "tokenizer", path);
    char output[512];
    snprintf(output, sizeof output, "%s.converted", path);
    error = error ? error : hearth_convert(path, output, "Q4_0", options, NULL, NULL);
    hearth_options_free(options);
    return error;
}

TEST(a_conversion) {
    fail_each_allocation(convert, tiny_file((tiny_spec){0}), HEARTH_OK);
}

static hearth_error *evaluate_a_layer(const char *encoding) {
    static const float zeros[64 * 64];
    hearth_options *options;
    hearth_array_context *context = NULL;
    HX_TRY(hearth_options_create(&options));
    hearth_error *error = hearth_options_set_json(options, "{\"threads\": 1, \"provider\": \"cpu\"}");
    error = error ? error : hearth_array_context_create(options, &context);
    hearth_array *matrix =
        hearth_array_copy(context, &(hearth_tensor){"", HEARTH_FLOAT32, 2, (int64_t[]){64, 64}, zeros});
    hearth_array *weights = hearth_array_weights(hearth_array_transpose(matrix, NULL, 0), encoding);
    for (int64_t tokens = 3; tokens && !error; tokens--) {
        hearth_array *x = hearth_array_rms_norm(hearth_array_slice(matrix, 0, 0, tokens, 1), NULL, 1);
        x = hearth_array_reshape(hearth_array_linear(x, weights, NULL), (int64_t[]){1, tokens, 4, 16}, 4);
        x = hearth_array_rope(x, hearth_array_rope_frequencies(context, 16, 10), 0, false);
        hearth_array *keys = hearth_array_concatenate((hearth_array *[]){x, x, x, x, x, x}, 6, 1);
        keys = hearth_array_slice(keys, 2, 0, 2, 1);
        x = hearth_array_reduce(HEARTH_ARGMAX, hearth_array_attention(x, keys, keys, NULL, 0, true), HEARTH_ALL_AXES,
                                true);
        error = hearth_array_eval(&x, 1);
    }
    hearth_array_context_free(context);
    hearth_options_free(options);
    return error;
}

TEST(lazy_arrays) {
    fail_each_allocation(evaluate_a_layer, "Q8_0", HEARTH_OK);
    fail_each_allocation(evaluate_a_layer, "Q9", HEARTH_INVALID_INPUT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_and_json),    cmocka_unit_test(a_split_gguf),
        cmocka_unit_test(sharded_safetensors), cmocka_unit_test(limits_and_new_files),
        cmocka_unit_test(a_chat_template),     cmocka_unit_test(an_onnx_decoder),
        cmocka_unit_test(an_adapter),          cmocka_unit_test(tensor_operators_with_memory_of_their_own),
        cmocka_unit_test(every_search),        cmocka_unit_test(a_constraint_and_a_tool_call),
        cmocka_unit_test(text_tasks),          cmocka_unit_test(a_conversion),
        cmocka_unit_test(lazy_arrays),         cmocka_unit_test(a_quantised_image_classifier),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
