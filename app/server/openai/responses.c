/* POST /v1/responses */
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "server/openai/options.h"
#include "server/openai/requests.h"
#include "server/openai/response_items.h"
#include "server/openai/routes.h"

/* What a response repeats of its request, with what it says where that is silent. */
static const char repeated[] =
    "{\"instructions\": null, \"max_output_tokens\": null, \"metadata\": {}, \"parallel_tool_calls\": true,"
    "\"reasoning\": {\"effort\": null, \"summary\": null}, \"temperature\": 1.0, \"top_p\": 1.0, \"top_logprobs\": 0,"
    "\"text\": {\"format\": {\"type\": \"text\"}}, \"tool_choice\": \"auto\", \"tools\": [],"
    "\"truncation\": \"disabled\", \"user\": null}";

typedef struct response {
    hx_exchange *exchange;
    hx_json_writer *out;
    hx_identifier id;
    int64_t created;
    const char *model;
    const hx_json *repeated;
    const char *why_incomplete;
    bool streams;
    size_t events;
    char event[48]; /* the name of the one being written */
    hx_item_source source;
    hx_item *items; /* only the last can be open */
    size_t item_count, item_capacity;
} response;

/* ---- The response object ---- */

static void put_usage(const response *self) {
    const hearth_result *result = &self->source.answers->result;
    hx_json_writer *out = self->out;
    hx_json_begin_object(out, "usage");
    hx_json_put_uint(out, "input_tokens", result->prompt_tokens);
    hx_json_begin_object(out, "input_tokens_details");
    hx_json_put_uint(out, "cached_tokens", result->cached_tokens);
    hx_json_put_uint(out, "cache_write_tokens", 0); /* a billing class, which Hearth has not */
    hx_json_end_object(out);
    hx_json_put_uint(out, "output_tokens", result->new_tokens);
    hx_json_begin_object(out, "output_tokens_details");
    hx_json_put_uint(out, "reasoning_tokens", self->source.progress.reasoning_tokens);
    hx_json_end_object(out);
    hx_json_put_uint(out, "total_tokens", result->prompt_tokens + result->new_tokens);
    hx_json_end_object(out);
}

static void put_outcome(const response *self, const char *status, const hearth_error *error) {
    hx_json_writer *out = self->out;
    hx_json_put_text(out, "status", status);
    if (strcmp(status, "completed") == 0)
        hx_json_put_int(out, "completed_at", hx_epoch_seconds());
    if (strcmp(status, "incomplete") == 0) {
        hx_json_begin_object(out, "incomplete_details");
        hx_json_put_text(out, "reason", self->why_incomplete);
        hx_json_end_object(out);
    } else {
        hx_json_put_text(out, "incomplete_details", NULL);
    }
    if (error) {
        unsigned code = hx_refusal_of(self->exchange, error).status;
        hx_json_begin_object(out, "error");
        hx_json_put_text(out, "code",
                         code == 429  ? "rate_limit_exceeded"
                         : code < 500 ? "invalid_prompt"
                                      : "server_error");
        hx_json_put_text(out, "message", hearth_error_message(error));
        hx_json_end_object(out);
    } else {
        hx_json_put_text(out, "error", NULL);
    }
}

/* Only a finished response has output and usage. */
static void put_response(const response *self, const char *key, const char *status, const hearth_error *error) {
    hx_json_writer *out = self->out;
    bool is_finished = !error && strcmp(status, "in_progress") != 0;
    hx_json_begin_object(out, key);
    hx_json_put_text(out, "id", self->id.text);
    hx_json_put_text(out, "object", "response");
    hx_json_put_int(out, "created_at", self->created);
    hx_json_put_text(out, "model", self->model);
    put_outcome(self, status, error);
    hx_json_begin_array(out, "output");
    for (size_t i = 0; is_finished && i < self->item_count; i++)
        hx_item_put(out, NULL, &self->items[i], &self->source);
    hx_json_end_array(out);
    if (is_finished)
        put_usage(self);
    else
        hx_json_put_text(out, "usage", NULL);
    for (size_t i = 0; i < self->repeated->count; i++) {
        const hx_json *fallback = &self->repeated->items[i],
                      *given = hx_json_get(self->exchange->body, fallback->key.data);
        hx_json_put_tree(out, fallback->key.data, given ? given : fallback);
    }
    hx_json_put_bool(out, "store", false);
    hx_json_put_bool(out, "background", false);
    hx_json_put_text(out, "previous_response_id", NULL);
    hx_json_end_object(out);
}

