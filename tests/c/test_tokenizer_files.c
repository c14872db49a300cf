/* Small, odd and damaged tokenizer files. */
#include <string.h>

#include "base/memory.h"
#include "support/gguf_builder.h"
#include "support/scratch.h"
#include "support/test.h"
#include "support/tokenizer_checks.h"

/* JSON is written with single quotes here. */
#define VOCABULARY "'vocab': {'a': 0, 'b': 1, 'ab': 2, '<': 3, '>': 4, '<a': 5, '<a>': 6, '▁': 7, 'é': 8}"
#define MODEL_WITH(options) "'model': {'type': 'BPE', " options VOCABULARY ", 'merges': ['a b', '< a', '<a >']}"
#define MODEL MODEL_WITH("")
#define SPLIT_ON(regex) "'pre_tokenizer': {'type': 'Split', 'pattern': {'Regex': '" regex "'}}, " MODEL

static const char *write_json(const char *folder, const char *name, const char *members) {
    hx_buffer text = {0};
    hx_buffer_format(&text, "{%s}", members);
    for (char *quote = text.data; (quote = strchr(quote, '\'')) != NULL;)
        *quote = '"';
    const char *path = scratch_text(folder, name, text.data);
    hx_buffer_free(&text);
    return path;
}

static const char *tokenizer_folder(const char *members) {
    const char *folder = scratch_folder();
    write_json(folder, "tokenizer.json", members);
    return folder;
}

static hearth_error *try_open(const char *path, const hearth_options *options) {
    hearth_tokenizer *tokenizer;
    hearth_error *error = hearth_tokenizer_open(path, options, &tokenizer);
    assert_true(!error != !tokenizer);
    hearth_tokenizer_free(tokenizer);
    return error;
}

static void assert_template(const hearth_tokenizer *tokenizer, size_t index, const char *name, const char *text) {
    size_t count;
    const hx_named_text *templates = hx_tokenizer_templates(tokenizer->core, &count);
    assert_true(index < count);
    assert_string_equal(templates[index].name, name);
    assert_string_equal(templates[index].text.data, text);
}

