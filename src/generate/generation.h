/* Answers one prompt at a time: by one choice after another, in one or several samples, or by beam search. */
#ifndef HX_GENERATE_GENERATION_H
#define HX_GENERATE_GENERATION_H

#include "generate/beams.h"
#include "generate/drafter.h"

typedef struct hx_generation {
    const hx_language *language;
    hx_search search;
    hx_sampler sampler;
    hx_strands strands;
    hx_drafter drafter;
    hx_beams *beams; /* NULL without */

    /* The first holds the prompt. The other samples join it at the first step, and beams replace it at the last. */
    hx_answer *answers;
    size_t answer_count;

    /* The first strand's logits: which row follows how many tokens (0 for none), and how many drafted ones lie ahead.
     */
    size_t row, row_follows, rows_ahead;
    bool is_row_edited;

    size_t steps, cached_tokens, drafted_tokens, accepted_tokens;
    bool has_computed;
} hx_generation;

/* For a zeroed generation that has its search. Free it after a failure too; it must not move. */
hearth_error *hx_generation_start(hx_generation *generation, const hx_language *language);
void hx_generation_free(hx_generation *generation);

/* Makes the first answer's tokens, of which the first `unchanged` are as they were, the new prompt. */
void hx_generation_restart(hx_generation *generation, size_t unchanged, bool continues);
/* Readies the logits for the first answer's next choice, unless other answers or beams are under way. */
hearth_error *hx_generation_compute(hx_generation *generation);
float *hx_generation_logits(const hx_generation *generation);
hearth_error *hx_generation_step(hx_generation *generation);
bool hx_generation_is_done(const hx_generation *generation);

#endif
