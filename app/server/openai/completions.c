/* POST /v1/completions */
#include "base/memory.h"
#include "server/openai/completion_rows.h"
#include "server/openai/envelope.h"
#include "server/openai/options.h"
#include "server/openai/prompt_scores.h"
#include "server/openai/routes.h"

enum { DEFAULT_MAX_TOKENS = 16, MOST_COMPLETIONS = 2048 };

/* How much of a choice has been written. */
typedef struct position {
    bool has_begun, has_finished;
    size_t text_size, tokens, offset;
} position;

typedef struct completion {
    hx_envelope envelope;
    const hx_served_model *model;
    size_t choices, candidates, distinct; /* for each prompt */
    size_t width;                         /* of a row of logprobs; 0 for none */
    bool echoes;
    hx_completion_rows rows;
    hx_buffer text;

    /* Of the prompt at hand. */
    hx_arena arena;
    size_t first_choice;
    hx_string prompt;
    hx_ask ask;
    hearth_logprob *scores;
    position *positions; /* [choices] */
} completion;

/* ---- The reply ---- */

static hearth_error *put_logprobs(completion *self, const hx_answers *answers, const hearth_answer *answer,
                                  position *at) {
    if (!at->has_begun) {
        at->offset = hx_count_characters(self->prompt);
        if (self->scores)
            HX_TRY(hx_completion_rows_add_prompt(&self->rows, answers, self->prompt, self->scores,
                                                 self->ask.token_count, self->width));
    }
    HX_TRY(hx_completion_rows_add_answer(&self->rows, answers, answer, at->tokens, &at->offset));
    hx_completion_rows_put(&self->rows, answers, &self->envelope.exchange->json, "logprobs");
    return NULL;
}

/* Writes what has not been written of the choice. */
static hearth_error *put_choice(completion *self, const hx_answers *answers, const hearth_answer *answer,
                                size_t index) {
    hx_json_writer *out = &self->envelope.exchange->json;
    position *at = &self->positions[index];
    hx_buffer_cut(&self->text, 0);
    if (self->echoes && !at->has_begun)
        hx_buffer_append(&self->text, self->prompt.data, self->prompt.size);
    if (answer->text.size > at->text_size)
        hx_buffer_append(&self->text, answer->text.data + at->text_size, answer->text.size - at->text_size);
    HX_TRY(hx_buffer_check(&self->text));
    hx_json_begin_object(out, NULL);
    hx_json_put_uint(out, "index", self->first_choice + index);
    hx_json_put_string(out, "text", (hx_string){hx_buffer_text(&self->text), self->text.size});
    if (self->width)
        HX_TRY(put_logprobs(self, answers, answer, at));
    else
        hx_json_put_text(out, "logprobs", NULL);
    hx_json_put_text(out, "finish_reason", answer->finish_reason);
    hx_json_end_object(out);
    *at = (position){true, answer->finish_reason != NULL, answer->text.size, answer->token_count, at->offset};
    return hx_envelope_check_size(&self->envelope);
}

static hearth_error *send_news(completion *self, const hx_answers *answers, size_t count) {
    for (size_t i = 0; i < self->choices && i % self->distinct < count; i++) {
        const hearth_answer *answer = answers->items[i % self->distinct];
        const position *at = &self->positions[i];
        if (at->has_finished || (!answer->finish_reason && answer->text.size == at->text_size))
            continue;
        hx_envelope_open(&self->envelope);
        HX_TRY(put_choice(self, answers, answer, i));
        HX_TRY(hx_envelope_send_chunk(&self->envelope));
    }
    return NULL;
}

/* With best_of, the likeliest for each token come first. */
static hearth_error *put_choices(completion *self, const hx_answers *answers, size_t count) {
    const hearth_answer *ranked[HX_MOST_CHOICES];
    for (size_t i = 0; i < count; i++) {
        size_t at = i;
        for (; self->candidates > self->choices && at > 0 && ranked[at - 1]->score < answers->items[i]->score; at--)
            ranked[at] = ranked[at - 1];
        ranked[at] = answers->items[i];
    }
    for (size_t i = 0; i < self->choices && i % self->distinct < count; i++)
        HX_TRY(put_choice(self, answers, ranked[i % self->distinct], i));
    return NULL;
}

