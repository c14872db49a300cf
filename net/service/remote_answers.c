#include "service/remote_answers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/options.h"
#include "words.h"

enum { MOST_CALLS = 128, MOST_HELD = 64 << 20 };

typedef struct partial_call {
    int64_t index;
    hx_buffer id, name, arguments;
} partial_call;

typedef struct hx_remote_choice {
    hearth_answer shown;
    hx_buffer text, reasoning;
    hx_buffer tokens, logprobs; /* arrays of int32_t and of hearth_logprob */
    partial_call *calls;
    size_t call_count, call_capacity;
} choice;

static hearth_error *malformed(const char *what) {
    return hx_error(HEARTH_NETWORK, "the remote sent %s; check that it speaks OpenAI's API", what);
}

static size_t length_of(const hx_json *array) {
    return array && array->kind == HX_JSON_ARRAY ? array->count : 0;
}

static const hx_json *item_of(const hx_json *array, size_t index) {
    return index < length_of(array) ? &array->items[index] : NULL;
}

static hearth_error *append(hx_remote_answers *answers, hx_buffer *buffer, const void *data, size_t size) {
    answers->held += size;
    if (answers->held > MOST_HELD)
        return hx_error(HEARTH_NETWORK, "the remote's answer is over %d MiB; set `max_tokens`", MOST_HELD >> 20);
    hx_buffer_append(buffer, data, size);
    return hx_buffer_check(buffer);
}

static hearth_error *append_text(hx_remote_answers *answers, hx_buffer *buffer, const hx_json *text) {
    if (text && text->kind != HX_JSON_STRING)
        return malformed("something else in the place of a text");
    return text ? append(answers, buffer, text->text.data, text->text.size) : NULL;
}

/* ---- Log-probabilities ---- */

/* In place, turns "bytes:\\xe4\\xb8", a text's way to spell part of a character, into those bytes. */
static size_t unspell(char *piece, size_t size) {
    hx_string rest = {piece, size};
    if (!hx_net_drop_prefix(&rest, "bytes:") || hx_string_find(rest, hx_string_of("\\x")) == SIZE_MAX)
        return size;
    size_t count = 0;
    while (rest.size) {
        char digits[3] = "";
        if (rest.size >= 4)
            memcpy(digits, rest.data + 2, 2);
        bool is_escape = hx_string_starts_with(rest, "\\x") && strspn(digits, "0123456789abcdefABCDEF") == 2;
        piece[count++] = (char)(is_escape ? strtol(digits, NULL, 16) : rest.data[0]);
        rest = hx_net_skip(rest, is_escape ? 4 : 1);
    }
    piece[count] = '\0';
    return count;
}

/* `bytes`, where given, holds what a string cannot: part of a character. */
static hearth_error *add_piece(hx_remote_answers *answers, hx_string text, const hx_json *bytes, int32_t *token) {
    size_t byte_count = length_of(bytes), size = byte_count ? byte_count : text.size;
    char *piece =
        byte_count ? hx_arena_alloc(&answers->arena, size + 1, 1) : hx_arena_strndup(&answers->arena, text.data, size);
    if (!piece || !HX_RESERVE(answers->pieces, answers->piece_capacity, answers->piece_count + 1))
        return hx_no_memory();
    for (size_t i = 0; i < byte_count; i++) {
        int64_t byte = 0;
        hx_json_int(item_of(bytes, i), &byte);
        piece[i] = (char)byte;
    }
    if (!byte_count)
        size = unspell(piece, size);
    *token = (int32_t)answers->piece_count;
    answers->pieces[answers->piece_count++] = (hx_string){piece, size};
    answers->held += size + sizeof *answers->pieces;
    return NULL;
}

static hearth_error *read_logprob(hx_remote_answers *answers, const hx_string *text, const hx_json *bytes,
                                  const hx_json *number, hearth_logprob *entry) {
    double logprob = -INFINITY;
    if (!text || (number && !hx_json_double(number, &logprob)))
        return malformed("a log-probability without its token or number");
    entry->logprob = (float)logprob;
    return add_piece(answers, *text, bytes, &entry->token);
}

