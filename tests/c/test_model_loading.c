/* Opening a decoder: what is refused, and what memory it takes. */
#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "support/damage.h"
#include "support/scratch.h"
#include "support/test.h"
#include "support/tiny_model.h"

static const int32_t tokens[400] = {5, 200, 17};

static hearth_error *try_path(const char *path, const char *options_json) {
    hearth_options *options = options_from(options_json);
    hearth_model *model;
    hearth_error *error = hearth_model_open(path, options, &model);
    assert_true(!error != !model);
    hearth_model_free(model);
    hearth_options_free(options);
    return error;
}

static hearth_error *try_builder(gguf_builder *builder) {
    return try_path(gguf_save(builder, scratch_folder(), "model.gguf"), "{}");
}

static hearth_error *try_spec(tiny_spec spec) {
    return try_path(tiny_file(spec), "{}");
}

TEST(an_unknown_or_inconsistent_model_is_refused_by_name) {
    assert_fails(try_spec((tiny_spec){.architecture = "mamba"}), HEARTH_UNSUPPORTED, "\"mamba\" is not supported");
    assert_fails(try_spec((tiny_spec){.without = "block_count"}), HEARTH_DAMAGED, "phi3.block_count is missing");
    assert_fails(try_spec((tiny_spec){.without = "1.ffn_down.weight"}), HEARTH_DAMAGED,
                 "blk.1.ffn_down.weight is missing");
    assert_fails(try_spec((tiny_spec){.without = "head_count_kv"}), HEARTH_DAMAGED, "[100, 64], but");
    assert_fails(try_spec((tiny_spec){.kv_heads = 2}), HEARTH_DAMAGED, "cannot share 2");

    gguf_builder builder = tiny_builder((tiny_spec){.without = "0.ffn_down.weight"});
    gguf_add_raw_tensor(&builder, "blk.0.ffn_down.weight", 9, hx_matrix(64, 96), NULL, (size_t)64 * 3 * 36);
    assert_fails(try_builder(&builder), HEARTH_UNSUPPORTED, "weight type Q8_1");
    builder = tiny_builder((tiny_spec){0});
    gguf_add_tensor(&builder, "blk.0.attn_q_norm.weight", HX_F32, hx_vector(20), NULL);
    assert_fails(try_builder(&builder), HEARTH_UNSUPPORTED, "blk.0.attn_q_norm.weight has no place");
    builder = tiny_builder((tiny_spec){0});
    gguf_add_string(&builder, "phi3.rope.scaling.type", "spiral");
    assert_fails(try_builder(&builder), HEARTH_UNSUPPORTED, "\"spiral\"");
}

TEST(a_provider_that_is_missing_is_a_notice_or_an_error) {
    const char *path = tiny_file((tiny_spec){0});
    hx_buffer notices = {0};
    hearth_options *options = options_with_notices("{\"provider\": \"cuda:99, ort:qnn\"}", &notices);
    hearth_model *model;
    assert_ok(hearth_model_open(path, options, &model));
    assert_non_null(strstr(hx_buffer_text(&notices), "running on cpu; cuda:99 is unavailable"));
    assert_fails(try_path(path, "{\"provider\": \"cuda:99,cpu\", \"require_provider\": true}"), HEARTH_DEVICE, "cuda");
    assert_ok(try_path(path, "{\"provider\": \"cpu,cuda\", \"require_provider\": true}"));
    assert_fails(try_path(path, "{\"provider\": \"cpu,gpu\"}"), HEARTH_INVALID_INPUT, "\"gpu\"");
    hearth_model_free(model);
    hearth_options_free(options);
    hx_buffer_free(&notices);
}

TEST(a_model_without_a_tokenizer_takes_ids_only) {
    hearth_model *model = open_model_with(tiny_file((tiny_spec){.no_tokenizer = true}), "{\"ignore_eos\": true}");
    hearth_generator *generator = generator_with(model, "{}");
    hearth_tokenizer *tokenizer;
    assert_fails(hearth_model_tokenizer(model, &tokenizer), HEARTH_NOT_FOUND, "tokenizer");
    assert_fails(hearth_generator_set_chat(generator, "{}"), HEARTH_NOT_FOUND, "tokenizer");
    assert_ok(hearth_generator_append(generator, tokens, 3));
    assert_ok(hearth_generator_next(generator, NULL));
    assert_string_equal(hearth_generator_text(generator, NULL), "");
    hearth_generator_free(generator);
    hearth_model_free(model);
}

