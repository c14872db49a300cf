/* Classifying and reranking: by a model's head, or else by the similarity of embeddings. */
#include <math.h>
#include <string.h>

#include "base/options.h"
#include "tasks/tasks.h"

/* Embedding models are commonly trained on a softmax of their cosines times this. */
enum { SIMILARITY_SCALE = 20 };

static hearth_error *read_label(hx_arena *arena, hx_string given, hx_labels *labels) {
    hx_string name = hx_string_trim(hx_string_split(&given, '=')), description = hx_string_trim(given);
    if (!name.size)
        return hx_error(HEARTH_INVALID_INPUT, "a `label` has no name; give NAME or NAME=DESCRIPTION");
    for (size_t i = 0; i < labels->count; i++)
        if (hx_string_is(name, labels->names[i]))
            return hx_error(HEARTH_INVALID_INPUT, "the `label` \"%.*s\" is given twice; leave one out", HX_QUOTE(name));
    const char *copy = hx_arena_strndup(arena, name.data, name.size);
    labels->names[labels->count] = copy;
    labels->descriptions[labels->count++] = (hearth_string){description.data, description.size};
    return copy ? NULL : hx_no_memory();
}

hearth_error *hx_start_labelled_batch(hx_task_input input, hx_labels *labels, hx_batch *batch) {
    size_t count;
    const hx_string *given = hx_option_list(input.options, HX_OPTION_LABEL, &count);
    *labels = (hx_labels){hx_arena_alloc(&batch->arena, count, sizeof *labels->names),
                          hx_arena_alloc(&batch->arena, count, sizeof *labels->descriptions), 0};
    if (count < 2)
        return hx_error(HEARTH_INVALID_INPUT, "this model has no labels of its own; give `label` two or more times, "
                                              "each as NAME or NAME=DESCRIPTION");
    if (!labels->names || !labels->descriptions)
        return hx_no_memory();
    for (size_t i = 0; i < count; i++)
        HX_TRY(read_label(&batch->arena, given[i], labels));
    batch->labels = labels->names;
    return hx_batch_start(batch, input.count, count);
}

static float cosine(const float *a, const float *b, size_t count) {
    double product = 0, a_squares = 0, b_squares = 0;
    for (size_t i = 0; i < count; i++) {
        product += (double)a[i] * b[i];
        a_squares += (double)a[i] * a[i];
        b_squares += (double)b[i] * b[i];
    }
    return (float)(product / HX_MAX(sqrt(a_squares * b_squares), 1e-24));
}

/* Gives each text's row its cosine with each of the anchors. */
static hearth_error *compare(const hx_text_model *model, hx_task_input input, const char *prefix,
                             const hx_batch *anchors, hx_batch *batch) {
    hx_batch vectors = {0};
    hearth_error *error = hx_embed(model, input, prefix, &vectors);
    for (size_t row = 0; !error && row < input.count; row++) {
        for (size_t i = 0; i < anchors->count; i++)
            hx_batch_row(batch, row)[i] = cosine(hx_batch_row(&vectors, row), hx_batch_row(anchors, i), vectors.width);
        batch->tokens[row] = vectors.tokens[row];
        batch->errors[row] = vectors.errors[row];
        vectors.errors[row] = NULL;
    }
    hx_batch_free(&vectors);
    return error;
}

static hearth_error *take_error(hx_batch *batch, size_t row) {
    hearth_error *error = batch->errors[row];
    batch->errors[row] = NULL;
    return error;
}

static hearth_error *classify_by_similarity(const hx_text_model *model, hx_task_input input, hx_batch *anchors,
                                            hx_batch *batch) {
    hx_labels labels;
    HX_TRY(hx_start_labelled_batch(input, &labels, batch));
    for (size_t i = 0; i < labels.count; i++)
        if (!labels.descriptions[i].size)
            labels.descriptions[i] = (hearth_string){labels.names[i], strlen(labels.names[i])};
    HX_TRY(hx_embed(model, (hx_task_input){labels.descriptions, labels.count, input.options}, NULL, anchors));
    for (size_t i = 0; i < labels.count; i++)
        HX_TRY(hx_error_context(take_error(anchors, i), "the `label` \"%.200s\"", labels.names[i]));
    HX_TRY(compare(model, input, NULL, anchors, batch));
    for (size_t row = 0; row < batch->count; row++)
        hx_softmax(hx_batch_row(batch, row), batch->width, SIMILARITY_SCALE);
    return NULL;
}