static const hx_string *string_of(const hx_json *value) {
    return hx_json_is(value, HX_JSON_STRING) ? &value->text : NULL;
}

static hearth_error *read_chat_entry(hx_remote_answers *answers, const hx_json *item, hearth_logprob *entry) {
    return read_logprob(answers, string_of(hx_json_get(item, "token")), hx_json_get(item, "bytes"),
                        hx_json_get(item, "logprob"), entry);
}

/* A token's own entry, then the likeliest in order. */
typedef struct row {
    hearth_logprob entries[1 + HX_MOST_ALTERNATIVES];
    size_t count, width;
} row;

static void rank(row *r, hearth_logprob entry) {
    size_t place = r->count;
    r->count += r->count < r->width;
    for (; place > 1 && r->entries[place - 1].logprob < entry.logprob; place--)
        if (place < r->width)
            r->entries[place] = r->entries[place - 1];
    if (place < r->width)
        r->entries[place] = entry;
}

/* The alternatives are a list of entries in a chat, and an object of tokens and numbers in a text. */
static hearth_error *add_row(hx_remote_answers *answers, choice *c, hearth_logprob own, const hx_json *alternatives) {
    row r = {{own}, 1, answers->logprobs_per_token};
    for (size_t i = 0; alternatives && i < alternatives->count; i++) {
        const hx_json *item = &alternatives->items[i];
        hearth_logprob entry = {0};
        HX_TRY(alternatives->kind == HX_JSON_OBJECT ? read_logprob(answers, &item->key, NULL, item, &entry)
                                                    : read_chat_entry(answers, item, &entry));
        rank(&r, entry);
    }
    while (r.count < r.width)
        r.entries[r.count++] = (hearth_logprob){HEARTH_NO_TOKEN, -INFINITY};
    HX_TRY(append(answers, &c->logprobs, r.entries, r.width * sizeof own));
    return append(answers, &c->tokens, &own.token, sizeof own.token);
}

static hearth_error *add_logprobs(hx_remote_answers *answers, choice *c, const hx_json *logprobs) {
    const hx_json *content = hx_json_get(logprobs, "content"), *tokens = hx_json_get(logprobs, "tokens");
    hearth_logprob own = {0};
    for (size_t i = 0; i < length_of(content); i++) {
        HX_TRY(read_chat_entry(answers, &content->items[i], &own));
        HX_TRY(add_row(answers, c, own, hx_json_get(&content->items[i], "top_logprobs")));
    }
    for (size_t i = 0; !content && i < length_of(tokens); i++) {
        const hx_json *number = item_of(hx_json_get(logprobs, "token_logprobs"), i);
        HX_TRY(read_logprob(answers, string_of(&tokens->items[i]), NULL, number, &own));
        HX_TRY(add_row(answers, c, own, item_of(hx_json_get(logprobs, "top_logprobs"), i)));
    }
    return NULL;
}

/* ---- Tool calls ---- */

/* Some servers give no index, or always the same: there a new id starts a new call. */
static partial_call *find_call(const choice *c, int64_t index, const hx_string *id) {
    for (size_t i = c->call_count; i-- > 0;) {
        partial_call *call = &c->calls[i];
        hx_string known = {hx_buffer_text(&call->id), call->id.size};
        if (call->index == index && (!id || !id->size || !known.size || hx_string_equal(*id, known)))
            return call;
    }
    return NULL;
}

static hearth_error *add_to_call(hx_remote_answers *answers, choice *c, const hx_json *delta) {
    int64_t index = 0;
    hx_json_int(hx_json_get(delta, "index"), &index);
    partial_call *call = find_call(c, index, string_of(hx_json_get(delta, "id")));
    if (!call) {
        if (c->call_count == MOST_CALLS)
            return malformed("too many tool calls");
        if (!HX_RESERVE(c->calls, c->call_capacity, c->call_count + 1))
            return hx_no_memory();
        call = &c->calls[c->call_count++];
        *call = (partial_call){.index = index};
    }
    const hx_json *function = hx_json_get(delta, "function");
    if (!call->id.size)
        HX_TRY(append_text(answers, &call->id, hx_json_get(delta, "id")));
    if (!call->name.size)
        HX_TRY(append_text(answers, &call->name, hx_json_get(function, "name")));
    return append_text(answers, &call->arguments, hx_json_get(function, "arguments"));
}

