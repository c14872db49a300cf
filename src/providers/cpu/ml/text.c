/* From text to tokens. Only running tells how many there are. */
#include "base/utf8.h"
#include "graph/ml_text.h"
#include "graph/operator_info.h"
#include "providers/cpu/ml/ml.h"

typedef struct string_list {
    hx_string *items;
    size_t count, capacity;
} string_list;

static hearth_error *push(const hx_cpu_call *call, string_list *list, hx_string item) {
    if (list->count == list->capacity)
        HX_TRY(hx_cpu_check_room(call, list->count, 2 * sizeof item));
    if (!HX_RESERVE(list->items, list->capacity, list->count + 1))
        return hx_no_memory();
    list->items[list->count++] = item;
    return NULL;
}

/* The result lasts until the buffer is used again. */
static hearth_error *change_case(hx_string *text, hx_letter_case letter_case, hx_buffer *buffer) {
    if (letter_case == HX_CASE_KEPT)
        return NULL;
    hx_buffer_cut(buffer, 0);
    hx_append_in_case(buffer, *text, letter_case);
    *text = (hx_string){hx_buffer_text(buffer), buffer->size};
    return hx_buffer_check(buffer);
}

static hearth_error *normalize_one(const hx_cpu_call *call, hx_string text, hx_buffer *buffer, string_list *kept) {
    const hx_text_normalizer *normalizer = call->node->attributes.ml.text_normalizer;
    if (normalizer->stop_words.map.count) {
        hx_string word = text;
        HX_TRY(change_case(&word, normalizer->stop_word_case, buffer));
        if (hx_map_get(&normalizer->stop_words.map, word) >= 0)
            return NULL;
    }
    HX_TRY(change_case(&text, normalizer->letter_case, buffer));
    if (normalizer->letter_case != HX_CASE_KEPT)
        text.data = hx_arena_strndup(call->run->strings, text.data, text.size);
    return text.data || !text.size ? push(call, kept, text) : hx_no_memory();
}

/* Many elements may share one string's bytes, and each gets a copy of its own. */
static hearth_error *check_room_for_copies(const hx_cpu_call *call, const hx_tensor *x) {
    size_t bytes = 0;
    for (size_t i = 0; i < hx_columns(x); i++)
        if (!hx_add(bytes, ((const hx_string *)x->data)[i].size, &bytes))
            return hx_no_memory();
    return hx_cpu_check_room(call, bytes, 1);
}

static hearth_error *normalize_all(const hx_cpu_call *call, hx_buffer *buffer, string_list *kept) {
    const hx_tensor *x = hx_cpu_input(call, 0);
    if (call->node->attributes.ml.text_normalizer->letter_case != HX_CASE_KEPT)
        HX_TRY(check_room_for_copies(call, x));
    for (size_t i = 0; i < hx_columns(x); i++)
        HX_TRY(normalize_one(call, ((const hx_string *)x->data)[i], buffer, kept));
    if (kept->count == 0 && hx_columns(x) > 0)
        HX_TRY(push(call, kept, hx_string_of("")));
    hx_shape shape = x->shape;
    shape.dims[shape.rank - 1] = kept->count;
    HX_TRY(hx_cpu_make_output(call, 0, HX_STRING, shape));
    if (kept->count)
        memcpy(hx_cpu_output(call, 0)->data, kept->items, kept->count * sizeof *kept->items);
    return NULL;
}

hearth_error *hx_cpu_normalize_text(const hx_cpu_call *call) {
    const hx_tensor *x = hx_cpu_input(call, 0);
    if (x->type != HX_STRING || x->shape.rank == 0 || hx_rows(x) != 1)
        return hx_node_refuse(call->node, call->tensors, "it needs one row of strings");
    hx_buffer buffer = {0};
    string_list kept = {0};
    hearth_error *error = normalize_all(call, &buffer, &kept);
    hx_buffer_free(&buffer);
    hx_free(kept.items);
    return error;
}

typedef struct splitting {
    const hx_cpu_call *call;
    const hx_text_splitter *splitter;
    hx_word_finder *finder;
    string_list tokens;
    size_t *ends; /* of each text's tokens */
} splitting;

