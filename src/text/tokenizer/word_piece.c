#include "text/tokenizer/word_piece.h"

#include "base/memory.h"
#include "text/tokenizer/unicode.h"

hearth_error *hx_word_piece_check(const hx_word_piece *model) {
    enum { LONGEST_PIECE = 1024, LONGEST_CHARACTER = 4 };
    uint64_t reach = HX_MIN(model->vocabulary->longest, (uint64_t)model->max_characters * LONGEST_CHARACTER);
    if (model->takes_whole_words_only || model->prefix.size + reach <= LONGEST_PIECE)
        return NULL;
    return hx_error(HEARTH_UNSUPPORTED, "a WordPiece token of over %d bytes, with its prefix, is not supported",
                    LONGEST_PIECE);
}

static bool is_too_long(const hx_word_piece *model, hx_string word) {
    if (word.size <= model->max_characters)
        return false;
    size_t count = 0;
    for (size_t at = 0; at < word.size; count++)
        at += hx_character_at(word, at).size;
    return count > model->max_characters;
}

/* The longest token that starts `text` and is longer than `least`. It cuts the text down to that token. */
static int32_t longest_token(const hx_word_piece *model, hx_string *text, size_t least) {
    for (; text->size > least; text->size -= hx_last_character(*text).size) {
        int32_t token = hx_vocabulary_find_plain(model->vocabulary, *text);
        if (token != HEARTH_NO_TOKEN || model->takes_whole_words_only)
            return token;
    }
    return HEARTH_NO_TOKEN;
}

hearth_error *hx_word_piece_encode(const hx_word_piece *model, hx_buffer *spelling, hx_string word, hx_tokens *tokens) {
    if (is_too_long(model, word))
        return hx_tokens_append(tokens, model->unknown);
    size_t count = tokens->count;
    for (size_t at = 0; at < word.size;) {
        hx_string text = hx_substring(word, at, HX_MIN(word.size, at + model->vocabulary->longest));
        size_t prefix_size = at > 0 ? model->prefix.size : 0;
        if (prefix_size > 0) {
            hx_buffer_cut(spelling, 0);
            hx_buffer_append(spelling, model->prefix.data, prefix_size);
            hx_buffer_append(spelling, text.data, text.size);
            HX_TRY(hx_buffer_check(spelling));
            text = (hx_string){spelling->data, spelling->size};
        }
        int32_t token = longest_token(model, &text, prefix_size);
        at += text.size - prefix_size;
        if (token == HEARTH_NO_TOKEN || (model->takes_whole_words_only && at < word.size)) {
            tokens->count = count;
            return hx_tokens_append(tokens, model->unknown);
        }
        HX_TRY(hx_tokens_append(tokens, token));
    }
    return NULL;
}
