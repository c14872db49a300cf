#include "generate/reading.h"

#include "base/hash.h"
#include "base/memory.h"

/* The constraint sees every byte of every token, so under one the first space is dropped here and not by the
 * tokenizer's own rules, which may drop more. */
void hx_reading_restart(hx_reading *reading, hx_answer_text *text, const hx_language *language, hx_answer_form *form,
                        bool continues) {
    hx_reading_free(reading);
    reading->form = form;
    if (hx_reading_is_constrained(reading)) {
        reading->drops_space = !continues && hx_detokenizer_drops_first_space(language->tokenizer);
        reading->state = reading->drops_space ? form->start_after_space : form->start;
    }
    hx_answer_text_restart(text, language->tokenizer, continues || hx_reading_is_constrained(reading));
}

static hearth_error *reserve_shown(hx_reading *reading, size_t count) {
    return !count || HX_RESERVE(reading->shown_calls, reading->shown_capacity, count) ? NULL : hx_no_memory();
}

hearth_error *hx_reading_copy(hx_reading *copy, const hx_reading *reading) {
    copy->form = reading->form;
    copy->state = reading->state;
    copy->drops_space = reading->drops_space;
    HX_TRY(reserve_shown(copy, reading->reply.calls.count));
    return hx_reply_copy(&copy->reply, &reading->reply);
}

void hx_reading_free(hx_reading *reading) {
    hx_reply_free(&reading->reply);
    hx_free(reading->shown_calls);
    *reading = (hx_reading){0};
}

hearth_error *hx_reading_allowed(const hx_reading *reading, const uint64_t **allowed) {
    *allowed = NULL;
    return hx_reading_is_constrained(reading) ? hx_answer_form_mask(reading->form, reading->state, allowed) : NULL;
}

size_t hx_reading_admits(const hx_reading *reading, hx_token_span tokens) {
    hx_term state = reading->state;
    for (size_t i = 0; i < tokens.count && hx_reading_is_constrained(reading); i++) {
        state = hx_masks_advance(reading->form->masks, state, tokens.ids[i]);
        if (state == HX_NO_TEXT || hx_term_must_end(reading->form->grammar, state))
            return i;
    }
    return tokens.count;
}

static const hx_reply_rules *rules_of(const hx_reading *reading) {
    static const hx_reply_rules all_is_text;
    return reading->form ? &reading->form->rules : &all_is_text;
}

hx_string hx_reading_whole(const hx_reading *reading, const hx_answer_text *text) {
    size_t dropped = reading->drops_space && hx_buffer_text(&text->released)[0] == ' ';
    return (hx_string){hx_buffer_text(&text->released) + dropped, text->released.size - dropped};
}

static hearth_error *read_from(hx_reading *reading, hx_string whole, size_t from, bool is_last) {
    hx_string piece = {whole.data + from, whole.size - from};
    HX_TRY(hx_reply_push(&reading->reply, rules_of(reading), piece, is_last));
    return reserve_shown(reading, reading->reply.calls.count);
}

hearth_error *hx_reading_push(hx_reading *reading, hx_answer_text *text, const hx_search *search, int32_t token) {
    const hx_tokenizer *tokenizer = text->detokenizer.tokenizer;
    if (!tokenizer || text->stopped)
        return NULL;
    bool is_last = token == HEARTH_NO_TOKEN;
    size_t earlier = hx_reading_whole(reading, text).size;
    text->detokenizer.keep_special = !is_last && hx_tokenizer_is_control(tokenizer, token) &&
                                     hx_reply_reads_marker(rules_of(reading), hx_tokenizer_piece(tokenizer, token));
    HX_TRY(hx_answer_text_push(text, search, token));
    if (!is_last && hx_reading_is_constrained(reading)) {
        reading->state = hx_masks_advance(reading->form->masks, reading->state, token);
        if (hx_term_must_end(reading->form->grammar, reading->state)) {
            HX_TRY(hx_answer_text_push(text, search, HEARTH_NO_TOKEN)); /* what might have become a stop string */
            text->stopped = true;
        }
        HX_TRY(hx_grammar_check(reading->form->grammar));
    }
    HX_TRY(read_from(reading, hx_reading_whole(reading, text), earlier, is_last || text->stopped));
    if (rules_of(reading)->tools.one_call && reading->reply.calls.count > 0) {
        hx_calls_cut(&reading->reply.calls, 1);
        text->stopped = true;
    }
    return NULL;
}

static void write_id(char *id, uint64_t bits) {
    static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    for (size_t i = 0; i < HX_CALL_ID_SIZE; i++, bits /= sizeof digits - 1)
        id[i] = digits[bits % (sizeof digits - 1)];
    id[HX_CALL_ID_SIZE] = '\0';
}

void hx_reading_show(hx_reading *reading, uint64_t salt, hearth_answer *shown) {
    hx_reply *reply = &reading->reply;
    size_t count = HX_MIN(reply->calls.count, reading->shown_capacity); /* less only once memory has run out */
    for (size_t i = 0; i < count; i++) {
        hx_call *call = &reply->calls.items[i];
        write_id(call->id, hx_mix(hx_mix(salt) + i + 1));
        reading->shown_calls[i] =
            (hearth_tool_call){call->id, hx_json_text(hx_tool_member(call->tool, "name")), call->arguments};
    }
    shown->text = (hearth_string){hx_buffer_text(&reply->text), reply->text.size};
    shown->reasoning = (hearth_string){hx_buffer_text(&reply->reasoning), reply->reasoning.size};
    shown->tool_calls = reading->shown_calls;
    shown->tool_call_count = count;
    if (count && hx_string_is(hx_string_of(shown->finish_reason), "stop"))
        shown->finish_reason = "tool_calls";
}
