#include <math.h>

#include "base/memory.h"
#include "cli/input.h"
#include "cli/interrupt.h"
#include "cli/locate.h"
#include "cli/npy.h"
#include "cli/output.h"
#include "cli/output_path.h"
#include "cli/progress.h"
#include "cli/token_list.h"

typedef struct scoring {
    int32_t *tokens;
    size_t count;
    size_t window;     /* 0 when not given */
    size_t start, end; /* of the window being run */
    double loss;       /* summed over the predicted tokens */
    size_t predicted;
    hx_new_file *logits_file; /* or NULL */
    hearth_error *write_error;
} scoring;

static double negative_log_probability(const float *logits, size_t count, int32_t token) {
    float largest = logits[0];
    for (size_t i = 1; i < count; i++)
        largest = HX_MAX(largest, logits[i]);
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += exp((double)logits[i] - largest);
    return log(sum) + largest - logits[token];
}

static bool take_logits(size_t position, const float *logits, size_t count, void *user) {
    scoring *state = user;
    size_t index = state->start + position;
    if (index + 1 < state->end) {
        state->loss += negative_log_probability(logits, count, state->tokens[index + 1]);
        state->predicted++;
    }
    if (state->logits_file && index == 0)
        state->write_error = hx_npy_write_header(state->logits_file, state->count, count);
    if (state->logits_file && !state->write_error)
        state->write_error = hx_new_file_write(state->logits_file, logits, count * sizeof *logits);
    hx_progress_show("scoring tokens", index + 1, state->count, HX_PROGRESS_ITEMS);
    return !state->write_error && !hx_interrupted();
}

static hearth_error *score_windows(hearth_model *model, scoring *state) {
    size_t window = state->window ? state->window : state->count;
    hx_progress_show("scoring tokens", 0, state->count, HX_PROGRESS_ITEMS);
    for (state->start = 0; state->start < state->count; state->start = state->end) {
        state->end = state->start + HX_MIN(window, state->count - state->start);
        hearth_error *error =
            hearth_score(model, state->tokens + state->start, state->end - state->start, NULL, take_logits, state);
        if (state->write_error) {
            hearth_error_free(error);
            return state->write_error;
        }
        HX_TRY(error);
    }
    return NULL;
}

static hearth_error *score_into_file(hearth_model *model, scoring *state, const char *path) {
    /* Ctrl-C is caught so that no unfinished file stays behind. */
    hx_interrupt_catch(NULL);
    hearth_error *error = hx_new_file_create(path, &state->logits_file);
    if (!error)
        error = score_windows(model, state);
    if (error)
        hx_new_file_discard(state->logits_file);
    else
        error = hx_new_file_commit(state->logits_file);
    hx_interrupt_release();
    return error;
}

static hearth_error *encode(hx_call *call, hearth_model *model, hx_string text, scoring *state) {
    hearth_tokenizer *tokenizer;
    HX_TRY(hearth_model_tokenizer(model, &tokenizer));
    int32_t *tokens;
    hearth_error *error =
        hearth_tokenizer_encode(tokenizer, text.data, text.size, HEARTH_ADD_SPECIAL, &tokens, &state->count);
    hearth_tokenizer_free(tokenizer);
    HX_TRY(error);
    state->tokens = hx_arena_copy(&call->arena, tokens, state->count, sizeof *tokens);
    hearth_free(tokens);
    return state->tokens ? NULL : hx_no_memory();
}

static hearth_error *check_length(const hearth_model *model, const scoring *state, bool saves_logits) {
    if (state->count < (saves_logits ? 1U : 2U))
        return hx_error(HEARTH_INVALID_INPUT, "a score needs at least 2 tokens, and the input has %zu", state->count);
    size_t context;
    HX_TRY(hx_model_count(model, "context_length", &context));
    if (state->count <= context || (state->window && state->window <= context))
        return NULL;
    return hx_error(
        HEARTH_CONTEXT_EXCEEDED,
        "the %s has %zu tokens, but the model's context holds %zu; score in parts with --window %zu or less",
        state->window ? "window" : "input", state->window ? state->window : state->count, context, context);
}

static hearth_error *score_with(hx_call *call, hearth_model *model, hx_string text, scoring *state) {
    const char *logits_path = hx_flag_text(call, "logits");
    if (text.data)
        HX_TRY(encode(call, model, text, state));
    HX_TRY(check_length(model, state, logits_path != NULL));
    return logits_path ? score_into_file(model, state, logits_path) : score_windows(model, state);
}

static void show(hx_call *call, const scoring *state) {
    double perplexity = exp(state->loss / (double)state->predicted);
    if (!call->json) {
        hx_print("perplexity %.4f over %zu predicted tokens\n", perplexity, state->predicted);
        return;
    }
    hx_json_begin_object(&call->result, NULL);
    hx_json_put_double(&call->result, "perplexity", perplexity);
    hx_json_put_uint(&call->result, "count", state->predicted);
    hx_json_end_object(&call->result);
}

static hearth_error *score(hx_call *call) {
    const char *path = hx_flag_text(call, "file"), *list = hx_flag_text(call, "tokens");
    if (!path == !list)
        return hx_error(HEARTH_INVALID_INPUT, "give either --file FILE or --tokens 1,2,3 to score");
    scoring state = {0};
    HX_TRY(hx_flag_count(call, "window", 2, INT32_MAX, &state.window));
    HX_TRY(hx_check_output_path(call, "logits", path));
    hx_string text = {0};
    if (path)
        HX_TRY(hx_error_context(hx_read_text(&call->arena, path, &text), "--file"));
    else
        HX_TRY(hx_error_context(hx_token_list_parse(&call->arena, list, &state.tokens, &state.count), "--tokens"));

    hearth_model *model;
    HX_TRY(hx_open_model(call, &model, NULL));
    HX_TRY(hx_close_model(call, model, score_with(call, model, text, &state)));
    show(call, &state);
    return NULL;
}

static const hx_flag flags[] = {{"file", "FILE", "The text to score"},
                                {"tokens", "1,2,3", "Token ids to score instead, with no BOS added"},
                                {"window", "N", "Score consecutive windows of N tokens, each alone"},
                                {"logits", "OUT.npy", "Save float32 [tokens, vocabulary]; row i predicts token i+1"},
                                HX_TRACE_FLAG,
                                {0}};

const hx_command hx_command_score = {.name = "score",
                                     .usage = "MODEL --file FILE",
                                     .summary = "Measure a model's perplexity on a text",
                                     .min_operands = 1,
                                     .max_operands = 1,
                                     .flags = flags,
                                     .lists_model_options = true,
                                     .run = score};
