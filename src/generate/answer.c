#include "generate/answer.h"

#include <math.h>
#include <string.h>

#include "base/hash.h"
#include "base/options.h"
#include "generate/drafter.h"

static size_t new_tokens(const hx_answer *answer) {
    return answer->tokens.count - answer->prompt_length;
}

size_t hx_answer_room(const hx_answer *answer, const hx_language *language, const hx_search *search) {
    size_t longest = HX_MIN(search->max_length, language->context);
    return HX_MIN(search->max_tokens - new_tokens(answer), longest - HX_MIN(longest, answer->tokens.count));
}

void hx_answer_restart(hx_answer *answer, const hx_language *language, const hx_search *search, bool continues) {
    hx_reading_restart(&answer->reading, &answer->text, language, search->form, continues);
    answer->continues = continues;
    answer->needs_rereading = false;
    answer->prompt_length = answer->tokens.count;
    answer->total = 0;
    answer->choices = 0;
    answer->end_token = HEARTH_NO_TOKEN;
    answer->finish_reason = answer->tokens.count && !hx_answer_room(answer, language, search) ? "length" : NULL;
}

hearth_error *hx_answer_copy(hx_answer *copy, const hx_answer *answer, const hx_search *search) {
    size_t logprobs = answer->choices * search->logprobs_per_token;
    if (!HX_RESERVE(copy->tokens.ids, copy->tokens.capacity, answer->tokens.count) ||
        !HX_RESERVE(copy->logprobs, copy->logprob_capacity, logprobs))
        return hx_no_memory();
    HX_TRY(hx_answer_text_copy(&copy->text, &answer->text));
    HX_TRY(hx_reading_copy(&copy->reading, &answer->reading));
    memcpy(copy->tokens.ids, answer->tokens.ids, answer->tokens.count * sizeof *answer->tokens.ids);
    if (logprobs)
        memcpy(copy->logprobs, answer->logprobs, logprobs * sizeof *answer->logprobs);
    copy->tokens.count = answer->tokens.count;
    copy->prompt_length = answer->prompt_length;
    copy->continues = answer->continues;
    copy->needs_rereading = answer->needs_rereading;
    copy->total = answer->total;
    copy->choices = answer->choices;
    copy->end_token = answer->end_token;
    copy->finish_reason = answer->finish_reason;
    return NULL;
}

void hx_answer_free(hx_answer *answer) {
    hx_answer_text_free(&answer->text);
    hx_reading_free(&answer->reading);
    hx_free(answer->tokens.ids);
    hx_free(answer->logprobs);
    *answer = (hx_answer){0};
}

hearth_error *hx_answer_history(hx_answer *answer, const hx_language *language, hx_history *history) {
    *history = (hx_history){{answer->tokens.ids, answer->tokens.count}, answer->prompt_length, language->ends, NULL};
    return hx_reading_allowed(&answer->reading, &history->allowed);
}

static void note_logprobs(hearth_logprob *row, size_t alternatives, size_t vocabulary, hx_choice choice) {
    hx_candidate likeliest[HX_MOST_ALTERNATIVES];
    size_t count = hx_highest_scores(choice.logits, vocabulary, alternatives, likeliest);
    row[0] = (hearth_logprob){choice.token, choice.logits[choice.token] - choice.normaliser};
    for (size_t i = 0; i < alternatives; i++)
        row[1 + i] = i < count ? (hearth_logprob){likeliest[i].token, likeliest[i].weight - choice.normaliser}
                               : (hearth_logprob){HEARTH_NO_TOKEN, -INFINITY};
}

static hearth_error *read_choice(hx_answer *answer, const hx_search *search, int32_t token, bool is_last) {
    hx_reply *reply = &answer->reading.reply;
    size_t text = reply->text.size, reasoning = reply->reasoning.size, calls = reply->calls.count;
    hearth_error *error =
        token == HEARTH_NO_TOKEN ? NULL : hx_reading_push(&answer->reading, &answer->text, search, token);
    if (!error && is_last)
        error = hx_reading_push(&answer->reading, &answer->text, search, HEARTH_NO_TOKEN);
    if (error) {
        hx_buffer_cut(&reply->text, text);
        hx_buffer_cut(&reply->reasoning, reasoning);
        hx_calls_cut(&reply->calls, calls);
        answer->needs_rereading = true;
    }
    return error;
}

hearth_error *hx_answer_push(hx_answer *answer, const hx_language *language, const hx_search *search,
                             hx_choice choice) {
    size_t width = search->logprobs_per_token, index = new_tokens(answer);
    if (!HX_RESERVE(answer->tokens.ids, answer->tokens.capacity, answer->tokens.count + 1 + HX_LONGEST_DRAFT) ||
        !HX_RESERVE(answer->logprobs, answer->logprob_capacity, (index + 1) * width))
        return hx_no_memory();
    bool ends = !search->ignore_eos && hx_is_end_token(language, choice.token);
    bool fills = hx_answer_room(answer, language, search) <= 1;
    HX_TRY(read_choice(answer, search, ends ? HEARTH_NO_TOKEN : choice.token, ends || fills));
    if (width)
        note_logprobs(answer->logprobs + index * width, width - 1, language->vocabulary, choice);
    if (ends)
        answer->end_token = choice.token;
    else
        answer->tokens.ids[answer->tokens.count++] = choice.token;
    answer->choices++;
    if (ends || answer->text.stopped)
        answer->finish_reason = "stop";
    else if (fills)
        answer->finish_reason = "length";
    return NULL;
}

hearth_error *hx_answer_reread(hx_answer *answer, const hx_language *language, const hx_search *search) {
    hx_answer_text text = {0};
    hx_reading reading = {0};
    hearth_error *error = NULL;
    hx_reading_restart(&reading, &text, language, search->form, answer->continues);
    for (size_t i = answer->prompt_length; i < answer->tokens.count && !error; i++)
        error = hx_reading_push(&reading, &text, search, answer->tokens.ids[i]);
    hx_answer_text_free(error ? &text : &answer->text);
    hx_reading_free(error ? &reading : &answer->reading);
    HX_TRY(error);
    answer->text = text;
    answer->reading = reading;
    answer->needs_rereading = false;
    return NULL;
}

bool hx_answer_respells(const hx_answer *answer, const hx_answer *other) {
    return hx_reading_is_constrained(&answer->reading) &&
           hx_string_equal(hx_reading_whole(&answer->reading, &answer->text),
                           hx_reading_whole(&other->reading, &other->text));
}

float hx_answer_score(const hx_answer *answer, const hx_search *search) {
    return answer->total == 0 ? 0 : (float)(answer->total / pow((double)answer->choices, search->length_penalty));
}

const hearth_answer *hx_answer_show(hx_answer *answer, const hx_search *search) {
    answer->shown = (hearth_answer){
        .tokens = answer->tokens.ids ? answer->tokens.ids + answer->prompt_length : NULL,
        .token_count = new_tokens(answer),
        .finish_reason = answer->finish_reason,
        .score = hx_answer_score(answer, search),
        .logprobs = answer->logprobs,
        .logprobs_per_token = search->logprobs_per_token,
        .end_token = answer->end_token,
    };
    if (search->logprobs_per_token && answer->choices > new_tokens(answer))
        answer->shown.end_logprobs = answer->logprobs + new_tokens(answer) * search->logprobs_per_token;
    hx_reading_show(&answer->reading, search->seed ^ hx_mix(answer->prompt_length), &answer->shown);
    return &answer->shown;
}
