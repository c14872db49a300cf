#include "generate/generation.h"

hearth_error *hx_generation_start(hx_generation *generation, const hx_language *language) {
    hx_search *search = &generation->search;
    generation->language = language;
    search->speculate &= language->speculates && search->beams == 1 && search->returned == 1;
    generation->answers = hx_alloc(search->returned, sizeof *generation->answers);
    if (!generation->answers)
        return hx_no_memory();
    HX_TRY(hx_sampler_create(language->vocabulary, &generation->sampler));
    HX_TRY(hx_strands_create(language, HX_MAX(search->beams, search->returned), search->cache_prompt,
                             &generation->strands));
    if (search->speculate)
        HX_TRY(hx_drafter_create(language, search, &generation->drafter));
    if (search->beams > 1)
        HX_TRY(hx_beams_create(language, search, &generation->strands, &generation->sampler, &generation->beams));
    return NULL;
}

void hx_generation_free(hx_generation *generation) {
    hx_beams_free(generation->beams);
    hx_drafter_free(&generation->drafter);
    hx_strands_free(&generation->strands);
    hx_sampler_free(&generation->sampler);
    for (size_t i = 0; generation->answers && i < generation->search.returned; i++)
        hx_answer_free(&generation->answers[i]);
    hx_free(generation->answers);
    hx_search_clear(&generation->search);
}

void hx_generation_restart(hx_generation *generation, size_t unchanged, bool continues) {
    hx_search_reseed(&generation->search);
    hx_answer_restart(&generation->answers[0], generation->language, &generation->search, continues);
    if (generation->row_follows > unchanged || generation->is_row_edited)
        generation->row_follows = 0;
    generation->answer_count = 1;
    generation->rows_ahead = 0;
    generation->steps = generation->cached_tokens = generation->drafted_tokens = generation->accepted_tokens = 0;
    generation->has_computed = false;
    atomic_store(&generation->strands.cancelled, false);
}

bool hx_generation_is_done(const hx_generation *generation) {
    for (size_t i = 0; i < generation->answer_count; i++)
        if (!generation->answers[i].finish_reason)
            return false;
    return true;
}

/* ---- The first answer's logits ---- */

/* The last token that the limits allow needs no logits, and no draft may cross LongRoPE's switch. */
static size_t draft(hx_generation *generation) {
    hx_answer *answer = &generation->answers[0];
    hx_tokens *tokens = &answer->tokens;
    if (!generation->search.speculate || !generation->steps || answer->finish_reason || answer->needs_rereading)
        return 0;
    size_t most = HX_MIN(HX_LONGEST_DRAFT, hx_answer_room(answer, generation->language, &generation->search) - 1);
    size_t long_above = generation->language->tier->long_above;
    if (tokens->count <= long_above)
        most = HX_MIN(most, long_above - tokens->count);
    size_t guessed = hx_draft(&generation->drafter, &generation->search, tokens, answer->prompt_length, most,
                              &generation->strands.cancelled);
    return hx_reading_admits(&answer->reading, (hx_token_span){tokens->ids + tokens->count, guessed});
}

static hearth_error *compute_rows(hx_generation *generation, size_t drafted) {
    const hx_tokens *tokens = &generation->answers[0].tokens;
    generation->row_follows = 0;
    HX_TRY(hx_strands_ask(&generation->strands, 0, tokens, drafted, !generation->steps));
    hearth_error *error = hx_strands_compute(&generation->strands);
    const hx_request *served = &generation->strands.requests[0];
    generation->drafter.neighbours = served->neighbours;
    if (!generation->has_computed && !error)
        generation->cached_tokens = tokens->count - HX_MIN(served->worked, tokens->count);
    HX_TRY(error);
    generation->row = 0;
    generation->row_follows = tokens->count;
    generation->rows_ahead = drafted;
    generation->drafted_tokens += drafted;
    generation->is_row_edited = false;
    return NULL;
}

static hearth_error *compute_with_draft(hx_generation *generation) {
    size_t drafted = draft(generation);
    hearth_error *error = compute_rows(generation, drafted);
    if (!error || !drafted || hearth_error_status(error) != HEARTH_OUT_OF_MEMORY)
        return error;
    hearth_error_free(error);
    return compute_rows(generation, 0);
}

hearth_error *hx_generation_compute(hx_generation *generation) {
    size_t count = generation->answers[0].tokens.count;
    if (!count)
        return hx_error(HEARTH_INVALID_INPUT, "the prompt has no tokens; give some text to go on from");
    if (generation->steps && generation->strands.count > 1)
        return hx_error(HEARTH_INVALID_INPUT, "several sequences have no one set of logits after their first token; "
                                              "leave `num_beams` and `num_return_sequences` at 1");
    if (generation->row_follows != count)
        HX_TRY(compute_with_draft(generation));
    else if (!generation->has_computed)
        generation->cached_tokens = count;
    generation->has_computed = true;
    return NULL;
}

float *hx_generation_logits(const hx_generation *generation) {
    return generation->strands.items[0].logits + generation->row * generation->language->vocabulary;
}

/* ---- Steps ---- */

