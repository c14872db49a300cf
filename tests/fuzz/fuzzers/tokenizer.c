/* A tokenizer's folder, which then encodes and decodes the file "text". */
#include "fuzzer.h"

static void check_stream(hearth_tokenizer *tokenizer, const int32_t *tokens, size_t count, uint32_t flags,
                         hx_string whole) {
    hearth_text_stream *stream;
    hx_buffer joined = {0};
    CHECK(succeeds(hearth_text_stream_create(tokenizer, flags, &stream)));
    for (size_t i = 0; i <= count; i++) {
        hx_string piece;
        CHECK(succeeds(
            hearth_text_stream_push(stream, i < count ? tokens[i] : HEARTH_NO_TOKEN, &piece.data, &piece.size)));
        CHECK(hx_is_utf8(piece));
        hx_buffer_append(&joined, piece.data, piece.size);
    }
    CHECK(hx_string_equal((hx_string){joined.data, joined.size}, whole));
    hx_buffer_free(&joined);
    hearth_text_stream_free(stream);
}

static bool decode(hearth_tokenizer *tokenizer, const int32_t *tokens, size_t count, uint32_t flags) {
    char *text;
    size_t size;
    if (!succeeds(hearth_tokenizer_decode(tokenizer, tokens, count, flags, &text, &size)))
        return false;
    check_stream(tokenizer, tokens, count, flags, (hx_string){text, size});
    hearth_free(text);
    return true;
}

static bool encode(hearth_tokenizer *tokenizer, hx_string text, bool is_special) {
    int32_t *tokens;
    size_t count;
    uint32_t flags = is_special ? HEARTH_ADD_SPECIAL | HEARTH_PARSE_SPECIAL : 0;
    if (!succeeds(hearth_tokenizer_encode(tokenizer, text.data, text.size, flags, &tokens, &count)))
        return false;
    CHECK(decode(tokenizer, tokens, count, is_special ? HEARTH_KEEP_SPECIAL : 0));
    hearth_free(tokens);
    return true;
}

static void encode_chat(const hearth_tokenizer *tokenizer) {
    int32_t *tokens;
    size_t count;
    succeeds(hearth_tokenizer_encode_chat(tokenizer, "{\"messages\": [{\"role\": \"user\", \"content\": \" a<s> b\"}]}",
                                          &tokens, &count));
    hearth_free(tokens);
}

static bool run(const fuzz_input *input) {
    hearth_tokenizer *tokenizer;
    char *json;
    if (!succeeds(hearth_tokenizer_open(input_save(input), NULL, &tokenizer)))
        return false;
    CHECK(succeeds(hearth_tokenizer_describe(tokenizer, &json)) && parsed(input, hx_string_of(json)));
    hearth_free(json);
    decode(tokenizer, (int32_t[]){5, 4, 3, 2, 1, 0, 6, 7}, 8, 0);
    if (hearth_tokenizer_has_template(tokenizer))
        encode_chat(tokenizer);
    hx_string text = input_bytes(input, "text");
    bool is_sound = encode(tokenizer, text, false) && encode(tokenizer, text, true);
    hearth_tokenizer_free(tokenizer);
    return is_sound;
}

const fuzzer tokenizer_fuzzer = {"tokenizer", run, 200, NULL};
