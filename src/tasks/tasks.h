/* Classify, embed and rerank. Each fills a zeroed batch, which the caller frees after a failure too. */
#ifndef HX_TASKS_TASKS_H
#define HX_TASKS_TASKS_H

#include "tasks/texts.h"

typedef struct hx_task_input {
    const hearth_string *texts;
    size_t count;
    const hearth_options *options;
} hx_task_input;

/* The caller's own labels, from the `label` option. */
typedef struct hx_labels {
    const char **names;
    hearth_string *descriptions; /* empty where none is given */
    size_t count;
} hx_labels;

typedef struct hx_chat_model {
    hx_tier *tier;
    const hx_decoder *decoder;
    const hx_tokenizer *tokenizer;
    const char *jinja; /* as for hx_chat_encode */
    uint32_t adapter;
} hx_chat_model;

/* `prefix` is the model's own for this use, or NULL. The `prefix` option replaces it. */
hearth_error *hx_embed(const hx_text_model *model, hx_task_input input, const char *prefix, hx_batch *batch);
/* With a classifier's own labels, or by an embedding model's similarity to the caller's. */
hearth_error *hx_classify(const hx_text_model *model, hx_task_input input, hx_batch *batch);
hearth_error *hx_classify_by_chat(const hx_chat_model *model, hx_task_input input, hx_batch *batch);
/* By a cross-encoder's logit, or an embedding model's cosine. */
hearth_error *hx_rerank(const hx_text_model *model, hearth_string query, hx_task_input input, hx_batch *batch);

/* Gives a batch of a classifier's logits its labels, and makes them scores. */
void hx_batch_score_logits(hx_batch *batch, const hx_recipe *recipe);
/* Starts the batch, with a column for each of the caller's labels, of which there must be two or more. */
hearth_error *hx_start_labelled_batch(hx_task_input input, hx_labels *labels, hx_batch *batch);

#endif
