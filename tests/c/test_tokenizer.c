/* Real vocabularies: their published ids, control tokens, streaming and unusual input. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/tokenizer.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "support/test.h"
#include "support/tokenizer_checks.h"
#include "text/tokenizer/detokenizer.h"

#define VOCABULARIES SHARED_DATA "/vocab/"
#define PHI3_JSON SHARED_DATA "/tokenizers/phi-3-mini"
#define BERT_GGUF VOCABULARIES "bert-bge.gguf"
#define PHI3_GGUF VOCABULARIES "phi-3.gguf"

static const char *const bpe_files[] = {
    VOCABULARIES "deepseek-coder.gguf",
    VOCABULARIES "falcon.gguf",
    VOCABULARIES "gpt-2.gguf",
    VOCABULARIES "llama-spm.gguf",
    PHI3_GGUF,
    VOCABULARIES "starcoder.gguf",
};
static const char *const phi3_forms[] = {PHI3_JSON, PHI3_GGUF};

static hx_buffer read_beside(const char *path, const char *suffix) {
    char name[4096];
    snprintf(name, sizeof name, "%s%s", path, suffix);
    hx_buffer content = {0};
    assert_ok(hx_file_read(name, SIZE_MAX, &content));
    return content;
}

static void check_published_ids(const char *path, bool is_lossless) {
    hearth_tokenizer *tokenizer = open_shared(path);
    hx_buffer inputs = read_beside(path, ".inp"), outputs = read_beside(path, ".out");
    hx_string separator = hx_string_of("\n__ggml_vocab_test__\n");
    hx_string texts = {inputs.data, inputs.size}, lines = {outputs.data, outputs.size};
    size_t checked = 0;
    for (size_t size; (size = hx_string_find(texts, separator)) != SIZE_MAX; checked++) {
        hx_string line = hx_string_trim(hx_string_split(&lines, '\n'));
        char *expected = hx_strndup(line.data, line.size), *text = hx_strndup(texts.data, size);
        assert_encodes(tokenizer, text, 0, expected);
        if (is_lossless)
            assert_decodes(tokenizer, expected, 0, text);
        hx_free(expected);
        hx_free(text);
        texts = (hx_string){texts.data + size + separator.size, texts.size - size - separator.size};
    }
    assert_int_equal(checked, 46);
    hx_buffer_free(&inputs);
    hx_buffer_free(&outputs);
    hearth_tokenizer_free(tokenizer);
}

TEST(ids_equal_the_published_ones) {
    for (size_t i = 0; i < HX_COUNT(bpe_files); i++)
        check_published_ids(bpe_files[i], true);
}

TEST(wordpiece_ids_equal_the_published_ones) {
    check_published_ids(BERT_GGUF, false);
    hearth_tokenizer *tokenizer = open_shared(BERT_GGUF);
    assert_encodes(tokenizer, "Unaffable [SEP]!", HEARTH_ADD_SPECIAL | HEARTH_PARSE_SPECIAL,
                   "101 14477 20961 3468 102 999 102");
    assert_decodes(tokenizer, "101 14477 20961 3468 7592 999 102", 0, "unaffable hello!");
    hearth_tokenizer_free(tokenizer);
}

/* The texts are runs of "a" and of "b". */
static void assert_pair_keeps(const hearth_tokenizer *tokenizer, const size_t lengths[2], size_t limit, size_t first,
                              size_t second) {
    enum { CLS = 101, SEP = 102, A = 1037, B = 1038 };
    hx_string texts[] = {{"a a a a a a a a ", 2 * lengths[0]}, {"b b b b b b b b ", 2 * lengths[1]}};
    hx_encoded_pair pair = {0};
    assert_ok(hx_tokenizer_encode_pair(tokenizer->core, texts, 2, 0, limit, &pair));
    assert_int_equal(pair.full_count, lengths[0] + lengths[1] + 3);
    assert_int_equal(pair.tokens.count, first + second + 3);
    for (size_t i = 0; i < pair.tokens.count; i++) {
        int32_t word = i <= first ? A : B;
        assert_int_equal(pair.tokens.ids[i], i == 0 ? CLS : i == first + 1 || i == first + second + 2 ? SEP : word);
        assert_int_equal(pair.types.ids[i], i > first + 1);
    }
    hx_encoded_pair_free(&pair);
}

