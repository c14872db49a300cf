/* POST /v1/chat/completions */
#include <string.h>

#include "base/memory.h"
#include "server/logprobs.h"
#include "server/openai/envelope.h"
#include "server/openai/options.h"
#include "server/openai/progress.h"
#include "server/openai/requests.h"
#include "server/openai/routes.h"

typedef struct chat {
    hx_chat_request request;
    hx_envelope envelope;
    hx_json_writer *out;
    hx_progress *progress; /* for each distinct answer */
    size_t greeted;        /* the answers whose first chunk has left */
} chat;

typedef struct choice {
    size_t index;
    const hx_answers *answers;
    const hearth_answer *answer;
    const hx_progress *progress;
} choice;

static void put_function(hx_json_writer *out, const char *key, const char *name, const char *arguments) {
    hx_json_begin_object(out, key);
    if (name)
        hx_json_put_text(out, "name", name);
    hx_json_put_text(out, "arguments", arguments);
    hx_json_end_object(out);
}

static void put_call_members(hx_json_writer *out, const hearth_tool_call *call, const char *arguments) {
    hx_json_put_text(out, "id", call->id);
    hx_json_put_text(out, "type", "function");
    put_function(out, "function", call->name, arguments);
}

static void begin_choice(const chat *self, const choice *which, const char *key) {
    hx_json_begin_object(self->out, NULL);
    hx_json_put_uint(self->out, "index", which->index);
    hx_json_begin_object(self->out, key);
}

/* The rows from `first_row` on are written, unless that is SIZE_MAX. */
static void end_choice(const chat *self, const choice *which, size_t first_row, const char *finish_reason) {
    hx_json_writer *out = self->out;
    hx_json_end_object(out);
    if (self->request.wants_logprobs && first_row != SIZE_MAX) {
        hx_json_begin_object(out, "logprobs");
        hx_logprob_put_rows(out, "content", which->answers, which->answer, which->progress->rows, first_row,
                            which->progress->row_count);
        hx_json_put_text(out, "refusal", NULL);
        hx_json_end_object(out);
    } else {
        hx_json_put_text(out, "logprobs", NULL);
    }
    bool is_legacy_call = self->request.uses_functions && finish_reason && strcmp(finish_reason, "tool_calls") == 0;
    hx_json_put_text(out, "finish_reason", is_legacy_call ? "function_call" : finish_reason);
    hx_json_end_object(out);
}

/* ---- Whole ---- */

static void put_calls(const chat *self, const hearth_answer *answer) {
    if (self->request.uses_functions) {
        put_function(self->out, "function_call", answer->tool_calls[0].name, answer->tool_calls[0].arguments);
        return;
    }
    hx_json_begin_array(self->out, "tool_calls");
    for (size_t i = 0; i < answer->tool_call_count; i++) {
        hx_json_begin_object(self->out, NULL);
        put_call_members(self->out, &answer->tool_calls[i], answer->tool_calls[i].arguments);
        hx_json_end_object(self->out);
    }
    hx_json_end_array(self->out);
}

static void put_choice(const chat *self, const choice *which) {
    hx_json_writer *out = self->out;
    const hearth_answer *answer = which->answer;
    begin_choice(self, which, "message");
    hx_json_put_text(out, "role", "assistant");
    if (answer->text.size || !answer->tool_call_count)
        hx_json_put_string(out, "content", (hx_string){answer->text.data, answer->text.size});
    else
        hx_json_put_text(out, "content", NULL);
    hx_json_put_text(out, "refusal", NULL);
    if (answer->reasoning.size)
        hx_json_put_string(out, "reasoning_content", (hx_string){answer->reasoning.data, answer->reasoning.size});
    if (answer->tool_call_count)
        put_calls(self, answer);
    end_choice(self, which, 0, answer->finish_reason);
}

/* ---- Streamed ---- */

static void begin_delta(const chat *self, const choice *which) {
    hx_envelope_open(&self->envelope);
    begin_choice(self, which, "delta");
}

static hearth_error *send_delta(const chat *self, const choice *which, size_t first_row, const char *finish_reason) {
    end_choice(self, which, first_row, finish_reason);
    return hx_envelope_send_chunk(&self->envelope);
}

/* As from OpenAI, a call's first delta names it and has no arguments yet. */
static hearth_error *send_call(const chat *self, const choice *which, size_t index, bool is_first) {
    const hearth_tool_call *call = &which->answer->tool_calls[index];
    begin_delta(self, which);
    if (self->request.uses_functions) {
        put_function(self->out, "function_call", is_first ? call->name : NULL, is_first ? "" : call->arguments);
        return send_delta(self, which, SIZE_MAX, NULL);
    }
    hx_json_begin_array(self->out, "tool_calls");
    hx_json_begin_object(self->out, NULL);
    hx_json_put_uint(self->out, "index", index);
    if (is_first)
        put_call_members(self->out, call, "");
    else
        put_function(self->out, "function", NULL, call->arguments);
    hx_json_end_object(self->out);
    hx_json_end_array(self->out);
    return send_delta(self, which, SIZE_MAX, NULL);
}

