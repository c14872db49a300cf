#include "generate/answer_text.h"

#include <string.h>

#include "base/memory.h"

void hx_answer_text_restart(hx_answer_text *text, const hx_tokenizer *tokenizer, bool continues) {
    hx_answer_text_free(text);
    if (tokenizer)
        text->detokenizer = hx_detokenizer_start(tokenizer, false, continues);
}

void hx_answer_text_free(hx_answer_text *text) {
    hx_detokenizer_free(&text->detokenizer);
    hx_buffer_free(&text->held);
    hx_buffer_free(&text->released);
    *text = (hx_answer_text){0};
}

hearth_error *hx_answer_text_copy(hx_answer_text *copy, const hx_answer_text *text) {
    hx_buffer bytes = copy->detokenizer.held;
    copy->detokenizer = text->detokenizer;
    copy->detokenizer.held = bytes;
    copy->stopped = text->stopped;
    HX_TRY(hx_buffer_copy(&copy->detokenizer.held, &text->detokenizer.held));
    HX_TRY(hx_buffer_copy(&copy->held, &text->held));
    return hx_buffer_copy(&copy->released, &text->released);
}

static size_t earliest_stop(const hx_search *search, hx_string text) {
    size_t earliest = SIZE_MAX;
    for (size_t i = 0; i < search->stop_count; i++) {
        size_t found = hx_string_find(text, search->stops[i]);
        earliest = HX_MIN(earliest, found);
    }
    return earliest;
}

/* Where the longest end of the text begins that more text could make a stop string. */
static size_t earliest_possible_stop(const hx_search *search, hx_string text) {
    for (size_t start = 0; start < text.size; start++)
        for (size_t i = 0; i < search->stop_count; i++)
            if (text.size - start < search->stops[i].size &&
                memcmp(text.data + start, search->stops[i].data, text.size - start) == 0)
                return start;
    return text.size;
}

hearth_error *hx_answer_text_push(hx_answer_text *text, const hx_search *search, int32_t token) {
    if (!text->detokenizer.tokenizer || text->stopped)
        return NULL;
    if (token == HEARTH_NO_TOKEN)
        hx_detokenizer_flush(&text->detokenizer, &text->held);
    else
        hx_detokenizer_push(&text->detokenizer, token, &text->held);
    HX_TRY(hx_buffer_check(&text->held));

    hx_string held = {hx_buffer_text(&text->held), text->held.size};
    size_t final = earliest_stop(search, held);
    text->stopped = final != SIZE_MAX;
    if (!text->stopped)
        final = token == HEARTH_NO_TOKEN ? held.size : earliest_possible_stop(search, held);
    if (final) {
        hx_buffer_append(&text->released, held.data, final);
        memmove(text->held.data, held.data + final, held.size - final);
        hx_buffer_cut(&text->held, held.size - final);
    }
    return hx_buffer_check(&text->released);
}
