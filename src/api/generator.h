/* The public generator handle: prompt.c changes its sequence, and generator.c answers it. */
#ifndef HX_API_GENERATOR_H
#define HX_API_GENERATOR_H

#include "api/model.h"
#include "generate/generation.h"

struct hearth_generator {
    hearth_model *model;
    hearth_options *options; /* the model's, then the call's */
    hx_generation generation;
    hx_answer_form *form, *chat_form; /* of any answer, and of one to the last chat; the second may be NULL */
    size_t earlier_text;              /* of the first answer: what came before the last step */
    double prompt_seconds, decode_seconds;
};

/* The sequence that the caller changes: the first answer's. */
static inline hx_tokens *hx_generator_tokens(const hearth_generator *generator) {
    return &generator->generation.answers[0].tokens;
}

/* Makes the whole sequence the prompt of a new answer. Its first `unchanged` tokens are as they were. With `continues`
 * the answer goes on from the prompt's text, and keeps a leading space. */
void hx_generator_restart(hearth_generator *generator, size_t unchanged, bool continues);

#endif
