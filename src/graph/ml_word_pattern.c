#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/memory.h"
#include "graph/ml_text.h"

enum { MAX_SOURCE_SIZE = 16384, BASE_STEPS = 1000000, HEAP_LIMIT_KIB = 1 << 18 };

struct hx_word_pattern {
    pcre2_code *code;
    size_t steps_per_byte;
};

struct hx_word_finder {
    pcre2_general_context *memory;
    pcre2_match_context *context;
    pcre2_match_data *data;
    uint64_t steps_left;
    size_t position;
};

/* From the arena if there is one. */
static void *allocate(size_t size, void *arena) {
    return arena ? hx_arena_alloc(arena, size, 1) : hx_realloc(NULL, size, 1);
}

static void release(void *block, void *arena) {
    if (!arena)
        hx_free(block);
}

hearth_error *hx_word_pattern_compile(hx_arena *arena, hx_string source, const hx_word_pattern **pattern) {
    if (source.size > MAX_SOURCE_SIZE)
        return hx_error(HEARTH_UNSUPPORTED, "a pattern is longer than %d bytes", MAX_SOURCE_SIZE);
    hx_word_pattern *compiled = hx_arena_alloc(arena, 1, sizeof *compiled);
    pcre2_general_context *memory = pcre2_general_context_create(allocate, release, arena);
    pcre2_compile_context *context = memory ? pcre2_compile_context_create(memory) : NULL;
    if (!compiled || !context)
        return hx_no_memory();
    pcre2_set_newline(context, PCRE2_NEWLINE_LF);

    const uint32_t options = PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C | PCRE2_AUTO_CALLOUT;
    size_t skipped = hx_string_starts_with(source, "(?u)") ? 4 : 0; /* Python's way to ask for Unicode */
    int status;
    PCRE2_SIZE offset;
    compiled->code =
        pcre2_compile((PCRE2_SPTR)source.data + skipped, source.size - skipped, options, &status, &offset, context);
    if (!compiled->code) {
        PCRE2_UCHAR reason[160] = "";
        pcre2_get_error_message(status, reason, sizeof reason);
        return status == PCRE2_ERROR_HEAP_FAILED
                   ? hx_no_memory()
                   : hx_error(HEARTH_DAMAGED, "the pattern \"%.*s\" is invalid: %s", HX_QUOTE(source), (char *)reason);
    }
    pcre2_pattern_info(compiled->code, PCRE2_INFO_SIZE, &compiled->steps_per_byte);
    *pattern = compiled;
    return NULL;
}

/* PCRE2's own limit starts anew at each position, which would allow quadratic time. This is called before each item of
 * the pattern, and also charges for the text that the last one went over. */
static int charge_step(pcre2_callout_block *block, void *user) {
    hx_word_finder *finder = user;
    size_t position = block->current_position;
    size_t steps = 1 + HX_MAX(position, finder->position) - HX_MIN(position, finder->position);
    finder->position = position;
    if (steps > finder->steps_left)
        return PCRE2_ERROR_MATCHLIMIT;
    finder->steps_left -= steps;
    return 0;
}

hearth_error *hx_word_finder_create(hx_word_finder **finder) {
    hx_word_finder *made = hx_alloc(1, sizeof *made);
    if (made && (made->memory = pcre2_general_context_create(allocate, release, NULL))) {
        made->context = pcre2_match_context_create(made->memory);
        made->data = pcre2_match_data_create(1, made->memory);
    }
    if (!made || !made->context || !made->data) {
        hx_word_finder_free(made);
        return hx_no_memory();
    }
    pcre2_set_callout(made->context, charge_step, made);
    pcre2_set_heap_limit(made->context, HEAP_LIMIT_KIB);
    *finder = made;
    return NULL;
}

hearth_error *hx_word_find(hx_word_finder *finder, const hx_word_pattern *pattern, hx_string text, size_t start,
                           hx_string *match) {
    *match = (hx_string){0};
    if (start == text.size)
        return NULL;
    if (start == 0)
        finder->steps_left = BASE_STEPS + (uint64_t)text.size * pattern->steps_per_byte;
    finder->position = start;
    int status = pcre2_match(pattern->code, (PCRE2_SPTR)text.data, text.size, start,
                             PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY, finder->data, finder->context);
    if (status == PCRE2_ERROR_NOMEMORY)
        return hx_no_memory();
    if (status < 0 && status != PCRE2_ERROR_NOMATCH)
        return hx_error(HEARTH_INVALID_INPUT,
                        "the model's token pattern takes too many steps on \"%.*s\"; shorten the text, or export the "
                        "model with a simpler pattern",
                        HX_QUOTE(text));
    /* With \K, older versions can report a match that starts too early, or after its end. */
    const PCRE2_SIZE *ends = pcre2_get_ovector_pointer(finder->data);
    if (status >= 0 && ends[0] >= start && ends[1] > ends[0])
        *match = (hx_string){text.data + ends[0], ends[1] - ends[0]};
    return NULL;
}

void hx_word_finder_free(hx_word_finder *finder) {
    if (!finder)
        return;
    pcre2_match_data_free(finder->data);
    pcre2_match_context_free(finder->context);
    pcre2_general_context_free(finder->memory);
    hx_free(finder);
}
