#include "text/reply/reply.h"

#include <string.h>

#include "base/memory.h"

typedef struct splitter {
    hx_reply *reply;
    const hx_reply_rules *rules;
    hx_string rest;
    bool is_last;
} splitter;

static void skip(splitter *split, size_t size) {
    split->rest = (hx_string){split->rest.data + size, split->rest.size - size};
}

static void move(splitter *split, size_t size, hx_buffer *to) {
    hx_buffer_append(to, split->rest.data, size);
    skip(split, size);
}

static bool is_blank(char byte) {
    return byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r';
}

static size_t leading_blanks(hx_string text) {
    size_t size = 0;
    while (size < text.size && is_blank(text.data[size]))
        size++;
    return size;
}

static size_t without_trailing_blanks(hx_string text, size_t size) {
    while (size > 0 && is_blank(text.data[size - 1]))
        size--;
    return size;
}

/* Where the marker starts, or where more text could make it start. Otherwise the end. */
static size_t find_marker(const splitter *split, const char *marker, bool *is_found) {
    hx_string text = split->rest;
    size_t size = strlen(marker), at = hx_string_find(text, (hx_string){marker, size});
    *is_found = at != SIZE_MAX;
    if (*is_found || split->is_last)
        return HX_MIN(at, text.size);
    at = text.size - HX_MIN(text.size, size);
    while (at < text.size && memcmp(text.data + at, marker, text.size - at) != 0)
        at++;
    return at;
}

/* Each step returns whether another could get further without more text. */

static bool step_start(splitter *split) {
    hx_thinking thinking = split->rules->thinking;
    bool is_found = false;
    if (thinking == HX_THINKING_MAYBE) {
        size_t at = find_marker(split, split->rules->style.think_open, &is_found);
        bool is_first = at == leading_blanks(split->rest);
        if (is_first && !is_found && !split->is_last)
            return false;
        is_found &= is_first;
        skip(split, is_found ? at + strlen(split->rules->style.think_open) : 0);
    }
    split->reply->phase = is_found || thinking == HX_THINKING_BEGUN ? HX_REPLY_REASONING : HX_REPLY_TEXT;
    return true;
}

static bool step_reasoning(splitter *split) {
    const char *close = split->rules->style.think_close;
    bool is_found;
    if (split->reply->reasoning.size == 0)
        skip(split, leading_blanks(split->rest));
    size_t at = find_marker(split, close, &is_found), size = without_trailing_blanks(split->rest, at);
    move(split, size, &split->reply->reasoning);
    if (is_found) {
        skip(split, at - size + strlen(close));
        split->reply->phase = HX_REPLY_AFTER_REASONING;
    }
    return is_found;
}

static bool step_after_reasoning(splitter *split) {
    while (hx_string_starts_with(split->rest, "\n"))
        skip(split, 1);
    if (split->rest.size > 0)
        split->reply->phase = HX_REPLY_TEXT;
    return split->rest.size > 0;
}

/* Tries the call whose body starts at `body`. If it is none, `otherwise` bytes are text. */
static bool step_call(splitter *split, size_t body, size_t otherwise) {
    const hx_reply_rules *rules = split->rules;
    hx_reply *reply = split->reply;
    size_t size = 0;
    hx_call_outcome outcome =
        hx_calls_read(&reply->calls, &rules->style.call, &rules->tools,
                      (hx_string){split->rest.data + body, split->rest.size - body}, split->is_last, &size);
    reply->text.failed |= outcome == HX_CALL_NO_MEMORY;
    if (outcome == HX_CALL_READ)
        skip(split, body + size);
    else if (outcome == HX_CALL_MALFORMED)
        move(split, otherwise, &reply->text);
    return outcome == HX_CALL_READ || outcome == HX_CALL_MALFORMED;
}

static bool step_text(splitter *split) {
    const hx_reply_rules *rules = split->rules;
    hx_reply *reply = split->reply;
    if (rules->tools.count == 0 || (rules->calls_come_first && reply->text.size > 0)) {
        move(split, split->rest.size, &reply->text);
        return false;
    }
    size_t blanks = leading_blanks(split->rest);
    if (rules->style.call.form == HX_CALL_BARE && reply->text.size == 0 && blanks < split->rest.size &&
        split->rest.data[blanks] == '{')
        return step_call(split, blanks, blanks + 1);
    bool is_found;
    size_t at = find_marker(split, rules->style.call.open, &is_found), body = at + strlen(rules->style.call.open);
    /* Blanks next to a call belong to it, so they wait for what follows. */
    bool keeps_blanks = split->is_last && !is_found && reply->calls.count == 0;
    size_t size = keeps_blanks ? at : without_trailing_blanks(split->rest, at);
    if (size == 0)
        return is_found && step_call(split, body, body);
    move(split, size, &reply->text);
    return true;
}

hearth_error *hx_reply_push(hx_reply *reply, const hx_reply_rules *rules, hx_string piece, bool is_last) {
    static bool (*const steps[])(splitter *) = {step_start, step_reasoning, step_after_reasoning, step_text};
    hx_buffer *pending = &reply->pending;
    hx_buffer_append(pending, piece.data, piece.size);
    HX_TRY(hx_buffer_check(pending));
    splitter split = {reply, rules, {hx_buffer_text(pending), pending->size}, is_last};
    while (!reply->text.failed && steps[reply->phase](&split))
        continue;
    if (split.rest.size > 0)
        memmove(pending->data, split.rest.data, split.rest.size);
    hx_buffer_cut(pending, split.rest.size);
    HX_TRY(hx_buffer_check(&reply->reasoning));
    return hx_buffer_check(&reply->text);
}

hearth_error *hx_reply_copy(hx_reply *copy, const hx_reply *reply) {
    hx_calls *calls = &copy->calls;
    hx_calls_cut(calls, 0);
    for (const hx_call *call = reply->calls.items; calls->count < reply->calls.count; call++) {
        char *arguments = HX_RESERVE(calls->items, calls->capacity, calls->count + 1)
                              ? hx_strndup(call->arguments, strlen(call->arguments))
                              : NULL;
        if (!arguments)
            return hx_no_memory();
        calls->items[calls->count++] = (hx_call){.tool = call->tool, .arguments = arguments};
    }
    copy->phase = reply->phase;
    HX_TRY(hx_buffer_copy(&copy->text, &reply->text));
    HX_TRY(hx_buffer_copy(&copy->reasoning, &reply->reasoning));
    return hx_buffer_copy(&copy->pending, &reply->pending);
}

bool hx_reply_reads_marker(const hx_reply_rules *rules, hx_string spelling) {
    if (spelling.size == 0 || hx_reply_marker_size(spelling) != spelling.size)
        return false;
    bool is_thought = rules->style.think_open && (hx_string_is(spelling, rules->style.think_close) ||
                                                  strncmp(rules->style.think_open, spelling.data, spelling.size) == 0);
    return is_thought ? rules->thinking != HX_THINKING_NEVER : rules->tools.count > 0;
}

void hx_reply_free(hx_reply *reply) {
    hx_buffer_free(&reply->text);
    hx_buffer_free(&reply->reasoning);
    hx_buffer_free(&reply->pending);
    hx_calls_cut(&reply->calls, 0);
    hx_free(reply->calls.items);
    *reply = (hx_reply){0};
}
