#include "api/tokenizer.h"
#include "base/arguments.h"
#include "base/memory.h"
#include "text/tokenizer/detokenizer.h"

struct hearth_text_stream {
    hearth_tokenizer *tokenizer;
    hx_detokenizer detokenizer;
    hx_buffer spare; /* for the bytes that a copy of the detokenizer holds */
    hx_buffer text;
};

hearth_error *hearth_text_stream_create(hearth_tokenizer *tokenizer, uint32_t flags, hearth_text_stream **stream) {
    HX_OUTPUT(stream);
    HX_REQUIRE(tokenizer);
    HX_TRY(hx_tokenizer_check_flags(flags));
    *stream = hx_alloc(1, sizeof **stream);
    if (!*stream)
        return hx_no_memory();
    (*stream)->tokenizer = hx_tokenizer_retain(tokenizer);
    (*stream)->detokenizer = hx_detokenizer_start(tokenizer->core, flags & HEARTH_KEEP_SPECIAL, false);
    return NULL;
}

/* Works on a copy, so that after a failure the same token can be pushed again. */
static hearth_error *advance(hearth_text_stream *stream, int32_t token) {
    HX_TRY(hx_buffer_copy(&stream->spare, &stream->detokenizer.held));
    hx_detokenizer next = stream->detokenizer;
    next.held = stream->spare;
    hx_buffer_cut(&stream->text, 0);
    if (token == HEARTH_NO_TOKEN) {
        hx_detokenizer_flush(&next, &stream->text);
        next.started = false; /* the next token begins a new text */
    } else {
        hx_detokenizer_push(&next, token, &stream->text);
    }
    stream->spare = stream->text.failed ? next.held : stream->detokenizer.held;
    HX_TRY(hx_buffer_check(&stream->text));
    stream->detokenizer = next;
    return NULL;
}

hearth_error *hearth_text_stream_push(hearth_text_stream *stream, int32_t token, const char **text, size_t *size) {
    HX_CLEAR(size);
    HX_OUTPUT(text);
    HX_REQUIRE(stream);
    if (token != HEARTH_NO_TOKEN)
        HX_TRY(hx_tokenizer_check_token(stream->tokenizer, token));
    HX_TRY(advance(stream, token));
    *text = hx_buffer_text(&stream->text);
    if (size)
        *size = stream->text.size;
    return NULL;
}

void hearth_text_stream_free(hearth_text_stream *stream) {
    if (!stream)
        return;
    hx_detokenizer_free(&stream->detokenizer);
    hx_buffer_free(&stream->spare);
    hx_buffer_free(&stream->text);
    hearth_tokenizer_free(stream->tokenizer);
    hx_free(stream);
}
