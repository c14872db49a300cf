/* What generating needs of a model. */
#ifndef HX_GENERATE_LANGUAGE_H
#define HX_GENERATE_LANGUAGE_H

#include "generate/sampler.h"
#include "generate/tier.h"
#include "text/tokenizer/tokenizer.h"

typedef struct hx_language {
    hx_tier *tier;
    const hx_tokenizer *tokenizer; /* may be NULL */
    size_t vocabulary, context;
    hx_token_span ends;

    bool speculates;
    const struct hx_language *draft; /* NULL to look drafts up in the sequence */
    float draft_cost;                /* of one of its steps, in steps of this model */
} hx_language;

static inline bool hx_is_end_token(const hx_language *language, int32_t token) {
    for (size_t i = 0; i < language->ends.count; i++)
        if (token == language->ends.ids[i])
            return true;
    return false;
}

#endif
