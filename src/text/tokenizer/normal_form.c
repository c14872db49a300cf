#include "text/tokenizer/normal_form.h"

#include <stdlib.h>
#include <utf8proc.h>

#include "base/memory.h"
#include "text/tokenizer/unicode.h"

/* U+FDFA has the longest. */
enum { MAX_DECOMPOSITION = 18 };

typedef struct code_list {
    utf8proc_int32_t *codes;
    size_t count, capacity;
} code_list;

typedef struct mark {
    int combining_class;
    utf8proc_int32_t code;
    size_t position;
} mark;

static int combining_class_of(utf8proc_int32_t code) {
    return utf8proc_get_property(code)->combining_class;
}

static int compare_marks(const void *left, const void *right) {
    const mark *a = left, *b = right;
    if (a->combining_class != b->combining_class)
        return a->combining_class - b->combining_class;
    return a->position < b->position ? -1 : 1;
}

static hearth_error *sort_marks(utf8proc_int32_t *codes, size_t count) {
    mark *marks = hx_alloc(count, sizeof *marks);
    if (!marks)
        return hx_no_memory();
    for (size_t i = 0; i < count; i++)
        marks[i] = (mark){combining_class_of(codes[i]), codes[i], i};
    qsort(marks, count, sizeof *marks, compare_marks);
    for (size_t i = 0; i < count; i++)
        codes[i] = marks[i].code;
    hx_free(marks);
    return NULL;
}

/* utf8proc's own ordering takes quadratic time on a long run of marks. */
static hearth_error *order_marks(code_list *list) {
    for (size_t start = 0, end; start < list->count; start = end + 1) {
        for (end = start; end < list->count && combining_class_of(list->codes[end]) != 0;)
            end++;
        if (end - start > 1)
            HX_TRY(sort_marks(list->codes + start, end - start));
    }
    return NULL;
}

static hearth_error *decompose(hx_string text, bool compatibility, code_list *list) {
    utf8proc_option_t options = UTF8PROC_DECOMPOSE | (compatibility ? UTF8PROC_COMPAT : 0);
    for (size_t at = 0; at < text.size;) {
        hx_character character = hx_character_at(text, at);
        if (!HX_RESERVE(list->codes, list->capacity, list->count + MAX_DECOMPOSITION))
            return hx_no_memory();
        utf8proc_ssize_t count = utf8proc_decompose_char((utf8proc_int32_t)character.code, list->codes + list->count,
                                                         MAX_DECOMPOSITION, options, NULL);
        if (count < 0 || count > MAX_DECOMPOSITION)
            return hx_error(HEARTH_UNSUPPORTED, "utf8proc cannot decompose U+%04X", (unsigned)character.code);
        list->count += (size_t)count;
        at += character.size;
    }
    return order_marks(list);
}

hearth_error *hx_append_normal_form(hx_buffer *out, hx_string text, hx_normal_form form) {
    code_list list = {0};
    hearth_error *error = decompose(text, form == HX_NFKC || form == HX_NFKD, &list);
    if (!error && list.count > 0) {
        utf8proc_ssize_t count = (utf8proc_ssize_t)list.count;
        if (form == HX_NFC || form == HX_NFKC)
            count = utf8proc_normalize_utf32(list.codes, count, UTF8PROC_COMPOSE | UTF8PROC_STABLE);
        for (utf8proc_ssize_t i = 0; i < count; i++) {
            char bytes[4];
            hx_buffer_append(out, bytes, hx_utf8_encode((uint32_t)list.codes[i], bytes));
        }
    }
    hx_free(list.codes);
    return error ? error : hx_buffer_check(out);
}
