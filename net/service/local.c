/* The local side: a generator's loop. */
#include "base/memory.h"
#include "base/options.h"
#include "service/request.h"

static hearth_error *prepare(hearth_request *request) {
    if (request->generator)
        return NULL;
    if (!request->model) {
        hearth_model *model = NULL;
        HX_TRY(request->settings.get_model ? request->settings.get_model(&model, request->settings.user)
                                           : hx_service_model(request->service, &request->cancelled, &model));
        if (!model)
            return hx_error(HEARTH_NOT_FOUND, "get_model gave neither a model nor an error");
        request->model = model;
    }
    /* Token prompts need no tokenizer, and whatever does need one says so. */
    if (!request->tokenizer)
        hx_error_ignore(hearth_model_tokenizer(request->model, &request->tokenizer));
    hearth_generator *generator;
    HX_TRY(hearth_generator_create(request->model, request->options, &generator));
    request->generator = generator;
    return NULL;
}

static hearth_error *set_tokens(hearth_generator *generator, const int32_t *tokens, size_t count) {
    HX_TRY(hearth_generator_rewind(generator, 0));
    return hearth_generator_append(generator, tokens, count);
}

static hearth_error *set_text(hearth_request *request, hx_string text) {
    if (!request->tokenizer)
        HX_TRY(hearth_model_tokenizer(request->model, &request->tokenizer));
    int32_t *tokens;
    size_t count;
    HX_TRY(hearth_tokenizer_encode(request->tokenizer, text.data, text.size, HEARTH_ADD_SPECIAL | HEARTH_PARSE_SPECIAL,
                                   &tokens, &count));
    hearth_error *error = set_tokens(request->generator, tokens, count);
    hearth_free(tokens);
    return error;
}

static hearth_error *set_prompt(hearth_request *request, const hx_prompt *prompt) {
    return prompt->kind == HX_PROMPT_CHAT   ? hearth_generator_set_chat(request->generator, prompt->text.data)
           : prompt->kind == HX_PROMPT_TEXT ? set_text(request, prompt->text)
                                            : set_tokens(request->generator, prompt->tokens, prompt->token_count);
}

/* Every part of an answer only grows, so their sum changes exactly when one does. */
static size_t extent_of(const hearth_answer *answer) {
    return answer->token_count + answer->text.size + answer->reasoning.size + answer->tool_call_count +
           (answer->finish_reason != NULL);
}

static void show_changes(hearth_request *request, size_t extents[HX_MOST_ANSWERS]) {
    const hearth_answer *answer;
    for (size_t i = 0; i < HX_MOST_ANSWERS && (answer = hearth_generator_answer(request->generator, i)); i++)
        if (extent_of(answer) != extents[i]) {
            extents[i] = extent_of(answer);
            hx_request_show(request, i, answer);
        }
}

hearth_error *hx_local_answer(hearth_request *request, const hx_prompt *prompt) {
    HX_TRY(prepare(request));
    HX_TRY(set_prompt(request, prompt));
    /* Setting the prompt withdraws a cancellation that came just before. */
    HX_TRY(hx_check_cancelled(&request->cancelled));
    if (request->is_last_side)
        hx_request_begin(request);
    size_t extents[HX_MOST_ANSWERS] = {0};
    do {
        if (!hearth_generator_is_done(request->generator))
            HX_TRY(hearth_generator_next(request->generator, NULL));
        show_changes(request, extents);
    } while (!request->is_ended && !hearth_generator_is_done(request->generator));
    return NULL;
}

void hx_local_release(hearth_request *request) {
    hearth_generator *generator = atomic_exchange(&request->generator, NULL);
    while (request->cancellers)
        hx_thread_yield();
    hearth_generator_free(generator);
    hearth_tokenizer_free(request->tokenizer);
    request->tokenizer = NULL;
    request->model = NULL;
}

void hx_local_result(const hearth_request *request, hearth_result *result) {
    hearth_generator_result(request->generator, result);
    const hearth_answer *answer;
    for (size_t i = 1; (answer = hearth_generator_answer(request->generator, i)); i++)
        result->new_tokens += answer->token_count;
}
