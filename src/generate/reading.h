/* One answer as its form reads it: how far the constraint has got, and the reasoning, text and tool calls so far. */
#ifndef HX_GENERATE_READING_H
#define HX_GENERATE_READING_H

#include "generate/answer_form.h"
#include "generate/answer_text.h"

/* A zeroed one may be restarted, copied to or freed. */
typedef struct hx_reading {
    hx_answer_form *form; /* may be NULL */
    hx_term state;
    bool drops_space; /* if the text starts with one */
    hx_reply reply;
    hearth_tool_call *shown_calls;
    size_t shown_capacity;
} hx_reading;

/* Restarts the text too, which is the answer before it is split. */
void hx_reading_restart(hx_reading *reading, hx_answer_text *text, const hx_language *language, hx_answer_form *form,
                        bool continues);
hearth_error *hx_reading_copy(hx_reading *copy, const hx_reading *reading);
void hx_reading_free(hx_reading *reading);

static inline bool hx_reading_is_constrained(const hx_reading *reading) {
    return reading->form && reading->form->grammar;
}

/* As in hx_history. It lasts until any reading of the same form is asked again. */
hearth_error *hx_reading_allowed(const hx_reading *reading, const uint64_t **allowed);
/* How many of the tokens could follow, one after another, with more to come. */
size_t hx_reading_admits(const hx_reading *reading, hx_token_span tokens);
/* Adds the token to the text, and reads what that releases. HEARTH_NO_TOKEN ends both. The text also stops where the
 * constraint allows nothing more. */
hearth_error *hx_reading_push(hx_reading *reading, hx_answer_text *text, const hx_search *search, int32_t token);
/* All that the text has released, before it is split. */
hx_string hx_reading_whole(const hx_reading *reading, const hx_answer_text *text);
/* Fills in the parts, and says if the answer ended in calls. Their ids follow from `salt`. */
void hx_reading_show(hx_reading *reading, uint64_t salt, hearth_answer *shown);

#endif
