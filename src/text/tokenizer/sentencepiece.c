#include "text/tokenizer/sentencepiece.h"

hx_token_kind hx_kind_of_piece(int64_t type) {
    if (type == HX_PIECE_UNKNOWN || type == HX_PIECE_CONTROL)
        return HX_TOKEN_CONTROL;
    if (type == HX_PIECE_UNUSED)
        return HX_TOKEN_UNUSED;
    return type == HX_PIECE_USER_DEFINED ? HX_TOKEN_ADDED : HX_TOKEN_NORMAL;
}

static hearth_error *set_up_bpe(hx_tokenizer *tokenizer, int32_t unknown) {
    hx_bpe *bpe = &tokenizer->bpe;
    HX_TRY(hx_bpe_start(bpe, &tokenizer->vocabulary));
    bpe->falls_back_to_bytes = bpe->fuses_unknown = true;
    bpe->unknown = unknown;
    for (int32_t id = 0; (size_t)id < tokenizer->unigram.score_count; id++)
        if (tokenizer->vocabulary.tokens[id].kind != HX_TOKEN_UNUSED)
            HX_TRY(hx_bpe_add_score(bpe, id, (float)tokenizer->unigram.scores[id]));
    hx_unigram_free(&tokenizer->unigram);
    tokenizer->unigram = (hx_unigram){0};
    return NULL;
}

static hearth_error *set_up_unigram(hx_tokenizer *tokenizer, int32_t unknown) {
    tokenizer->model = HX_MODEL_UNIGRAM;
    tokenizer->unigram.falls_back_to_bytes = hx_vocabulary_find_byte(&tokenizer->vocabulary, 0) != HEARTH_NO_TOKEN;
    tokenizer->unigram.hides_byte_tokens = tokenizer->unigram.falls_back_to_bytes;
    return hx_unigram_finish(&tokenizer->unigram, &tokenizer->vocabulary, unknown);
}

static hearth_error *add_cleaning_steps(hx_tokenizer *tokenizer, hx_sentencepiece_rules rules) {
    if (rules.character_map.size > 0) {
        hx_normalizer_step step = {.kind = HX_NORMALIZE_MAP};
        HX_TRY(hx_tokenizer_keep(tokenizer, &rules.character_map));
        HX_TRY(hx_character_map_read(rules.character_map, false, &step.map));
        HX_TRY(hx_normalizer_add(&tokenizer->normalizer, step));
    }
    hx_normalizer_step collapse = {.kind = HX_NORMALIZE_COLLAPSE_SPACES};
    return rules.collapses_spaces ? hx_normalizer_add(&tokenizer->normalizer, collapse) : NULL;
}

/* Spaces are spelled "▁", and a character without a token is spelled in bytes where there are tokens for those. */
hearth_error *hx_set_up_sentencepiece(hx_tokenizer *tokenizer, hx_sentencepiece_rules rules) {
    hx_string space = hx_string_of(" "), marker = hx_string_of("▁");
    HX_TRY(rules.is_unigram ? set_up_unigram(tokenizer, rules.unknown) : set_up_bpe(tokenizer, rules.unknown));
    tokenizer->decoder = (hx_decoder){.reads_byte_tokens = true, .marker = marker, .meaning = space};
    HX_TRY(add_cleaning_steps(tokenizer, rules));
    if (rules.adds_prefix) {
        tokenizer->decoder.stripped = space;
        HX_TRY(hx_normalizer_add(&tokenizer->normalizer,
                                 (hx_normalizer_step){.kind = HX_NORMALIZE_PREPEND, .text = marker}));
    }
    hx_normalizer_step replace = {.kind = HX_NORMALIZE_REPLACE, .pattern = {.literal = space}, .text = marker};
    return hx_normalizer_add(&tokenizer->normalizer, replace);
}
