#include "generate/strands.h"

hearth_error *hx_strands_create(const hx_language *language, size_t count, bool cache_prompt, hx_strands *strands) {
    strands->language = language;
    strands->items = hx_alloc(count, sizeof *strands->items);
    strands->requests = hx_alloc(count, sizeof *strands->requests);
    if (!strands->items || !strands->requests)
        return hx_no_memory();
    strands->count = count;
    for (size_t i = 0; i < count; i++)
        strands->items[i].sequence.family = strands;
    strands->items[0].sequence.is_shared = cache_prompt;
    return NULL;
}

void hx_strands_free(hx_strands *strands) {
    for (size_t i = strands->count; i-- > 0;) {
        hx_tier_release(strands->language->tier, &strands->items[i].sequence);
        hx_free(strands->items[i].logits);
    }
    hx_free(strands->items);
    hx_free(strands->requests);
}

hearth_error *hx_strands_ask(hx_strands *strands, size_t index, const hx_tokens *tokens, size_t drafted,
                             bool is_prompt) {
    hx_strand *strand = &strands->items[index];
    if (!HX_RESERVE(strand->logits, strand->logit_capacity, (1 + drafted) * strands->language->vocabulary)) {
        strands->request_count = 0;
        return hx_no_memory();
    }
    strands->requests[strands->request_count++] = (hx_request){
        .sequence = &strand->sequence,
        .tokens = tokens->ids,
        .count = tokens->count + drafted,
        .whole_length = tokens->count + drafted,
        .first_wanted = tokens->count - 1,
        .logits = strand->logits,
        .cancelled = &strands->cancelled,
        .adapter = strands->adapter,
        .is_prompt = is_prompt,
    };
    return NULL;
}

hearth_error *hx_strands_compute(hx_strands *strands) {
    hearth_error *error = hx_tier_compute_all(strands->language->tier, strands->requests, strands->request_count);
    strands->request_count = 0;
    if (error && hearth_error_status(error) == HEARTH_CANCELLED)
        atomic_store(&strands->cancelled, false);
    return error;
}