TEST(the_longer_text_of_a_pair_is_cut_first) {
    hearth_tokenizer *tokenizer = open_shared(BERT_GGUF);
    assert_pair_keeps(tokenizer, (size_t[]){3, 8}, SIZE_MAX, 3, 8);
    assert_pair_keeps(tokenizer, (size_t[]){2, 8}, 10, 2, 5);
    assert_pair_keeps(tokenizer, (size_t[]){8, 0}, 10, 7, 0);
    assert_pair_keeps(tokenizer, (size_t[]){8, 6}, 10, 4, 3);
    assert_pair_keeps(tokenizer, (size_t[]){6, 6}, 10, 3, 4);
    assert_pair_keeps(tokenizer, (size_t[]){6, 6}, 3, 0, 0);
    hx_encoded_pair pair = {0};
    assert_fails(hx_tokenizer_encode_pair(tokenizer->core, &(hx_string){"a", 1}, 1, 0, 1, &pair), HEARTH_INVALID_INPUT,
                 "limit");
    assert_ok(hx_tokenizer_encode_pair(tokenizer->core, &(hx_string){"a a a", 5}, 1, 0, 4, &pair));
    assert_true(pair.tokens.count == 4 && pair.full_count == 5 && pair.tokens.ids[3] == 102);
    hx_encoded_pair_free(&pair);
    hearth_tokenizer_free(tokenizer);
}

TEST(phi3_markers_swallow_whitespace) {
    for (size_t i = 0; i < HX_COUNT(phi3_forms); i++) {
        hearth_tokenizer *tokenizer = open_shared(phi3_forms[i]);
        assert_encodes(tokenizer, "<|user|>\nHi<|end|>\n<|assistant|>\n", HEARTH_PARSE_SPECIAL,
                       "32010 6324 32007 32001");
        assert_encodes(tokenizer, "<|user|>Hello", HEARTH_PARSE_SPECIAL, "32010 15043");
        assert_encodes(tokenizer, "<s> Hello", HEARTH_PARSE_SPECIAL, "1 29871 15043");
        assert_decodes(tokenizer, "32010 6324 32007", 0, "Hi");
        assert_decodes(tokenizer, "32010 6324 32007", HEARTH_KEEP_SPECIAL, "<|user|> Hi<|end|>");
        assert_end_tokens(tokenizer, "32000 32007");
        hearth_tokenizer_free(tokenizer);
    }
}

TEST(padding_stands_for_nothing) {
    hearth_tokenizer *tokenizer = open_shared(PHI3_GGUF);
    assert_decodes(tokenizer, "32011 6324 32063", HEARTH_KEEP_SPECIAL, "Hi");
    assert_encodes(tokenizer, "Hi", HEARTH_ADD_SPECIAL, "1 6324");
    hearth_tokenizer_free(tokenizer);
}

TEST(plain_text_cannot_spell_a_control_token) {
    hearth_tokenizer *tokenizer = open_shared(PHI3_JSON);
    const char *text = "<|user|>\nHi<|end|><|end|>";
    const char *quoted = "32010 6324 29966 29989 355 29989 29958 32007";
    assert_encodes_around(tokenizer, text, (hx_span){9, 18}, quoted);
    assert_encodes_around(tokenizer, text, (hx_span){11, 12}, quoted);
    assert_encodes_around(tokenizer, text, (hx_span){17, 18}, quoted);
    assert_encodes_around(tokenizer, text, (hx_span){8, 11}, "32010 6324 32007 32007");
    assert_encodes_around(tokenizer, text, (hx_span){13, 13}, "32010 6324 32007 32007");
    hearth_tokenizer_free(tokenizer);
}

static void assert_push_gives(hearth_text_stream *stream, int32_t token, const char *expected) {
    const char *text;
    assert_ok(hearth_text_stream_push(stream, token, &text, NULL));
    assert_string_equal(text, expected);
}

/* Phi-3's byte tokens follow its three control tokens. */
#define BYTE(value) (3 + (value))