static hearth_error *choose(hx_generation *generation, size_t sample, const float *logits, hx_choice *choice) {
    const hx_search *search = &generation->search;
    hx_history history;
    *choice = (hx_choice){.logits = logits};
    HX_TRY(hx_answer_history(&generation->answers[sample], generation->language, &history));
    HX_TRY(hx_sampler_choose(&generation->sampler, search, logits, &history, sample, &choice->token));
    if (search->logprobs_per_token || search->returned > 1)
        HX_TRY(hx_log_normaliser(logits, generation->language->vocabulary, &choice->normaliser));
    return NULL;
}

static hearth_error *step_alone(hx_generation *generation) {
    hx_answer *answer = &generation->answers[0];
    hx_choice choice;
    HX_TRY(hx_generation_compute(generation));
    HX_TRY(choose(generation, 0, hx_generation_logits(generation), &choice));
    size_t count = answer->tokens.count;
    int32_t drafted = generation->rows_ahead ? answer->tokens.ids[count] : HEARTH_NO_TOKEN;
    if (generation->search.speculate)
        hx_drafter_learn(&generation->drafter, (hx_token_span){answer->tokens.ids, count}, answer->prompt_length,
                         drafted, choice.token);
    HX_TRY(hx_answer_push(answer, generation->language, &generation->search, choice));
    if (drafted == choice.token && answer->tokens.count > count) {
        generation->row++;
        generation->row_follows++;
        generation->rows_ahead--;
        generation->accepted_tokens++;
        generation->is_row_edited = false;
    }
    return NULL;
}

static hearth_error *extend_sample(hx_generation *generation, size_t sample, const float *logits) {
    hx_choice choice;
    HX_TRY(choose(generation, sample, logits, &choice));
    HX_TRY(hx_answer_push(&generation->answers[sample], generation->language, &generation->search, choice));
    generation->answers[sample].total += logits[choice.token] - choice.normaliser;
    return NULL;
}

/* The first sample goes last, so that the prompt stays for another try if any fails. */
static hearth_error *begin_samples(hx_generation *generation) {
    HX_TRY(hx_generation_compute(generation));
    const float *logits = hx_generation_logits(generation);
    for (size_t i = generation->search.returned; i-- > 1;) {
        HX_TRY(hx_answer_copy(&generation->answers[i], &generation->answers[0], &generation->search));
        HX_TRY(extend_sample(generation, i, logits));
    }
    HX_TRY(extend_sample(generation, 0, logits));
    generation->answer_count = generation->search.returned;
    return NULL;
}

/* A step that failed may have served some samples already. */
static bool awaits_choice(const hx_generation *generation, size_t sample) {
    return !generation->answers[sample].finish_reason && generation->answers[sample].choices == generation->steps;
}

/* Here too the first goes last, so that a failed step adds no text to it. */
static hearth_error *step_samples(hx_generation *generation) {
    if (generation->answer_count == 1)
        return begin_samples(generation);
    generation->row_follows = 0;
    for (size_t i = 0; i < generation->answer_count; i++)
        if (awaits_choice(generation, i))
            HX_TRY(hx_strands_ask(&generation->strands, i, &generation->answers[i].tokens, 0, false));
    HX_TRY(hx_strands_compute(&generation->strands));
    for (size_t i = generation->answer_count; i-- > 0;)
        if (awaits_choice(generation, i))
            HX_TRY(extend_sample(generation, i, generation->strands.items[i].logits));
    return NULL;
}

static hearth_error *step_beams(hx_generation *generation) {
    if (generation->steps && hx_beams_are_running(generation->beams)) {
        generation->row_follows = 0;
        HX_TRY(hx_beams_step(generation->beams));
    } else {
        generation->steps = 0;
        HX_TRY(hx_generation_compute(generation));
        HX_TRY(hx_beams_begin(generation->beams, &generation->answers[0], hx_generation_logits(generation)));
    }
    if (!hx_beams_are_running(generation->beams))
        generation->answer_count = hx_beams_take_best(generation->beams, generation->answers);
    return NULL;
}

/* Mends what an earlier failure left behind. Beams need none of it, since they begin again. */
static hearth_error *recover(hx_generation *generation) {
    hx_answer_form *form = generation->search.form;
    bool renews = form && form->grammar && hx_grammar_failed(form->grammar);
    if (renews)
        HX_TRY(hx_answer_form_renew(form));
    for (size_t i = 0; i < generation->answer_count; i++)
        generation->answers[i].needs_rereading |= renews;
    for (hx_answer *answer = generation->answers; answer < generation->answers + generation->answer_count; answer++)
        if (answer->needs_rereading && !answer->finish_reason)
            HX_TRY(hx_answer_reread(answer, generation->language, &generation->search));
    return NULL;
}

hearth_error *hx_generation_step(hx_generation *generation) {
    HX_TRY(recover(generation));
    if (generation->beams)
        HX_TRY(step_beams(generation));
    else
        HX_TRY(generation->search.returned > 1 ? step_samples(generation) : step_alone(generation));
    generation->steps++;
    return NULL;
}
