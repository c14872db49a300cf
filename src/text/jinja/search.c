/* Finding, stripping, splitting and replacing. */
#include "text/jinja/strings.h"

#include <string.h>

#include "text/jinja/operators.h"

size_t hx_jinja_search(hx_jinja *jinja, jinja_value text, jinja_value needle, jinja_side side) {
    if (needle.size > text.size)
        return SIZE_MAX;
    size_t last = text.size - needle.size;
    if (needle.size == 0)
        return side == JINJA_LEFT ? 0 : last;
    const char *bytes = jinja_bytes(text).data, *wanted = jinja_bytes(needle).data;
    for (size_t tried = 0; tried <= last; tried++) {
        size_t at = side == JINJA_LEFT ? tried : last - tried;
        if (tried % 8 == 0 && !jinja_spend(jinja, 1))
            break;
        if (bytes[at] == wanted[0] && jinja_spend(jinja, 1 + needle.size / JINJA_BYTES_PER_STEP) &&
            memcmp(bytes + at, wanted, needle.size) == 0)
            return at;
    }
    return SIZE_MAX;
}

/* The `size` bytes at one side of the text, and the text without them. */
static jinja_value edge(jinja_value text, size_t size, jinja_side side) {
    return side == JINJA_LEFT ? jinja_part(text, 0, size) : jinja_part(text, text.size - size, text.size);
}

static jinja_value without_edge(jinja_value text, size_t size, jinja_side side) {
    return edge(text, text.size - size, side == JINJA_LEFT ? JINJA_RIGHT : JINJA_LEFT);
}

static bool is_among(hx_jinja *jinja, jinja_value character, jinja_value characters) {
    if (characters.kind == JINJA_STRING)
        return hx_jinja_search(jinja, characters, character, JINJA_LEFT) != SIZE_MAX;
    return hx_jinja_is_space(hx_jinja_read_character(jinja_bytes(character), &(size_t){0}));
}

/* Drops characters from one side for as long as they are, or are not, among `characters`. */
static jinja_value drop_while(hx_jinja *jinja, jinja_value text, jinja_value characters, bool among, jinja_side side) {
    while (text.size > 0 && jinja_spend(jinja, 2)) {
        size_t size = 0;
        if (side == JINJA_LEFT)
            hx_jinja_read_character(jinja_bytes(text), &size);
        else
            size = text.size - hx_jinja_character_before(jinja_bytes(text), text.size);
        if (is_among(jinja, edge(text, size, side), characters) != among)
            break;
        text = without_edge(text, size, side);
    }
    return text;
}

jinja_value hx_jinja_strip(hx_jinja *jinja, jinja_value text, jinja_value characters, jinja_side sides) {
    if (sides & JINJA_LEFT)
        text = drop_while(jinja, text, characters, true, JINJA_LEFT);
    if (sides & JINJA_RIGHT)
        text = drop_while(jinja, text, characters, true, JINJA_RIGHT);
    return text;
}

static jinja_value split_words(hx_jinja *jinja, jinja_value text, int64_t limit, jinja_side side) {
    jinja_value words = jinja_empty(JINJA_LIST);
    for (; jinja_ok(jinja); limit -= limit > 0) {
        text = drop_while(jinja, text, jinja_none(), true, side);
        if (text.size == 0)
            break;
        size_t size = text.size - (limit == 0 ? 0 : drop_while(jinja, text, jinja_none(), false, side).size);
        hx_jinja_push(jinja, &words, edge(text, size, side));
        text = without_edge(text, size, side);
    }
    return words;
}

static jinja_value split_at(hx_jinja *jinja, jinja_value text, jinja_value separator, int64_t limit, jinja_side side) {
    jinja_value parts = jinja_empty(JINJA_LIST);
    if (separator.size == 0)
        JINJA_FAIL(jinja, "cannot split at an empty separator");
    for (; limit != 0 && jinja_ok(jinja); limit -= limit > 0) {
        size_t at = hx_jinja_search(jinja, text, separator, side);
        if (at == SIZE_MAX)
            break;
        size_t size = side == JINJA_LEFT ? at : text.size - at - separator.size;
        hx_jinja_push(jinja, &parts, edge(text, size, side));
        text = without_edge(text, size + separator.size, side);
    }
    hx_jinja_push(jinja, &parts, text);
    return parts;
}

jinja_value hx_jinja_split(hx_jinja *jinja, jinja_value text, jinja_value separator, int64_t limit, jinja_side side) {
    jinja_value parts = separator.kind == JINJA_STRING ? split_at(jinja, text, separator, limit, side)
                                                       : split_words(jinja, text, limit, side);
    return side == JINJA_LEFT ? parts : hx_jinja_reverse(jinja, parts);
}

static bool ends_line(uint32_t character) {
    return (character >= '\n' && character <= '\r') || (character >= 0x1C && character <= 0x1E) || character == 0x85 ||
           character == 0x2028 || character == 0x2029;
}

jinja_value hx_jinja_split_lines(hx_jinja *jinja, jinja_value text, bool keep_ends) {
    jinja_value lines = jinja_empty(JINJA_LIST);
    hx_string bytes = jinja_bytes(text);
    size_t start = 0;
    for (size_t at = 0; at < bytes.size && jinja_spend(jinja, 1);) {
        size_t end = at;
        uint32_t character = hx_jinja_read_character(bytes, &at);
        if (!ends_line(character))
            continue;
        at += character == '\r' && at < bytes.size && bytes.data[at] == '\n';
        hx_jinja_push(jinja, &lines, jinja_part(text, start, keep_ends ? at : end));
        start = at;
    }
    if (start < bytes.size)
        hx_jinja_push(jinja, &lines, jinja_part(text, start, bytes.size));
    return lines;
}

jinja_value hx_jinja_replace(hx_jinja *jinja, jinja_value text, jinja_value old, jinja_value new, int64_t limit) {
    jinja_value replaced = jinja_part(text, 0, 0);
    for (bool is_first = true; limit != 0 && jinja_ok(jinja); is_first = false, limit -= limit > 0) {
        size_t at = hx_jinja_search(jinja, text, old, JINJA_LEFT);
        /* An empty needle is found once before each character, and at the end. */
        if (old.size == 0 && !is_first)
            at = text.size > 0 ? hx_jinja_character_offset(jinja, text, 1) : SIZE_MAX;
        if (at == SIZE_MAX)
            break;
        hx_jinja_append(jinja, &replaced, jinja_part(text, 0, at));
        hx_jinja_append(jinja, &replaced, new);
        text = without_edge(text, at + old.size, JINJA_LEFT);
    }
    hx_jinja_append(jinja, &replaced, text);
    return replaced;
}
