/* The steps around BERT's model, which several kinds of file ask for. */
#ifndef HX_TEXT_BERT_H
#define HX_TEXT_BERT_H

#include "text/tokenizer/pipeline.h"

typedef struct hx_bert_rules {
    bool cleans, spaces_chinese, strips_accents, lowercases;
} hx_bert_rules;

hearth_error *hx_add_bert_normalizer(hx_normalizer *normalizer, hx_bert_rules rules);
hearth_error *hx_add_bert_pre_tokenizer(hx_pre_tokenizer *pre_tokenizer);
/* Both of those, the model and the decoder, for a vocabulary that is indexed. */
hearth_error *hx_set_up_bert(hx_tokenizer *tokenizer, hx_bert_rules rules, int32_t unknown);
/* The model alone, with its usual settings. */
hearth_error *hx_set_up_word_piece(hx_tokenizer *tokenizer, int32_t unknown);

#endif