TEST(a_stream_holds_a_character_until_it_is_whole) {
    hearth_tokenizer *tokenizer = open_shared(PHI3_JSON);
    hearth_text_stream *stream;
    assert_ok(hearth_text_stream_create(tokenizer, 0, &stream));
    hearth_tokenizer_free(tokenizer);
    assert_push_gives(stream, 6324, "Hi");
    assert_push_gives(stream, 6324, " Hi");
    assert_push_gives(stream, BYTE('\n'), "\n");
    assert_push_gives(stream, BYTE(0xE2), "");
    assert_push_gives(stream, BYTE(0x82), "");
    const char *text;
    assert_fails(hearth_text_stream_push(stream, 32011, &text, NULL), HEARTH_INVALID_INPUT, "32011");
    assert_push_gives(stream, BYTE(0xAC), "€");
    assert_push_gives(stream, BYTE(0xE2), "");
    assert_push_gives(stream, BYTE(0x82), "");
    assert_push_gives(stream, HEARTH_NO_TOKEN, "\uFFFD\uFFFD");
    assert_push_gives(stream, 6324, "Hi");
    hearth_text_stream_free(stream);
}

TEST(a_continued_text_keeps_its_first_space) {
    hearth_tokenizer *tokenizer = open_shared(PHI3_JSON);
    hx_detokenizer detokenizer = hx_detokenizer_start(tokenizer->core, false, true);
    hx_buffer text = {0};
    hx_detokenizer_push(&detokenizer, 32063, &text);
    hx_detokenizer_push(&detokenizer, 6324, &text);
    assert_string_equal(hx_buffer_text(&text), " Hi");
    hx_buffer_free(&text);
    hx_detokenizer_free(&detokenizer);
    hearth_tokenizer_free(tokenizer);
}

static void check_joined_stream(hearth_tokenizer *tokenizer, const int32_t *tokens, size_t count, uint32_t flags) {
    hearth_text_stream *stream;
    assert_ok(hearth_text_stream_create(tokenizer, flags, &stream));
    hx_buffer joined = {0};
    size_t size;
    for (size_t i = 0; i <= count; i++) {
        const char *piece;
        assert_ok(hearth_text_stream_push(stream, i < count ? tokens[i] : HEARTH_NO_TOKEN, &piece, &size));
        assert_int_equal(hx_utf8_valid_size(piece, size), size);
        hx_buffer_append(&joined, piece, size);
    }
    char *whole;
    assert_ok(hearth_tokenizer_decode(tokenizer, tokens, count, flags, &whole, &size));
    assert_true(hx_string_equal((hx_string){whole, size}, (hx_string){joined.data, joined.size}));
    hearth_free(whole);
    hx_buffer_free(&joined);
    hearth_text_stream_free(stream);
}

TEST(the_joined_stream_equals_the_whole_text) {
    uint64_t seed = 1;
    for (size_t i = 0; i < HX_COUNT(bpe_files); i++) {
        hearth_tokenizer *tokenizer = open_shared(bpe_files[i]);
        for (size_t round = 0; round < 500; round++) {
            /* Single bytes have the lowest ids. */
            int32_t tokens[12];
            for (size_t j = 0; j < HX_COUNT(tokens); j++)
                tokens[j] = (int32_t)random_below(&seed, j % 4 == 3 ? hx_tokenizer_size(tokenizer->core) : 300);
            check_joined_stream(tokenizer, tokens, round % HX_COUNT(tokens), round % 5 ? 0 : HEARTH_KEEP_SPECIAL);
        }
        hearth_tokenizer_free(tokenizer);
    }
}

/* SentencePiece puts a space before the text. */
static void check_no_byte_is_lost(const hearth_tokenizer *tokenizer, hx_string text, size_t prefix_size) {
    int32_t *tokens;
    size_t count;
    assert_ok(hearth_tokenizer_encode(tokenizer, text.data, text.size, 0, &tokens, &count));
    hx_buffer joined = {0};
    for (size_t i = 0; i < count; i++) {
        hx_string piece;
        assert_ok(hearth_tokenizer_piece(tokenizer, tokens[i], &piece.data, &piece.size));
        hx_buffer_append(&joined, piece.data, piece.size);
    }
    assert_int_equal(joined.size, prefix_size + text.size);
    assert_memory_equal(joined.data + prefix_size, text.data, text.size);
    hx_buffer_free(&joined);
    hearth_free(tokens);
}

