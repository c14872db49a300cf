/* SentencePiece's pipeline, which its own files and GGUF describe in the same terms. */
#ifndef HX_TEXT_SENTENCEPIECE_H
#define HX_TEXT_SENTENCEPIECE_H

#include "text/tokenizer/pipeline.h"

enum { HX_PIECE_NORMAL = 1, HX_PIECE_UNKNOWN, HX_PIECE_CONTROL, HX_PIECE_USER_DEFINED, HX_PIECE_UNUSED, HX_PIECE_BYTE };

hx_token_kind hx_kind_of_piece(int64_t type);

typedef struct hx_sentencepiece_rules {
    bool is_unigram;         /* and not BPE */
    hx_string character_map; /* may be empty */
    bool adds_prefix, collapses_spaces;
    int32_t unknown;
} hx_sentencepiece_rules;

/* Takes an indexed vocabulary. Its scores are in the Unigram model, for BPE too, unless merges are to follow. */
hearth_error *hx_set_up_sentencepiece(hx_tokenizer *tokenizer, hx_sentencepiece_rules rules);

#endif
