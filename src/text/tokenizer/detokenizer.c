#include "text/tokenizer/detokenizer.h"

#include <string.h>

#include "text/tokenizer/pipeline.h"

hx_detokenizer hx_detokenizer_start(const hx_tokenizer *tokenizer, bool keep_special, bool continues) {
    return (hx_detokenizer){.tokenizer = tokenizer, .keep_special = keep_special, .started = continues};
}

/* Byte-fallback decoders show every stray byte, and byte-level ones every broken character. */
static void append_valid(const hx_decoder *decoder, hx_string bytes, hx_buffer *text) {
    while (decoder->reads_byte_tokens && bytes.size > 0) {
        size_t size = hx_utf8_valid_size(bytes.data, bytes.size);
        size += size < bytes.size;
        hx_utf8_append_lossy(text, bytes.data, size);
        bytes = hx_substring(bytes, size, bytes.size);
    }
    hx_utf8_append_lossy(text, bytes.data, bytes.size);
}

/* Moves all but the last `kept` of the held bytes to the text. */
static void release(hx_detokenizer *detokenizer, size_t kept, hx_buffer *text) {
    const hx_decoder *decoder = &detokenizer->tokenizer->decoder;
    hx_buffer *held = &detokenizer->held;
    if (held->failed) {
        text->failed = true;
        hx_buffer_cut(held, 0);
        return;
    }
    size_t size = held->size - kept;
    if (size == 0)
        return;
    hx_string bytes = {held->data, size}, stripped = decoder->stripped;
    if (!detokenizer->started && size >= stripped.size &&
        hx_string_equal(hx_substring(bytes, 0, stripped.size), stripped))
        bytes = hx_substring(bytes, stripped.size, size);
    detokenizer->started = true;
    append_valid(decoder, bytes, text);
    memmove(held->data, held->data + size, kept);
    hx_buffer_cut(held, kept);
}

void hx_detokenizer_push(hx_detokenizer *detokenizer, int32_t token, hx_buffer *text) {
    const hx_tokenizer *tokenizer = detokenizer->tokenizer;
    const hx_decoder *decoder = &tokenizer->decoder;
    hx_buffer *held = &detokenizer->held;
    hx_string piece = hx_tokenizer_piece(tokenizer, token);
    bool hidden = !detokenizer->keep_special && hx_vocabulary_kind(&tokenizer->vocabulary, token) == HX_TOKEN_CONTROL;
    if (piece.size == 0 || hidden)
        return;
    if (!detokenizer->started && (decoder->first_drops_markers || decoder->word_pieces)) {
        detokenizer->started = true;
        hx_decoder_append_first(decoder, hx_vocabulary_spelling(&tokenizer->vocabulary, token), held);
    } else {
        if (detokenizer->started && decoder->separator.size > 0)
            hx_buffer_append(held, decoder->separator.data, decoder->separator.size);
        hx_buffer_append(held, piece.data, piece.size);
    }
    release(detokenizer, hx_utf8_unfinished_size(hx_buffer_text(held), held->size), text);
}

void hx_detokenizer_flush(hx_detokenizer *detokenizer, hx_buffer *text) {
    release(detokenizer, 0, text);
}

void hx_detokenizer_free(hx_detokenizer *detokenizer) {
    hx_buffer_free(&detokenizer->held);
}

bool hx_detokenizer_joins_plainly(const hx_tokenizer *tokenizer) {
    return tokenizer->decoder.separator.size == 0 && !tokenizer->decoder.word_pieces;
}

bool hx_detokenizer_drops_first_space(const hx_tokenizer *tokenizer) {
    return tokenizer->decoder.first_drops_markers || hx_string_is(tokenizer->decoder.stripped, " ");
}