/* ---- Events ---- */

static void begin_event(response *self, const char *subject, const char *verb) {
    snprintf(self->event, sizeof self->event, "%s%s", subject, verb);
    hx_json_begin_object(self->out, NULL);
    hx_json_put_text(self->out, "type", self->event);
    hx_json_put_uint(self->out, "sequence_number", self->events++);
}

static hearth_error *send_event(const response *self) {
    hx_json_end_object(self->out);
    return hx_exchange_send_json(self->exchange, self->event);
}

static hearth_error *send_state(response *self, const char *verb, const char *status, const hearth_error *error) {
    begin_event(self, "response.", verb);
    put_response(self, "response", status, error);
    return send_event(self);
}

/* It waits for the first token, so that a prompt that is refused still gets an HTTP status. */
static hearth_error *announce(response *self) {
    if (!self->streams || self->events)
        return NULL;
    HX_TRY(send_state(self, "created", "in_progress", NULL));
    return send_state(self, "in_progress", "in_progress", NULL);
}

static hearth_error *send_failure(response *self, const hearth_error *error) {
    hx_refusal refusal = hx_refusal_of(self->exchange, error);
    hx_buffer_cut(&self->out->buffer, 0);
    self->out->needs_comma = false;
    HX_TRY(announce(self));
    begin_event(self, "error", "");
    hx_json_put_text(self->out, "code", refusal.code);
    hx_json_put_text(self->out, "message", hearth_error_message(error));
    hx_json_put_text(self->out, "param", refusal.field);
    HX_TRY(send_event(self));
    return send_state(self, "failed", "failed", error);
}

static hx_item *last_item(const response *self) {
    return &self->items[self->item_count - 1];
}

static hearth_error *send_item(response *self, const char *verb) {
    begin_event(self, "response.output_item.", verb);
    hx_json_put_uint(self->out, "output_index", self->item_count - 1);
    hx_item_put(self->out, "item", last_item(self), &self->source);
    return send_event(self);
}

/* An event inside the last item. A NULL `subject` is its text. */
static void begin_inner_event(response *self, const char *subject, const char *verb) {
    static const char *const texts[] = {"response.reasoning_text.", "response.output_text.",
                                        "response.function_call_arguments."};
    const hx_item *item = last_item(self);
    begin_event(self, subject ? subject : texts[item->kind], verb);
    hx_json_put_text(self->out, "item_id", item->id.text);
    hx_json_put_uint(self->out, "output_index", self->item_count - 1);
    if (item->kind != HX_ITEM_CALL)
        hx_json_put_uint(self->out, "content_index", 0);
}

static hearth_error *send_part(response *self, const char *verb) {
    if (last_item(self)->kind == HX_ITEM_CALL)
        return NULL;
    begin_inner_event(self, "response.content_part.", verb);
    hx_item_put_part(self->out, "part", last_item(self), &self->source);
    return send_event(self);
}

static hearth_error *send_text(response *self, const char *verb, const char *key, hx_string text, size_t first_row) {
    begin_inner_event(self, NULL, verb);
    hx_json_put_string(self->out, key, text);
    if (last_item(self)->kind == HX_ITEM_MESSAGE)
        hx_item_put_logprobs(self->out, last_item(self), &self->source, first_row);
    return send_event(self);
}

/* ---- Items ---- */

static hearth_error *close_item(response *self, const char *status) {
    if (!self->item_count || last_item(self)->status)
        return NULL;
    hx_item *item = last_item(self);
    item->status = status;
    if (!self->streams)
        return NULL;
    const char *key = item->kind == HX_ITEM_CALL ? "arguments" : "text";
    HX_TRY(send_text(self, "done", key, hx_item_text(item, &self->source), item->first_row));
    HX_TRY(send_part(self, "done"));
    return send_item(self, "done");
}