static const struct {
    const char *path;
    size_t prefix_size;
} lossless[] = {{VOCABULARIES "gpt-2.gguf", 0}, {PHI3_GGUF, 1}, {PHI3_JSON, 1}};

TEST(invalid_utf8_is_encoded_as_its_bytes) {
    uint64_t seed = 2;
    for (size_t i = 0; i < HX_COUNT(lossless); i++) {
        hearth_tokenizer *tokenizer = open_shared(lossless[i].path);
        for (size_t round = 0; round < 2000; round++) {
            char bytes[24];
            for (size_t j = 0; j < sizeof bytes; j++)
                bytes[j] = (char)random_bits(&seed);
            check_no_byte_is_lost(tokenizer, (hx_string){bytes, 1 + round % sizeof bytes}, lossless[i].prefix_size);
        }
        hearth_tokenizer_free(tokenizer);
    }
}

TEST(a_megabyte_long_run_is_encoded) {
    static const char *const units[] = {"a", " ", "\xFF"};
    hx_buffer text = {0};
    for (size_t i = 0; i < HX_COUNT(units); i++) {
        hx_buffer_cut(&text, 0);
        while (text.size < 1 << 20)
            hx_buffer_append_text(&text, units[i]);
        hx_buffer_append_byte(&text, '.');
        for (size_t j = 0; j < 2; j++) {
            hearth_tokenizer *tokenizer = open_shared(lossless[j].path);
            check_no_byte_is_lost(tokenizer, (hx_string){text.data, text.size}, lossless[j].prefix_size);
            hearth_tokenizer_free(tokenizer);
        }
    }
    hx_buffer_free(&text);
}

TEST(wrong_arguments_are_refused) {
    hearth_tokenizer *tokenizer = open_shared(PHI3_JSON);
    int32_t *tokens;
    char *text;
    const char *bytes;
    size_t size;
    assert_fails(hearth_tokenizer_decode(tokenizer, (int32_t[]){1, 32011}, 2, 0, &text, &size), HEARTH_INVALID_INPUT,
                 "0 to 32010");
    assert_null(text);
    assert_fails(hearth_tokenizer_decode(tokenizer, (int32_t[]){-1}, 1, 0, &text, NULL), HEARTH_INVALID_INPUT, "-1");
    assert_fails(hearth_tokenizer_piece(tokenizer, INT32_MIN, &bytes, &size), HEARTH_INVALID_INPUT, "vocabulary");
    assert_fails(hearth_tokenizer_encode(tokenizer, "a", 1, 64, &tokens, &size), HEARTH_INVALID_INPUT, "flags");
    assert_fails(hearth_tokenizer_encode(tokenizer, NULL, 1, 0, &tokens, &size), HEARTH_INVALID_INPUT, "is NULL");
    assert_ok(hearth_tokenizer_encode(tokenizer, NULL, 0, 0, &tokens, &size));
    assert_int_equal(size, 0);
    hearth_free(tokens);
    hearth_tokenizer_free(tokenizer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ids_equal_the_published_ones),
        cmocka_unit_test(wordpiece_ids_equal_the_published_ones),
        cmocka_unit_test(the_longer_text_of_a_pair_is_cut_first),
        cmocka_unit_test(phi3_markers_swallow_whitespace),
        cmocka_unit_test(padding_stands_for_nothing),
        cmocka_unit_test(plain_text_cannot_spell_a_control_token),
        cmocka_unit_test(a_stream_holds_a_character_until_it_is_whole),
        cmocka_unit_test(a_continued_text_keeps_its_first_space),
        cmocka_unit_test(the_joined_stream_equals_the_whole_text),
        cmocka_unit_test(invalid_utf8_is_encoded_as_its_bytes),
        cmocka_unit_test(a_megabyte_long_run_is_encoded),
        cmocka_unit_test(wrong_arguments_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
