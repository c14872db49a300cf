/* The remote side: one streamed exchange, and when to try another. */
#include <math.h>

#include "base/memory.h"
#include "base/options.h"
#include "base/os/machine.h"
#include "service/events.h"
#include "service/remote_body.h"
#include "system.h"
#include "words.h"

enum {
    MOST_TRIES = 3,
    MOST_IDLE_BYTES = 4 << 20, /* that add nothing to an answer: this bounds a line and an event too */
    MOST_IDLE_TIMEOUTS = 10,   /* for which keep-alive comments may stand in for an answer */
    MOST_REFUSAL_BYTES = 64 << 10,
    MOST_COMPLAINT_BYTES = 400
};

/* How long to wait for the end of a body after its last event, which keeps the connection for the next request. */
static const double closing_seconds = 0.05;

typedef struct exchange {
    hearth_request *request;
    hx_endpoint *endpoint;
    hx_events events;
    hx_buffer refusal; /* the body of any status but 200 */
    double start, last_progress;
    size_t idle_bytes;
    bool has_progress, is_over, timed_out;
    bool sent_newer_name; /* of max_tokens */
    bool deserves_retry;
} exchange;

/* ---- Failures ---- */

static void keep_complaint(exchange *x, const char *text) {
    hx_buffer *kept = &x->request->complaint;
    const char *key = x->endpoint->key;
    hx_buffer_cut(kept, 0);
    for (hx_string rest = hx_string_of(text ? text : ""); rest.size && kept->size < MOST_COMPLAINT_BYTES;) {
        if (key && hx_string_starts_with(rest, key)) {
            hx_buffer_append_text(kept, "[key]");
            rest = hx_net_skip(rest, hx_string_of(key).size);
        } else {
            hx_buffer_append_byte(kept, rest.data[0]);
            rest = hx_net_skip(rest, 1);
        }
    }
}

static bool mentions(const char *text, const char *word) {
    return text && hx_string_find(hx_string_of(text), hx_string_of(word)) != SIZE_MAX;
}

/* Of {"error": {"message"}}, or of the two flatter shapes that other servers use. */
static const char *message_in(const hx_json *body) {
    const hx_json *error = hx_json_get(body, "error");
    return hx_json_text(hx_json_is(error, HX_JSON_STRING) ? error : hx_json_get(error ? error : body, "message"));
}

static hearth_error *explain_status(long status, const hx_json *body, const char *host) {
    const char *code = hx_json_text(hx_json_get(hx_json_get(body, "error"), "code"));
    if (status == 401 || status == 403)
        return hx_error(HEARTH_NETWORK, "%s refuses the key (HTTP %ld); check HEARTH_REMOTE_KEY", host, status);
    if (status == 404 || status == 405)
        return hx_error(HEARTH_NETWORK,
                        "%s knows no such route or model (HTTP %ld); check the model's name and the "
                        "address, which often ends in /v1",
                        host, status);
    if (status == 413 || (status == 400 && mentions(code, "context")))
        return hx_error(HEARTH_CONTEXT_EXCEEDED, "the prompt is too long for %s (HTTP %ld); shorten it", host, status);
    if (status == 400 || status == 422)
        return hx_error(HEARTH_INVALID_INPUT, "%s refuses the request (HTTP %ld)", host, status);
    if (status / 100 == 3)
        return hx_error(HEARTH_NETWORK,
                        "%s redirects (HTTP %ld), and a prompt goes only where it was told to; give "
                        "the final address",
                        host, status);
    return hx_error(HEARTH_NETWORK, "%s %s (HTTP %ld); try again later", host,
                    status == 429 ? "limits the rate of requests" : "is failing", status);
}

static hearth_error *take_refusal(exchange *x, const hx_http *http, long status) {
    double wait;
    bool is_busy = status == 429 || status >= 500, names_wait = is_busy && hx_http_retry_after(http, &wait);
    if (names_wait || status == 429) {
        hx_endpoint_hold(x->endpoint, names_wait ? wait : 1);
        x->deserves_retry = x->request->is_last_side;
    }
    hx_arena arena = {0};
    const hx_json *body = NULL;
    if (!hx_error_ignore(hx_json_parse(&arena, hx_buffer_text(&x->refusal), x->refusal.size, &body)))
        body = NULL;
    /* Those would show part of the key. */
    if (status != 401 && status != 403)
        keep_complaint(x, message_in(body));
    if (status == 400 && mentions(message_in(body), "max_completion_tokens") && !x->sent_newer_name) {
        x->endpoint->refuses_max_tokens = true;
        x->deserves_retry = true;
    }
    hearth_error *error = explain_status(status, body, hx_http_host(http));
    hx_arena_free(&arena);
    return error;
}