TEST(a_faulty_tokenizer_json_is_explained) {
    static const struct {
        const char *members;
        hearth_status status;
        const char *words;
    } cases[] = {
        {"'hidden_size': 64", HEARTH_DAMAGED, "no \"model\""},
        {"'model': {'vocab': {'a': 0, ", HEARTH_DAMAGED, "line 1"},
        {"'model': {'vocab': {}, 'merges': []}", HEARTH_DAMAGED, "empty"},
        {"'model': {'vocab': {'a': -1}}", HEARTH_DAMAGED, "token \"a\""},
        {"'model': {'vocab': {'a': 4000000000}}", HEARTH_DAMAGED, "token \"a\""},
        {"'model': {'vocab': {'a': 1, 'b': 1}}", HEARTH_DAMAGED, "the id 1"},
        {"'model': {" VOCABULARY "}", HEARTH_DAMAGED, "merges"},
        {"'model': {" VOCABULARY ", 'merges': ['ab']}", HEARTH_DAMAGED, "not a pair"},
        {"'model': {" VOCABULARY ", 'merges': [['a', 'b', 'a']]}", HEARTH_DAMAGED, "not a pair"},
        {"'model': {" VOCABULARY ", 'merges': [['b', 'a']]}", HEARTH_DAMAGED, "\"b\" and \"a\""},
        {"'model': {" VOCABULARY ", 'type': 'Other'}", HEARTH_UNSUPPORTED, "Other"},
        {"'model': {" VOCABULARY ", 'continuing_subword_prefix': '##', 'max_input_chars_per_word': 9}", HEARTH_DAMAGED,
         "unknown words"},
        {"'model': {'vocab': [['a', -1.5]]}", HEARTH_UNSUPPORTED, "unknown text"},
        {"'model': {'vocab': [['a', -1.5], ['b']], 'unk_id': 0}", HEARTH_DAMAGED, "token 1"},
        {"'model': {'type': 'Unigram', " VOCABULARY ", 'unk_id': 0}", HEARTH_DAMAGED, "score"},
        {"'normalizer': {'type': 'Precompiled', 'precompiled_charsmap': 'CAAAAAA='}, " MODEL, HEARTH_DAMAGED,
         "cut short"},
        {MODEL_WITH("'dropout': 0.1, "), HEARTH_UNSUPPORTED, "dropout"},
        {MODEL_WITH("'end_of_word_suffix': '</w>', "), HEARTH_UNSUPPORTED, "end_of_word_suffix"},
        {"'added_tokens': 3, " MODEL, HEARTH_DAMAGED, "added_tokens"},
        {"'added_tokens': [{'id': 9}], " MODEL, HEARTH_DAMAGED, "content"},
        {"'normalizer': {'type': 'Precompiled'}, " MODEL, HEARTH_DAMAGED, "precompiled_charsmap"},
        {"'normalizer': {'type': 'Prepend'}, " MODEL, HEARTH_DAMAGED, "prepend"},
        {"'pre_tokenizer': {'type': 'UnicodeScripts'}, " MODEL, HEARTH_UNSUPPORTED, "UnicodeScripts"},
        {"'pre_tokenizer': {'type': 'Punctuation', 'behavior': 'Odd'}, " MODEL, HEARTH_DAMAGED, "behavior"},
        {"'decoder': {'type': 'CTC'}, " MODEL, HEARTH_UNSUPPORTED, "CTC"},
        {"'decoder': {'type': 'Strip', 'content': ' ', 'start': 1}, " MODEL, HEARTH_UNSUPPORTED, "Strip"},
        {"'post_processor': {'type': 'BertProcessing', 'cls': ['x', 99]}, " MODEL, HEARTH_DAMAGED, "vocabulary"},
        {SPLIT_ON("(a"), HEARTH_UNSUPPORTED, "parenthesis"},
        {SPLIT_ON("[a"), HEARTH_DAMAGED, "never closed"},
        {SPLIT_ON("a{1,3}+"), HEARTH_UNSUPPORTED, "\"{1,3}+\""},
        {SPLIT_ON("\\\\w"), HEARTH_UNSUPPORTED, "\"\\w\""},
        {SPLIT_ON("[a[^b]]"), HEARTH_UNSUPPORTED, "\"[^\""},
        {SPLIT_ON("(*ACCEPT)"), HEARTH_UNSUPPORTED, "\"(*AC\""},
    };
    for (size_t i = 0; i < HX_COUNT(cases); i++) {
        const char *folder = tokenizer_folder(cases[i].members);
        assert_fails(try_open(folder, NULL), cases[i].status, cases[i].words);
        assert_fails(try_open(folder, NULL), cases[i].status, "tokenizer.json: ");
        assert_fails(try_open(folder, NULL), cases[i].status, "`tokenizer` option");
    }
}

TEST(another_file_in_its_place_is_explained) {
    const char *folder = scratch_folder();
    assert_fails(try_open(folder, NULL), HEARTH_NOT_FOUND, "`tokenizer` option");
    assert_fails(try_open(scratch_path(folder, "absent"), NULL), HEARTH_NOT_FOUND, "absent");
    scratch_text(folder, "tokenizer.json", "version https://git-lfs.github.com/spec/v1\n");
    assert_fails(try_open(folder, NULL), HEARTH_DAMAGED, "Git LFS");
    scratch_text(folder, "tokenizer.json", "");
    assert_fails(try_open(folder, NULL), HEARTH_DAMAGED, "empty");
    assert_fails(try_open(scratch_text(folder, "notes", "hello"), NULL), HEARTH_DAMAGED, "not a model or");
    assert_fails(try_open(scratch_text(folder, "tokenizer.model", "IQ== 0\n"), NULL), HEARTH_UNSUPPORTED, "tiktoken");

    folder = tokenizer_folder(MODEL);
    write_json(folder, "tokenizer_config.json", "'eos_token':");
    assert_fails(try_open(folder, NULL), HEARTH_DAMAGED, "tokenizer_config.json");
    write_json(folder, "tokenizer_config.json", "'chat_template': [{'name': 'default'}]");
    assert_fails(try_open(folder, NULL), HEARTH_DAMAGED, "chat_template");
}

TEST(weights_find_the_tokenizer_beside_them) {
    const char *folder = scratch_folder();
    write_json(folder, "config.json", "");
    const char *weights = scratch_file(folder, "model.safetensors", "\2\0\0\0\0\0\0\0{}", 10);
    assert_fails(try_open(folder, NULL), HEARTH_NOT_FOUND, "no tokenizer.json");
    write_json(folder, "tokenizer.json", MODEL);
    assert_ok(try_open(weights, NULL));
}

