#include "text/tokenizer/bert.h"

hearth_error *hx_add_bert_normalizer(hx_normalizer *normalizer, hx_bert_rules rules) {
    if (rules.cleans)
        HX_TRY(hx_normalizer_add_rule(normalizer, hx_rule_clean_bert));
    if (rules.spaces_chinese)
        HX_TRY(hx_normalizer_add_rule(normalizer, hx_rule_space_chinese));
    if (rules.strips_accents) {
        HX_TRY(hx_normalizer_add(normalizer, (hx_normalizer_step){.kind = HX_NORMALIZE_FORM, .form = HX_NFD}));
        HX_TRY(hx_normalizer_add_rule(normalizer, hx_rule_drop_nonspacing));
    }
    return rules.lowercases ? hx_normalizer_add_rule(normalizer, hx_rule_lowercase) : NULL;
}

hearth_error *hx_add_bert_pre_tokenizer(hx_pre_tokenizer *pre_tokenizer) {
    hx_pre_tokenizer_step spaces = {.pattern = {.characters = &hx_whitespace_characters}, .behavior = HX_SPLIT_REMOVED};
    hx_pre_tokenizer_step punctuation = {.pattern = {.characters = &hx_punctuation_characters}};
    HX_TRY(hx_pre_tokenizer_add(pre_tokenizer, spaces));
    return hx_pre_tokenizer_add(pre_tokenizer, punctuation);
}

hearth_error *hx_set_up_word_piece(hx_tokenizer *tokenizer, int32_t unknown) {
    if (unknown == HEARTH_NO_TOKEN)
        return hx_error(HEARTH_DAMAGED, "the vocabulary lacks the token for unknown words");
    tokenizer->model = HX_MODEL_WORD_PIECE;
    tokenizer->word_piece = (hx_word_piece){.vocabulary = &tokenizer->vocabulary,
                                            .prefix = hx_string_of(HX_WORD_PIECE_PREFIX),
                                            .unknown = unknown,
                                            .max_characters = HX_WORD_PIECE_MAX_CHARACTERS};
    return NULL;
}

hearth_error *hx_set_up_bert(hx_tokenizer *tokenizer, hx_bert_rules rules, int32_t unknown) {
    HX_TRY(hx_set_up_word_piece(tokenizer, unknown));
    tokenizer->decoder = (hx_decoder){.word_pieces = true, .marker = tokenizer->word_piece.prefix, .cleans_up = true};
    HX_TRY(hx_add_bert_normalizer(&tokenizer->normalizer, rules));
    return hx_add_bert_pre_tokenizer(&tokenizer->pre_tokenizer);
}
