#include "cli/answer.h"

#include <inttypes.h>

#include "base/options.h"
#include "base/os/machine.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "cli/placement.h"
#include "cli/sequences.h"
#include "cli/service_flags.h"

/* ---- The request's callbacks ---- */

static hearth_error *get_model(hearth_model **model, void *user) {
    hx_answerer *answerer = user;
    double start = hx_seconds();
    hearth_error *error = hx_lazy_model_get(answerer->local, model);
    answerer->start += hx_seconds() - start;
    /* Finding the model takes Ctrl-C over. */
    if (answerer->catches_interrupt)
        hx_interrupt_catch(answerer->request);
    return error;
}

/* On stderr, so that stdout holds the answer alone. */
static void show_reasoning(hx_answerer *answerer, const hearth_answer *answer) {
    if (answer->reasoning.size > answerer->shown_reasoning) {
        hx_say("%s%s",
               answerer->shown_reasoning ? "" : "Thinking: ", answer->reasoning.data + answerer->shown_reasoning);
        answerer->shown_reasoning = answer->reasoning.size;
        answerer->is_reasoning_open = true;
    }
    if (answerer->is_reasoning_open && (answer->finish_reason || answer->text.size)) {
        hx_say("\n\n");
        answerer->is_reasoning_open = false;
    }
}

static bool has_several(const hx_answerer *answerer) {
    return hearth_request_answer(answerer->request, 1) != NULL;
}

static bool take_answer(size_t index, const hearth_answer *answer, void *user) {
    (void)index;
    hx_answerer *answerer = user;
    if (answerer->first_token_seconds == 0) {
        /* Beams show nothing before their last step. */
        hearth_request_result(answerer->request, &answerer->result);
        answerer->first_token_seconds = hx_seconds() - answerer->start - answerer->result.decode_seconds;
    }
    if (has_several(answerer))
        return true;
    hx_string piece = {answer->text.data + answerer->text.size, answer->text.size - answerer->text.size};
    hx_buffer_append(&answerer->text, piece.data, piece.size);
    if (!answerer->call->json) {
        show_reasoning(answerer, answer);
        hx_print_string(piece);
        if (answer->finish_reason)
            hx_tool_calls_print(answer);
    }
    return !hx_print_failed() && !answerer->text.failed;
}

/* ---- Opening ---- */

static hearth_error *choose_raw(hx_answerer *answerer, hearth_model *model) {
    hearth_tokenizer *tokenizer;
    HX_TRY(hearth_model_tokenizer(model, &tokenizer));
    bool has_template = hearth_tokenizer_has_template(tokenizer);
    hearth_tokenizer_free(tokenizer);
    if (answerer->raw || has_template)
        return NULL;
    if (answerer->conversation.count || answerer->conversation.tools)
        return hx_error(HEARTH_INVALID_INPUT, "the model has no chat template, which --system, --messages and --tools "
                                              "need; give one with --chat-template, or give a plain prompt");
    hx_note("the model has no chat template, so it continues the prompt as plain text, as with --raw");
    answerer->raw = true;
    return NULL;
}

/* Finds what is wrong with the flags now, rather than at every turn or row. */
static hearth_error *open_early(hx_answerer *answerer, bool may_fail) {
    hearth_model *model;
    hearth_error *error = hx_lazy_model_get(answerer->local, &model);
    if (error && (!may_fail || hearth_error_status(error) == HEARTH_CANCELLED))
        return error;
    if (!hx_error_ignore(error))
        return NULL;
    hearth_generator *generator;
    HX_TRY(hearth_generator_create(model, answerer->call->options, &generator));
    hearth_generator_free(generator);
    return choose_raw(answerer, model);
}

hearth_error *hx_answerer_renew(hx_answerer *answerer) {
    hearth_request_free(answerer->request);
    hearth_request_settings settings = {.size = sizeof settings,
                                        .options = answerer->call->options,
                                        .get_model = get_model,
                                        .on_answer = take_answer,
                                        .user = answerer};
    return hearth_request_create(answerer->service, &settings, &answerer->request);
}

hearth_error *hx_answerer_open(hx_answerer *answerer) {
    hx_call *call = answerer->call;
    HX_TRY(hx_open_service(call, &answerer->service));
    HX_TRY(hx_lazy_model_create(call, &answerer->local));
    answerer->raw = hx_flag_text(call, "raw") != NULL;
    const char *route = hx_flag_text(call, "route");
    if (!route || hx_string_starts_with(hx_string_of(route), "local"))
        HX_TRY(open_early(answerer, hx_may_be_remote(call)));
    return hx_answerer_renew(answerer);
}

hearth_error *hx_answerer_close(hx_answerer *answerer, hearth_error *error) {
    hearth_request_free(answerer->request);
    hearth_service_free(answerer->service);
    hx_buffer_free(&answerer->text);
    return hx_lazy_model_close(answerer->call, answerer->local, error);
}

/* ---- Answering ---- */

static hearth_error *ask_in_chat(hx_answerer *answerer, hx_string prompt) {
    /* The line end that `echo` or an editor adds is no part of a message. */
    prompt.size -= hx_string_ends_with(prompt, "\n");
    if (prompt.size)
        HX_TRY(hx_conversation_add(&answerer->conversation, "user", prompt));
    hx_json_writer chat = {0};
    hx_conversation_begin_chat(&answerer->conversation, &chat);
    hx_json_end_object(&chat);
    hearth_error *error = hx_buffer_check(&chat.buffer);
    if (!error)
        error = hearth_request_chat(answerer->request, chat.buffer.data);
    hx_buffer_free(&chat.buffer);
    return error;
}

