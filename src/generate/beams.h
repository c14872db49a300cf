/* Beam search as transformers does it, in groups that avoid each other's tokens (Vijayakumar et al., 2016). */
#ifndef HX_GENERATE_BEAMS_H
#define HX_GENERATE_BEAMS_H

#include "generate/answer.h"
#include "generate/strands.h"

typedef struct hx_beams hx_beams;

/* It keeps all four. There is a strand for each beam. */
hearth_error *hx_beams_create(const hx_language *language, const hx_search *search, hx_strands *strands,
                              hx_sampler *sampler, hx_beams **beams);
void hx_beams_free(hx_beams *beams);

/* Takes the first step. After any failure but the tier's the search is not running, and must begin again. */
hearth_error *hx_beams_begin(hx_beams *beams, const hx_answer *prompt, const float *logits);
hearth_error *hx_beams_step(hx_beams *beams);
bool hx_beams_are_running(const hx_beams *beams);
/* After the last step: swaps the best finished beams into `answers`, at most `returned`, and counts them. */
size_t hx_beams_take_best(hx_beams *beams, hx_answer *answers);

#endif