static hearth_error *open_item(response *self, hx_item_kind kind, size_t start, size_t first_row) {
    static const char *const prefixes[] = {"rs_", "msg_", "fc_"};
    HX_TRY(close_item(self, "completed"));
    if (!HX_RESERVE(self->items, self->item_capacity, self->item_count + 1))
        return hx_no_memory();
    self->items[self->item_count++] =
        (hx_item){kind, hx_identifier_make(prefixes[kind]), NULL, start, start, first_row, first_row};
    if (!self->streams)
        return NULL;
    HX_TRY(send_item(self, "added"));
    return send_part(self, "added");
}

/* `text` is the end of the `size` bytes of reasoning or text so far. */
static hearth_error *add_text(response *self, hx_item_kind kind, hx_string text, size_t size, size_t first_row) {
    if (text.size == 0)
        return NULL;
    if (!self->item_count || last_item(self)->kind != kind)
        HX_TRY(open_item(self, kind, size - text.size, first_row));
    hx_item *item = last_item(self);
    first_row = item->end_row;
    item->end = size;
    item->end_row = self->source.progress.row_count;
    return self->streams ? send_text(self, "delta", "delta", text, first_row) : NULL;
}

static hearth_error *add_call(response *self, size_t index) {
    HX_TRY(open_item(self, HX_ITEM_CALL, index, 0));
    if (self->streams)
        HX_TRY(send_text(self, "delta", "delta", hx_item_text(last_item(self), &self->source), 0));
    return close_item(self, "completed");
}

static hearth_error *finish(response *self, const hearth_answer *answer) {
    hx_string reason = hx_string_of(answer->finish_reason);
    self->why_incomplete = hx_string_is(reason, "length")           ? "max_output_tokens"
                           : hx_string_is(reason, "content_filter") ? reason.data
                                                                    : NULL;
    const char *status = self->why_incomplete ? "incomplete" : "completed";
    if (!self->item_count)
        HX_TRY(open_item(self, HX_ITEM_MESSAGE, 0, 0));
    HX_TRY(close_item(self, status));
    if (self->streams)
        return send_state(self, status, status, NULL);
    put_response(self, NULL, status, NULL);
    return hx_exchange_reply_json(self->exchange);
}

static hearth_error *on_answers(hx_exchange *exchange, const hx_answers *answers, void *user) {
    (void)exchange;
    response *self = user;
    if (answers->count == 0)
        return NULL;
    const hearth_answer *answer = answers->items[0];
    hx_news news;
    self->source.answers = answers;
    HX_TRY(hx_progress_update(&self->source.progress, answers, answer, &news));
    HX_TRY(announce(self));
    HX_TRY(add_text(self, HX_ITEM_REASONING, news.reasoning, answer->reasoning.size, 0));
    HX_TRY(add_text(self, HX_ITEM_MESSAGE, news.text, answer->text.size, news.first_row));
    for (size_t i = news.first_call; i < answer->tool_call_count; i++)
        HX_TRY(add_call(self, i));
    return answers->is_done ? finish(self, answer) : NULL;
}

hearth_error *hx_route_responses(hx_exchange *exchange) {
    hx_field body = hx_field_body(exchange);
    response self = {exchange, &exchange->json, hx_identifier_make("resp_"), .created = hx_epoch_seconds()};
    hx_ask ask = {.field = "input", .on_answers = on_answers, .user = &self};
    HX_TRY(hx_model_choose(exchange, HX_JOB_GENERATE, &ask.model));
    HX_TRY(hx_read_responses_request(&body, &ask.chat));
    HX_TRY(hx_field_flag(&body, "stream", &self.streams));
    HX_TRY(hx_json_parse(&exchange->arena, repeated, sizeof repeated - 1, &self.repeated));
    self.model = ask.model->id;
    if (self.streams)
        hx_exchange_stream(exchange);
    hearth_error *error = hx_openai_generate(exchange, &ask, "text.format");
    if (error && hearth_error_status(error) != HEARTH_CANCELLED && self.streams &&
        hx_exchange_stream_has_begun(exchange)) {
        hearth_error *failure = error;
        error = send_failure(&self, failure);
        hearth_error_free(failure);
    }
    hx_progress_free(&self.source.progress);
    hx_free(self.items);
    return error;
}
