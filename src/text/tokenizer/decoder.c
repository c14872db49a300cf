#include "text/tokenizer/decoder.h"

#include <string.h>

#include "base/memory.h"
#include "text/tokenizer/unicode.h"

/* Every token passes through here at start-up, so pieces are written straight into room that is reserved once: none is
 * longer than its spelling and a space. Each writer returns the size. */

static size_t write_replacing(hx_string spelling, hx_string marker, hx_string meaning, char *out) {
    size_t size = 0;
    for (size_t at = 0; at < spelling.size;) {
        if (marker.size > 0 && spelling.data[at] == marker.data[0] && marker.size <= spelling.size - at &&
            memcmp(spelling.data + at, marker.data, marker.size) == 0) {
            for (size_t i = 0; i < meaning.size; i++)
                out[size++] = meaning.data[i];
            at += marker.size;
        } else {
            out[size++] = spelling.data[at++];
        }
    }
    return size;
}

/* SIZE_MAX if the spelling is not in the byte-level alphabet, whose characters take one or two bytes. */
static size_t write_bytes(hx_string spelling, char *out) {
    const uint8_t *at = (const uint8_t *)spelling.data, *end = at + spelling.size;
    size_t size = 0;
    while (at < end) {
        int byte = *at++;
        if (byte <= ' ' || byte > '~') {
            if (byte < 0xC2 || byte > 0xDF || at == end || (*at & 0xC0) != 0x80)
                return SIZE_MAX;
            byte = hx_character_to_byte((uint32_t)(byte & 0x1F) << 6 | (*at++ & 0x3F));
            if (byte < 0)
                return SIZE_MAX;
        }
        out[size++] = (char)byte;
    }
    return size;
}

static size_t clean_up(char *text, size_t size) {
    static const char *const changes[][2] = {{" .", "."},   {" ?", "?"},     {" !", "!"},    {" ,", ","},
                                             {" ' ", "'"},  {" n't", "n't"}, {" 'm", "'m"},  {" do not", " don't"},
                                             {" 's", "'s"}, {" 've", "'ve"}, {" 're", "'re"}};
    bool may_change = false;
    for (size_t at = 1; at < size; at++)
        may_change |= text[at] == ' ' || text[at] == '\'' || (text[at - 1] == ' ' && text[at] < 'A');
    for (size_t i = 0; may_change && i < HX_COUNT(changes); i++)
        size = write_replacing((hx_string){text, size}, hx_string_of(changes[i][0]), hx_string_of(changes[i][1]), text);
    return size;
}

static size_t write_word_piece(const hx_decoder *decoder, hx_string spelling, char *out) {
    hx_string marker = decoder->marker;
    size_t size = 0;
    if (spelling.size >= marker.size && memcmp(spelling.data, marker.data, marker.size) == 0)
        spelling = hx_substring(spelling, marker.size, spelling.size);
    else
        out[size++] = ' ';
    memcpy(out + size, spelling.data, spelling.size);
    size += spelling.size;
    return decoder->cleans_up ? clean_up(out, size) : size;
}

static size_t write_piece(const hx_decoder *decoder, hx_string spelling, hx_token_kind kind, char *out) {
    if (decoder->word_pieces)
        return write_word_piece(decoder, spelling, out);
    if (decoder->byte_level) {
        size_t size = write_bytes(spelling, out);
        /* An added token such as "é" only looks like the spelling of a stray byte. */
        if (size != SIZE_MAX && (kind == HX_TOKEN_NORMAL || hx_utf8_valid_size(out, size) == size))
            return size;
    }
    int byte = decoder->reads_byte_tokens ? hx_spelled_byte(spelling) : -1;
    if (byte < 0)
        return write_replacing(spelling, decoder->marker, decoder->meaning, out);
    *out = (char)byte;
    return 1;
}

static void set_piece(hx_decoder *decoder, int32_t id, hx_string spelling, hx_token_kind kind, size_t *used) {
    size_t size = kind == HX_TOKEN_UNUSED ? 0 : write_piece(decoder, spelling, kind, decoder->bytes + *used);
    decoder->bytes[*used + size] = '\0';
    decoder->pieces[id] = (hx_piece){(uint32_t)*used, (uint32_t)size};
    *used += size + 1;
}

hearth_error *hx_decoder_make_pieces(hx_decoder *decoder, const hx_vocabulary *vocabulary,
                                     const hx_token_finder *normalized) {
    uint64_t room = vocabulary->spellings.size + 2 * vocabulary->count;
    for (size_t i = 0; i < normalized->count; i++)
        room += normalized->tokens[i].text.size + 2;
    decoder->bytes = room <= INT32_MAX ? hx_realloc(NULL, (size_t)room, 1) : NULL;
    decoder->pieces = hx_alloc(vocabulary->count, sizeof *decoder->pieces);
    if (!decoder->bytes || !decoder->pieces)
        return hx_no_memory();
    size_t used = 0;
    for (int32_t id = 0; (size_t)id < vocabulary->count; id++)
        set_piece(decoder, id, hx_vocabulary_spelling(vocabulary, id), vocabulary->tokens[id].kind, &used);
    for (size_t i = 0; i < normalized->count; i++)
        set_piece(decoder, normalized->tokens[i].id, normalized->tokens[i].text, HX_TOKEN_ADDED, &used);
    return NULL;
}

void hx_decoder_append_first(const hx_decoder *decoder, hx_string spelling, hx_buffer *out) {
    size_t start = out->size;
    hx_buffer_append(out, spelling.data, spelling.size);
    if (out->failed || spelling.size == 0)
        return;
    if (decoder->first_drops_markers)
        hx_buffer_cut(out, start + write_replacing(spelling, decoder->marker, hx_string_of(""), out->data + start));
    else if (decoder->cleans_up)
        hx_buffer_cut(out, start + clean_up(out->data + start, spelling.size));
}

void hx_decoder_free(hx_decoder *decoder) {
    hx_free(decoder->pieces);
    hx_free(decoder->bytes);
}
