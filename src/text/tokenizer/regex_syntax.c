#include "text/tokenizer/regex_syntax.h"

#include <string.h>

#include "base/memory.h"
#include "text/tokenizer/unicode.h"

enum { MAX_CLASS_DEPTH = 8, LAST_CHARACTER = 0x10FFFF };

typedef struct translation {
    hx_string rest;
    bool uses_categories;
} translation;

static hx_string take(translation *t, size_t size) {
    hx_string taken = hx_substring(t->rest, 0, HX_MIN(size, t->rest.size));
    t->rest = hx_substring(t->rest, taken.size, t->rest.size);
    return taken;
}

static bool skip(translation *t, const char *prefix) {
    return hx_string_starts_with(t->rest, prefix) && take(t, strlen(prefix)).size > 0;
}

static void copy(translation *t, size_t size, hx_buffer *out) {
    hx_string taken = take(t, size);
    hx_buffer_append(out, taken.data, taken.size);
}

/* How many of the coming bytes, from `start` on, are among `allowed`. */
static size_t count_among(const translation *t, size_t start, const char *allowed) {
    size_t end = start;
    while (end < t->rest.size && t->rest.data[end] && strchr(allowed, t->rest.data[end]))
        end++;
    return end - start;
}

static hearth_error *refuse(translation *t, size_t size) {
    hx_string construct = take(t, size);
    return hx_error(HEARTH_UNSUPPORTED, "\"%.*s\" is not supported", HX_QUOTE(construct));
}

static void append_range(hx_buffer *out, uint32_t first, uint32_t last) {
    hx_buffer_format(out, "\\x{%x}-\\x{%x}", (unsigned)first, (unsigned)last);
}

/* Spelled out, because PCRE2's own \s takes in U+180E. */
static void append_whitespace(hx_buffer *out, bool negated, bool in_class) {
    const hx_character_set *set = &hx_whitespace_characters;
    uint32_t gap = 0;
    hx_buffer_append_text(out, in_class ? "" : "[");
    for (size_t i = 0; i < set->count; i++) {
        if (negated)
            append_range(out, gap, set->ranges[i].first - 1);
        else
            append_range(out, set->ranges[i].first, set->ranges[i].last);
        gap = set->ranges[i].last + 1;
    }
    if (negated)
        append_range(out, gap, LAST_CHARACTER);
    hx_buffer_append_text(out, in_class ? "" : "]");
}

static hearth_error *translate_property(translation *t, hx_buffer *out) {
    size_t end = hx_string_find(t->rest, hx_string_of("}"));
    if (end == SIZE_MAX || t->rest.data[2] != '{')
        return refuse(t, 3);
    copy(t, 3, out);
    hx_string name = hx_substring(t->rest, 0, end - 3);
    if (skip(t, "^")) {
        hx_buffer_append_byte(out, '^');
        name = hx_substring(name, 1, name.size);
    }
    /* A longer name than a category's is a script, in which PCRE2 would count the characters that scripts share. */
    hx_buffer_append_text(out, name.size > 2 ? "sc:" : "");
    copy(t, name.size + 1, out);
    t->uses_categories = true;
    return NULL;
}

static hearth_error *translate_escape(translation *t, bool in_class, hx_buffer *out) {
    static const char hexadecimal[] = "0123456789abcdefABCDEF";
    if (t->rest.size < 2)
        return refuse(t, 1);
    char letter = t->rest.data[1];
    if (letter == 'p' || letter == 'P')
        return translate_property(t, out);
    if (letter == 's' || letter == 'S') {
        take(t, 2);
        append_whitespace(out, letter == 'S', in_class);
    } else if (letter == 'u' && count_among(t, 2, hexadecimal) >= 4) {
        hx_buffer_format(out, "\\x{%.4s}", take(t, 6).data + 2);
    } else if (letter == 'v') {
        take(t, 2);
        hx_buffer_append_text(out, "\\x0b");
    } else if (letter == 'x' && count_among(t, 2, "{01234567") == 0) {
        return refuse(t, 4); /* a byte there, a character here */
    } else if (count_among(t, 1, "0123456789bBcCEFgGhHiIjJkKlLmMNoOqQRTuUVwWXyY") > 0) {
        return refuse(t, 2);
    } else {
        t->uses_categories |= letter == 'd' || letter == 'D';
        copy(t, 2, out);
    }
    return NULL;
}

