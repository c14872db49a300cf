#include "server/openai/prompt_scores.h"

#include <math.h>

typedef struct scoring {
    hx_exchange *exchange;
    const hx_ask *ask;
    size_t width;
    hearth_logprob *rows;
} scoring;

static float log_normaliser(const float *logits, size_t count) {
    float highest = -INFINITY;
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        highest = logits[i] > highest ? logits[i] : highest;
    for (size_t i = 0; i < count; i++)
        sum += expf(logits[i] - highest);
    return highest + (float)log(sum);
}

/* Keeps `best` in order. Of equal ones the lower token wins, as in an answer's rows. */
static void list_likeliest(const float *logits, size_t count, hearth_logprob *best, size_t most) {
    for (size_t i = 0; i < most; i++)
        best[i] = (hearth_logprob){HEARTH_NO_TOKEN, -INFINITY};
    for (size_t token = 0; most > 0 && token < count; token++) {
        if (!(logits[token] > best[most - 1].logprob))
            continue;
        size_t at = most - 1;
        for (; at > 0 && logits[token] > best[at - 1].logprob; at--)
            best[at] = best[at - 1];
        best[at] = (hearth_logprob){(int32_t)token, logits[token]};
    }
}

static bool fill_row(size_t position, const float *logits, size_t count, void *user) {
    const scoring *job = user;
    if (position + 1 == job->ask->token_count)
        return true;
    hearth_logprob *row = job->rows + (position + 1) * job->width;
    int32_t token = job->ask->tokens[position + 1];
    row[0] = (hearth_logprob){token, logits[token]};
    list_likeliest(logits, count, row + 1, job->width - 1);
    float normaliser = log_normaliser(logits, count);
    for (size_t i = 0; i < job->width; i++)
        row[i].logprob -= normaliser;
    return hx_error_ignore(hx_exchange_check_client(job->exchange));
}

hearth_error *hx_score_prompt(hx_exchange *exchange, const hx_ask *ask, size_t width, hearth_logprob *rows) {
    if (ask->token_count == 0)
        return NULL;
    hearth_model *model;
    HX_TRY(hx_model_borrow(exchange, ask->model, &model));
    rows[0].token = ask->tokens[0];
    scoring job = {exchange, ask, width, rows};
    return hx_blame(exchange, ask->field,
                    hearth_score(model, ask->tokens, ask->token_count, exchange->options, fill_row, &job));
}
