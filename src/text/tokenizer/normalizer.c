#include "text/tokenizer/normalizer.h"

#include "base/memory.h"

/* No real normaliser comes near this, and without it a few replacements in a row could fill the memory. */
enum { MAX_GROWTH = 64, GROWTH_ALLOWANCE = 4096 };

/* One step's pass over a passage, as a series of edits from left to right. */
typedef struct rewrite {
    hx_passage *passage;
    hx_buffer *out;
    size_t limit;
    size_t copied; /* how much of the old text is dealt with */
    size_t moved;  /* how many ends of spans, two for each, already refer to the new text */
} rewrite;

hearth_error *hx_normalizer_add(hx_normalizer *normalizer, hx_normalizer_step step) {
    if (normalizer->count == HX_MAX_NORMALIZER_STEPS) {
        hx_pattern_free(&step.pattern);
        return hx_error(HEARTH_UNSUPPORTED, "more than %d steps are not supported", HX_MAX_NORMALIZER_STEPS);
    }
    normalizer->steps[normalizer->count++] = step;
    return NULL;
}

hearth_error *hx_normalizer_add_rule(hx_normalizer *normalizer, hx_character_rule *rule) {
    return hx_normalizer_add(normalizer, (hx_normalizer_step){.kind = HX_NORMALIZE_CHARACTERS, .rule = rule});
}

void hx_normalizer_free(hx_normalizer *normalizer) {
    for (size_t i = 0; i < normalizer->count; i++)
        hx_pattern_free(&normalizer->steps[i].pattern);
}

/* A span that covers any of the old text covers all of its replacement. */
static void move_spans(rewrite *r, hx_span old, size_t new_size) {
    size_t new_start = r->out->size + old.start - r->copied;
    for (; r->moved < 2 * r->passage->plain_count; r->moved++) {
        hx_span *span = &r->passage->plain[r->moved / 2];
        bool is_end = r->moved % 2;
        size_t *offset = is_end ? &span->end : &span->start;
        if (*offset <= old.start)
            *offset = new_start - (old.start - *offset);
        else if (*offset < old.end)
            *offset = new_start + (is_end ? new_size : 0);
        else
            return;
    }
}

static hearth_error *edit(rewrite *r, hx_span old, hx_string replacement) {
    move_spans(r, old, replacement.size);
    hx_buffer_append(r->out, r->passage->text.data + r->copied, old.start - r->copied);
    hx_buffer_append(r->out, replacement.data, replacement.size);
    r->copied = old.end;
    if (old.end > 0 && r->out->size == 0)
        r->passage->at_start = false;
    if (r->out->size > r->limit)
        return hx_error(HEARTH_UNSUPPORTED, "the tokenizer's normalizer makes the text over %d times longer",
                        MAX_GROWTH);
    return hx_buffer_check(r->out);
}

static hearth_error *replace(rewrite *r, const hx_normalizer_step *step, hx_search *search) {
    HX_TRY(hx_search_start(search, &step->pattern, r->passage->text));
    for (;;) {
        hx_span match;
        bool found;
        HX_TRY(hx_search_next(search, &match, &found));
        if (!found)
            return NULL;
        HX_TRY(edit(r, match, step->text));
    }
}

static hearth_error *strip(rewrite *r, const hx_normalizer_step *step) {
    hx_string text = r->passage->text;
    size_t start = step->strips_left ? hx_leading_whitespace(text) : 0;
    size_t end = text.size - (step->strips_right ? hx_trailing_whitespace(hx_substring(text, start, text.size)) : 0);
    HX_TRY(edit(r, (hx_span){0, start}, hx_string_of("")));
    return edit(r, (hx_span){end, text.size}, hx_string_of(""));
}

static hearth_error *normalize_run(rewrite *r, hx_span run, hx_normal_form form, hx_buffer *scratch) {
    const char *text = r->passage->text.data;
    hx_buffer_cut(scratch, 0);
    HX_TRY(hx_append_normal_form(scratch, hx_substring(r->passage->text, run.start, run.end), form));
    /* Edit only what differs, so that a span does not spread to a control token beside it. */
    size_t start = 0, end = scratch->size;
    for (; run.start < run.end && start < end && text[run.start] == scratch->data[start]; start++)
        run.start++;
    for (; run.start < run.end && start < end && text[run.end - 1] == scratch->data[end - 1]; end--)
        run.end--;
    return edit(r, run, (hx_string){scratch->data + start, end - start});
}

