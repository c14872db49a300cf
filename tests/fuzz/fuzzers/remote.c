/* The file "reply" is what a remote sends, with the status in "status", to a request with the options in "options". The
 * request is the chat in "chat", or else a text. With the file "name", that model is taken from the hub of mock_hub.h
 * instead. Nothing is sent anywhere. */
#include <stdlib.h>

#include "base/os/file.h"
#include "fuzzer.h"
#include "hearth_net.h"
#include "http.h"
#include "hub/ollama.h"
#include "mock_hub.h"
#include "sketch.h"
#include "wrap.h"

static const fuzz_input *current;

/* ---- The text service ---- */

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

static void check_tokens(const hearth_request *request, const hearth_answer *answer) {
    hx_string piece;
    for (size_t i = 0; i < answer->token_count; i++)
        CHECK(succeeds(hearth_request_piece(request, answer->tokens[i], &piece.data, &piece.size)));
    for (size_t i = 0; i < answer->token_count * answer->logprobs_per_token; i++)
        succeeds(hearth_request_piece(request, answer->logprobs[i].token, &piece.data, &piece.size));
}

static bool check_answer(size_t index, const hearth_answer *answer, void *request) {
    (void)index;
    CHECK(hx_is_utf8((hx_string){answer->text.data, answer->text.size}));
    CHECK(hx_is_utf8((hx_string){answer->reasoning.data, answer->reasoning.size}));
    for (size_t i = 0; i < answer->tool_call_count; i++) {
        const hearth_tool_call *call = &answer->tool_calls[i];
        CHECK(hx_is_utf8(hx_string_of(call->id)) && hx_is_utf8(hx_string_of(call->name)));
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

/* ---- The hub ---- */

static void check_notice(const char *message, void *user) {
    (void)user;
    CHECK(hx_is_utf8(hx_string_of(message)));
}

static bool check_model(const hearth_hub_model *model, void *user) {
    (void)user;
    hx_string path = hx_string_of(model->path);
    CHECK(hx_is_utf8(hx_string_of(model->name)) && hx_path_kind_of(model->path) != HX_PATH_MISSING);
    CHECK(hx_string_starts_with(path, input_path(current, "hub/models--")));
    CHECK(hx_string_find(path, hx_string_of("/../")) == SIZE_MAX);
    return true;
}

/* The model's exact name, or NULL. */
static const char *resolve(const char *name, uint32_t flags, const hearth_hub_settings *settings) {
    hearth_hub_model *model;
    if (!succeeds(hearth_hub_resolve(name, flags, settings, &model)))
        return NULL;
    check_model(model, NULL);
    name = hx_arena_format(current->arena, "%s", model->name);
    hearth_free(model);
    return name;
}

static bool inspect(const char *name, const hearth_hub_settings *settings) {
    char *description;
    if (!succeeds(hearth_hub_inspect(name, settings, NULL, "json", &description)))
        return false;
    CHECK(parsed(current, hx_string_of(description)));
    hearth_free(description);
    return true;
}

/* The file "inspect" asks for the headers, and "tokenizer" for that alone. */
static bool use_hub(const fuzz_input *input) {
    const char *name = input_text(input, "name");
    if (hx_path_kind_of(name) != HX_PATH_MISSING || hx_is_ollama_name(name))
        return false;
    CHECK(!unsetenv("HF_HUB_OFFLINE") && !unsetenv("TRANSFORMERS_OFFLINE"));
    CHECK(!setenv("OLLAMA_MODELS", input_path(input, "ollama"), 1));
    hearth_hub_settings settings = {sizeof settings, input_path(input, "hub"), MOCK_HUB, "token",
                                    .on_notice = check_notice};
    if (input_has(input, "inspect"))
        return inspect(name, &settings);
    uint32_t flags = input_has(input, "tokenizer") ? HEARTH_HUB_TOKENIZER_ONLY : 0;
    const char *exact = resolve(name, flags, &settings);
    if (exact)
        exact = resolve(name, flags | HEARTH_HUB_UPDATE, &settings);
    CHECK(succeeds(hearth_hub_list(&settings, check_model, NULL)));
    bool is_sound = exact && resolve(exact, flags | HEARTH_HUB_NO_DOWNLOAD, &settings);
    return succeeds(hearth_hub_remove(exact ? exact : name, &settings, NULL)) && is_sound;
}

/* A seed that is meant to fail has the file "status". */
static bool run(const fuzz_input *input) {
    current = input;
    mock_hub_start(input);
    if (input_has(input, "name"))
        return use_hub(input) || input_has(input, "status");
    hearth_options *options;
    CHECK(succeeds(hearth_options_create(&options)));
    succeeds(hearth_options_set_json(options, input_text(input, "options")));
    bool is_sound = ask(input, options) || input_has(input, "status");
    hearth_options_free(options);
    return is_sound;
}

const fuzzer remote_fuzzer = {"remote", run, 200, NULL};
