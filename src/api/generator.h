/* The public generator handle: prompt.c changes its sequence, and generator.c answers it. */
#ifndef HX_API_GENERATOR_H
#define HX_API_GENERATOR_H

#include "api/model.h"
#include "generate/answer_text.h"
#include "generate/sampler.h"

struct hearth_generator {
    hearth_model *model;
    hearth_options *options; /* the model's, then the call's */
    hx_search search;
    atomic_bool cancelled;

    hx_tokens tokens;
    hx_sequence sequence;
    float *logits;
    size_t logits_follow; /* how many of the tokens they follow; 0 when there are none */

    hx_sampler sampler;
    hx_answer_text text;
    hearth_result result;
    bool has_computed; /* for this answer */
};

/* Makes the whole sequence the prompt of a new answer. Its first `unchanged` tokens are as they were. With `continues`
 * the answer goes on from the prompt's text, and keeps a leading space. */
void hx_generator_restart(hearth_generator *generator, size_t unchanged, bool continues);

#endif
