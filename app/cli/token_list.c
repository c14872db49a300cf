#include "cli/token_list.h"

#include <string.h>

#include "base/number.h"
#include "base/utf8.h"

hearth_error *hx_token_list_parse(hx_arena *arena, const char *text, int32_t **tokens, size_t *count) {
    static const char separators[] = ",[] \t\r\n";
    *count = 0;
    if (!(*tokens = hx_arena_alloc(arena, strlen(text) / 2 + 1, sizeof **tokens)))
        return hx_no_memory();
    for (const char *at = text; *(at += strspn(at, separators));) {
        hx_string word = {at, strcspn(at, separators)};
        uint64_t token;
        if (!hx_parse_uint(word, &token) || token > INT32_MAX)
            return hx_error(HEARTH_INVALID_INPUT, "'%.*s' is not a token id; give whole numbers such as 1,2,3",
                            HX_QUOTE(word));
        (*tokens)[(*count)++] = (int32_t)token;
        at += word.size;
    }
    return NULL;
}

void hx_token_list_put_json(hx_json_writer *writer, const char *key, const int32_t *tokens, size_t count) {
    hx_json_begin_array(writer, key);
    for (size_t i = 0; i < count; i++)
        hx_json_put_int(writer, NULL, tokens[i]);
    hx_json_end_array(writer);
}

static void spell_piece(hx_string bytes, hx_buffer *piece) {
    for (size_t at = 0; at < bytes.size;) {
        size_t valid = hx_utf8_valid_size(bytes.data + at, bytes.size - at);
        hx_buffer_append(piece, bytes.data + at, valid);
        at += valid;
        if (at < bytes.size)
            hx_buffer_format(piece, "<0x%02X>", (unsigned char)bytes.data[at++]);
    }
}

static hearth_error *put_pieces(hx_json_writer *json, const hearth_tokenizer *tokenizer, const int32_t *tokens,
                                size_t count) {
    hx_json_begin_array(json, "pieces");
    for (size_t i = 0; i < count; i++) {
        hx_string bytes;
        HX_TRY(hearth_tokenizer_piece(tokenizer, tokens[i], &bytes.data, &bytes.size));
        hx_buffer piece = {0};
        spell_piece(bytes, &piece);
        hx_json_put_string(json, NULL, (hx_string){hx_buffer_text(&piece), piece.size});
        hearth_error *error = hx_buffer_check(&piece);
        hx_buffer_free(&piece);
        HX_TRY(error);
    }
    hx_json_end_array(json);
    return NULL;
}

hearth_error *hx_token_list_put_result(hx_json_writer *json, const hearth_tokenizer *tokenizer, const int32_t *tokens,
                                       size_t count, const hx_string *text) {
    hx_json_begin_object(json, NULL);
    if (text)
        hx_json_put_string(json, "text", *text);
    hx_token_list_put_json(json, "tokens", tokens, count);
    HX_TRY(put_pieces(json, tokenizer, tokens, count));
    hx_json_end_object(json);
    return NULL;
}