static hearth_error *send_role(const chat *self, const choice *which) {
    bool may_call = self->request.uses_functions || hx_json_get(self->envelope.exchange->body, "tools");
    begin_delta(self, which);
    hx_json_put_text(self->out, "role", "assistant");
    hx_json_put_text(self->out, "content", may_call ? NULL : "");
    return send_delta(self, which, SIZE_MAX, NULL);
}

static hearth_error *send_news(const chat *self, const choice *which, const hx_news *news) {
    if (news->reasoning.size) {
        begin_delta(self, which);
        hx_json_put_string(self->out, "reasoning_content", news->reasoning);
        HX_TRY(send_delta(self, which, SIZE_MAX, NULL));
    }
    if (news->text.size || news->first_row < which->progress->row_count) {
        begin_delta(self, which);
        hx_json_put_string(self->out, "content", news->text);
        HX_TRY(send_delta(self, which, news->first_row, NULL));
    }
    for (size_t i = news->first_call; i < which->answer->tool_call_count; i++) {
        HX_TRY(send_call(self, which, i, true));
        HX_TRY(send_call(self, which, i, false));
    }
    if (!news->has_finished)
        return NULL;
    begin_delta(self, which);
    return send_delta(self, which, SIZE_MAX, which->answer->finish_reason);
}

/* ---- Either ---- */

static hearth_error *follow(chat *self, const hx_answers *answers, size_t index) {
    hx_news news;
    choice which = {index, answers, answers->items[index], &self->progress[index]};
    HX_TRY(hx_progress_update(&self->progress[index], answers, which.answer, &news));
    for (; self->envelope.streams && which.index < self->request.choices; which.index += self->request.distinct) {
        HX_TRY(index < self->greeted ? NULL : send_role(self, &which));
        HX_TRY(send_news(self, &which, &news));
    }
    return NULL;
}

static hearth_error *finish(chat *self, const hx_answers *answers, size_t count) {
    hx_envelope *envelope = &self->envelope;
    size_t copies = self->request.distinct == 1 ? self->request.choices : 1;
    envelope->prompt_tokens = answers->result.prompt_tokens;
    envelope->cached_tokens = answers->result.cached_tokens;
    envelope->completion_tokens = answers->result.new_tokens * copies;
    for (size_t i = 0; i < count; i++)
        envelope->reasoning_tokens += self->progress[i].reasoning_tokens * copies;
    if (!envelope->streams) {
        hx_envelope_open(envelope);
        for (size_t i = 0; i < count; i++)
            for (size_t index = i; index < self->request.choices; index += self->request.distinct) {
                put_choice(self, &(choice){index, answers, answers->items[i], &self->progress[i]});
                HX_TRY(hx_envelope_check_size(envelope));
            }
    }
    return hx_envelope_finish(envelope);
}

static hearth_error *on_answers(hx_exchange *exchange, const hx_answers *answers, void *user) {
    (void)exchange;
    chat *self = user;
    size_t count = HX_MIN(answers->count, self->request.distinct);
    for (size_t i = 0; i < count; i++)
        HX_TRY(follow(self, answers, i));
    self->greeted = HX_MAX(self->greeted, count);
    return answers->is_done ? finish(self, answers, count) : NULL;
}

hearth_error *hx_route_chat_completions(hx_exchange *exchange) {
    hx_field body = hx_field_body(exchange);
    chat self = {.out = &exchange->json};
    hx_ask ask = {.field = "messages", .on_answers = on_answers, .user = &self};
    HX_TRY(hx_model_choose(exchange, HX_JOB_GENERATE, &ask.model));
    HX_TRY(hx_read_chat_request(&body, &self.request));
    HX_TRY(hx_envelope_start(&self.envelope, &body, "chatcmpl-"));
    self.envelope.object = self.envelope.streams ? "chat.completion.chunk" : "chat.completion";
    self.envelope.model = ask.model->id;
    ask.chat = self.request.chat;
    if (!(self.progress = hx_arena_alloc(&exchange->arena, self.request.distinct, sizeof *self.progress)))
        return hx_no_memory();
    if (self.envelope.streams)
        hx_exchange_stream(exchange);
    hearth_error *error = hx_openai_generate(exchange, &ask, "response_format");
    for (size_t i = 0; i < self.request.distinct; i++)
        hx_progress_free(&self.progress[i]);
    return error;
}
