#include "api/generator.h"

#include <math.h>

#include "base/arguments.h"
#include "base/options.h"
#include "base/os/machine.h"
#include "base/sized.h"

/* A caller who asks for greedy choice is not told. */
static void note_idle_cut(const hearth_generator *generator) {
    const hearth_options *options = generator->options;
    const hx_search *search = &generator->generation.search;
    const char *cut = hx_option_is_set(options, HX_OPTION_TOP_K) && search->top_k != 1 ? "top_k"
                      : hx_option_is_set(options, HX_OPTION_TOP_P)                     ? "top_p"
                      : hx_option_is_set(options, HX_OPTION_MIN_P)                     ? "min_p"
                                                                                       : NULL;
    if (cut && !search->sample && !hx_option_is_set(options, HX_OPTION_TEMPERATURE) &&
        !hx_option_is_set(options, HX_OPTION_DO_SAMPLE) &&
        !atomic_exchange(&generator->model->has_noted_idle_cut, true))
        hx_notice(options, "`%s` changes nothing without sampling; set `temperature` too", cut);
}

static hearth_error *fill(hearth_generator *generator, const hearth_options *options) {
    const hearth_model *model = generator->model;
    hx_search *search = &generator->generation.search;
    HX_TRY(hx_options_copy(model->options, &generator->options));
    HX_TRY(hx_options_overlay(generator->options, options));
    HX_TRY(hx_search_settle(generator->options, model->search_defaults, model->decoder.vocabulary, search));
    if (search->stop_count)
        HX_TRY(hx_error_context(hx_model_require_tokenizer(model), "stop strings need a tokenizer"));
    HX_TRY(hx_answer_form_create(&model->language, generator->options, &generator->form));
    HX_TRY(
        hx_answer_form_finish(generator->form, (hx_token_span){0}, model->tokenizer ? &model->tokenizer->trie : NULL));
    HX_TRY(hx_model_choose_adapter(model, options, &generator->generation.strands.adapter));
    HX_TRY(hx_generation_start(&generator->generation, &model->language));
    hx_generator_restart(generator, 0, false);
    note_idle_cut(generator);
    return NULL;
}

hearth_error *hearth_generator_create(hearth_model *model, const hearth_options *options,
                                      hearth_generator **generator) {
    HX_OUTPUT(generator);
    HX_REQUIRE(model);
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
    hx_generation_free(&generator->generation);
    hx_answer_form_free(generator->form);
    hx_answer_form_free(generator->chat_form);
    hearth_options_free(generator->options);
    hearth_model_free(generator->model);
    hx_free(generator);
}

void hx_generator_restart(hearth_generator *generator, size_t unchanged, bool continues) {
    hx_answer_form *chat = generator->chat_form;
    bool answers_chat = chat && chat->chat_length == hx_generator_tokens(generator)->count;
    generator->generation.search.form = answers_chat ? chat : generator->form;
    hx_generation_restart(&generator->generation, unchanged, continues);
    generator->earlier_text = 0;
    generator->prompt_seconds = generator->decode_seconds = 0;
}

static double *clock_of(hearth_generator *generator) {
    return generator->generation.steps ? &generator->decode_seconds : &generator->prompt_seconds;
}

static hearth_error *compute_logits(hearth_generator *generator) {
    double start = hx_seconds();
    hearth_error *error = hx_generation_compute(&generator->generation);
    *clock_of(generator) += hx_seconds() - start;
    return error;
}

hearth_error *hearth_generator_logits(hearth_generator *generator, const float **logits, size_t *count) {
    HX_CLEAR(count);
    HX_OUTPUT(logits);
    HX_REQUIRE(generator);
    HX_TRY(compute_logits(generator));
    *logits = hx_generation_logits(&generator->generation);
    if (count)
        *count = generator->model->decoder.vocabulary;
    return NULL;
}

