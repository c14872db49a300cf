/* A small random Phi-3 as a GGUF, with a byte-level vocabulary and a chat template. */
#ifndef TESTS_SUPPORT_TINY_MODEL_H
#define TESTS_SUPPORT_TINY_MODEL_H

#include "support/gguf_builder.h"

/* Ids 0 to 2 are <unk>, <s> and </s>; byte b is TINY_BYTES + b; then come "▁" and the turn marker <|turn|>. */
enum { TINY_BOS = 1, TINY_EOS = 2, TINY_BYTES = 3, TINY_VOCABULARY = 261 };

/* Zero means the default. */
typedef struct tiny_spec {
    hx_type type;      /* F32 */
    uint32_t context;  /* 1024 */
    uint32_t kv_heads; /* 1, for 3 heads of 20 */
    uint32_t window, long_above;
    uint64_t seed;
    const char *architecture;
    const char *without; /* the end of the name of a key or tensor to leave out */
    bool no_tokenizer;
    bool hybrid; /* a Qwen3.5 instead, whose first layer is recurrent */
} tiny_spec;

/* More may be added before it is finished. */
gguf_builder tiny_builder(tiny_spec spec);
/* In a new scratch folder. */
const char *tiny_file(tiny_spec spec);
/* A DistilBERT with the same vocabulary and TINY_ENCODER_CONTEXT positions; with `classes`, a classifier. */
enum { TINY_ENCODER_CONTEXT = 40 };
gguf_builder tiny_encoder_builder(size_t classes);
const char *tiny_encoder_file(size_t classes);

hearth_options *options_from(const char *json);
hearth_model *open_model_with(const char *path, const char *options_json);
hearth_generator *generator_with(hearth_model *model, const char *options_json);
/* `count` random tokens that stand for ASCII characters. */
void random_tokens(uint64_t *seed, int32_t *tokens, size_t count);
/* [count][TINY_VOCABULARY], for hx_free. */
float *all_logits(hearth_model *model, const int32_t *tokens, size_t count);

/* Options whose notices are appended to `notices`, a line each. */
hearth_options *options_with_notices(const char *json, hx_buffer *notices);

#endif
