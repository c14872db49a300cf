#include "cli/answer.h"

#include <inttypes.h>

#include "base/os/machine.h"
#include "cli/interrupt.h"
#include "cli/locate.h"
#include "cli/output.h"
#include "cli/sequences.h"

static hearth_error *choose_raw(hx_answerer *answerer) {
    answerer->raw = hx_flag_text(answerer->call, "raw") != NULL;
    if (answerer->raw || hearth_tokenizer_has_template(answerer->tokenizer))
        return NULL;
    if (answerer->conversation.count || answerer->conversation.tools)
        return hx_error(HEARTH_INVALID_INPUT, "the model has no chat template, which --system, --messages and --tools "
                                              "need; give one with --chat-template, or give a plain prompt");
    hx_note("the model has no chat template, so it continues the prompt as plain text, as with --raw");
    answerer->raw = true;
    return NULL;
}

static hearth_error *write_chat(const hx_conversation *conversation, hx_json_writer *chat) {
    hx_conversation_begin_chat(conversation, chat);
    hx_json_end_object(chat);
    return hx_buffer_check(&chat->buffer);
}

hearth_error *hx_answerer_open(hx_answerer *answerer) {
    hearth_model *model;
    HX_TRY(hx_open_model(answerer->call, &model, &answerer->load_seconds));
    hearth_error *error = hx_model_count(model, "context_length", &answerer->context_length);
    if (!error)
        error = hearth_model_tokenizer(model, &answerer->tokenizer);
    if (!error)
        error = hearth_generator_create(model, answerer->call->options, &answerer->generator);
    answerer->model = model;
    HX_TRY(error);
    return choose_raw(answerer);
}

hearth_error *hx_answerer_close(hx_answerer *answerer, hearth_error *error) {
    hearth_generator_free(answerer->generator);
    hearth_tokenizer_free(answerer->tokenizer);
    hx_buffer_free(&answerer->text);
    return hx_close_model(answerer->call, answerer->model, error);
}

static hearth_error *set_raw_prompt(hx_answerer *answerer, hx_string prompt) {
    HX_TRY(hearth_generator_rewind(answerer->generator, 0));
    int32_t *tokens;
    size_t count;
    HX_TRY(hearth_tokenizer_encode(answerer->tokenizer, prompt.data, prompt.size,
                                   HEARTH_ADD_SPECIAL | HEARTH_PARSE_SPECIAL, &tokens, &count));
    hearth_error *error = hearth_generator_append(answerer->generator, tokens, count);
    hearth_free(tokens);
    return error;
}

static hearth_error *set_chat_prompt(hx_answerer *answerer, hx_string prompt) {
    /* The line end that `echo` or an editor adds is no part of a message. */
    prompt.size -= hx_string_ends_with(prompt, "\n");
    if (prompt.size)
        HX_TRY(hx_conversation_add(&answerer->conversation, "user", prompt));
    hx_json_writer chat = {0};
    hearth_error *error = write_chat(&answerer->conversation, &chat);
    if (!error)
        error = hearth_generator_set_chat(answerer->generator, chat.buffer.data);
    hx_buffer_free(&chat.buffer);
    return error;
}

