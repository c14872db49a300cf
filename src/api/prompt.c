/* The ways to change a generator's sequence. A prompt that is refused leaves it as it was, and none is cut silently. */
#include <string.h>

#include "api/generator.h"
#include "base/arguments.h"
#include "base/options.h"
#include "text/chat/chat.h"

/* Control tokens decode to nothing. */
static bool is_text(const hearth_generator *generator, int32_t token) {
    if (!generator->model->tokenizer)
        return true;
    const hx_tokenizer *tokenizer = generator->model->tokenizer->core;
    return hx_tokenizer_piece(tokenizer, token).size > 0 && !hx_tokenizer_is_control(tokenizer, token);
}

static void replace_chat_form(hearth_generator *generator, hx_answer_form *form) {
    hx_answer_form_free(generator->chat_form);
    generator->chat_form = form;
}

static void restart_as_continuation(hearth_generator *generator, size_t unchanged) {
    if (generator->chat_form && unchanged < generator->chat_form->chat_length)
        replace_chat_form(generator, NULL);
    const hx_tokens *tokens = hx_generator_tokens(generator);
    hx_generator_restart(generator, unchanged, tokens->count && is_text(generator, tokens->ids[tokens->count - 1]));
}

/* The length to which `truncate` cuts a prompt: it leaves the answer a quarter of the context, or max_tokens. */
static size_t truncated_length(const hearth_generator *generator) {
    size_t context = generator->model->decoder.context;
    return context - HX_MIN(generator->generation.search.max_tokens, context / 4);
}

static hearth_error *check_length(const hearth_generator *generator, size_t count) {
    size_t context = generator->model->decoder.context, max_length = generator->generation.search.max_length;
    if (count > context)
        return hx_error(
            HEARTH_CONTEXT_EXCEEDED, "the prompt has %zu tokens, but the model's context holds %zu; %s", count, context,
            generator->generation.search.truncate ? "shorten the last message"
                                                  : "shorten it, or set `truncate` to drop its oldest part");
    if (count > max_length && !hx_option_is_set(generator->options, HX_OPTION_MAX_LENGTH))
        return hx_error(HEARTH_INVALID_INPUT,
                        "the prompt has %zu tokens, but the model's files limit it and its answer to %zu; set "
                        "`max_tokens` or `max_length` to replace that limit",
                        count, max_length);
    if (count > max_length)
        return hx_error(HEARTH_INVALID_INPUT,
                        "the prompt has %zu tokens, but `max_length`, which counts the prompt, is %zu; raise it, or "
                        "use `max_tokens` instead",
                        count, max_length);
    return NULL;
}

hearth_error *hearth_generator_append(hearth_generator *generator, const int32_t *tokens, size_t count) {
    HX_REQUIRE(generator);
    hx_tokens *sequence = hx_generator_tokens(generator);
    HX_TRY(hx_model_check_tokens(generator->model, tokens, count));
    size_t before = sequence->count, total = before + count;
    bool truncates = generator->generation.search.truncate && total > generator->model->decoder.context;
    size_t kept = truncates ? truncated_length(generator) : total;
    HX_TRY(check_length(generator, kept));

    /* A copy, since the tokens may be part of this very sequence. */
    int32_t *joined = hx_alloc(total, sizeof *joined);
    if (!joined)
        return hx_no_memory();
    for (size_t i = 0; i < total; i++)
        joined[i] = i < before ? sequence->ids[i] : tokens[i - before];
    if (truncates) {
        size_t start = !is_text(generator, joined[0]); /* BOS stays */
        memmove(joined + start, joined + start + total - kept, (kept - start) * sizeof *joined);
        before = HX_MIN(before, start);
        hx_notice(generator->options, "dropped the first %zu of the prompt's %zu tokens to fit the context of %zu",
                  total - kept, total, generator->model->decoder.context);
    }
    hx_free(sequence->ids);
    *sequence = (hx_tokens){joined, kept, total};
    restart_as_continuation(generator, before);
    return NULL;
}

hearth_error *hearth_generator_rewind(hearth_generator *generator, size_t length) {
    HX_REQUIRE(generator);
    if (length > hx_generator_tokens(generator)->count)
        return hx_error(HEARTH_INVALID_INPUT, "cannot rewind to %zu tokens: the sequence has only %zu", length,
                        hx_generator_tokens(generator)->count);
    hx_generator_tokens(generator)->count = length;
    restart_as_continuation(generator, length);
    return NULL;
}

static hearth_error *encode_chat(const hearth_generator *generator, const char *chat, hx_tokens *tokens) {
    const hearth_model *model = generator->model;
    size_t limit = generator->generation.search.truncate ? truncated_length(generator) : SIZE_MAX, dropped = 0;
    HX_TRY(hx_chat_encode(model->tokenizer->core, model->tokenizer->template_override, chat, HX_PLAIN_FORMS, limit,
                          tokens, &dropped));
    HX_TRY(hx_model_check_tokens(model, tokens->ids, tokens->count));
    HX_TRY(check_length(generator, tokens->count));
    if (dropped)
        hx_notice(generator->options, "dropped the %zu oldest messages to fit the context of %zu tokens", dropped,
                  model->decoder.context);
    return NULL;
}

static hearth_error *read_chat(const hearth_generator *generator, const char *chat, hx_tokens *tokens,
                               hx_answer_form **form) {
    const hearth_model *model = generator->model;
    char *instructed;
    HX_TRY(hx_model_require_tokenizer(model));
    HX_TRY(hx_answer_form_create(&model->language, generator->options, form));
    HX_TRY(hx_answer_form_read_chat(*form, model->tokenizer->template_override, chat, &instructed));
    hearth_error *error = encode_chat(generator, instructed ? instructed : chat, tokens);
    hx_free(instructed);
    HX_TRY(error);
    return hx_answer_form_finish(*form, (hx_token_span){tokens->ids, tokens->count}, &model->tokenizer->trie);
}

hearth_error *hearth_generator_set_chat(hearth_generator *generator, const char *chat) {
    HX_REQUIRE(generator);
    HX_REQUIRE(chat);
    hx_tokens tokens = {0}, *sequence = hx_generator_tokens(generator);
    hx_answer_form *form = NULL;
    hearth_error *error = read_chat(generator, chat, &tokens, &form);
    if (error) {
        hx_answer_form_free(form);
        hx_free(tokens.ids);
        return error;
    }
    size_t common = hx_common_tokens(tokens.ids, sequence->ids, HX_MIN(tokens.count, sequence->count));
    hx_free(sequence->ids);
    *sequence = tokens;
    replace_chat_form(generator, form);
    hx_generator_restart(generator, common, false);
    return NULL;
}