static hearth_error *on_answers(hx_exchange *exchange, const hx_answers *answers, void *user) {
    (void)exchange;
    completion *self = user;
    size_t count = HX_MIN(answers->count, self->distinct);
    HX_TRY(self->envelope.streams ? send_news(self, answers, count) : NULL);
    if (!answers->is_done)
        return NULL;
    self->envelope.prompt_tokens += answers->result.prompt_tokens;
    self->envelope.cached_tokens += answers->result.cached_tokens;
    self->envelope.completion_tokens += answers->result.new_tokens * (self->candidates / self->distinct);
    return self->envelope.streams ? NULL : put_choices(self, answers, count);
}

/* ---- Prompts ---- */

static hearth_error *check_prompt(const hx_field *prompt) {
    if (hx_json_is(prompt->value, HX_JSON_STRING) || (!prompt->value && prompt->key))
        return NULL;
    if (hx_field_count(prompt) == 0)
        return hx_field_refuse(prompt, "must be a string, or an array of token ids that is not empty");
    const int32_t *tokens;
    size_t count;
    return hx_field_tokens(prompt, &tokens, &count);
}

static hearth_error *read_tokens(completion *self, const hx_field *prompt) {
    hx_ask *ask = &self->ask;
    HX_TRY(hx_field_tokens(prompt, &ask->tokens, &ask->token_count));
    if (!self->echoes && !self->width)
        return NULL;
    hearth_tokenizer *tokenizer;
    char *text;
    HX_TRY(hx_model_borrow_tokenizer(self->envelope.exchange, self->model, &tokenizer));
    HX_TRY(hearth_tokenizer_decode(tokenizer, ask->tokens, ask->token_count, HEARTH_KEEP_SPECIAL, &text,
                                   &self->prompt.size));
    self->prompt.data = hx_arena_strndup(&self->arena, text, self->prompt.size);
    hearth_free(text);
    return self->prompt.data ? NULL : hx_no_memory();
}

/* Only the local model can score a prompt or rank candidates, and tokens go to no other. */
static hearth_error *read_text(completion *self, hx_string text) {
    self->prompt = self->ask.text = text;
    if (!(self->echoes && self->width) && self->candidates == self->choices)
        return NULL;
    hearth_tokenizer *tokenizer;
    int32_t *tokens;
    HX_TRY(hx_model_borrow_tokenizer(self->envelope.exchange, self->model, &tokenizer));
    HX_TRY(hearth_tokenizer_encode(tokenizer, text.data, text.size, HEARTH_ADD_SPECIAL | HEARTH_PARSE_SPECIAL, &tokens,
                                   &self->ask.token_count));
    self->ask.tokens = hx_arena_copy(&self->arena, tokens, self->ask.token_count, sizeof *tokens);
    hearth_free(tokens);
    return self->ask.tokens ? NULL : hx_no_memory();
}

static hearth_error *complete(completion *self, const hx_field *prompt) {
    hx_exchange *exchange = self->envelope.exchange;
    const hx_json *value = prompt->value;
    hx_arena_free(&self->arena);
    self->ask = (hx_ask){self->model, .field = hx_field_path(prompt), .on_answers = on_answers, .user = self};
    hearth_error *error =
        hx_field_count(prompt) ? read_tokens(self, prompt) : read_text(self, value ? value->text : hx_string_of(""));
    HX_TRY(hx_blame(exchange, self->ask.field, error));
    if (!(self->positions = hx_arena_alloc(&self->arena, self->choices, sizeof *self->positions)))
        return hx_no_memory();
    if (self->echoes && self->width) {
        if (!(self->scores = hx_arena_alloc(&self->arena, self->ask.token_count, self->width * sizeof *self->scores)))
            return hx_no_memory();
        HX_TRY(hx_score_prompt(exchange, &self->ask, self->width, self->scores));
    }
    return hx_openai_generate(exchange, &self->ask, "response_format");
}

