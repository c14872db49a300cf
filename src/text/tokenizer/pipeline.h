/* A tokenizer from the inside: Hugging Face's pipeline, which every loader fills. A text loses its added tokens, is
 * normalised, loses those that are sought after that, and is split into words for the model. */
#ifndef HX_TEXT_PIPELINE_H
#define HX_TEXT_PIPELINE_H

#include "text/tokenizer/added_tokens.h"
#include "text/tokenizer/bpe.h"
#include "text/tokenizer/decoder.h"
#include "text/tokenizer/frame.h"
#include "text/tokenizer/pre_tokenizer.h"
#include "text/tokenizer/unigram.h"
#include "text/tokenizer/word_piece.h"

typedef struct hx_named_texts {
    hx_named_text *items;
    size_t count, capacity;
    hx_map by_name;
} hx_named_texts;

struct hx_tokenizer {
    hx_vocabulary vocabulary;
    hx_added_tokens added;
    hx_normalizer normalizer;
    hx_pre_tokenizer pre_tokenizer;
    enum { HX_MODEL_BPE, HX_MODEL_WORD_PIECE, HX_MODEL_UNIGRAM } model;
    hx_bpe bpe;
    hx_word_piece word_piece;
    hx_unigram unigram;
    hx_frames frames;
    hx_decoder decoder;

    bool truncates_left;
    hx_tokens end_tokens;
    hx_named_texts special_tokens, templates;
    const hx_json *opening;
    hx_arena arena;
};

/* Makes a string last as long as the tokenizer. */
hearth_error *hx_tokenizer_keep(hx_tokenizer *tokenizer, hx_string *string);
/* Sets an item of one of the tokenizer's lists, and copies both strings. */
hearth_error *hx_tokenizer_name(hx_tokenizer *tokenizer, hx_named_texts *list, hx_string name, hx_string text);
/* The id of an added token or one of the model's, or HEARTH_NO_TOKEN. */
int32_t hx_tokenizer_find(const hx_tokenizer *tokenizer, hx_string spelling);
/* For files that mark added tokens in the vocabulary itself. `strips_right` may be NULL. */
hearth_error *hx_tokenizer_collect_added(hx_tokenizer *tokenizer, bool (*strips_right)(hx_string spelling));
/* Ignores HEARTH_NO_TOKEN and repeats. */
hearth_error *hx_tokenizer_add_end_token(hx_tokenizer *tokenizer, int32_t token);

/* Has `fill` set up an empty tokenizer from `source`, then completes it. */
hearth_error *hx_tokenizer_build(hearth_error *(*fill)(hx_tokenizer *tokenizer, const void *source), const void *source,
                                 hx_tokenizer **tokenizer);

#endif
