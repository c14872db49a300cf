/* Every token's spelling, as the tokenizer's files have it, and the way back from a spelling to its id. */
#ifndef HX_TEXT_VOCABULARY_H
#define HX_TEXT_VOCABULARY_H

#include "text/tokenizer/tokenizer.h"

enum { HX_MAX_VOCABULARY = 1 << 22 };

typedef enum hx_token_kind {
    HX_TOKEN_ABSENT, /* a gap among the ids */
    HX_TOKEN_NORMAL,
    HX_TOKEN_UNUSED,  /* padding, which stands for no text */
    HX_TOKEN_ADDED,   /* cut out of a text before the model sees it */
    HX_TOKEN_CONTROL, /* likewise but only on request, and hidden when decoding */
} hx_token_kind;

typedef struct hx_token {
    uint32_t offset, size;
    hx_token_kind kind;
} hx_token;

/* A zeroed vocabulary is empty and ready. */
typedef struct hx_vocabulary {
    hx_token *tokens;
    size_t count, capacity;
    hx_buffer spellings;
    uint32_t *slots; /* an open-addressed index; a quarter of hx_map's size, which start-up would feel */
    size_t slot_mask;
    size_t longest;   /* of the model's spellings, in bytes */
    bool has_repeats; /* of a spelling */
} hx_vocabulary;

/* `id`, below HX_MAX_VOCABULARY, must not be taken. Spellings handed out earlier become invalid. */
hearth_error *hx_vocabulary_put(hx_vocabulary *vocabulary, size_t id, hx_string spelling, hx_token_kind kind);
/* Lengthens the spelling of the token that was put last. */
hearth_error *hx_vocabulary_extend(hx_vocabulary *vocabulary, size_t id, hx_string more);
/* Makes the tokens so far the model's: the ones that hx_vocabulary_find finds. Call it once. */
hearth_error *hx_vocabulary_index(hx_vocabulary *vocabulary);
/* The id, or HEARTH_NO_TOKEN. Of equal spellings, the last id. */
int32_t hx_vocabulary_find(const hx_vocabulary *vocabulary, hx_string spelling);
/* Likewise, but never a control token, so that plain text cannot spell one, nor an unused one. */
int32_t hx_vocabulary_find_plain(const hx_vocabulary *vocabulary, hx_string spelling);
/* The token spelled as "<0x0A>" and so on. */
int32_t hx_vocabulary_find_byte(const hx_vocabulary *vocabulary, uint8_t byte);
void hx_vocabulary_free(hx_vocabulary *vocabulary);

static inline hx_string hx_vocabulary_spelling(const hx_vocabulary *vocabulary, int32_t id) {
    return (hx_string){vocabulary->spellings.data + vocabulary->tokens[id].offset, vocabulary->tokens[id].size};
}

static inline hx_token_kind hx_vocabulary_kind(const hx_vocabulary *vocabulary, int64_t id) {
    return id >= 0 && (uint64_t)id < vocabulary->count ? vocabulary->tokens[id].kind : HX_TOKEN_ABSENT;
}

/* The byte that a spelling such as "<0x0A>" stands for, or -1. */
int hx_spelled_byte(hx_string spelling);

hearth_error *hx_tokens_append(hx_tokens *tokens, int32_t id);

#endif
