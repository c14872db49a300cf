/* The objects that /api/chat and /api/generate send. */
#include <string.h>

#include "base/memory.h"
#include "base/os/machine.h"
#include "server/logprobs.h"
#include "server/ollama/call.h"
#include "server/system.h"

/* How much of each part of an answer there is. */
typedef struct extent {
    size_t text, reasoning, calls, logprobs;
} extent;

typedef struct reply {
    const hx_ollama_call *call;
    extent sent;
} reply;

void hx_ollama_put_time(hx_json_writer *out, const char *key, int64_t nanoseconds) {
    hx_json_put_text(out, key, hx_format_utc(nanoseconds).text);
}

void hx_ollama_put_duration(hx_json_writer *out, const char *key, double seconds) {
    hx_json_put_int(out, key, (int64_t)(seconds * 1e9));
}

static hx_string rest_of(hearth_string text, size_t sent) {
    return text.size > sent ? (hx_string){text.data + sent, text.size - sent} : (hx_string){"", 0};
}

static hearth_error *put_calls(hx_exchange *exchange, const hearth_answer *answer, size_t first) {
    hx_json_writer *out = &exchange->json;
    hx_json_begin_array(out, "tool_calls");
    for (size_t i = first; i < answer->tool_call_count; i++) {
        const hearth_tool_call *call = &answer->tool_calls[i];
        const hx_json *arguments;
        HX_TRY(hx_json_parse(&exchange->arena, call->arguments, strlen(call->arguments), &arguments));
        hx_json_begin_object(out, NULL);
        hx_json_put_text(out, "id", call->id);
        hx_json_begin_object(out, "function");
        hx_json_put_uint(out, "index", i);
        hx_json_put_text(out, "name", call->name);
        hx_json_put_tree(out, "arguments", arguments);
        hx_json_end_object(out);
        hx_json_end_object(out);
    }
    hx_json_end_array(out);
    return NULL;
}

/* Opens the object, with what the answer has beyond `sent`. */
static hearth_error *begin_object(const hx_ollama_call *call, const hearth_answer *answer, extent sent) {
    hx_exchange *exchange = call->body.exchange;
    hx_json_writer *out = &exchange->json;
    hx_json_begin_object(out, NULL);
    hx_json_put_text(out, "model", call->model->id);
    hx_ollama_put_time(out, "created_at", hx_wall_clock_ns());
    if (call->is_chat) {
        hx_json_begin_object(out, "message");
        hx_json_put_text(out, "role", "assistant");
    }
    hx_json_put_string(out, call->is_chat ? "content" : "response", rest_of(answer->text, sent.text));
    if (answer->reasoning.size > sent.reasoning)
        hx_json_put_string(out, "thinking", rest_of(answer->reasoning, sent.reasoning));
    if (answer->tool_call_count > sent.calls)
        HX_TRY(put_calls(exchange, answer, sent.calls));
    if (call->is_chat)
        hx_json_end_object(out);
    return NULL;
}

/* Every token has its row, those of the thinking too. */
static hearth_error *put_logprobs(hx_json_writer *out, const hx_answers *answers, size_t first, size_t end) {
    size_t *rows = hx_alloc(end - first, sizeof *rows);
    if (!rows)
        return hx_no_memory();
    for (size_t i = first; i < end; i++)
        rows[i - first] = i;
    hx_logprob_put_rows(out, "logprobs", answers, answers->items[0], rows, 0, end - first);
    hx_free(rows);
    return NULL;
}

static void put_context(hx_json_writer *out, const hx_ollama_call *call, const hearth_answer *answer) {
    hx_json_begin_array(out, "context");
    for (size_t i = 0; i < call->prompt_count; i++)
        hx_json_put_int(out, NULL, call->prompt_tokens[i]);
    for (size_t i = 0; i < answer->token_count; i++)
        hx_json_put_int(out, NULL, answer->tokens[i]);
    hx_json_end_array(out);
}