/* ---- The stream ---- */

static void note_progress(exchange *x) {
    hearth_result *result = &x->request->remote.result;
    double elapsed = hx_seconds() - x->start;
    if (!x->has_progress)
        result->prompt_seconds = elapsed;
    result->decode_seconds = elapsed - result->prompt_seconds;
    x->has_progress = true;
    x->idle_bytes = 0;
    hx_request_begin(x->request);
}

static hearth_error *take_choice(exchange *x, const hx_json *choice) {
    hx_remote_answers *answers = &x->request->remote;
    size_t held = answers->held, changed;
    HX_TRY(hx_remote_answers_add(answers, choice, &changed));
    if (answers->held == held)
        return NULL;
    note_progress(x);
    if (changed != SIZE_MAX)
        hx_request_show(x->request, changed, hx_remote_answers_at(answers, changed));
    x->last_progress = hx_seconds();
    return NULL;
}

static hearth_error *take_chunk(exchange *x, hx_arena *arena, hx_string data) {
    const hx_json *chunk;
    if (!hx_error_ignore(hx_json_parse(arena, data.data, data.size, &chunk)) || chunk->kind != HX_JSON_OBJECT)
        return hx_error(HEARTH_NETWORK, "the remote sent an event that is no JSON object; check that it speaks "
                                        "OpenAI's API");
    if (hx_json_get(chunk, "error")) {
        keep_complaint(x, message_in(chunk));
        return hx_error(HEARTH_NETWORK, "the remote failed while answering");
    }
    hx_remote_answers_count(&x->request->remote, hx_json_get(chunk, "usage"));
    const hx_json *choices = hx_json_get(chunk, "choices");
    for (size_t i = 0; hx_json_is(choices, HX_JSON_ARRAY) && i < choices->count && !x->request->is_ended; i++)
        HX_TRY(take_choice(x, &choices->items[i]));
    return NULL;
}

static hearth_error *take_event(exchange *x, hx_string data) {
    if (hx_string_is(hx_string_trim(data), "[DONE]")) {
        x->is_over = true;
        x->last_progress = hx_seconds();
        return NULL;
    }
    hx_arena arena = {0};
    hearth_error *error = take_chunk(x, &arena, data);
    hx_arena_free(&arena);
    return error;
}

static hearth_error *check_going_on(const exchange *x) {
    HX_TRY(hx_check_cancelled(&x->request->cancelled));
    if (x->request->is_ended || (x->is_over && hx_seconds() - x->last_progress > closing_seconds))
        return hx_error(HEARTH_NETWORK, "the remote's stream was left before its end");
    return NULL;
}

static hearth_error *tick(void *user) {
    exchange *x = user;
    x->timed_out = hx_seconds() - x->last_progress > MOST_IDLE_TIMEOUTS * x->endpoint->timeout;
    if (x->timed_out)
        return hx_error(HEARTH_NETWORK, "the remote keeps the connection open but does not answer; try again later");
    return check_going_on(x);
}

static hearth_error *receive(long status, hx_string input, void *user) {
    exchange *x = user;
    if (status != 200) {
        hx_buffer_append(&x->refusal, input.data, input.size);
        return x->refusal.size > MOST_REFUSAL_BYTES ? hx_error(HEARTH_NETWORK, "the remote's refusal is too long")
                                                    : NULL;
    }
    if (x->request->is_last_side)
        hx_request_begin(x->request);
    x->idle_bytes += input.size;
    if (x->idle_bytes > MOST_IDLE_BYTES)
        return hx_error(HEARTH_NETWORK,
                        "the remote sent over %d MiB with no piece of an answer; check that it speaks "
                        "OpenAI's API",
                        MOST_IDLE_BYTES >> 20);
    while (input.size && !x->is_over) {
        hx_string data;
        HX_TRY(check_going_on(x));
        HX_TRY(hx_events_next(&x->events, &input, &data));
        if (data.size)
            HX_TRY(take_event(x, data));
    }
    return NULL;
}

