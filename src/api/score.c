#include "api/model.h"
#include "base/arguments.h"

enum { MOST_LOGITS_BYTES = 128 << 20 }; /* held at once, whatever the vocabulary */

typedef struct scoring {
    const hearth_model *model;
    hearth_logits_callback *callback;
    void *user;
    size_t piece; /* positions computed between two rounds of callbacks */
} scoring;

static hearth_error *score_in_pieces(const scoring *job, hx_request request) {
    size_t vocabulary = job->model->decoder.vocabulary;
    for (; request.first_wanted < request.whole_length; request.first_wanted = request.count) {
        request.count = HX_MIN(request.whole_length, request.first_wanted + job->piece);
        HX_TRY(hx_tier_compute(job->model->tier, request));
        for (size_t row = 0; row < request.count - request.first_wanted; row++)
            if (!job->callback(request.first_wanted + row, request.logits + row * vocabulary, vocabulary, job->user))
                return hx_error(HEARTH_CANCELLED, "interrupted");
    }
    return NULL;
}

hearth_error *hearth_score(hearth_model *model, const int32_t *tokens, size_t count, const hearth_options *options,
                           hearth_logits_callback *callback, void *user) {
    HX_REQUIRE(model);
    HX_REQUIRE(callback);
    HX_TRY(hx_model_require_decoder(model));
    HX_TRY(hx_model_check_tokens(model, tokens, count));
    if (count > model->decoder.context)
        return hx_error(HEARTH_CONTEXT_EXCEEDED,
                        "the text has %zu tokens, but the model's context holds %zu; score it in shorter windows",
                        count, model->decoder.context);
    uint32_t adapter;
    HX_TRY(hx_model_choose_adapter(model, options, &adapter));
    size_t row_bytes = model->decoder.vocabulary * sizeof(float);
    scoring job = {model, callback, user, HX_MIN(HX_MIN(count, model->step_tokens), 1 + MOST_LOGITS_BYTES / row_bytes)};
    hx_sequence sequence = {0};
    hx_request request = {&sequence, tokens, .whole_length = count, .logits = hx_alloc(job.piece, row_bytes),
                          .adapter = adapter};
    hearth_error *error = request.logits ? score_in_pieces(&job, request) : hx_no_memory();
    hx_tier_release(model->tier, &sequence);
    hx_free(request.logits);
    return error;
}