static hearth_error *try_encode(const char *members, const char *text) {
    hearth_tokenizer *tokenizer = open_tokenizer(tokenizer_folder(members));
    int32_t *tokens;
    size_t count;
    hearth_error *error = hearth_tokenizer_encode(tokenizer, text, strlen(text), 0, &tokens, &count);
    hearth_free(tokens);
    hearth_tokenizer_free(tokenizer);
    return error;
}

#define TWENTYFOLD "{'type': 'Replace', 'pattern': {'String': 'a'}, 'content': 'aaaaaaaaaaaaaaaaaaaa'}"

TEST(runaway_steps_are_stopped) {
    const char *text = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa<b";
    assert_fails(try_encode(SPLIT_ON("(a|aa)+b"), text), HEARTH_UNSUPPORTED, "limit");
    assert_fails(
        try_encode("'normalizer': {'type': 'Sequence', 'normalizers': [" TWENTYFOLD "," TWENTYFOLD "]}, " MODEL, text),
        HEARTH_UNSUPPORTED, "longer");
}

TEST(a_match_too_deep_for_the_jit_is_interpreted) {
    static char text[100000];
    memset(text, 'a', sizeof text - 1);
    assert_ok(try_encode(SPLIT_ON("(a|b)+"), text));
}

TEST(merges_never_make_a_control_token) {
    const char *members[] = {MODEL, MODEL_WITH("'ignore_merges': true, ")};
    for (size_t i = 0; i < HX_COUNT(members); i++) {
        const char *folder = tokenizer_folder(members[i]);
        write_json(folder, "tokenizer_config.json", "'eos_token': '<a>'");
        hearth_tokenizer *tokenizer = open_tokenizer(folder);
        assert_encodes(tokenizer, "<a>", HEARTH_PARSE_SPECIAL, "6");
        assert_encodes(tokenizer, "<a>", 0, "5 4");
        hearth_tokenizer_free(tokenizer);
    }
}

TEST(plain_spans_follow_the_normalizer) {
    hearth_tokenizer *tokenizer = open_tokenizer(tokenizer_folder(
        "'added_tokens': [{'content': '<a>', 'special': true, 'normalized': true}], 'normalizer': {'type': 'Sequence', "
        "'normalizers': [{'type': 'NFKC'}, {'type': 'Replace', 'pattern': {'String': ' '}, 'content': '▁'}]}, " MODEL));
    assert_encodes_around(tokenizer, "  <a><a><a>", (hx_span){5, 8}, "7 7 6 5 4 6");
    assert_encodes_around(tokenizer, "<a>e\u0301\uFF1Ca\uFF1E<a>", (hx_span){3, 13}, "6 8 5 4 6");
    assert_encodes_around(tokenizer, "<a>\u00A0<a>", (hx_span){3, 5}, "6 7 6");
    assert_decodes(tokenizer, "6 0", 0, "a");
    hearth_tokenizer_free(tokenizer);
}

#define CONTROL(text) "{'content': '" text "', 'special': true}, "

TEST(end_tokens_are_a_union) {
    const char *folder = tokenizer_folder("'added_tokens': [" CONTROL("<|im_end|>") CONTROL(
        "<|end|>") "{'content': '</s>'}, {'content': '<|EOT|>'}], " MODEL);
    write_json(folder, "tokenizer_config.json", "'eos_token': {'content': '<a>'}, 'chat_template': '{{ x }}<|EOT|>'");
    hearth_tokenizer *tokenizer = open_tokenizer(folder);
    assert_end_tokens(tokenizer, "6 9 12 10");
    hearth_tokenizer_free(tokenizer);

    tokenizer = open_tokenizer(tokenizer_folder("'added_tokens': [" CONTROL("<|return|>") CONTROL("<|call|>")
                                                    CONTROL("<|end|>") "{'content': 'x'}], " MODEL));
    assert_end_tokens(tokenizer, "9 10");
    hearth_tokenizer_free(tokenizer);
}

static void assert_folder_template(const char *folder, size_t index, const char *name, const char *text) {
    hearth_tokenizer *tokenizer = open_tokenizer(folder);
    assert_template(tokenizer, index, name, text);
    hearth_tokenizer_free(tokenizer);
}

