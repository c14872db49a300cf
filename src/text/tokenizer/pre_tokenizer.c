#include "text/tokenizer/pre_tokenizer.h"

#include "base/memory.h"

static hearth_error *check_room(const hx_pre_tokenizer *pre_tokenizer, const hx_pre_tokenizer_step *step) {
    if (pre_tokenizer->count == HX_MAX_PRE_TOKENIZER_STEPS)
        return hx_error(HEARTH_UNSUPPORTED, "more than %d steps are not supported", HX_MAX_PRE_TOKENIZER_STEPS);
    /* Each could double the text. */
    for (size_t i = 0; i < pre_tokenizer->count; i++)
        if (step->kind == HX_PRE_SPELL_BYTES && pre_tokenizer->steps[i].kind == HX_PRE_SPELL_BYTES)
            return hx_error(HEARTH_UNSUPPORTED, "a second ByteLevel step is not supported");
    return NULL;
}

hearth_error *hx_pre_tokenizer_add(hx_pre_tokenizer *pre_tokenizer, hx_pre_tokenizer_step step) {
    hearth_error *error = check_room(pre_tokenizer, &step);
    if (error)
        hx_pattern_free(&step.pattern);
    else
        pre_tokenizer->steps[pre_tokenizer->count++] = step;
    return error;
}

hearth_error *hx_pre_tokenizer_add_regex(hx_pre_tokenizer *pre_tokenizer, const char *source) {
    hx_pre_tokenizer_step step = {.kind = HX_PRE_SPLIT};
    HX_TRY(hx_pattern_compile(hx_string_of(source), &step.pattern));
    return hx_pre_tokenizer_add(pre_tokenizer, step);
}

void hx_pre_tokenizer_free(hx_pre_tokenizer *pre_tokenizer) {
    for (size_t i = 0; i < pre_tokenizer->count; i++)
        hx_pattern_free(&pre_tokenizer->steps[i].pattern);
}

static hearth_error *run_from(hx_word_splitter *splitter, size_t step, hx_string text, bool at_start);

/* A split sees its text as matches and the gaps between them, and gathers those into words. */
typedef struct gathering {
    hx_word_splitter *splitter;
    size_t step;
    hx_string text;
    bool at_start;
    hx_span word;
    bool ends_in_match;
} gathering;

static hearth_error *pass_word_on(const gathering *g) {
    if (g->ends_in_match && g->splitter->pre_tokenizer->steps[g->step].behavior == HX_SPLIT_REMOVED)
        return NULL;
    hx_string word = hx_substring(g->text, g->word.start, g->word.end);
    return run_from(g->splitter, g->step + 1, word, g->at_start && g->word.start == 0);
}

static bool joins(hx_split_behavior behavior, bool previous_is_match, bool is_match) {
    switch (behavior) {
    case HX_SPLIT_MERGED_WITH_PREVIOUS:
        return is_match && !previous_is_match;
    case HX_SPLIT_MERGED_WITH_NEXT:
        return previous_is_match && !is_match;
    case HX_SPLIT_CONTIGUOUS:
        return is_match == previous_is_match;
    default:
        return false;
    }
}

static hearth_error *gather(gathering *g, size_t end, bool is_match) {
    const hx_pre_tokenizer_step *step = &g->splitter->pre_tokenizer->steps[g->step];
    is_match = is_match != step->inverted;
    if (!joins(step->behavior, g->ends_in_match, is_match)) {
        HX_TRY(pass_word_on(g));
        g->word.start = g->word.end;
    }
    g->word.end = end;
    g->ends_in_match = is_match;
    return NULL;
}

static hearth_error *split(hx_word_splitter *splitter, size_t step, hx_string text, bool at_start) {
    gathering g = {.splitter = splitter, .step = step, .text = text, .at_start = at_start};
    hx_search *search = &splitter->searches[step];
    HX_TRY(hx_search_start(search, &splitter->pre_tokenizer->steps[step].pattern, text));
    while (g.word.end < text.size) {
        hx_span match;
        bool found;
        HX_TRY(hx_search_next(search, &match, &found));
        size_t gap_end = found ? match.start : text.size;
        if (gap_end > g.word.end)
            HX_TRY(gather(&g, gap_end, false));
        if (found)
            HX_TRY(gather(&g, match.end, true));
    }
    return pass_word_on(&g);
}

static void mark_spaces(const hx_pre_tokenizer_step *step, hx_string text, bool at_start, hx_buffer *out) {
    hx_string marker = step->marker;
    bool has_prefix =
        text.data[0] == ' ' || hx_string_equal(hx_substring(text, 0, HX_MIN(marker.size, text.size)), marker);
    if (!has_prefix && (step->prefix == HX_PREFIX_ALWAYS || (step->prefix == HX_PREFIX_FIRST && at_start)))
        hx_buffer_append(out, marker.data, marker.size);
    for (size_t space; (space = hx_string_find(text, hx_string_of(" "))) != SIZE_MAX;) {
        hx_buffer_append(out, text.data, space);
        hx_buffer_append(out, marker.data, marker.size);
        text = hx_substring(text, space + 1, text.size);
    }
    hx_buffer_append(out, text.data, text.size);
}

static void spell_bytes(hx_string text, hx_buffer *out) {
    size_t copied = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] > ' ' && text.data[i] <= '~')
            continue;
        char spelling[4];
        hx_buffer_append(out, text.data + copied, i - copied);
        hx_buffer_append(out, spelling, hx_utf8_encode(hx_byte_to_character((uint8_t)text.data[i]), spelling));
        copied = i + 1;
    }
    hx_buffer_append(out, text.data + copied, text.size - copied);
}

static hearth_error *run_from(hx_word_splitter *splitter, size_t step, hx_string text, bool at_start) {
    if (text.size == 0)
        return NULL;
    if (step == splitter->pre_tokenizer->count)
        return splitter->receive(splitter->user, text);
    const hx_pre_tokenizer_step *current = &splitter->pre_tokenizer->steps[step];
    if (current->kind == HX_PRE_SPLIT)
        return split(splitter, step, text, at_start);
    hx_buffer *spelling = &splitter->spellings[step];
    hx_buffer_cut(spelling, 0);
    if (current->kind == HX_PRE_MARK_SPACES)
        mark_spaces(current, text, at_start, spelling);
    else
        spell_bytes(text, spelling);
    HX_TRY(hx_buffer_check(spelling));
    return run_from(splitter, step + 1, (hx_string){spelling->data, spelling->size}, at_start);
}

hearth_error *hx_split_words(hx_word_splitter *splitter, hx_string text, bool at_start) {
    return run_from(splitter, 0, text, at_start);
}

void hx_word_splitter_free(hx_word_splitter *splitter) {
    for (size_t i = 0; i < splitter->pre_tokenizer->count; i++) {
        hx_search_free(&splitter->searches[i]);
        hx_buffer_free(&splitter->spellings[i]);
    }
}
