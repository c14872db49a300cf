#include "service/request.h"

#include "base/arguments.h"
#include "base/memory.h"
#include "base/options.h"
#include "base/sized.h"
#include "service/endpoint.h"

static const char *const side_names[] = {[HX_SIDE_LOCAL] = "local", [HX_SIDE_REMOTE] = "remote"};

static hearth_error *fill(hearth_request *request, const hearth_request_settings *settings) {
    HX_TRY(HX_READ_SETTINGS(hearth_request_settings, user, settings, &request->settings));
    HX_TRY(hx_options_copy(request->service->options, &request->options));
    return hx_options_overlay(request->options, request->settings.options);
}

hearth_error *hearth_request_create(hearth_service *service, const hearth_request_settings *settings,
                                    hearth_request **request) {
    HX_OUTPUT(request);
    HX_REQUIRE(service);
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
    hx_local_release(request);
    hx_remote_answers_free(&request->remote);
    hx_buffer_free(&request->complaint);
    hearth_options_free(request->options);
    hearth_service_free(request->service);
    hx_free(request);
}

void hearth_request_cancel(hearth_request *request) {
    if (!request)
        return;
    request->cancelled = true;
    request->cancellers++;
    hearth_generator *generator = request->generator;
    if (generator)
        hearth_generator_cancel(generator);
    request->cancellers--;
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

static hearth_error *ask(hearth_request *request, hx_side side, bool is_last, const hx_prompt *prompt) {
    request->side = side;
    request->is_last_side = is_last;
    HX_TRY(hx_check_cancelled(&request->cancelled));
    if (side == HX_SIDE_LOCAL)
        return hx_local_answer(request, prompt);
    hearth_model *lent = request->settings.get_model ? request->model : NULL;
    hx_local_release(request);
    if (lent && request->settings.return_model)
        request->settings.return_model(lent, request->settings.user);
    return hx_remote_answer(request, prompt);
}

/* A mistake that the local model finds in the request is no reason to send away a prompt meant to stay. */
static bool may_fall_back(const hearth_request *request, const hearth_error *error) {
    hearth_status status = hearth_error_status(error);
    bool is_mistake =
        request->service->route->first == HX_SIDE_LOCAL && request->model && status == HEARTH_INVALID_INPUT;
    return !request->has_begun && !request->cancelled && status != HEARTH_CANCELLED && !is_mistake;
}

static hearth_error *with_complaint(hearth_request *request, hearth_error *error) {
    if (!error || !request->complaint.size || request->side != HX_SIDE_REMOTE)
        return error;
    hearth_error *fuller =
        hx_error(hearth_error_status(error), "%s; it says: %s", hearth_error_message(error), request->complaint.data);
    hearth_error_free(error);
    return fuller;
}

/* Takes the first side's failure over. */
static hearth_error *fall_back(hearth_request *request, hearth_error *failure, const hx_prompt *prompt) {
    static const char *const titles[] = {[HX_SIDE_LOCAL] = "the local model", [HX_SIDE_REMOTE] = "the remote"};
    hx_side first = request->side, second = first == HX_SIDE_LOCAL ? HX_SIDE_REMOTE : HX_SIDE_LOCAL;
    hx_notice(request->options, "turning to %s, since %s cannot answer: %s", titles[second], titles[first],
              hearth_error_message(failure));
    failure = with_complaint(request, failure);
    hearth_error *error = with_complaint(request, ask(request, second, true, prompt));
    if (hearth_error_status(error) != HEARTH_CANCELLED)
        error = hx_error_context(error, "%s failed (%s), and so did %s", titles[first], hearth_error_message(failure),
                                 titles[second]);
    hearth_error_free(failure);
    return error;
}

static hearth_error *answer(hearth_request *request, const hx_prompt *prompt) {
    HX_REQUIRE(request);
    const hx_route *route = request->service->route;
    request->has_begun = request->is_ended = false;
    hx_buffer_cut(&request->complaint, 0);
    bool has_two = route->has_fallback;
    hx_side first = has_two && hx_endpoint_is_stalling(request->service->endpoint) ? HX_SIDE_LOCAL : route->first;
    hearth_error *error = ask(request, first, !has_two, prompt);
    return error && has_two && may_fall_back(request, error) ? fall_back(request, error, prompt)
                                                             : with_complaint(request, error);
}

hearth_error *hearth_request_chat(hearth_request *request, const char *chat) {
    HX_REQUIRE(chat);
    return answer(request, &(hx_prompt){HX_PROMPT_CHAT, .text = hx_string_of(chat)});
}

hearth_error *hearth_request_complete(hearth_request *request, const char *text, size_t size) {
    HX_REQUIRE_ARRAY(text, size);
    return answer(request, &(hx_prompt){HX_PROMPT_TEXT, .text = {text ? text : "", size}});
}

hearth_error *hearth_request_complete_tokens(hearth_request *request, const int32_t *tokens, size_t count) {
    HX_REQUIRE_ARRAY(tokens, count);
    return answer(request, &(hx_prompt){HX_PROMPT_TOKENS, .tokens = tokens, .token_count = count});
}

const char *hearth_request_source(const hearth_request *request) {
    return request && request->has_begun ? side_names[request->side] : NULL;
}

const hearth_answer *hearth_request_answer(const hearth_request *request, size_t index) {
    if (!request || !request->has_begun)
        return NULL;
    return request->side == HX_SIDE_LOCAL ? hearth_generator_answer(request->generator, index)
                                          : hx_remote_answers_at(&request->remote, index);
}

hearth_error *hearth_request_piece(const hearth_request *request, int32_t token, const char **bytes, size_t *size) {
    HX_CLEAR(size);
    HX_OUTPUT(bytes);
    HX_REQUIRE(request);
    if (request->has_begun && request->side == HX_SIDE_REMOTE)
        return hx_remote_answers_piece(&request->remote, token, bytes, size);
    if (!request->has_begun || !request->tokenizer)
        return hx_error(HEARTH_INVALID_INPUT, "there is no answer with a tokenizer to look the token up in");
    return hearth_tokenizer_piece(request->tokenizer, token, bytes, size);
}

void hearth_request_result(const hearth_request *request, hearth_result *result) {
    if (!result)
        return;
    hearth_result known = {.size = sizeof known};
    bool has_begun = request && request->has_begun;
    if (has_begun && request->side == HX_SIDE_LOCAL)
        hx_local_result(request, &known);
    else if (has_begun)
        known = request->remote.result;
    hx_give_result(known, result);
}
