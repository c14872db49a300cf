#include "api/generator.h"

#include <string.h>

#include "base/options.h"
#include "base/os/machine.h"

static hearth_error *fill(hearth_generator *generator, const hearth_options *options) {
    const hearth_model *model = generator->model;
    HX_TRY(hx_options_copy(model->options, &generator->options));
    HX_TRY(hx_options_overlay(generator->options, options));
    HX_TRY(hx_search_settle(generator->options, model->search_defaults, &generator->search));
    if (generator->search.stop_count)
        HX_TRY(hx_error_context(hx_model_require_tokenizer(model), "stop strings need a tokenizer"));
    HX_TRY(hx_sampler_create(model->decoder.vocabulary, &generator->sampler));
    generator->logits = hx_alloc(model->decoder.vocabulary, sizeof *generator->logits);
    if (!generator->logits)
        return hx_no_memory();
    hx_generator_restart(generator, 0, false);
    return NULL;
}

hearth_error *hearth_generator_create(hearth_model *model, const hearth_options *options,
                                      hearth_generator **generator) {
    *generator = NULL;
    HX_TRY(hx_model_require_decoder(model));
    *generator = hx_alloc(1, sizeof **generator);
    if (!*generator)
        return hx_no_memory();
    (*generator)->model = hx_model_retain(model);
    hearth_error *error = fill(*generator, options);
    if (error) {
        hearth_generator_free(*generator);
        *generator = NULL;
    }
    return error;
}

void hearth_generator_free(hearth_generator *generator) {
    if (!generator)
        return;
    hx_tier_release(generator->model->tier, &generator->sequence);
    hx_answer_text_free(&generator->text);
    hx_sampler_free(&generator->sampler);
    hx_free(generator->logits);
    hx_free(generator->tokens.ids);
    hearth_options_free(generator->options);
    hearth_model_free(generator->model);
    hx_free(generator);
}

static bool is_out_of_room(const hearth_generator *generator) {
    return generator->result.new_tokens >= generator->search.max_tokens ||
           generator->tokens.count >= HX_MIN(generator->search.max_length, generator->model->decoder.context);
}

void hx_generator_restart(hearth_generator *generator, size_t unchanged, bool continues) {
    const hearth_model *model = generator->model;
    hx_tier_rewind(model->tier, &generator->sequence, unchanged);
    if (generator->logits_follow > unchanged)
        generator->logits_follow = 0;
    hx_answer_text_restart(&generator->text, model->tokenizer ? model->tokenizer->core : NULL, continues);
    generator->result = (hearth_result){
        .prompt_tokens = generator->tokens.count,
        .seed = generator->search.seed,
        .provider = model->choice.chosen->name,
    };
    if (generator->tokens.count && is_out_of_room(generator))
        generator->result.finish_reason = "length";
    generator->has_computed = false;
    atomic_store(&generator->cancelled, false);
}

static hearth_error *compute_logits(hearth_generator *generator) {
    hx_tier *tier = generator->model->tier;
    size_t count = generator->tokens.count;
    if (!count)
        return hx_error(HEARTH_INVALID_INPUT, "the prompt has no tokens; give some text to go on from");
    hx_request request = {
        .sequence = &generator->sequence,
        .tokens = generator->tokens.ids,
        .count = count,
        .whole_length = count,
        .first_wanted = count - 1,
        .logits = generator->logits,
        .cancelled = &generator->cancelled,
    };
    bool is_known = generator->logits_follow == count;
    if (!is_known)
        hx_tier_align(tier, &request);
    if (!generator->has_computed)
        generator->result.cached_tokens = generator->sequence.computed;
    generator->has_computed = true;
    if (is_known)
        return NULL;
    hearth_error *error = hx_tier_compute(tier, request);
    if (error && hearth_error_status(error) == HEARTH_CANCELLED)
        atomic_store(&generator->cancelled, false);
    generator->logits_follow = error ? 0 : count;
    return error;
}

static void count_time(hearth_result *result, bool is_decoding, double start) {
    *(is_decoding ? &result->decode_seconds : &result->prompt_seconds) += hx_seconds() - start;
}

hearth_error *hearth_generator_logits(hearth_generator *generator, const float **logits, size_t *count) {
    double start = hx_seconds();
    hearth_error *error = compute_logits(generator);
    count_time(&generator->result, generator->result.new_tokens > 0, start);
    *logits = error ? NULL : generator->logits;
    if (count)
        *count = error ? 0 : generator->model->decoder.vocabulary;
    return error;
}

static hearth_error *choose(hearth_generator *generator, int32_t *token) {
    const hx_token_set *ends = &generator->model->end_tokens;
    hx_tokens *tokens = &generator->tokens;
    if (!HX_RESERVE(tokens->ids, tokens->capacity, tokens->count + 1))
        return hx_no_memory();
    HX_TRY(compute_logits(generator));
    hx_token_span banned = {ends->ids, tokens->count < generator->search.min_length ? ends->count : 0};
    HX_TRY(hx_sampler_choose(&generator->sampler, &generator->search, generator->logits,
                             (hx_token_span){tokens->ids, tokens->count}, banned, token));
    for (size_t i = 0; i < ends->count && !generator->search.ignore_eos; i++)
        if (*token == ends->ids[i])
            *token = HEARTH_NO_TOKEN;
    return NULL;
}

static hearth_error *accept(hearth_generator *generator, int32_t token) {
    hx_answer_text *text = &generator->text;
    hearth_result *result = &generator->result;
    result->decode_steps += result->new_tokens > 0;
    if (token != HEARTH_NO_TOKEN) {
        generator->tokens.ids[generator->tokens.count++] = token;
        result->new_tokens++;
    }
    hearth_error *error = hx_answer_text_push(text, &generator->search, token);
    if (!error && is_out_of_room(generator))
        error = hx_answer_text_push(text, &generator->search, HEARTH_NO_TOKEN);
    if (token == HEARTH_NO_TOKEN || text->stopped)
        result->finish_reason = "stop";
    else if (is_out_of_room(generator))
        result->finish_reason = "length";
    return error;
}

hearth_error *hearth_generator_next(hearth_generator *generator, int32_t *token) {
    double start = hx_seconds();
    bool is_decoding = generator->result.new_tokens > 0;
    int32_t chosen = HEARTH_NO_TOKEN;
    hx_buffer_cut(&generator->text.released, 0);
    hearth_error *error =
        hearth_generator_is_done(generator)
            ? hx_error(HEARTH_INVALID_INPUT, "the answer is done; change the sequence to start another")
            : choose(generator, &chosen);
    if (!error)
        error = accept(generator, chosen);
    count_time(&generator->result, is_decoding, start);
    if (token)
        *token = error ? HEARTH_NO_TOKEN : chosen;
    return error;
}

bool hearth_generator_is_done(const hearth_generator *generator) {
    return generator->result.finish_reason != NULL;
}

const char *hearth_generator_text(const hearth_generator *generator, size_t *size) {
    if (size)
        *size = generator->text.released.size;
    return hx_buffer_text(&generator->text.released);
}

const int32_t *hearth_generator_sequence(const hearth_generator *generator, size_t index, size_t *count) {
    static const int32_t empty[1];
    *count = index ? 0 : generator->tokens.count;
    return index ? NULL : generator->tokens.ids ? generator->tokens.ids : empty;
}

void hearth_generator_cancel(hearth_generator *generator) {
    atomic_store(&generator->cancelled, true);
}

void hearth_generator_result(const hearth_generator *generator, hearth_result *result) {
    hearth_result known = generator->result;
    known.size = result->size;
    memcpy(result, &known, HX_MIN(result->size, sizeof known));
}
