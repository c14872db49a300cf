/* Takes a text through the pipeline. */
#include "base/memory.h"
#include "text/tokenizer/pipeline.h"

typedef struct encoder {
    const hx_tokenizer *tokenizer;
    bool reads_control;
    hx_tokens *tokens;
    const hx_span *plain; /* those that do not end before the current passage */
    size_t plain_count;
    hx_span *passage_spans;
    size_t passage_span_capacity;
    hx_normalizer_work normalizer;
    hx_word_splitter splitter;
    hx_bpe_work bpe;
    hx_unigram_work unigram;
    hx_buffer spelling;
} encoder;

static hearth_error *encode_word(void *user, hx_string word) {
    encoder *e = user;
    switch (e->tokenizer->model) {
    case HX_MODEL_WORD_PIECE:
        return hx_word_piece_encode(&e->tokenizer->word_piece, &e->spelling, word, e->tokens);
    case HX_MODEL_UNIGRAM:
        return hx_unigram_encode(&e->tokenizer->unigram, &e->unigram, word, e->tokens);
    default:
        return hx_bpe_encode(&e->tokenizer->bpe, &e->bpe, word, e->tokens);
    }
}

static hearth_error *encode_normalized(encoder *e, const hx_passage *passage) {
    hx_token_scan scan = {.finder = &e->tokenizer->added.normalized,
                          .text = passage->text,
                          .reads_control = e->reads_control,
                          .plain = passage->plain,
                          .plain_count = passage->plain_count};
    for (;;) {
        hx_span before;
        const hx_added_token *token = hx_token_scan_next(&scan, &before);
        hx_string text = hx_substring(passage->text, before.start, before.end);
        HX_TRY(hx_split_words(&e->splitter, text, passage->at_start && before.start == 0));
        if (!token)
            return NULL;
        HX_TRY(hx_tokens_append(e->tokens, token->id));
    }
}

/* Gives the passage its share of the plain spans, counted from its own start. */
static hearth_error *take_plain_spans(encoder *e, hx_span place, hx_passage *passage) {
    for (; e->plain_count > 0 && e->plain->end <= place.start; e->plain_count--)
        e->plain++;
    for (size_t i = 0; i < e->plain_count && e->plain[i].start < place.end; i++) {
        if (!HX_RESERVE(e->passage_spans, e->passage_span_capacity, i + 1))
            return hx_no_memory();
        e->passage_spans[passage->plain_count++] = (hx_span){HX_MAX(e->plain[i].start, place.start) - place.start,
                                                             HX_MIN(e->plain[i].end, place.end) - place.start};
    }
    passage->plain = e->passage_spans;
    return NULL;
}

static hearth_error *encode_passage(encoder *e, hx_string text, hx_span place) {
    hx_passage passage = {.text = hx_substring(text, place.start, place.end), .at_start = place.start == 0};
    HX_TRY(take_plain_spans(e, place, &passage));
    HX_TRY(hx_normalize(&e->tokenizer->normalizer, &e->normalizer, &passage));
    return encode_normalized(e, &passage);
}

static hearth_error *encode_text(encoder *e, hx_string text) {
    hx_token_scan scan = {.finder = &e->tokenizer->added.raw,
                          .text = text,
                          .reads_control = e->reads_control,
                          .plain = e->plain,
                          .plain_count = e->plain_count};
    for (;;) {
        hx_span before;
        const hx_added_token *token = hx_token_scan_next(&scan, &before);
        if (before.start < before.end)
            HX_TRY(encode_passage(e, text, before));
        if (!token)
            return NULL;
        HX_TRY(hx_tokens_append(e->tokens, token->id));
    }
}

static hearth_error *encode_framed(encoder *e, hx_string text) {
    const hx_frame *frame = &e->tokenizer->frames.single;
    for (const hx_frame_slot *slot = frame->slots; slot < frame->slots + frame->count; slot++)
        HX_TRY(slot->token == HX_FIRST_TEXT ? encode_text(e, text) : hx_tokens_append(e->tokens, slot->token));
    return NULL;
}

hearth_error *hx_tokenizer_encode(const hx_tokenizer *tokenizer, hx_string text, uint32_t flags, const hx_span *plain,
                                  size_t plain_count, hx_tokens *tokens) {
    encoder e = {.tokenizer = tokenizer,
                 .reads_control = flags & HEARTH_PARSE_SPECIAL,
                 .tokens = tokens,
                 .plain = plain,
                 .plain_count = plain_count,
                 .splitter = {.pre_tokenizer = &tokenizer->pre_tokenizer, .receive = encode_word, .user = &e}};
    size_t count = tokens->count;
    hearth_error *error = flags & HEARTH_ADD_SPECIAL ? encode_framed(&e, text) : encode_text(&e, text);
    if (error)
        tokens->count = count;
    hx_free(e.passage_spans);
    hx_normalizer_work_free(&e.normalizer);
    hx_word_splitter_free(&e.splitter);
    hx_bpe_work_free(&e.bpe);
    hx_free(e.unigram.paths);
    hx_buffer_free(&e.spelling);
    return error;
}
