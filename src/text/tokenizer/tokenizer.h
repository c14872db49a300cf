/* Text to tokens and back, equal to Hugging Face tokenizers but for what docs/tokenizers.md lists. Immutable once
 * loaded, so threads may share it. */
#ifndef HX_TEXT_TOKENIZER_H
#define HX_TEXT_TOKENIZER_H

#include "base/json.h"
#include "formats/gguf.h"

typedef struct hx_tokenizer hx_tokenizer;

/* A zeroed list is empty and ready; hx_free frees `ids`. */
typedef struct hx_tokens {
    int32_t *ids;
    size_t count, capacity;
} hx_tokens;

/* Bytes `start` up to `end` of a text. */
typedef struct hx_span {
    size_t start, end;
} hx_span;

/* Copies what it needs. */
hearth_error *hx_tokenizer_from_gguf(const hx_gguf *gguf, hx_tokenizer **tokenizer);
/* Reads a tokenizer.json or a bare vocabulary, and beside it the configuration, special tokens and chat template. */
hearth_error *hx_tokenizer_from_file(const char *path, hx_tokenizer **tokenizer);
/* Likewise with the best such file of a folder. Leaves `tokenizer` NULL if there is none. */
hearth_error *hx_tokenizer_from_folder(const char *folder, hx_tokenizer **tokenizer);
void hx_tokenizer_free(hx_tokenizer *tokenizer);

/* Appends the text's tokens. `flags` are the public ones. No control token, nor any added one like "<|this|>", is read
 * where it would overlap one of the `plain` spans, which are sorted and disjoint. */
hearth_error *hx_tokenizer_encode(const hx_tokenizer *tokenizer, hx_string text, uint32_t flags, const hx_span *plain,
                                  size_t plain_count, hx_tokens *tokens);

/* Zero it once; it keeps its memory from one use to the next. */
typedef struct hx_encoded_pair {
    hx_tokens tokens, types; /* a type id for each token */
    size_t full_count;       /* before truncation */
} hx_encoded_pair;

/* Encodes `count` texts, 1 or 2, as an encoder's input, special tokens included. Of `flags`, only HEARTH_PARSE_SPECIAL
 * counts. The texts are cut to fit `limit`, which may be SIZE_MAX, as transformers' "longest_first" does. */
hearth_error *hx_tokenizer_encode_pair(const hx_tokenizer *tokenizer, const hx_string *texts, size_t count,
                                       uint32_t flags, size_t limit, hx_encoded_pair *pair);
void hx_encoded_pair_free(hx_encoded_pair *pair);

/* One more than the highest id. */
size_t hx_tokenizer_size(const hx_tokenizer *tokenizer);
/* The bytes that a token stands for; empty for an id outside the vocabulary. */
hx_string hx_tokenizer_piece(const hx_tokenizer *tokenizer, int32_t token);
/* Whether decoding hides the token. */
bool hx_tokenizer_is_control(const hx_tokenizer *tokenizer, int32_t token);
/* The tokens that end an answer, as far as the tokenizer's files and chat template tell. */
const int32_t *hx_tokenizer_end_tokens(const hx_tokenizer *tokenizer, size_t *count);

typedef struct hx_named_text {
    const char *name;
    hx_string text;
} hx_named_text;

/* What templates see as "bos_token", "eos_token" and so on. */
const hx_named_text *hx_tokenizer_special_tokens(const hx_tokenizer *tokenizer, size_t *count);
/* Jinja sources. A lone one is named "default"; another common name is "tool_use". */
const hx_named_text *hx_tokenizer_templates(const hx_tokenizer *tokenizer, size_t *count);
/* The messages that every chat starts with, as an array; NULL for most models. */
const hx_json *hx_tokenizer_opening(const hx_tokenizer *tokenizer);

#endif