/* Which of several answers is the best shows only at their end. */
static void take_the_best(hx_answerer *answerer, bool prints) {
    const hearth_answer *answer = NULL;
    for (size_t rank = 0; (answer = hx_next_best(answerer->request, answer)); rank++) {
        if (!rank)
            hx_buffer_append(&answerer->text, answer->text.data, answer->text.size);
        if (prints && rank)
            hx_print("\n\n---\n\n");
        if (prints) {
            hx_print_string((hx_string){answer->text.data, answer->text.size});
            hx_tool_calls_print(answer);
        }
    }
}

static hearth_error *generate(hx_answerer *answerer, hx_string prompt) {
    HX_TRY(answerer->raw ? hearth_request_complete(answerer->request, prompt.data, prompt.size)
                         : ask_in_chat(answerer, prompt));
    if (has_several(answerer))
        take_the_best(answerer, !answerer->call->json);
    return hx_buffer_check(&answerer->text);
}

static double load_seconds(const hx_answerer *answerer) {
    return hx_is_remote(answerer->request) ? 0 : answerer->local->load_seconds;
}

static double rate(size_t count, double seconds) {
    return seconds > 0 ? (double)count / seconds : 0;
}

static double prompt_rate(const hearth_result *result) {
    return rate(result->prompt_tokens - result->cached_tokens, result->prompt_seconds);
}

static double decode_rate(const hearth_result *result) {
    return rate(result->decode_steps, result->decode_seconds);
}

static void say_stats(const hx_answerer *answerer) {
    const hearth_result *result = &answerer->result;
    hx_say("prompt: %zu tokens (%zu cached), %.1f tokens/s | answer: %zu tokens, %.1f tokens/s\n"
           "load: %.0f ms | first token: %.0f ms | provider: %s | seed: %" PRIu64 "\n",
           result->prompt_tokens, result->cached_tokens, prompt_rate(result), result->new_tokens, decode_rate(result),
           1000 * load_seconds(answerer), 1000 * answerer->first_token_seconds, result->provider, result->seed);
    if (!hx_is_remote(answerer->request))
        hx_say_placement(answerer->local->model);
}

static void note_cut(const hx_answerer *answerer) {
    const hearth_result *result = &answerer->result;
    hx_string reason = hx_string_of(result->finish_reason);
    if (hx_string_is(reason, "content_filter"))
        hx_note("the answer was cut by the remote's content filter");
    if (!hx_string_is(reason, "length"))
        return;
    if (hx_is_remote(answerer->request)) {
        if (!hx_option_is_set(answerer->call->options, HX_OPTION_MAX_TOKENS))
            hx_note("the answer was cut by the remote's own limit; --max-tokens may raise it");
    } else if (result->prompt_tokens + hearth_request_answer(answerer->request, 0)->token_count >=
               answerer->local->context_length) {
        hx_note("the answer was cut: the model's context of %zu tokens is full", answerer->local->context_length);
    }
}

hearth_error *hx_answer(hx_answerer *answerer, hx_string prompt) {
    hx_buffer_cut(&answerer->text, 0);
    answerer->result.size = sizeof answerer->result;
    answerer->start = hx_seconds();
    answerer->first_token_seconds = 0;
    answerer->shown_reasoning = 0;
    answerer->is_reasoning_open = false;
    hearth_error *error = generate(answerer, prompt);
    if (answerer->is_reasoning_open)
        hx_say("\n");
    if (!answerer->call->json && (!error || answerer->text.size))
        hx_print("\n");
    if (error || hx_print_failed())
        return error;

    hearth_request_result(answerer->request, &answerer->result);
    note_cut(answerer);
    if (hx_flag_text(answerer->call, "stats"))
        say_stats(answerer);
    return NULL;
}

void hx_answer_put_json(const hx_answerer *answerer) {
    hx_json_writer *json = &answerer->call->result;
    const hearth_result *result = &answerer->result;
    hx_json_begin_object(json, NULL);
    hx_sequence_put_json(json, answerer->request, hx_next_best(answerer->request, NULL));
    hx_sequences_put_json(json, "sequences", answerer->request);
    hx_json_put_uint(json, "seed", result->seed);
    hx_json_put_uint(json, "prompt_tokens", result->prompt_tokens);
    hx_json_put_uint(json, "cached_tokens", result->cached_tokens);
    hx_json_put_uint(json, "drafted_tokens", result->drafted_tokens);
    hx_json_put_uint(json, "accepted_tokens", result->accepted_tokens);
    hx_json_put_text(json, "source", hearth_request_source(answerer->request));
    hx_json_put_text(json, "provider", result->provider);
    if (!hx_is_remote(answerer->request))
        hx_put_placement(json, answerer->local->model);
    hx_json_begin_object(json, "timings");
    hx_json_put_double(json, "load_ms", 1000 * load_seconds(answerer));
    hx_json_put_double(json, "first_token_ms", 1000 * answerer->first_token_seconds);
    hx_json_put_double(json, "prompt_tps", prompt_rate(result));
    hx_json_put_double(json, "decode_tps", decode_rate(result));
    hx_json_end_object(json);
    hx_json_end_object(json);
}