static hearth_error *complete_all(completion *self, const hx_field *body) {
    hx_field given = hx_field_member(body, "prompt");
    bool is_list = hx_field_count(&given) > 0 && given.value->items[0].kind != HX_JSON_NUMBER;
    size_t count = is_list ? hx_field_count(&given) : 1;
    if (count * self->candidates > MOST_COMPLETIONS)
        return hx_field_refuse(&given, "and n ask for %zu completions; ask for at most %d at once",
                               count * self->candidates, MOST_COMPLETIONS);
    for (size_t i = 0; i < count; i++) {
        hx_field prompt = is_list ? hx_field_item(&given, i) : given;
        HX_TRY(check_prompt(&prompt));
    }
    if (self->envelope.streams)
        hx_exchange_stream(body->exchange);
    else
        hx_envelope_open(&self->envelope);
    for (size_t i = 0; i < count; i++, self->first_choice += self->choices) {
        hx_field prompt = is_list ? hx_field_item(&given, i) : given;
        HX_TRY(complete(self, &prompt));
    }
    return hx_envelope_finish(&self->envelope);
}

/* ---- The request ---- */

static hearth_error *read_counts(completion *self, const hx_field *body) {
    HX_TRY(hx_openai_read_choices(body, HX_MOST_CHOICES, &self->choices));
    int64_t candidates = (int64_t)self->choices;
    HX_TRY(hx_field_integer(body, "best_of", candidates, HX_MOST_CHOICES, &candidates));
    self->candidates = (size_t)candidates;
    if (self->envelope.streams && self->candidates > self->choices)
        return hx_field_forbid(body, "best_of", "the best is known only at the end; drop stream");
    return hx_openai_ask_for(body->exchange, self->candidates, &self->distinct);
}

/* Even as null, which lifts the default limit. */
static bool mentions(const hx_json *object, const char *key) {
    for (size_t i = 0; i < object->count; i++)
        if (hx_string_is(object->items[i].key, key))
            return true;
    return false;
}

static hearth_error *read_request(completion *self, const hx_field *body) {
    int64_t alternatives = -1;
    HX_TRY(hx_field_forbid(body, "suffix", "put the model's own fill-in-the-middle tokens in the prompt"));
    HX_TRY(hx_field_flag(body, "echo", &self->echoes));
    HX_TRY(hx_field_integer(body, "logprobs", 0, HX_MOST_TOP_LOGPROBS, &alternatives));
    self->width = (size_t)(alternatives + 1);
    HX_TRY(self->width ? hx_search_set_count(body->exchange, "logprobs", alternatives) : NULL);
    if (self->echoes && self->width)
        HX_TRY(hx_field_forbid(body, "truncate", "an echoed prompt is scored whole; drop echo or logprobs"));
    if (!mentions(body->value, "max_tokens") && !hx_json_get(body->value, "max_length"))
        HX_TRY(hx_search_set_count(body->exchange, "max_tokens", DEFAULT_MAX_TOKENS));
    HX_TRY(hx_openai_take_options(body, "max_tokens"));
    hx_field format = hx_field_member(body, "response_format");
    HX_TRY(hx_openai_take_format(&format, true));
    return read_counts(self, body);
}

hearth_error *hx_route_completions(hx_exchange *exchange) {
    hx_field body = hx_field_body(exchange);
    completion self = {0};
    HX_TRY(hx_model_choose(exchange, HX_JOB_GENERATE, &self.model));
    HX_TRY(hx_envelope_start(&self.envelope, &body, "cmpl-"));
    self.envelope.object = "text_completion";
    self.envelope.model = self.model->id;
    HX_TRY(read_request(&self, &body));
    hearth_error *error = complete_all(&self, &body);
    hx_free(self.rows.items);
    hx_buffer_free(&self.text);
    hx_arena_free(&self.arena);
    return error;
}
