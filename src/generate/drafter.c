#include "generate/drafter.h"

#include <math.h>

/* What one more row adds to a step, in steps. A guess pays if it and all before it are right more often than that. */
static const float row_cost = 0.3F;
static const float learning_rate = 0.1F;
/* A draft model that is not asked cannot prove itself, so its record fades. */
static const float forgetting_rate = 0.005F, highest_model_cost = 0.8F;

hearth_error *hx_drafter_create(const hx_language *language, const hx_search *search, hx_drafter *drafter) {
    *drafter = (hx_drafter){language, .chances = {0.8F, 0.05F, 0.15F, 0.28F, 0.45F, 0.6F, 0.7F, 0.78F, 0.84F, 0.88F,
                                                  0.91F, 0.93F, 0.94F, 0.95F, 0.95F, 0.95F, 0.96F}};
    if (!language->draft)
        return NULL;
    drafter->sequence.is_shared = search->cache_prompt;
    HX_TRY(hx_sampler_create(language->vocabulary, &drafter->sampler));
    drafter->logits = hx_alloc(HX_MAX(language->vocabulary, language->draft->vocabulary), sizeof *drafter->logits);
    if (!drafter->logits)
        return hx_no_memory();
    /* The two may pad their vocabularies differently. */
    for (size_t i = language->draft->vocabulary; i < language->vocabulary; i++)
        drafter->logits[i] = -INFINITY;
    return NULL;
}

void hx_drafter_free(hx_drafter *drafter) {
    if (drafter->language && drafter->language->draft)
        hx_tier_release(drafter->language->draft->tier, &drafter->sequence);
    hx_sampler_free(&drafter->sampler);
    hx_free(drafter->logits);
    *drafter = (hx_drafter){0};
}

/* In a batch a row delays every answer, and a right guess helps only one. */
static float least_chance(const hx_drafter *drafter) {
    float neighbours = (float)drafter->neighbours;
    return (1 + neighbours) * row_cost / (1 + neighbours * row_cost);
}

typedef struct match {
    size_t length; /* 0 if there is none */
    int32_t next;
} match;

/* The latest of the longest earlier places that end as the tokens do. A match of the whole answer counts as longer:
 * an answer that starts by quoting mostly goes on. */
static match look_up(hx_token_span tokens, size_t prompt_length) {
    const size_t quoting_bonus = 7;
    match best = {0};
    const int32_t *last = tokens.ids + tokens.count - 1;
    for (size_t end = tokens.count - 1; end > 0 && best.length < HX_LONGEST_MATCH; end--) {
        size_t length = 0;
        while (length < HX_MIN(end, HX_LONGEST_MATCH) && tokens.ids[end - 1 - length] == *(last - length))
            length++;
        if (length > best.length)
            best = (match){length, tokens.ids[end]};
    }
    if (best.length > 1 && best.length >= tokens.count - prompt_length)
        best.length = HX_MIN(best.length + quoting_bonus, HX_LONGEST_MATCH);
    return best;
}

static size_t draft_by_look_up(const hx_drafter *drafter, hx_tokens *tokens, size_t prompt_length, size_t most) {
    float chance = 1;
    size_t count = 0;
    for (; count < most; count++) {
        match found = look_up((hx_token_span){tokens->ids, tokens->count + count}, prompt_length);
        chance *= found.length ? drafter->chances[found.length] : 0;
        if (chance < least_chance(drafter) || hx_is_end_token(drafter->language, found.next))
            break;
        tokens->ids[tokens->count + count] = found.next;
    }
    return count;
}

static bool can_read(const hx_language *language, hx_token_span tokens) {
    for (size_t i = 0; i < tokens.count; i++)
        if ((size_t)tokens.ids[i] >= language->vocabulary)
            return false;
    return tokens.count <= language->context;
}

/* With the answer's own rules and random draws, which makes the two models agree as often as they can. */
static hearth_error *ask_model(hx_drafter *drafter, const hx_search *search, const hx_history *history,
                               const atomic_bool *cancelled, int32_t *token) {
    size_t count = history->sequence.count;
    hx_request request = {&drafter->sequence, history->sequence.ids, count, count, count - 1,
                          drafter->logits,    .cancelled = cancelled};
    HX_TRY(hx_tier_compute(drafter->language->draft->tier, request));
    return hx_sampler_choose(&drafter->sampler, search, drafter->logits, history, 0, token);
}

size_t hx_draft(hx_drafter *drafter, const hx_search *search, hx_tokens *tokens, size_t prompt_length, size_t most,
                const atomic_bool *cancelled) {
    const hx_language *language = drafter->language;
    if (!language->draft)
        return draft_by_look_up(drafter, tokens, prompt_length, most);
    float chance = drafter->chances[0], cost = HX_MIN(least_chance(drafter) + language->draft_cost, highest_model_cost);
    size_t count = 0;
    for (; count < most && chance >= cost; count++) {
        hx_history history = {{tokens->ids, tokens->count + count}, prompt_length, language->ends, NULL};
        if (!can_read(language->draft, history.sequence) ||
            !hx_error_ignore(ask_model(drafter, search, &history, cancelled, &tokens->ids[tokens->count + count])) ||
            hx_is_end_token(language, tokens->ids[tokens->count + count]))
            break;
        chance *= drafter->chances[0];
    }
    if (!count)
        drafter->chances[0] += forgetting_rate * (1 - drafter->chances[0]);
    return count;
}

static void record(float *chance, bool was_right) {
    *chance += learning_rate * ((float)was_right - *chance);
}

/* A look-up is so cheap that it is judged at every token, drafted or not. */
void hx_drafter_learn(hx_drafter *drafter, hx_token_span tokens, size_t prompt_length, int32_t drafted,
                      int32_t chosen) {
    match found = drafter->language->draft ? (match){0, drafted} : look_up(tokens, prompt_length);
    if (drafter->language->draft ? drafted != HEARTH_NO_TOKEN : found.length > 0)
        record(&drafter->chances[found.length], found.next == chosen);
}