static hearth_error *check_logits(const float *logits, size_t count, size_t vocabulary) {
    bool has_choice = false;
    HX_REQUIRE(logits);
    if (count != vocabulary)
        return hx_error(HEARTH_INVALID_INPUT, "the logits must be %zu numbers, one for each token, not %zu", vocabulary,
                        count);
    for (size_t i = 0; i < count; i++) {
        if (isnan(logits[i]) || logits[i] == INFINITY)
            return hx_error(HEARTH_INVALID_INPUT, "logit %zu is NaN or infinite; only minus infinity is allowed", i);
        has_choice |= logits[i] > -INFINITY;
    }
    return has_choice ? NULL : hx_error(HEARTH_INVALID_INPUT, "every logit is minus infinity; leave a token to choose");
}

hearth_error *hearth_generator_set_logits(hearth_generator *generator, const float *logits, size_t count) {
    HX_REQUIRE(generator);
    HX_TRY(check_logits(logits, count, generator->model->decoder.vocabulary));
    HX_TRY(compute_logits(generator));
    memmove(hx_generation_logits(&generator->generation), logits, count * sizeof *logits);
    generator->generation.is_row_edited = true;
    return NULL;
}

hearth_error *hearth_generator_next(hearth_generator *generator, int32_t *token) {
    if (token)
        *token = HEARTH_NO_TOKEN;
    HX_REQUIRE(generator);
    hx_generation *generation = &generator->generation;
    const hx_tokens *tokens = hx_generator_tokens(generator);
    size_t count = tokens->count;
    double start = hx_seconds(), *clock = clock_of(generator);
    generator->earlier_text = generation->answers[0].reading.reply.text.size;
    hearth_error *error =
        hx_generation_is_done(generation)
            ? hx_error(HEARTH_INVALID_INPUT, "the answer is done; change the sequence to start another")
            : hx_generation_step(generation);
    *clock += hx_seconds() - start;
    if (token && !error && !generation->beams && tokens->count > count)
        *token = tokens->ids[count];
    return error;
}

bool hearth_generator_is_done(const hearth_generator *generator) {
    return !generator || hx_generation_is_done(&generator->generation);
}

const char *hearth_generator_text(const hearth_generator *generator, size_t *size) {
    HX_CLEAR(size);
    if (!generator)
        return "";
    const hx_buffer *text = &generator->generation.answers[0].reading.reply.text;
    if (size)
        *size = text->size - generator->earlier_text;
    return hx_buffer_text(text) + generator->earlier_text;
}

const int32_t *hearth_generator_sequence(const hearth_generator *generator, size_t index, size_t *count) {
    static const int32_t empty[1];
    HX_CLEAR(count);
    if (!generator || !count || index >= generator->generation.answer_count)
        return NULL;
    const hx_tokens *tokens = &generator->generation.answers[index].tokens;
    *count = tokens->count;
    return tokens->ids ? tokens->ids : empty;
}

const hearth_answer *hearth_generator_answer(const hearth_generator *generator, size_t index) {
    if (!generator || index >= generator->generation.answer_count)
        return NULL;
    return hx_answer_show(&generator->generation.answers[index], &generator->generation.search);
}

void hearth_generator_cancel(hearth_generator *generator) {
    if (generator)
        atomic_store(&generator->generation.strands.cancelled, true);
}

static hearth_result result_of(const hearth_generator *generator) {
    const hx_generation *generation = &generator->generation;
    const hearth_answer *first = hearth_generator_answer(generator, 0);
    return (hearth_result){
        .finish_reason = hx_generation_is_done(generation) ? first->finish_reason : NULL,
        .prompt_tokens = generation->answers[0].prompt_length,
        .cached_tokens = generation->cached_tokens,
        .new_tokens = first->token_count,
        .seed = generation->search.seed,
        .provider = generator->model->choice.name,
        .prompt_seconds = generator->prompt_seconds,
        .decode_seconds = generator->decode_seconds,
        .decode_steps = generation->steps - (generation->steps > 0),
        .drafted_tokens = generation->drafted_tokens,
        .accepted_tokens = generation->accepted_tokens,
    };
}

void hearth_generator_result(const hearth_generator *generator, hearth_result *result) {
    if (result)
        hx_give_result(generator ? result_of(generator) : (hearth_result){0}, result);
}