static int64_t described(const char *path, const char *group, const char *key) {
    hx_arena arena = {0};
    const hx_json *root;
    char *json;
    int64_t number = -1;
    assert_ok(hearth_inspect(path, NULL, "json", &json));
    assert_ok(hx_json_parse(&arena, json, strlen(json), &root));
    assert_true(hx_json_int(hx_json_get(hx_json_get(root, group), key), &number));
    hearth_free(json);
    hx_arena_free(&arena);
    return number;
}

TEST(a_layer_is_nine_nodes_after_the_passes) {
    const char *path = tiny_file((tiny_spec){0});
    assert_int_equal(described(path, "nodes", "imported"), 2 * 15 + 5);
    /* Angles and embedding; the two selections in the last layer; the last norm and the output. */
    assert_int_equal(described(path, "nodes", "optimised"), 2 * 9 + 6);
}

TEST(the_budget_counts_the_tokens_in_use_and_not_the_context) {
    const char *path = tiny_file((tiny_spec){.context = 1 << 30});
    int64_t weights = described(path, "memory", "weights"), per_token = described(path, "memory", "kv_per_token");
    char options[128];
    snprintf(options, sizeof options, "{\"memory\": %lld}", (long long)weights - 1);
    assert_fails(try_path(path, options), HEARTH_OUT_OF_MEMORY, "over the memory budget");

    snprintf(options, sizeof options, "{\"memory\": %lld, \"prefill_chunk\": 1}", (long long)weights + 300 * per_token);
    hearth_model *model = open_model_with(path, options);
    hearth_generator *first = generator_with(model, "{}"), *second = generator_with(model, "{}");
    assert_ok(hearth_generator_append(first, tokens, 200));
    assert_ok(hearth_generator_append(second, tokens + 1, 199));
    /* Each fits alone, so they take turns. */
    assert_ok(hearth_generator_next(first, NULL));
    assert_ok(hearth_generator_next(second, NULL));
    assert_ok(hearth_generator_next(first, NULL));
    assert_ok(hearth_generator_append(second, tokens, 200));
    assert_fails(hearth_generator_next(second, NULL), HEARTH_OUT_OF_MEMORY, "400 tokens need");
    hearth_generator_free(first);
    hearth_generator_free(second);
    hearth_model_free(model);
}

static size_t survivors;

static void open_and_run(hx_string file) {
    hearth_options *options = options_from("{\"threads\": 1, \"max_tokens\": 2}");
    hearth_model *model;
    hearth_generator *generator = NULL;
    hearth_error *error = hearth_model_open_memory(file.data, file.size, options, &model);
    error = error ? error : hearth_generator_create(model, NULL, &generator);
    error = error ? error : hearth_generator_append(generator, tokens, 3);
    error = error ? error : hearth_generator_next(generator, NULL);
    survivors += !error;
    hearth_error_free(error);
    hearth_generator_free(generator);
    hearth_model_free(model);
    hearth_options_free(options);
}

static void damage_header(tiny_spec spec) {
    gguf_builder builder = tiny_builder(spec);
    survivors = 0;
    size_t keys_size = 24 + builder.keys.size;
    hx_buffer file = gguf_finish(&builder);
    for_each_mutation((hx_string){file.data, file.size}, keys_size, 500, open_and_run);
    assert_true(survivors > 0);
    hx_buffer_free(&file);
}

TEST(a_damaged_header_runs_or_is_refused) {
    damage_header((tiny_spec){HX_Q4_0, .long_above = 2, .no_tokenizer = true});
    damage_header((tiny_spec){HX_Q4_0, .hybrid = true, .no_tokenizer = true});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unknown_or_inconsistent_model_is_refused_by_name),
        cmocka_unit_test(a_provider_that_is_missing_is_a_notice_or_an_error),
        cmocka_unit_test(a_model_without_a_tokenizer_takes_ids_only),
        cmocka_unit_test(a_layer_is_nine_nodes_after_the_passes),
        cmocka_unit_test(the_budget_counts_the_tokens_in_use_and_not_the_context),
        cmocka_unit_test(a_damaged_header_runs_or_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