/* Normal forms act only within runs of normalizable characters, and leave ASCII alone. */
static hearth_error *apply_form(rewrite *r, hx_normal_form form, hx_buffer *scratch) {
    hx_string text = r->passage->text;
    for (size_t at = 0, previous = 0; at < text.size;) {
        hx_span run = {previous, at};
        hx_character character = hx_character_at(text, at);
        while (character.size > 1 && hx_character_set_has(&hx_normalizable_characters, character.code)) {
            run.end += character.size;
            if (run.end == text.size)
                break;
            character = hx_character_at(text, run.end);
        }
        if (run.end > at) {
            HX_TRY(normalize_run(r, run, form, scratch));
            previous = at = run.end;
        } else {
            /* An ASCII letter may take the marks that follow it. */
            previous = character.code < 0x80 ? at : at + character.size;
            at += character.size;
        }
    }
    return NULL;
}

static hearth_error *apply_rule(rewrite *r, hx_character_rule *rule) {
    hx_string text = r->passage->text;
    for (size_t at = 0; at < text.size;) {
        hx_character character = hx_character_at(text, at);
        hx_replacement replacement = {0};
        if (rule(character.code, &replacement))
            HX_TRY(edit(r, (hx_span){at, at + character.size}, (hx_string){replacement.bytes, replacement.size}));
        at += character.size;
    }
    return NULL;
}

static hearth_error *apply_map(rewrite *r, const hx_character_map *map) {
    hx_map_scan scan = {.map = map, .text = r->passage->text};
    hx_string replacement;
    for (size_t start; hx_map_scan_next(&scan, &start, &replacement);)
        HX_TRY(edit(r, (hx_span){start, scan.position}, replacement));
    return NULL;
}

static hearth_error *collapse_spaces(rewrite *r) {
    hx_string text = r->passage->text;
    for (size_t start = 0, end; start < text.size; start = end + 1) {
        for (end = start; end < text.size && text.data[end] == ' ';)
            end++;
        size_t kept = start > 0 && end < text.size;
        if (end > start + kept)
            HX_TRY(edit(r, (hx_span){start + kept, end}, hx_string_of("")));
    }
    return NULL;
}

static hearth_error *apply_step(rewrite *r, const hx_normalizer_step *step, hx_normalizer_work *work) {
    switch (step->kind) {
    case HX_NORMALIZE_FORM:
        return apply_form(r, step->form, &work->normal_form);
    case HX_NORMALIZE_CHARACTERS:
        return apply_rule(r, step->rule);
    case HX_NORMALIZE_MAP:
        return apply_map(r, &step->map);
    case HX_NORMALIZE_COLLAPSE_SPACES:
        return collapse_spaces(r);
    case HX_NORMALIZE_PREPEND:
        return edit(r, (hx_span){0, 0}, step->text);
    case HX_NORMALIZE_REPLACE:
        return replace(r, step, &work->search);
    default:
        return strip(r, step);
    }
}

hearth_error *hx_normalize(const hx_normalizer *normalizer, hx_normalizer_work *work, hx_passage *passage) {
    size_t limit = SIZE_MAX;
    if (passage->text.size < SIZE_MAX / MAX_GROWTH - GROWTH_ALLOWANCE)
        limit = passage->text.size * MAX_GROWTH + GROWTH_ALLOWANCE;
    for (size_t i = 0; i < normalizer->count && passage->text.size > 0; i++) {
        rewrite r = {.passage = passage, .out = &work->results[i % 2], .limit = limit};
        hx_buffer_cut(r.out, 0);
        HX_TRY(apply_step(&r, &normalizer->steps[i], work));
        HX_TRY(edit(&r, (hx_span){passage->text.size, passage->text.size}, hx_string_of("")));
        passage->text = (hx_string){hx_buffer_text(r.out), r.out->size};
    }
    return NULL;
}

void hx_normalizer_work_free(hx_normalizer_work *work) {
    hx_buffer_free(&work->results[0]);
    hx_buffer_free(&work->results[1]);
    hx_buffer_free(&work->normal_form);
    hx_search_free(&work->search);
}
