#include "service/request.h"

#include <string.h>

#include "base/memory.h"
#include "base/options.h"

static const char *const side_names[] = {[HX_SIDE_LOCAL] = "local", [HX_SIDE_REMOTE] = "remote"};

static hearth_error *fill(hearth_request *request, const hearth_request_settings *settings) {
    if (settings && settings->size < sizeof *settings)
        return hx_error(HEARTH_INVALID_INPUT, "set the settings' size to sizeof(hearth_request_settings)");
    if (settings)
        request->settings = *settings;
    HX_TRY(hx_options_copy(request->service->options, &request->options));
    return hx_options_overlay(request->options, request->settings.options);
}

hearth_error *hearth_request_create(hearth_service *service, const hearth_request_settings *settings,
                                    hearth_request **request) {
    *request = NULL;
    hearth_request *created = hx_alloc(1, sizeof *created);
    if (!created)
        return hx_no_memory();
    created->service = hx_service_retain(service);
    hearth_error *error = fill(created, settings);
    if (error)
        hearth_request_free(created);
    else
        *request = created;
    return error;
}

void hearth_request_free(hearth_request *request) {
    if (!request)
        return;
    hearth_generator_free(request->generator);
    hearth_tokenizer_free(request->tokenizer);
    hearth_options_free(request->options);
    hearth_service_free(request->service);
    hx_free(request);
}

void hearth_request_cancel(hearth_request *request) {
    request->cancelled = true;
    hearth_generator *generator = request->generator;
    if (generator)
        hearth_generator_cancel(generator);
}

void hx_request_begin(hearth_request *request) {
    if (request->has_begun)
        return;
    request->has_begun = true;
    if (request->settings.on_source)
        request->settings.on_source(side_names[request->side], request->settings.user);
}

void hx_request_show(hearth_request *request, size_t index, const hearth_answer *answer) {
    hx_request_begin(request);
    if (!request->is_ended && request->settings.on_answer)
        request->is_ended = !request->settings.on_answer(index, answer, request->settings.user);
}

static hearth_error *answer(hearth_request *request, const hx_prompt *prompt) {
    request->has_begun = request->is_ended = false;
    request->side = HX_SIDE_LOCAL;
    request->is_last_side = true;
    HX_TRY(hx_check_cancelled(&request->cancelled));
    if (request->service->route->count > 1 || request->service->route->sides[0] != HX_SIDE_LOCAL)
        return hx_error(HEARTH_UNSUPPORTED, "only the local route is available");
    return hx_local_answer(request, prompt);
}

hearth_error *hearth_request_chat(hearth_request *request, const char *chat) {
    return answer(request, &(hx_prompt){HX_PROMPT_CHAT, .text = hx_string_of(chat ? chat : "")});
}

hearth_error *hearth_request_complete(hearth_request *request, const char *text, size_t size) {
    return answer(request, &(hx_prompt){HX_PROMPT_TEXT, .text = {text, size}});
}

hearth_error *hearth_request_complete_tokens(hearth_request *request, const int32_t *tokens, size_t count) {
    return answer(request, &(hx_prompt){HX_PROMPT_TOKENS, .tokens = tokens, .token_count = count});
}

const char *hearth_request_source(const hearth_request *request) {
    return request->has_begun ? side_names[request->side] : NULL;
}

const hearth_answer *hearth_request_answer(const hearth_request *request, size_t index) {
    return request->has_begun ? hearth_generator_answer(request->generator, index) : NULL;
}

hearth_error *hearth_request_piece(const hearth_request *request, int32_t token, const char **bytes, size_t *size) {
    *bytes = NULL;
    if (size)
        *size = 0;
    if (!request->has_begun || !request->tokenizer)
        return hx_error(HEARTH_INVALID_INPUT, "there is no answer with a tokenizer to look the token up in");
    return hearth_tokenizer_piece(request->tokenizer, token, bytes, size);
}

void hearth_request_result(const hearth_request *request, hearth_result *result) {
    hearth_result known = {.size = sizeof known};
    if (request->has_begun)
        hx_local_result(request, &known);
    known.size = result->size;
    memcpy(result, &known, HX_MIN(result->size, sizeof known));
}
