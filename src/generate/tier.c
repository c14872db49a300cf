#include "generate/tier.h"

#include <string.h>

hearth_error *hx_tier_compute_all(hx_tier *tier, hx_request *requests, size_t count) {
    hearth_error *first_error = NULL;
    for (hx_request *request = requests; request < requests + count; request++)
        request->variant = (hx_variant){request->adapter, request->whole_length > tier->long_above};
    tier->calls->compute(tier, requests, count);
    for (size_t i = 0; i < count; i++)
        if (first_error)
            hearth_error_free(requests[i].error);
        else
            first_error = requests[i].error;
    return first_error;
}

hearth_error *hx_tier_compute(hx_tier *tier, hx_request request) {
    return hx_tier_compute_all(tier, &request, 1);
}

void hx_tier_release(hx_tier *tier, hx_sequence *sequence) {
    tier->calls->release(tier, sequence);
    *sequence = (hx_sequence){0};
}

void hx_tier_free(hx_tier *tier) {
    if (tier)
        tier->calls->destroy(tier);
}

size_t hx_common_tokens(const int32_t *a, const int32_t *b, size_t most) {
    if (!most || memcmp(a, b, most * sizeof *a) == 0)
        return most;
    size_t common = 0;
    while (a[common] == b[common])
        common++;
    return common;
}

size_t hx_reusable(const hx_sequence *sequence, const hx_request *request) {
    if (!hx_same_variant(sequence->variant, request->variant))
        return 0;
    return hx_common_tokens(sequence->tokens, request->tokens, HX_MIN(sequence->computed, request->first_wanted));
}

void hx_advance(const hx_request *request, size_t end) {
    hx_sequence *sequence = request->sequence;
    for (size_t i = sequence->computed; i < end; i++)
        sequence->tokens[i] = request->tokens[i];
    sequence->computed = end;
    sequence->variant = request->variant;
}