static hearth_error *explain_early_end(const exchange *x) {
    const hx_remote_answers *answers = &x->request->remote;
    if (!x->has_progress)
        return hx_error(HEARTH_NETWORK, "the remote's reply holds no streamed answer; check that its address is the "
                                        "base of an OpenAI-compatible API");
    if (x->is_over && answers->finished)
        return hx_error(HEARTH_NETWORK, "the remote gave %zu of the %zu answers of `num_return_sequences`; ask for one",
                        answers->finished, answers->count);
    return hx_error(HEARTH_NETWORK, "the remote's stream ended before its answer did; try again");
}

/* Takes the transfer's error over. Once the answers are whole, nothing that follows can spoil them. */
static hearth_error *conclude(exchange *x, const hx_http *http, const hx_http_result *result, hearth_error *error) {
    hearth_request *request = x->request;
    bool is_whole = request->is_ended || request->remote.finished == request->remote.count;
    bool is_refused = result->status >= 200 && result->status != 200;
    if (!is_whole && (result->timed_out || x->timed_out))
        hx_endpoint_note_stall(x->endpoint);
    if (error && ((!is_whole && !is_refused) || hearth_error_status(error) == HEARTH_CANCELLED))
        return error;
    hearth_error_free(error);
    return is_whole ? NULL : is_refused ? take_refusal(x, http, result->status) : explain_early_end(x);
}

/* ---- Tries ---- */

/* Only the last side waits, and for no longer than it would for a silent remote. */
static hearth_error *wait_out_hold(hearth_request *request) {
    hx_endpoint *endpoint = request->service->endpoint;
    double deadline = hx_seconds() + (request->is_last_side ? endpoint->timeout : 0);
    for (double left; (left = hx_endpoint_hold_left(endpoint)) > 0;) {
        if (hx_seconds() + left > deadline)
            return hx_error(HEARTH_NETWORK, "the remote has asked for no requests for another %ld s; try again then",
                            (long)ceil(left));
        HX_TRY(hx_check_cancelled(&request->cancelled));
        hx_net_sleep(fmin(left, HX_SERVICE_TICK_SECONDS));
    }
    return NULL;
}

static hearth_error *post(exchange *x, const hx_prompt *prompt, const hx_buffer *body) {
    HX_TRY(wait_out_hold(x->request));
    HX_TRY(hx_remote_answers_start(&x->request->remote, x->request->options));
    hx_buffer_cut(&x->request->complaint, 0);
    hx_http *http;
    HX_TRY(hx_endpoint_take(x->endpoint, &http));
    const char *url = prompt->kind == HX_PROMPT_CHAT ? x->endpoint->chat_url : x->endpoint->text_url;
    hx_http_result result;
    x->start = x->last_progress = hx_seconds();
    hearth_error *error = hx_http_send(http, &(hx_http_post){url, {body->data, body->size}, receive, tick, x}, &result);
    error = conclude(x, http, &result, error);
    hx_endpoint_give_back(x->endpoint, http);
    return error;
}

static hearth_error *try_once(hearth_request *request, const hx_prompt *prompt, bool *deserves_retry) {
    exchange x = {.request = request, .endpoint = request->service->endpoint};
    x.sent_newer_name = x.endpoint->refuses_max_tokens;
    hx_json_writer body = {0};
    hearth_error *error = hx_remote_body_write(x.endpoint, prompt, request->options, &body);
    if (!error)
        error = post(&x, prompt, &body.buffer);
    *deserves_retry = x.deserves_retry;
    hx_buffer_free(&body.buffer);
    hx_buffer_free(&x.refusal);
    hx_events_free(&x.events);
    return error;
}

hearth_error *hx_remote_answer(hearth_request *request, const hx_prompt *prompt) {
    bool deserves_retry = true;
    hearth_error *error = NULL;
    for (int tries = 0; tries < MOST_TRIES && deserves_retry; tries++) {
        hearth_error_free(error);
        error = try_once(request, prompt, &deserves_retry);
    }
    HX_TRY(error);
    const hearth_answer *first = hx_remote_answers_at(&request->remote, 0);
    if (first->logprobs_per_token && first->text.size && !first->token_count)
        hx_notice(request->options, "the remote was asked for `logprobs`, but gave none");
    return NULL;
}