static bool is_object(const hx_buffer *text) {
    hx_json_reader reader;
    hx_json_reader_start(&reader, text->data, text->size);
    hx_json_kind kind = hx_json_next(&reader);
    hx_json_skip(&reader, kind);
    return hx_error_ignore(hx_json_reader_finish(&reader)) && kind == HX_JSON_OBJECT;
}

/* Calls may come interleaved, so none is known to be whole before the end. One that a limit cut is left out. */
static hearth_error *show_calls(hx_remote_answers *answers, choice *c, bool was_cut) {
    hearth_tool_call *calls = hx_arena_alloc(&answers->arena, c->call_count + 1, sizeof *calls);
    if (!calls)
        return hx_no_memory();
    c->shown.tool_calls = calls;
    for (partial_call *call = c->calls; call != c->calls + c->call_count; call++) {
        bool is_whole = call->name.size && (call->arguments.size ? is_object(&call->arguments) : !was_cut);
        if (!is_whole && was_cut)
            continue;
        if (!is_whole)
            return hx_error(HEARTH_NETWORK, "the remote sent a tool call without a name or a JSON object; try again");
        if (!call->id.size)
            hx_buffer_format(&call->id, "call_%zu", c->shown.tool_call_count);
        HX_TRY(hx_buffer_check(&call->id));
        calls[c->shown.tool_call_count++] =
            (hearth_tool_call){call->id.data, call->name.data, call->arguments.size ? call->arguments.data : "{}"};
    }
    return NULL;
}

/* ---- Choices ---- */

static hearth_error *finish(hx_remote_answers *answers, choice *c, hx_string reason) {
    if (hx_string_is(reason, "error") || hx_string_is(reason, "abort"))
        return hx_error(HEARTH_NETWORK, "the remote gave its answer up; try again");
    const char *cut = hx_string_is(reason, "length")           ? "length"
                      : hx_string_is(reason, "content_filter") ? "content_filter"
                                                               : NULL;
    if (c->call_count)
        HX_TRY(show_calls(answers, c, cut != NULL));
    c->shown.finish_reason = cut ? cut : c->shown.tool_call_count ? "tool_calls" : "stop";
    answers->held++;
    if (++answers->finished == answers->count)
        answers->result.finish_reason = answers->choices[0].shown.finish_reason;
    return NULL;
}

static hearth_error *add_parts(hx_remote_answers *answers, choice *c, const hx_json *item) {
    const hx_json *delta = hx_json_get(item, "delta"), *calls = hx_json_get(delta, "tool_calls");
    const hx_json *reasoning = hx_json_get(delta, "reasoning_content");
    HX_TRY(append_text(answers, &c->reasoning, reasoning ? reasoning : hx_json_get(delta, "reasoning")));
    HX_TRY(append_text(answers, &c->text, delta ? hx_json_get(delta, "content") : hx_json_get(item, "text")));
    HX_TRY(append_text(answers, &c->text, hx_json_get(delta, "refusal")));
    for (size_t i = 0; i < length_of(calls); i++)
        HX_TRY(add_to_call(answers, c, &calls->items[i]));
    if (answers->logprobs_per_token)
        HX_TRY(add_logprobs(answers, c, hx_json_get(item, "logprobs")));
    const hx_string *reason = string_of(hx_json_get(item, "finish_reason"));
    return reason && reason->size ? finish(answers, c, *reason) : NULL;
}

/* Points the shown answer at the buffers again, and says whether they hold more than it showed. */
static bool refresh(choice *c) {
    hearth_answer *shown = &c->shown;
    size_t before = shown->text.size + shown->reasoning.size + shown->token_count;
    shown->text = (hearth_string){hx_buffer_text(&c->text), c->text.size};
    shown->reasoning = (hearth_string){hx_buffer_text(&c->reasoning), c->reasoning.size};
    shown->tokens = (const void *)c->tokens.data;
    shown->token_count = c->tokens.size / sizeof *shown->tokens;
    shown->logprobs = (const void *)c->logprobs.data;
    return shown->text.size + shown->reasoning.size + shown->token_count > before;
}