TEST(template_files_beat_the_configuration) {
    const char *folder = tokenizer_folder(MODEL);
    write_json(folder, "chat_template.json", "'chat_template': 'processor'");
    assert_folder_template(folder, 0, "default", "processor");
    write_json(folder, "tokenizer_config.json",
               "'chat_template': [{'name': 'default', 'template': 'one'}, {'name': 'tool_use', 'template': 'two'}]");
    assert_folder_template(folder, 0, "default", "one");
    assert_folder_template(folder, 1, "tool_use", "two");
    scratch_text(folder, "chat_template.jinja", "\uFEFFfile");
    scratch_text(folder, "additional_chat_templates/rag.jinja", "extra");
    assert_folder_template(folder, 0, "default", "file");
    assert_folder_template(folder, 1, "rag", "extra");
}

/* ---- GGUF ---- */

static const char *const pieces[] = {"<unk>",           "<s>", "▁", "a", "▁a", "<|user|>", "<|assistant|>", "<|end|>",
                                     "<|placeholder1|>"};
static const int32_t types[] = {2, 3, 1, 1, 1, 3, 3, 3, 3};

static gguf_builder vocabulary(const char *model, size_t token_count, size_t type_count) {
    gguf_builder builder = {0};
    gguf_add_string(&builder, "tokenizer.ggml.model", model);
    gguf_add_strings(&builder, "tokenizer.ggml.tokens", pieces, token_count);
    gguf_add_array(&builder, "tokenizer.ggml.token_type", HX_GGUF_I32, types, type_count);
    return builder;
}

static const char *save(gguf_builder builder) {
    return gguf_save(&builder, scratch_folder(), "model.gguf");
}

static const char *save_with(gguf_builder builder, const char *key, const char *value) {
    gguf_add_string(&builder, key, value);
    return save(builder);
}

TEST(a_faulty_gguf_vocabulary_is_explained) {
    const char *pre = "tokenizer.ggml.pre";
    assert_fails(try_open(save((gguf_builder){0}), NULL), HEARTH_NOT_FOUND, "`tokenizer` option");
    assert_fails(try_open(save(vocabulary("none", 0, 0)), NULL), HEARTH_NOT_FOUND, "`tokenizer` option");
    assert_fails(try_open(save(vocabulary("no_vocab", 0, 0)), NULL), HEARTH_NOT_FOUND, "model.gguf");
    assert_fails(try_open(save(vocabulary("rwkv", 5, 5)), NULL), HEARTH_UNSUPPORTED, "rwkv");
    assert_fails(try_open(save(vocabulary("llama", 0, 0)), NULL), HEARTH_DAMAGED, "empty");
    assert_fails(try_open(save(vocabulary("llama", 5, 4)), NULL), HEARTH_DAMAGED, "token_type");
    assert_fails(try_open(save_with(vocabulary("llama", 5, 5), "tokenizer.ggml.scores", "x"), NULL), HEARTH_DAMAGED,
                 "scores");
    assert_fails(try_open(save(vocabulary("gpt2", 5, 5)), NULL), HEARTH_UNSUPPORTED, pre);
    assert_fails(try_open(save_with(vocabulary("gpt2", 5, 5), pre, "qwen"), NULL), HEARTH_UNSUPPORTED, "\"qwen\"");
    assert_fails(try_open(save_with(vocabulary("gpt2", 5, 5), pre, "qwen2"), NULL), HEARTH_DAMAGED, "merges");
}

TEST(phi3_is_known_by_architecture_or_vocabulary) {
    const char *key = "general.architecture";
    const char *paths[] = {save_with(vocabulary("llama", 8, 8), key, "phi3"),
                           save_with(vocabulary("llama", 9, 9), key, "llama"),
                           save_with(vocabulary("llama", 8, 8), key, "llama")};
    for (size_t i = 0; i < HX_COUNT(paths); i++) {
        hearth_tokenizer *tokenizer = open_tokenizer(paths[i]);
        assert_encodes(tokenizer, "<|user|> a", HEARTH_PARSE_SPECIAL, i < 2 ? "5 4" : "5 2 4");
        hearth_tokenizer_free(tokenizer);
    }
}

