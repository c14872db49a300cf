/* A generator's sequences in the tier, each with the logits that the model last gave for it. */
#ifndef HX_GENERATE_STRANDS_H
#define HX_GENERATE_STRANDS_H

#include "generate/language.h"

typedef struct hx_strand {
    hx_sequence sequence;
    float *logits; /* a row for its tokens, then one for each drafted token */
    size_t logit_capacity;
} hx_strand;

typedef struct hx_strands {
    const hx_language *language;
    uint32_t adapter;
    atomic_bool cancelled;
    hx_strand *items;
    hx_request *requests;
    size_t count, request_count;
} hx_strands;

/* They share their common starts. Free them after a failure too; they must not move. */
hearth_error *hx_strands_create(const hx_language *language, size_t count, bool cache_prompt, hx_strands *strands);
void hx_strands_free(hx_strands *strands);

/* Notes a wish for the logits after the tokens, and after each of the `drafted` that lie beyond their count. A failure
 * drops the wishes so far. */
hearth_error *hx_strands_ask(hx_strands *strands, size_t index, const hx_tokens *tokens, size_t drafted,
                             bool is_prompt);
/* Grants the wishes, together. Their results stay in `requests` until the next wish. */
hearth_error *hx_strands_compute(hx_strands *strands);

#endif