/* Translates a class's members, up to its "]" or "&&". A nested class is a union, so its members join the others. */
static hearth_error *translate_members(translation *t, hx_buffer *out) {
    size_t depth = 0;
    while (t->rest.size > 0) {
        bool ends = t->rest.data[0] == ']', intersects = hx_string_starts_with(t->rest, "&&");
        if (depth == 0 && (ends || intersects))
            return NULL;
        if (intersects || hx_string_starts_with(t->rest, "[^") || hx_string_starts_with(t->rest, "[:"))
            return refuse(t, 2);
        if (ends || t->rest.data[0] == '[') {
            depth = ends ? depth - 1 : depth + 1;
            take(t, 1);
            hx_buffer_append_text(out, skip(t, "-") ? "\\-" : "");
        } else if (t->rest.data[0] == '\\') {
            HX_TRY(translate_escape(t, true, out));
        } else {
            /* Beside their new neighbours, these could start a negation, a POSIX name or a range. */
            if (count_among(t, 0, "^:.=") > 0 || hx_string_starts_with(t->rest, "-]"))
                hx_buffer_append_byte(out, '\\');
            copy(t, 1, out);
        }
    }
    return hx_error(HEARTH_DAMAGED, "a \"[\" is never closed");
}

/* PCRE2 has no intersection, so [A&&[B]] becomes (?:[A](?<=[B])). */
static hearth_error *translate_class(translation *t, int depth, hx_buffer *out) {
    take(t, 1);
    bool negated = skip(t, "^");
    if (depth > MAX_CLASS_DEPTH || hx_string_starts_with(t->rest, "]"))
        return refuse(t, 2);
    hx_buffer members = {0};
    hearth_error *error = translate_members(t, &members);
    bool intersects = hx_string_starts_with(t->rest, "&&");
    hx_buffer_format(out, "%s[%s", intersects ? "(?:" : "", negated ? "^" : "");
    hx_buffer_append(out, hx_buffer_text(&members), members.size);
    hx_buffer_append_byte(out, ']');
    error = error ? error : hx_buffer_check(&members);
    hx_buffer_free(&members);
    HX_TRY(error);
    while (!negated && hx_string_starts_with(t->rest, "&&[")) {
        take(t, 2);
        hx_buffer_append_text(out, "(?<=");
        HX_TRY(translate_class(t, depth + 1, out));
        hx_buffer_append_byte(out, ')');
    }
    hx_buffer_append_text(out, intersects ? ")" : "");
    return skip(t, "]") ? NULL : refuse(t, 3);
}

static hearth_error *translate_group(translation *t, hx_buffer *out) {
    static const char *const shared[] = {"(?:", "(?=", "(?!", "(?<=", "(?<!", "(?>", "(?i:", "(?-i:"};
    for (size_t i = 0; i < HX_COUNT(shared); i++) {
        if (skip(t, shared[i])) {
            hx_buffer_append_text(out, shared[i]);
            return NULL;
        }
    }
    if (count_among(t, 1, "?*") > 0)
        return refuse(t, 4);
    take(t, 1);
    hx_buffer_append_text(out, "(?:");
    return NULL;
}

static hearth_error *translate_repeat(translation *t, hx_buffer *out) {
    size_t size = count_among(t, 1, "0123456789,") + 2;
    if (size < 3 || size > t->rest.size || t->rest.data[size - 1] != '}') {
        copy(t, 1, out);
        return NULL;
    }
    /* Oniguruma reads {n,m}+ and {n}? as a repeat that is itself repeated. */
    bool is_range = memchr(t->rest.data, ',', size) != NULL;
    if (count_among(t, size, is_range ? "+" : "+?") > 0)
        return refuse(t, size + 1);
    copy(t, 1, out);
    hx_buffer_append_text(out, hx_string_starts_with(t->rest, ",") ? "0" : "");
    copy(t, size - 1, out);
    return NULL;
}

hearth_error *hx_regex_translate(hx_string oniguruma, hx_buffer *pcre2, bool *uses_categories) {
    translation t = {.rest = oniguruma};
    while (t.rest.size > 0) {
        switch (t.rest.data[0]) {
        case '\\':
            HX_TRY(translate_escape(&t, false, pcre2));
            break;
        case '[':
            HX_TRY(translate_class(&t, 0, pcre2));
            break;
        case '(':
            HX_TRY(translate_group(&t, pcre2));
            break;
        case '{':
            HX_TRY(translate_repeat(&t, pcre2));
            break;
        default:
            copy(&t, 1, pcre2);
        }
    }
    *uses_categories = t.uses_categories;
    return hx_buffer_check(pcre2);
}