/* Which of several answers is the best shows only at their end. */
static void take_the_best(hx_answerer *answerer, bool prints) {
    const hearth_answer *answer = NULL;
    for (size_t rank = 0; (answer = hx_next_best(answerer->generator, answer)); rank++) {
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

typedef struct shown_reasoning {
    size_t size;
    bool has_open_line;
} shown_reasoning;

/* On stderr, so that stdout holds the answer alone. */
static void show_reasoning(shown_reasoning *shown, const hearth_answer *answer, bool has_ended) {
    if (answer->reasoning.size > shown->size) {
        hx_say("%s%s", shown->size ? "" : "Thinking: ", answer->reasoning.data + shown->size);
        *shown = (shown_reasoning){answer->reasoning.size, true};
    }
    if (shown->has_open_line && (has_ended || answer->text.size)) {
        hx_say("\n\n");
        shown->has_open_line = false;
    }
}

static hearth_error *generate(hx_answerer *answerer, double start, shown_reasoning *reasoning) {
    hearth_generator *generator = answerer->generator;
    for (bool first = true; !hearth_generator_is_done(generator) && !hx_print_failed(); first = false) {
        /* Setting the prompt withdraws a cancellation that came just before. */
        if (hx_interrupted())
            return hx_error(HEARTH_CANCELLED, "interrupted");
        HX_TRY(hearth_generator_next(generator, NULL));
        if (first)
            answerer->first_token_seconds = hx_seconds() - start;
        if (hearth_generator_answer(generator, 1))
            continue;
        hx_string piece;
        piece.data = hearth_generator_text(generator, &piece.size);
        hx_buffer_append(&answerer->text, piece.data, piece.size);
        if (answerer->call->json)
            continue;
        const hearth_answer *answer = hearth_generator_answer(generator, 0);
        show_reasoning(reasoning, answer, answer->finish_reason);
        hx_print_string(piece);
        if (answer->finish_reason)
            hx_tool_calls_print(answer);
    }
    if (hearth_generator_answer(generator, 1) && hearth_generator_is_done(generator))
        take_the_best(answerer, !answerer->call->json);
    return hx_buffer_check(&answerer->text);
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
           1000 * answerer->load_seconds, 1000 * answerer->first_token_seconds, result->provider, result->seed);
}

static bool was_cut_by_context(const hx_answerer *answerer) {
    const hearth_result *result = &answerer->result;
    return hx_string_is(hx_string_of(result->finish_reason), "length") &&
           result->prompt_tokens + result->new_tokens >= answerer->context_length;
}

hearth_error *hx_answer(hx_answerer *answerer, hx_string prompt) {
    double start = hx_seconds();
    hx_buffer_cut(&answerer->text, 0);
    answerer->first_token_seconds = 0;
    HX_TRY(answerer->raw ? set_raw_prompt(answerer, prompt) : set_chat_prompt(answerer, prompt));
    shown_reasoning reasoning = {0};
    hearth_error *error = generate(answerer, start, &reasoning);
    if (reasoning.has_open_line)
        hx_say("\n");
    if (!answerer->call->json && (!error || answerer->text.size))
        hx_print("\n");
    if (error || hx_print_failed())
        return error;

    answerer->result.size = sizeof answerer->result;
    hearth_generator_result(answerer->generator, &answerer->result);
    if (was_cut_by_context(answerer))
        hx_note("the answer was cut: the model's context of %zu tokens is full", answerer->context_length);
    if (hx_flag_text(answerer->call, "stats"))
        say_stats(answerer);
    return NULL;
}

void hx_answer_put_json(const hx_answerer *answerer) {
    hx_json_writer *json = &answerer->call->result;
    const hearth_result *result = &answerer->result;
    hx_json_begin_object(json, NULL);
    hx_sequence_put_json(json, hx_next_best(answerer->generator, NULL));
    hx_sequences_put_json(json, "sequences", answerer->generator);
    hx_json_put_uint(json, "seed", result->seed);
    hx_json_put_uint(json, "prompt_tokens", result->prompt_tokens);
    hx_json_put_uint(json, "cached_tokens", result->cached_tokens);
    hx_json_put_uint(json, "drafted_tokens", result->drafted_tokens);
    hx_json_put_uint(json, "accepted_tokens", result->accepted_tokens);
    hx_json_put_text(json, "source", "local");
    hx_json_put_text(json, "provider", result->provider);
    hx_json_begin_object(json, "timings");
    hx_json_put_double(json, "load_ms", 1000 * answerer->load_seconds);
    hx_json_put_double(json, "first_token_ms", 1000 * answerer->first_token_seconds);
    hx_json_put_double(json, "prompt_tps", prompt_rate(result));
    hx_json_put_double(json, "decode_tps", decode_rate(result));
    hx_json_end_object(json);
    hx_json_end_object(json);
}
