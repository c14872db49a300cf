/* How spellings turn back into text. What concerns one token alone is worked out at load, as its piece; the rest is
 * the detokenizer's. */
#ifndef HX_TEXT_DECODER_H
#define HX_TEXT_DECODER_H

#include "text/tokenizer/added_tokens.h"

typedef struct hx_piece {
    uint32_t offset, size;
} hx_piece;

/* Zero it, and set the rules. Their strings are borrowed. */
typedef struct hx_decoder {
    bool byte_level;           /* spellings are in the byte-level alphabet */
    bool reads_byte_tokens;    /* "<0x0A>" is a byte */
    hx_string marker, meaning; /* one is replaced by the other, which is no longer: "▁" by a space */
    bool first_drops_markers;  /* in a text's first token, they are replaced by nothing */
    bool word_pieces;          /* a token that does not start with `marker` follows a space instead */
    bool cleans_up;            /* but punctuation and English contractions do not */
    hx_string stripped;        /* dropped once from the start of a text */
    hx_string separator;       /* goes between tokens */

    hx_piece *pieces; /* by id; they lie in `bytes`, each followed by a NUL */
    char *bytes;
} hx_decoder;

/* The `normalized` added tokens decode as they are matched: with the space that a normaliser puts before them, say. */
hearth_error *hx_decoder_make_pieces(hx_decoder *decoder, const hx_vocabulary *vocabulary,
                                     const hx_token_finder *normalized);
/* What a token stands for at the start of a text, with `first_drops_markers` or `word_pieces`. */
void hx_decoder_append_first(const hx_decoder *decoder, hx_string spelling, hx_buffer *out);
void hx_decoder_free(hx_decoder *decoder);

#endif