hearth_error *hx_remote_answers_add(hx_remote_answers *answers, const hx_json *item, size_t *changed) {
    *changed = SIZE_MAX;
    int64_t index = 0;
    const hx_json *given = hx_json_get(item, "index");
    if (item->kind != HX_JSON_OBJECT || (given && !hx_json_int(given, &index)) || (uint64_t)index >= answers->count)
        return malformed("a choice that was not asked for");
    choice *c = &answers->choices[index];
    if (c->shown.finish_reason)
        return NULL;
    hearth_error *error = add_parts(answers, c, item);
    if (refresh(c) || c->shown.finish_reason)
        *changed = (size_t)index;
    return error;
}

static void read_count(const hx_json *object, const char *key, size_t *count) {
    int64_t value;
    if (hx_json_int(hx_json_get(object, key), &value) && value >= 0 && value <= INT32_MAX)
        *count = (size_t)value;
}

void hx_remote_answers_count(hx_remote_answers *answers, const hx_json *usage) {
    hearth_result *result = &answers->result;
    read_count(usage, "prompt_tokens", &result->prompt_tokens);
    read_count(usage, "completion_tokens", &result->new_tokens);
    read_count(hx_json_get(usage, "prompt_tokens_details"), "cached_tokens", &result->cached_tokens);
    result->cached_tokens = HX_MIN(result->cached_tokens, result->prompt_tokens);
    size_t each = result->new_tokens / answers->count;
    result->decode_steps = each - (each > 0);
}

hearth_error *hx_remote_answers_start(hx_remote_answers *answers, const hearth_options *options) {
    hx_remote_answers_free(answers);
    size_t count = (size_t)hx_option_uint(options, HX_OPTION_NUM_RETURN_SEQUENCES);
    if (!(answers->choices = hx_arena_alloc(&answers->arena, count, sizeof *answers->choices)))
        return hx_no_memory();
    answers->count = count;
    if (hx_option_is_set(options, HX_OPTION_LOGPROBS))
        answers->logprobs_per_token = 1 + (size_t)hx_option_uint(options, HX_OPTION_LOGPROBS);
    for (choice *c = answers->choices; c < answers->choices + count; c++) {
        c->shown.logprobs_per_token = answers->logprobs_per_token;
        c->shown.end_token = HEARTH_NO_TOKEN;
        refresh(c);
    }
    answers->result = (hearth_result){.seed = hx_option_uint(options, HX_OPTION_SEED), .provider = "remote"};
    return NULL;
}

const hearth_answer *hx_remote_answers_at(const hx_remote_answers *answers, size_t index) {
    return index < answers->count ? &answers->choices[index].shown : NULL;
}

hearth_error *hx_remote_answers_piece(const hx_remote_answers *answers, int32_t token, const char **bytes,
                                      size_t *size) {
    if (token < 0 || (size_t)token >= answers->piece_count)
        return hx_error(HEARTH_INVALID_INPUT, "token %d is not one of the remote's answer", (int)token);
    *bytes = answers->pieces[token].data;
    if (size)
        *size = answers->pieces[token].size;
    return NULL;
}

static void free_choice(choice *c) {
    for (size_t i = 0; i < c->call_count; i++) {
        hx_buffer_free(&c->calls[i].id);
        hx_buffer_free(&c->calls[i].name);
        hx_buffer_free(&c->calls[i].arguments);
    }
    hx_free(c->calls);
    hx_buffer_free(&c->text);
    hx_buffer_free(&c->reasoning);
    hx_buffer_free(&c->tokens);
    hx_buffer_free(&c->logprobs);
}

void hx_remote_answers_free(hx_remote_answers *answers) {
    for (size_t i = 0; i < answers->count; i++)
        free_choice(&answers->choices[i]);
    hx_free(answers->pieces);
    hx_arena_free(&answers->arena);
    *answers = (hx_remote_answers){0};
}