static hearth_error *rerank_by_similarity(const hx_text_model *model, hearth_string query, hx_task_input input,
                                          hx_batch *anchors, hx_batch *batch) {
    HX_TRY(hx_embed(model, (hx_task_input){&query, 1, input.options}, model->recipe->query_prefix, anchors));
    HX_TRY(hx_error_context(take_error(anchors, 0), "the query"));
    return compare(model, input, model->recipe->document_prefix, anchors, batch);
}

static void copy_logits(const void *recipe, __attribute__((unused)) const hx_text_input *text, const float *rows,
                        float *values) {
    memcpy(values, rows, ((const hx_recipe *)recipe)->width * sizeof *values);
}

static hearth_error *run_head(const hx_text_model *model, const hearth_string *query, hx_task_input input,
                              hx_batch *batch) {
    const char *prefix = hx_option_text(input.options, HX_OPTION_PREFIX);
    return hx_run_texts(
        &(hx_text_job){model, input.options, input.texts, query, prefix, HX_FIRST_TOKEN, copy_logits, model->recipe},
        batch);
}

hearth_error *hx_classify(const hx_text_model *model, hx_task_input input, hx_batch *batch) {
    if (hx_option_is_set(input.options, HX_OPTION_ASPECT))
        return hx_error(HEARTH_INVALID_INPUT, "only a chat model can be asked about an `aspect`; leave it out");
    if (model->recipe->output != HX_TEXT_LOGITS) {
        hx_batch anchors = {0};
        hearth_error *error = classify_by_similarity(model, input, &anchors, batch);
        hx_batch_free(&anchors);
        return error;
    }
    if (hx_option_is_set(input.options, HX_OPTION_LABEL))
        return hx_error(HEARTH_INVALID_INPUT,
                        "this model was trained on its own labels, such as \"%.200s\"; leave `label` out, or use an "
                        "embedding or chat model",
                        model->recipe->labels[0]);
    HX_TRY(hx_batch_start(batch, input.count, model->recipe->width));
    HX_TRY(run_head(model, NULL, input, batch));
    hx_batch_score_logits(batch, model->recipe);
    return NULL;
}

void hx_batch_score_logits(hx_batch *batch, const hx_recipe *recipe) {
    batch->labels = recipe->labels;
    for (size_t row = 0; recipe->scoring == HX_SCORE_SOFTMAX && row < batch->count; row++)
        hx_softmax(hx_batch_row(batch, row), batch->width, 1);
    for (size_t i = 0; recipe->scoring == HX_SCORE_SIGMOID && i < batch->count * batch->width; i++)
        batch->values[i] = (float)(1 / (1 + exp(-(double)batch->values[i])));
}

hearth_error *hx_rerank(const hx_text_model *model, hearth_string query, hx_task_input input, hx_batch *batch) {
    bool has_head = model->recipe->output == HX_TEXT_LOGITS;
    if (has_head && model->recipe->width != 1)
        return hx_error(HEARTH_UNSUPPORTED,
                        "this model scores %zu classes, not relevance; use it to classify, or name a cross-encoder or "
                        "an embedding model",
                        model->recipe->width);
    HX_TRY(hx_error_context(hx_check_text(query), "the query"));
    HX_TRY(hx_batch_start(batch, input.count, 1));
    batch->is_ranked = true;
    hx_batch anchors = {0};
    hearth_error *error =
        has_head ? run_head(model, &query, input, batch) : rerank_by_similarity(model, query, input, &anchors, batch);
    hx_batch_free(&anchors);
    return error;
}