static hearth_error *keep_token(splitting *work, const char *start, const char *end) {
    size_t characters = 0;
    for (const char *at = start; at < end && characters < work->splitter->shortest; at++)
        characters += ((uint8_t)*at & 0xC0) != 0x80;
    return characters < work->splitter->shortest
               ? NULL
               : push(work->call, &work->tokens, (hx_string){start, (size_t)(end - start)});
}

static hearth_error *split_by(splitting *work, const hx_word_pattern *pattern, hx_string text) {
    bool separates = work->splitter->separates;
    for (const char *rest = text.data;;) {
        hx_string match;
        HX_TRY(hx_word_find(work->finder, pattern, text, (size_t)(rest - text.data), &match));
        if (match.size == 0)
            return separates ? keep_token(work, rest, text.data + text.size) : NULL;
        HX_TRY(separates ? keep_token(work, rest, match.data) : keep_token(work, match.data, match.data + match.size));
        rest = match.data + match.size;
    }
}

/* Each pattern appends the pieces of the text's tokens so far, which then take their place. */
static hearth_error *split_one(splitting *work, hx_string text) {
    if (!hx_is_utf8(text))
        return hx_error(HEARTH_INVALID_INPUT, "the text \"%.*s\" is not UTF-8; convert it first", HX_QUOTE(text));
    string_list *tokens = &work->tokens;
    size_t first = tokens->count;
    HX_TRY(push(work->call, tokens, text));
    for (size_t pattern = 0; pattern < work->splitter->pattern_count; pattern++) {
        size_t end = tokens->count;
        for (size_t i = first; i < end; i++)
            HX_TRY(split_by(work, work->splitter->patterns[pattern], tokens->items[i]));
        memmove(tokens->items + first, tokens->items + end, (tokens->count - end) * sizeof *tokens->items);
        tokens->count -= end - first;
    }
    return NULL;
}

static void write_tokens(const splitting *work, size_t start, size_t end, hx_string *row, size_t width) {
    size_t at = 0;
    if (work->splitter->marks_ends)
        row[at++] = hx_string_of("\x02");
    for (size_t i = start; i < end; i++)
        row[at++] = work->tokens.items[i];
    if (work->splitter->marks_ends)
        row[at++] = hx_string_of("\x03");
    while (at < width)
        row[at++] = work->splitter->padding;
}

static hearth_error *split_all(splitting *work) {
    const hx_cpu_call *call = work->call;
    const hx_tensor *x = hx_cpu_input(call, 0);
    size_t texts = hx_shape_count(&x->shape), width = 0;
    work->ends = hx_alloc(texts + 1, sizeof *work->ends);
    if (!work->ends)
        return hx_no_memory();
    HX_TRY(hx_word_finder_create(&work->finder));
    for (size_t i = 0; i < texts; i++) {
        hx_string text = ((const hx_string *)x->data)[i];
        if (text.size)
            HX_TRY(split_one(work, text));
        work->ends[i + 1] = work->tokens.count;
        width = HX_MAX(width, work->ends[i + 1] - work->ends[i]);
    }
    if (width && work->splitter->marks_ends)
        width += 2;
    hx_shape shape = x->shape;
    shape.dims[shape.rank++] = width;
    HX_TRY(hx_cpu_make_output(call, 0, HX_STRING, shape));
    for (size_t i = 0; width && i < texts; i++)
        write_tokens(work, work->ends[i], work->ends[i + 1], (hx_string *)hx_cpu_output(call, 0)->data + i * width,
                     width);
    return NULL;
}

hearth_error *hx_cpu_split_text(const hx_cpu_call *call) {
    const hx_tensor *x = hx_cpu_input(call, 0);
    if (x->type != HX_STRING || x->shape.rank == HX_MAX_RANK)
        return hx_node_refuse(call->node, call->tensors, "it needs a vector or matrix of strings");
    splitting work = {call, .splitter = call->node->attributes.ml.text_splitter};
    hearth_error *error = split_all(&work);
    hx_word_finder_free(work.finder);
    hx_free(work.tokens.items);
    hx_free(work.ends);
    return error;
}
