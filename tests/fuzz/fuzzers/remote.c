/* The file "reply" is what a remote sends, with the status in "status", to a request with the options in "options". The
 * request is the chat in "chat", or else a text. Nothing is sent anywhere. */
#include "fuzzer.h"
#include "hearth_net.h"
#include "http.h"
#include "sketch.h"
#include "wrap.h"

static const fuzz_input *current;

WRAP(hearth_error *, hx_http_send, (hx_http * http, const hx_http_post *post, hx_http_result *result)) {
    (void)http;
    CHECK(parsed(current, post->body));
    int64_t status = sketch_int(input_bytes(current, "status"));
    *result = (hx_http_result){.status = status >= 200 && status < 1000 ? (long)status : 200, .from_home = true};
    hx_string reply = input_bytes(current, "reply");
    for (size_t at = 0, size; at < reply.size; at += size) {
        size = HX_MIN(1 + at * 7 % 61, reply.size - at);
        HX_TRY(post->receive(result->status, (hx_string){reply.data + at, size}, post->user));
    }
    return NULL;
}

WRAP(hearth_error *, hx_http_get, (hx_http * http, const char *url, hx_http_sink *sink, hx_http_result *result)) {
    (void)http, (void)url, (void)sink;
    *result = (hx_http_result){0};
    return hx_error(HEARTH_NETWORK, "a fuzzer has no network");
}

static void check_tokens(const hearth_request *request, const hearth_answer *answer) {
    hx_string piece;
    for (size_t i = 0; i < answer->token_count; i++)
        CHECK(succeeds(hearth_request_piece(request, answer->tokens[i], &piece.data, &piece.size)));
    for (size_t i = 0; i < answer->token_count * answer->logprobs_per_token; i++)
        succeeds(hearth_request_piece(request, answer->logprobs[i].token, &piece.data, &piece.size));
}

static bool check_answer(size_t index, const hearth_answer *answer, void *request) {
    (void)index;
    CHECK(is_utf8((hx_string){answer->text.data, answer->text.size}));
    CHECK(is_utf8((hx_string){answer->reasoning.data, answer->reasoning.size}));
    for (size_t i = 0; i < answer->tool_call_count; i++) {
        const hearth_tool_call *call = &answer->tool_calls[i];
        CHECK(is_utf8(hx_string_of(call->id)) && is_utf8(hx_string_of(call->name)));
        CHECK(hx_json_is(parsed(current, hx_string_of(call->arguments)), HX_JSON_OBJECT));
    }
    check_tokens(*(hearth_request **)request, answer);
    return true;
}

static bool ask(const fuzz_input *input, const hearth_options *options) {
    hearth_service_settings remote = {sizeof remote,
                                      "remote",
                                      .remote = "http://remote.invalid/v1",
                                      .remote_model = "m",
                                      .remote_key = "key",
                                      .remote_timeout = 0.001};
    hearth_service *service;
    hearth_request *request;
    hearth_request_settings settings = {sizeof settings, options, .on_answer = check_answer, .user = &request};
    CHECK(succeeds(hearth_service_create(&remote, &service)));
    bool is_sound = succeeds(hearth_request_create(service, &settings, &request)) &&
                    succeeds(input_has(input, "chat") ? hearth_request_chat(request, input_text(input, "chat"))
                                                      : hearth_request_complete(request, "a", 1));
    for (size_t i = 0; request && hearth_request_answer(request, i); i++)
        check_answer(i, hearth_request_answer(request, i), &request);
    hearth_request_free(request);
    hearth_service_free(service);
    return is_sound;
}

static bool run(const fuzz_input *input) {
    hearth_options *options;
    current = input;
    CHECK(succeeds(hearth_options_create(&options)));
    succeeds(hearth_options_set_json(options, input_text(input, "options")));
    bool is_sound = ask(input, options) || input_has(input, "status");
    hearth_options_free(options);
    return is_sound;
}

const fuzzer remote_fuzzer = {"remote", run, 200, NULL};