static void put_ending(hx_json_writer *out, const hx_ollama_call *call, const hx_answers *answers) {
    const hearth_answer *answer = answers->items[0];
    hx_json_put_text(out, "done_reason", strcmp(answer->finish_reason, "length") == 0 ? "length" : "stop");
    if (call->prompt_tokens && strcmp(answers->source, "local") == 0)
        put_context(out, call, answer);
    hx_ollama_put_duration(out, "total_duration", hx_seconds() - call->start);
    hx_ollama_put_duration(out, "load_duration", answers->wait_seconds);
    hx_json_put_uint(out, "prompt_eval_count", answers->result.prompt_tokens);
    hx_ollama_put_duration(out, "prompt_eval_duration", answers->result.prompt_seconds);
    hx_json_put_uint(out, "eval_count", answers->result.new_tokens);
    hx_ollama_put_duration(out, "eval_duration", answers->result.decode_seconds);
}

/* Writes what is new. A whole reply is an object in which everything is. */
static hearth_error *put_news(reply *self, const hx_answers *answers, extent now, bool is_last) {
    hx_json_writer *out = &self->call->body.exchange->json;
    HX_TRY(begin_object(self->call, answers->items[0], self->sent));
    if (now.logprobs > self->sent.logprobs)
        HX_TRY(put_logprobs(out, answers, self->sent.logprobs, now.logprobs));
    hx_json_put_bool(out, "done", is_last);
    if (is_last)
        put_ending(out, self->call, answers);
    hx_json_end_object(out);
    self->sent = now;
    return NULL;
}

static hearth_error *on_answers(hx_exchange *exchange, const hx_answers *answers, void *user) {
    reply *self = user;
    if (!answers->count)
        return NULL;
    const hearth_answer *answer = answers->items[0];
    extent now = {answer->text.size, answer->reasoning.size, answer->tool_call_count,
                  answer->logprobs_per_token ? answer->token_count : 0};
    if (self->call->streams && memcmp(&now, &self->sent, sizeof now) != 0) {
        HX_TRY(put_news(self, answers, now, false));
        HX_TRY(hx_exchange_send_json(exchange, NULL));
    }
    if (!answers->is_done)
        return NULL;
    HX_TRY(put_news(self, answers, now, true));
    return self->call->streams ? hx_exchange_send_json(exchange, NULL) : hx_exchange_reply_json(exchange);
}

hearth_error *hx_ollama_answer(const hx_ollama_call *call, hx_ask ask) {
    reply self = {.call = call};
    ask.model = call->model;
    ask.on_answers = on_answers;
    ask.user = &self;
    if (call->streams)
        hx_exchange_stream(call->body.exchange);
    return hx_generate(call->body.exchange, &ask);
}

/* Such as 0, "0" or "0m0s". */
static bool is_no_time(const hx_json *duration) {
    double seconds = 1;
    const char *text = hx_json_text(duration);
    hx_json_double(duration, &seconds);
    return text ? strchr(text, '0') && !strpbrk(text, "123456789") : seconds == 0;
}

hearth_error *hx_ollama_load(hx_exchange *exchange, bool is_chat) {
    hx_ollama_call call = {hx_field_body(exchange), .is_chat = is_chat};
    const char *name = hx_json_text(hx_json_get(exchange->body, "model"));
    bool unloads = is_no_time(hx_json_get(exchange->body, "keep_alive"));
    hearth_model *loaded;
    /* This is how an embedding model is unloaded too. */
    if (!name || !(call.model = hx_model_named(exchange, name)))
        HX_TRY(hx_model_choose(exchange, HX_JOB_GENERATE, &call.model));
    if (call.model->path && unloads)
        hx_model_unload(exchange, call.model);
    else if (call.model->path)
        HX_TRY(hx_model_borrow(exchange, call.model, &loaded));
    HX_TRY(begin_object(&call, &(hearth_answer){0}, (extent){0}));
    hx_json_put_bool(&exchange->json, "done", true);
    hx_json_put_text(&exchange->json, "done_reason", unloads ? "unload" : "load");
    hx_json_end_object(&exchange->json);
    return hx_exchange_reply_json(exchange);
}
