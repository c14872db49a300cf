#include "server/generate.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/os/machine.h"
#include "base/os/thread.h"
#include "server/metrics.h"
#include "server/outbox.h"
#include "server/search.h"
#include "server/server.h"

typedef struct generation {
    hx_exchange *exchange;
    const hx_ask *ask;
    hearth_request *request;
    const hearth_answer **items;
    size_t capacity;
    double start, wait_seconds, first_token_seconds;
    hearth_error *route_error;
} generation;

static hearth_error *lend_model(hearth_model **model, void *user) {
    generation *self = user;
    double start = hx_seconds();
    hearth_error *error = hx_model_borrow(self->exchange, self->ask->model, model);
    self->wait_seconds += hx_seconds() - start;
    return error;
}

static void take_model_back(hearth_model *model, void *user) {
    (void)model;
    const generation *self = user;
    hx_model_give_back(self->exchange);
}

static void name_source(hx_exchange *exchange, const char *source) {
    if (source && (!exchange->source || strcmp(source, "remote") == 0)) {
        exchange->source = source;
        hx_exchange_header(exchange, HX_SOURCE_HEADER, source);
    }
    hx_outbox_hold_head(exchange->outbox, !source);
}

static void on_source(const char *source, void *user) {
    generation *self = user;
    name_source(self->exchange, source);
    /* How the other side failed is no longer the request's fate. */
    self->exchange->refusal = (hx_refusal){0};
    if (strcmp(source, "remote") == 0)
        hx_model_give_back(self->exchange);
}

static hearth_error *hand_over(generation *self, bool is_done) {
    hx_answers answers = {.is_done = is_done,
                          .source = hearth_request_source(self->request),
                          .request = self->request,
                          .result.size = sizeof answers.result,
                          .wait_seconds = self->wait_seconds};
    for (const hearth_answer *answer; (answer = hearth_request_answer(self->request, answers.count));) {
        if (!hx_reserve((void *)&self->items, &self->capacity, answers.count + 1, sizeof(hearth_answer *)))
            return hx_no_memory();
        self->items[answers.count++] = answer;
    }
    answers.items = self->items;
    hearth_request_result(self->request, &answers.result);
    return self->ask->on_answers(self->exchange, &answers, self->ask->user);
}

static bool on_answer(size_t index, const hearth_answer *answer, void *user) {
    (void)index;
    (void)answer;
    generation *self = user;
    bool is_first = self->first_token_seconds == 0;
    if (is_first)
        self->first_token_seconds = hx_seconds() - self->start;
    if (!self->route_error)
        self->route_error = hand_over(self, false);
    /* The next step takes every core, and the connection's thread would have to wait for one. */
    if (is_first)
        hx_thread_yield();
    return !self->route_error;
}

static void cancel(void *request) {
    hearth_request_cancel(request);
}

static hearth_error *ask_service(const generation *self) {
    const hx_ask *ask = self->ask;
    hx_alarm alarm = {.sound = cancel, .user = self->request};
    hx_outbox_add_alarm(self->exchange->outbox, &alarm);
    hearth_error *error = ask->chat     ? hearth_request_chat(self->request, ask->chat)
                          : ask->tokens ? hearth_request_complete_tokens(self->request, ask->tokens, ask->token_count)
                                        : hearth_request_complete(self->request, ask->text.data, ask->text.size);
    hx_outbox_remove_alarm(self->exchange->outbox, &alarm);
    return error;
}

/* The call option that a message begins with or quotes, if the body has it. */
static const char *option_at_fault(hx_exchange *exchange, const char *message) {
    const hearth_option_info *option;
    for (size_t i = 0; (option = hearth_option_at(i)); i++) {
        const char *found = hx_json_get(exchange->body, option->name) ? strstr(message, option->name) : NULL;
        if (found && (found == message || found[-1] == '`'))
            return option->name;
    }
    return NULL;
}

static hearth_error *blame(const generation *self, hearth_error *error) {
    hx_exchange *exchange = self->exchange;
    if (!error || exchange->refusal.field || hx_refusal_of(exchange, error).status != 400)
        return error;
    bool is_too_long = hearth_error_status(error) == HEARTH_CONTEXT_EXCEEDED;
    const char *option = is_too_long ? NULL : option_at_fault(exchange, hearth_error_message(error));
    return hx_blame(exchange, option ? option : self->ask->field, error);
}

static void pass_on_pause(hx_exchange *exchange, const hearth_error *error) {
    if (!error || exchange->refusal.status || hearth_error_status(error) != HEARTH_NETWORK)
        return;
    double seconds = hearth_service_retry_after(exchange->server->settings.service);
    if (seconds > 0)
        exchange->refusal = (hx_refusal){.status = 429, .retry_seconds = (unsigned)ceil(seconds)};
}

static void count(const generation *self) {
    const char *source = hearth_request_source(self->request);
    if (!source)
        return;
    hearth_result result = {.size = sizeof result};
    hearth_request_result(self->request, &result);
    hx_metrics_count_generation(
        self->exchange->server->metrics,
        (hx_generation_count){.model = (size_t)(self->ask->model - hx_model_at(self->exchange, 0)),
                              .is_remote = strcmp(source, "remote") == 0,
                              .prompt_tokens = result.prompt_tokens,
                              .cached_tokens = result.cached_tokens,
                              .new_tokens = result.new_tokens,
                              .first_token_seconds = self->first_token_seconds});
}

hearth_error *hx_generate(hx_exchange *exchange, const hx_ask *ask) {
    const hx_server_settings *server = &exchange->server->settings;
    generation self = {.exchange = exchange, .ask = ask, .start = hx_seconds()};
    hearth_request_settings settings = {.size = sizeof settings,
                                        .options = exchange->options,
                                        .get_model = lend_model,
                                        .return_model = take_model_back,
                                        .on_source = on_source,
                                        .on_answer = on_answer,
                                        .user = &self};
    HX_TRY(hx_search_keep_within_limits(exchange));
    HX_TRY(hearth_request_create(server->service, &settings, &self.request));
    name_source(exchange, server->only_source);
    hearth_error *error = blame(&self, ask_service(&self));
    pass_on_pause(exchange, error);
    count(&self);
    if (self.route_error) {
        hearth_error_free(error);
        error = self.route_error;
    }
    if (!error)
        error = hand_over(&self, true);
    hearth_request_free(self.request);
    hx_free((void *)self.items);
    return error;
}

bool hx_has_remote(const hx_exchange *exchange) {
    const char *source = exchange->server->settings.only_source;
    return !source || strcmp(source, "local") != 0;
}
