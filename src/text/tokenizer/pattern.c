#include "text/tokenizer/pattern.h"

#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/memory.h"
#include "base/os/machine.h"
#include "text/tokenizer/regex_syntax.h"

enum {
    MAX_SOURCE_SIZE = 16384,
    /* Backtracking allowed for one match: enough to go over the whole text for each alternative. */
    BASE_STEPS = 100000,
    STEPS_PER_BYTE = 64,
    HEAP_LIMIT_KIB = 1 << 18,
    /* What a pattern sees in place of a stray byte: neither a letter, a digit nor a space. */
    SUBSTITUTE_CONTROL = 0x1A
};

typedef struct hx_regex {
    pcre2_general_context *memory;
    pcre2_code *code;
    bool uses_categories;
} hx_regex;

typedef struct hx_matcher {
    pcre2_match_data *data;
    pcre2_match_context *limits;
} hx_matcher;

static void *allocate(size_t size, __attribute__((unused)) void *user) {
    return hx_realloc(NULL, size, 1);
}

static void release(void *block, __attribute__((unused)) void *user) {
    hx_free(block);
}

static hearth_error *pcre2_failure(int code) {
    if (code == PCRE2_ERROR_NOMEMORY || code == PCRE2_ERROR_HEAP_FAILED)
        return hx_no_memory();
    PCRE2_UCHAR message[160] = "";
    pcre2_get_error_message(code, message, sizeof message);
    return hx_error(HEARTH_UNSUPPORTED, "%s", (const char *)message);
}

static hearth_error *compile(const hx_buffer *source, hx_regex *regex) {
    regex->memory = pcre2_general_context_create(allocate, release, NULL);
    pcre2_compile_context *context = regex->memory ? pcre2_compile_context_create(regex->memory) : NULL;
    if (!context)
        return hx_no_memory();
    pcre2_set_newline(context, PCRE2_NEWLINE_LF);
    int code;
    PCRE2_SIZE offset;
    regex->code = pcre2_compile((PCRE2_SPTR)hx_buffer_text(source), source->size,
                                PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE, &code, &offset, context);
    pcre2_compile_context_free(context);
    if (!regex->code)
        return pcre2_failure(code);
    /* Where this fails, pcre2_match interprets the pattern instead. */
    if (hx_may_generate_code())
        pcre2_jit_compile(regex->code, PCRE2_JIT_COMPLETE);
    return NULL;
}

hearth_error *hx_pattern_compile(hx_string source, hx_pattern *pattern) {
    if (source.size > MAX_SOURCE_SIZE)
        return hx_error(HEARTH_UNSUPPORTED, "a pattern is longer than %d bytes", MAX_SOURCE_SIZE);
    *pattern = (hx_pattern){.regex = hx_alloc(1, sizeof(hx_regex))};
    if (!pattern->regex)
        return hx_no_memory();
    hx_buffer translated = {0};
    hearth_error *error = hx_regex_translate(source, &translated, &pattern->regex->uses_categories);
    if (!error)
        error = compile(&translated, pattern->regex);
    hx_buffer_free(&translated);
    if (error)
        hx_pattern_free(pattern);
    return hx_error_context(error, "the pattern \"%.*s\"", HX_QUOTE(source));
}

void hx_pattern_free(hx_pattern *pattern) {
    if (pattern->regex) {
        pcre2_code_free(pattern->regex->code);
        pcre2_general_context_free(pattern->regex->memory);
        hx_free(pattern->regex);
    }
    *pattern = (hx_pattern){0};
}

/* PCRE2 needs valid UTF-8, and may not know recent characters. Where it matters, it searches a copy in which they are
 * swapped for characters of the same size, so that offsets carry over. */
static hearth_error *substitute_characters(hx_search *search) {
    hx_string text = search->text;
    hx_buffer *copy = &search->substitute;
    hx_buffer_cut(copy, 0);
    for (size_t at = 0; at < text.size;) {
        hx_character character = hx_character_at(text, at);
        uint32_t code = character.code;
        if (code == HX_STRAY_BYTE)
            code = SUBSTITUTE_CONTROL;
        else if (character.size > 1 && search->pattern->regex->uses_categories)
            code = hx_older_equivalent(code);
        if (code != character.code) {
            if (copy->size == 0)
                hx_buffer_append(copy, text.data, text.size);
            HX_TRY(hx_buffer_check(copy));
            char bytes[4];
            memcpy(copy->data + at, bytes, hx_utf8_encode(code, bytes));
            search->text.data = copy->data;
        }
        at += character.size;
    }
    return NULL;
}

