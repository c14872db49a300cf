#include "text/tokenizer/decoder.h"

#include "base/memory.h"
#include "text/tokenizer/unicode.h"

void hx_decoder_replace_markers(const hx_decoder *decoder, hx_string spelling, hx_string meaning, hx_buffer *out) {
    for (size_t at; decoder->marker.size > 0 && (at = hx_string_find(spelling, decoder->marker)) != SIZE_MAX;) {
        hx_buffer_append(out, spelling.data, at);
        hx_buffer_append(out, meaning.data, meaning.size);
        spelling = hx_substring(spelling, at + decoder->marker.size, spelling.size);
    }
    hx_buffer_append(out, spelling.data, spelling.size);
}

/* Writes over a copy of the spelling, which is never shorter. False if it is not in the byte-level alphabet. */
static bool read_bytes(hx_string spelling, char *bytes, size_t *size) {
    *size = 0;
    for (size_t at = 0; at < spelling.size;) {
        hx_character character = hx_character_at(spelling, at);
        int byte = hx_character_to_byte(character.code);
        if (byte < 0)
            return false;
        bytes[(*size)++] = (char)byte;
        at += character.size;
    }
    return true;
}

static void append_byte_level(hx_buffer *out, hx_string spelling, hx_token_kind kind) {
    size_t start = out->size, size;
    hx_buffer_append(out, spelling.data, spelling.size);
    if (out->failed || spelling.size == 0)
        return;
    /* An added token such as "é" only looks like the spelling of a stray byte. */
    bool are_bytes = read_bytes(spelling, out->data + start, &size) &&
                     (kind == HX_TOKEN_NORMAL || hx_utf8_valid_size(out->data + start, size) == size);
    hx_buffer_cut(out, are_bytes ? start + size : start);
    if (!are_bytes)
        hx_buffer_append(out, spelling.data, spelling.size);
}

hearth_error *hx_decoder_respell(hx_decoder *decoder, int32_t token, hx_string spelling) {
    hx_token *piece = &decoder->pieces[token];
    hx_buffer *bytes = &decoder->bytes;
    if (bytes->size > INT32_MAX)
        return hx_no_memory();
    piece->offset = (uint32_t)bytes->size;
    int byte = decoder->reads_byte_tokens ? hx_spelled_byte(spelling) : -1;
    if (byte >= 0)
        hx_buffer_append_byte(bytes, (char)byte);
    else if (decoder->byte_level)
        append_byte_level(bytes, spelling, piece->kind);
    else
        hx_decoder_replace_markers(decoder, spelling, decoder->meaning, bytes);
    piece->size = (uint32_t)bytes->size - piece->offset;
    hx_buffer_append_byte(bytes, '\0');
    return hx_buffer_check(bytes);
}

hearth_error *hx_decoder_make_pieces(hx_decoder *decoder, const hx_vocabulary *vocabulary) {
    decoder->pieces = hx_alloc(vocabulary->count, sizeof *decoder->pieces);
    if (!decoder->pieces)
        return hx_no_memory();
    for (int32_t id = 0; (size_t)id < vocabulary->count; id++) {
        hx_token_kind kind = decoder->pieces[id].kind = vocabulary->tokens[id].kind;
        hx_string spelling = kind == HX_TOKEN_UNUSED ? hx_string_of("") : hx_vocabulary_spelling(vocabulary, id);
        HX_TRY(hx_decoder_respell(decoder, id, spelling));
    }
    return NULL;
}

void hx_decoder_free(hx_decoder *decoder) {
    hx_free(decoder->pieces);
    hx_buffer_free(&decoder->bytes);
}