TEST(gguf_keys_are_honoured) {
    gguf_builder builder = vocabulary("llama", 7, 7);
    gguf_add_bool(&builder, "tokenizer.ggml.add_space_prefix", false);
    gguf_add_bool(&builder, "tokenizer.ggml.add_bos_token", false);
    gguf_add_bool(&builder, "tokenizer.ggml.add_eos_token", true);
    gguf_add_u32(&builder, "tokenizer.ggml.bos_token_id", 1);
    gguf_add_u32(&builder, "tokenizer.ggml.eos_token_id", 5);
    gguf_add_u32(&builder, "tokenizer.ggml.eot_token_id", 6);
    gguf_add_u32(&builder, "tokenizer.ggml.padding_token_id", UINT32_MAX);
    gguf_add_string(&builder, "tokenizer.chat_template", "one");
    gguf_add_string(&builder, "tokenizer.chat_template.tool_use", "two");
    gguf_add_strings(&builder, "tokenizer.chat_templates", (const char *[]){"tool_use"}, 1);
    hearth_tokenizer *tokenizer = open_tokenizer(save(builder));
    assert_encodes(tokenizer, "a a??", HEARTH_ADD_SPECIAL, "3 4 0 5");
    assert_decodes(tokenizer, "4", 0, " a");
    assert_end_tokens(tokenizer, "5 6");
    assert_template(tokenizer, 0, "default", "one");
    assert_template(tokenizer, 1, "tool_use", "two");
    size_t count;
    const hx_named_text *special = hx_tokenizer_special_tokens(tokenizer->core, &count);
    assert_int_equal(count, 3);
    assert_string_equal(special[0].name, "bos_token");
    assert_string_equal(special[0].text.data, "<s>");
    hearth_tokenizer_free(tokenizer);
}

TEST(options_replace_the_tokenizer_and_the_template) {
    const char *folder = tokenizer_folder(MODEL);
    gguf_builder builder = vocabulary("llama", 5, 5);
    const char *model = gguf_save(&builder, folder, "model.gguf");
    hearth_tokenizer *tokenizer = open_tokenizer(folder);
    assert_encodes(tokenizer, "a", 0, "4");
    hearth_tokenizer_free(tokenizer);

    hearth_options *options;
    assert_ok(hearth_options_create(&options));
    assert_ok(hearth_options_set(options, "tokenizer", folder));
    assert_ok(hearth_options_set(options, "chat_template", scratch_text(folder, "mine", "\uFEFF{{ x }}")));
    assert_ok(hearth_tokenizer_open(model, options, &tokenizer));
    assert_encodes(tokenizer, "a", 0, "0");
    assert_string_equal(tokenizer->template_override, "{{ x }}");
    hearth_tokenizer_free(tokenizer);

    scratch_text(folder, "mine", "caf\xE9");
    assert_ok(hearth_tokenizer_open(model, options, &tokenizer));
    assert_string_equal(tokenizer->template_override, "café");
    hearth_tokenizer_free(tokenizer);

    assert_ok(hearth_options_set(options, "tokenizer", scratch_path(folder, "absent")));
    assert_fails(try_open(model, options), HEARTH_INVALID_INPUT, "option tokenizer");
    assert_ok(hearth_options_set(options, "chat_template", scratch_path(folder, "absent")));
    assert_fails(try_open(model, options), HEARTH_INVALID_INPUT, "option chat_template");
    hearth_options_free(options);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_faulty_tokenizer_json_is_explained),
        cmocka_unit_test(another_file_in_its_place_is_explained),
        cmocka_unit_test(weights_find_the_tokenizer_beside_them),
        cmocka_unit_test(runaway_steps_are_stopped),
        cmocka_unit_test(a_match_too_deep_for_the_jit_is_interpreted),
        cmocka_unit_test(merges_never_make_a_control_token),
        cmocka_unit_test(plain_spans_follow_the_normalizer),
        cmocka_unit_test(end_tokens_are_a_union),
        cmocka_unit_test(template_files_beat_the_configuration),
        cmocka_unit_test(a_faulty_gguf_vocabulary_is_explained),
        cmocka_unit_test(phi3_is_known_by_architecture_or_vocabulary),
        cmocka_unit_test(gguf_keys_are_honoured),
        cmocka_unit_test(options_replace_the_tokenizer_and_the_template),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
