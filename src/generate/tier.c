#include "generate/tier.h"

void hx_tier_rewind(hx_tier *tier, hx_sequence *sequence, size_t length) {
    if (length >= sequence->computed)
        return;
    sequence->computed = length;
    if (tier->calls->shrink)
        tier->calls->shrink(tier, sequence);
}

void hx_tier_align(hx_tier *tier, const hx_request *request) {
    hx_sequence *sequence = request->sequence;
    bool is_long = request->whole_length > tier->long_above;
    hx_tier_rewind(tier, sequence, is_long == sequence->is_long ? request->first_wanted : 0);
    sequence->is_long = is_long;
}

hearth_error *hx_tier_compute(hx_tier *tier, hx_request request) {
    hx_tier_align(tier, &request);
    return tier->calls->compute(tier, request);
}

void hx_tier_release(hx_tier *tier, hx_sequence *sequence) {
    hx_tier_rewind(tier, sequence, 0);
    tier->calls->release(tier, sequence);
    *sequence = (hx_sequence){0};
}

void hx_tier_free(hx_tier *tier) {
    if (tier)
        tier->calls->destroy(tier);
}