static hearth_error *prepare_matcher(hx_search *search) {
    if (!search->matcher) {
        search->matcher = hx_alloc(1, sizeof(hx_matcher));
        if (!search->matcher)
            return hx_no_memory();
        search->matcher->data = pcre2_match_data_create(1, search->pattern->regex->memory);
        search->matcher->limits = pcre2_match_context_create(search->pattern->regex->memory);
    }
    if (!search->matcher->data || !search->matcher->limits)
        return hx_no_memory();
    uint64_t steps = BASE_STEPS + (uint64_t)search->text.size * STEPS_PER_BYTE;
    pcre2_set_match_limit(search->matcher->limits, (uint32_t)HX_MIN(steps, INT32_MAX));
    pcre2_set_heap_limit(search->matcher->limits, HEAP_LIMIT_KIB);
    return NULL;
}

hearth_error *hx_search_start(hx_search *search, const hx_pattern *pattern, hx_string text) {
    search->pattern = pattern;
    search->text = text;
    search->position = 0;
    search->after_match = false;
    if (!pattern->regex)
        return NULL;
    HX_TRY(prepare_matcher(search));
    return substitute_characters(search);
}

static int run_regex(const hx_search *search, uint32_t options) {
    return pcre2_match(search->pattern->regex->code, (PCRE2_SPTR)search->text.data, search->text.size, search->position,
                       PCRE2_NO_UTF_CHECK | options, search->matcher->data, search->matcher->limits);
}

static hearth_error *find_regex(hx_search *search, hx_span *match, bool *found) {
    for (;;) {
        int result = run_regex(search, 0);
        if (result == PCRE2_ERROR_JIT_STACKLIMIT)
            result = run_regex(search, PCRE2_NO_JIT);
        *found = result >= 0;
        if (result == PCRE2_ERROR_NOMATCH)
            return NULL;
        if (result < 0)
            return hx_error_context(pcre2_failure(result), "the tokenizer's pattern cannot split this text");
        const PCRE2_SIZE *offsets = pcre2_get_ovector_pointer(search->matcher->data);
        *match = (hx_span){offsets[0], offsets[1]};
        /* An empty match right after another one does not count. */
        *found = match->end > search->position || !search->after_match;
        if (*found || search->position == search->text.size)
            return NULL;
        search->position += hx_character_at(search->text, search->position).size;
        search->after_match = false;
    }
}

static bool find_character(const hx_search *search, hx_span *match) {
    for (size_t at = search->position; at < search->text.size; at = match->end) {
        hx_character character = hx_character_at(search->text, at);
        *match = (hx_span){at, at + character.size};
        if (hx_character_set_has(search->pattern->characters, character.code))
            return true;
    }
    return false;
}

static bool find_literal(const hx_search *search, hx_span *match) {
    hx_string literal = search->pattern->literal,
              rest = hx_substring(search->text, search->position, search->text.size);
    size_t offset = literal.size > 0 ? hx_string_find(rest, literal) : SIZE_MAX;
    if (offset == SIZE_MAX)
        return false;
    *match = (hx_span){search->position + offset, search->position + offset + literal.size};
    return true;
}

hearth_error *hx_search_next(hx_search *search, hx_span *match, bool *found) {
    if (search->pattern->regex)
        HX_TRY(find_regex(search, match, found));
    else
        *found = search->pattern->characters ? find_character(search, match) : find_literal(search, match);
    if (*found) {
        search->position = match->end;
        search->after_match = true;
    }
    return NULL;
}

void hx_search_free(hx_search *search) {
    if (search->matcher) {
        pcre2_match_data_free(search->matcher->data);
        pcre2_match_context_free(search->matcher->limits);
        hx_free(search->matcher);
    }
    hx_buffer_free(&search->substitute);
}
