/* Guesses the next tokens, so that one step can check them all. A guess only decides which logits get computed ahead of
 * time, never which token is chosen. */
#ifndef HX_GENERATE_DRAFTER_H
#define HX_GENERATE_DRAFTER_H

#include "generate/language.h"

enum { HX_LONGEST_DRAFT = 15, HX_LONGEST_MATCH = 16 };

typedef struct hx_drafter {
    const hx_language *language;
    /* How often a guess was right: by the length of the match that a look-up found; a draft model's is the first. */
    float chances[HX_LONGEST_MATCH + 1];
    size_t neighbours; /* in the last step */
    /* The draft model's. */
    hx_sequence sequence;
    hx_sampler sampler;
    float *logits;
} hx_drafter;

/* Free it after a failure too. A zeroed one may be freed. */
hearth_error *hx_drafter_create(const hx_language *language, const hx_search *search, hx_drafter *drafter);
void hx_drafter_free(hx_drafter *drafter);

/* Writes as many guesses as are likely to pay, at most `most`, after the tokens, which have room. Returns how many. */
size_t hx_draft(hx_drafter *drafter, const hx_search *search, hx_tokens *tokens, size_t prompt_length, size_t most,
                const atomic_bool *cancelled);
/* Hears that `chosen` follows the tokens, and what was drafted in its place: HEARTH_NO_TOKEN if nothing. */
void hx_drafter_learn(hx_drafter *drafter, hx_token_span tokens, size_t prompt_length, int32_t drafted, int32_t chosen);

#endif
