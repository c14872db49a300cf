/* Turns tokens into whole characters as they come. */
#ifndef HX_TEXT_DETOKENIZER_H
#define HX_TEXT_DETOKENIZER_H

#include "text/tokenizer/tokenizer.h"

typedef struct hx_detokenizer {
    const hx_tokenizer *tokenizer;
    bool keep_special;
    bool started; /* whether text came before: a SentencePiece decoder drops only the very first space */
    hx_buffer held;
} hx_detokenizer;

/* `continues` says that the tokens go on from earlier text, so that their first space counts. */
hx_detokenizer hx_detokenizer_start(const hx_tokenizer *tokenizer, bool keep_special, bool continues);
/* Appends valid UTF-8. An id outside the vocabulary adds nothing: models pad theirs. */
void hx_detokenizer_push(hx_detokenizer *detokenizer, int32_t token, hx_buffer *text);
/* Appends what was held back. */
void hx_detokenizer_flush(hx_detokenizer *detokenizer, hx_buffer *text);
void hx_detokenizer_free(hx_detokenizer *detokenizer);

/* Whether a text that continues is its tokens' pieces and nothing else. */
bool hx_detokenizer_joins_plainly(const hx_tokenizer *tokenizer);
bool hx_detokenizer_drops_first_space(const hx_tokenizer *tokenizer);

#endif
