/* The steps that rewrite a text before it is split. */
#ifndef HX_TEXT_NORMALIZER_H
#define HX_TEXT_NORMALIZER_H

#include "text/tokenizer/character_map.h"
#include "text/tokenizer/character_rules.h"
#include "text/tokenizer/normal_form.h"
#include "text/tokenizer/pattern.h"

enum { HX_MAX_NORMALIZER_STEPS = 16 };

typedef struct hx_normalizer_step {
    enum {
        HX_NORMALIZE_FORM,
        HX_NORMALIZE_PREPEND,
        HX_NORMALIZE_REPLACE,
        HX_NORMALIZE_STRIP,
        HX_NORMALIZE_COLLAPSE_SPACES, /* keeps one between words, and none at the ends */
        HX_NORMALIZE_MAP,
        HX_NORMALIZE_CHARACTERS
    } kind;
    hx_normal_form form;
    hx_character_rule *rule;
    hx_character_map map;
    hx_pattern pattern; /* to replace */
    hx_string text;     /* to prepend, or to replace with; borrowed */
    bool strips_left, strips_right;
} hx_normalizer_step;

/* A zeroed normaliser changes nothing. */
typedef struct hx_normalizer {
    hx_normalizer_step steps[HX_MAX_NORMALIZER_STEPS];
    size_t count;
} hx_normalizer;

/* Takes the step's pattern over, on failure too. */
hearth_error *hx_normalizer_add(hx_normalizer *normalizer, hx_normalizer_step step);
hearth_error *hx_normalizer_add_rule(hx_normalizer *normalizer, hx_character_rule *rule);
void hx_normalizer_free(hx_normalizer *normalizer);

/* A text on its way through the pipeline, with what later stages must know of its origin. */
typedef struct hx_passage {
    hx_string text;
    bool at_start; /* whether it begins with the input's first character */
    hx_span *plain;
    size_t plain_count;
} hx_passage;

/* Zero it once; it keeps its memory from one text to the next. */
typedef struct hx_normalizer_work {
    hx_buffer results[2], normal_form;
    hx_search search;
} hx_normalizer_work;

/* Rewrites the passage, and moves its spans along with the text that they cover. The new text lasts until `work` is
 * next used. */
hearth_error *hx_normalize(const hx_normalizer *normalizer, hx_normalizer_work *work, hx_passage *passage);
void hx_normalizer_work_free(hx_normalizer_work *work);

#endif
