/* Takes texts through a tokenizer and a backbone, as many at a time as that packs. */
#ifndef HX_TASKS_TEXTS_H
#define HX_TASKS_TEXTS_H

#include "tasks/backbone.h"
#include "tasks/batch.h"
#include "tasks/recipe.h"
#include "text/tokenizer/tokenizer.h"

typedef struct hx_text_model {
    const hx_recipe *recipe;
    const hx_tokenizer *tokenizer;
    hx_backbone *backbone;
    uint32_t adapter;
} hx_text_model;

typedef enum hx_wanted_tokens { HX_FIRST_TOKEN, HX_LAST_TOKEN, HX_ALL_TOKENS } hx_wanted_tokens;

typedef struct hx_text_job {
    const hx_text_model *model;
    const hearth_options *options; /* `truncate` and the notices */
    const hearth_string *texts;    /* one for each row of the batch */
    const hearth_string *query;    /* comes first in a pair with each text; or NULL */
    const char *prefix;            /* of each text; or NULL */
    hx_wanted_tokens wanted;
    /* Makes a text's row of the batch from its wanted rows. */
    void (*finish)(const void *context, const hx_text_input *text, const float *rows, float *values);
    const void *context;
} hx_text_job;

/* Fills a batch that has been started. */
hearth_error *hx_run_texts(const hx_text_job *job, hx_batch *batch);

/* For any task on texts. */
hearth_error *hx_check_text(hearth_string text);
/* `vocabulary` may be 0 for unknown. */
hearth_error *hx_check_text_tokens(const hx_tokens *tokens, size_t vocabulary);
HX_NEVER_NULL hearth_error *hx_refuse_long_text(const char *what, size_t tokens, size_t limit);
void hx_notice_cut_texts(const hearth_options *options, size_t limit);

#endif
