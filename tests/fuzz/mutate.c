/* Changes that keep a text's syntax more often than a changed byte does, and so get past its parser. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/number.h"
#include "fuzzer.h"
#include "support/test.h"

typedef struct mutation {
    uint64_t *random;
    hx_buffer *input;
    hx_string pool;
} mutation;

static size_t below(const mutation *m, size_t limit) {
    return random_below(m->random, HX_MAX(limit, 1));
}

static hx_string whole(const mutation *m) {
    return (hx_string){hx_buffer_text(m->input), m->input->size};
}

/* One of the words in a list. */
static hx_string pick(const mutation *m, const char *list) {
    size_t count = 1;
    for (const char *at = list; *at; at++)
        count += *at == ' ';
    hx_string rest = hx_string_of(list);
    for (size_t skipped = below(m, count); skipped; skipped--)
        hx_string_split(&rest, ' ');
    return hx_string_split(&rest, ' ');
}

static void replace(const mutation *m, hx_string part, hx_string by, size_t times) {
    hx_string text = whole(m);
    size_t start = (size_t)(part.data - text.data);
    hx_buffer changed = {0};
    hx_buffer_append(&changed, text.data, start);
    while (times--)
        hx_buffer_append(&changed, by.data, by.size);
    hx_buffer_append(&changed, part.data + part.size, text.size - start - part.size);
    hx_buffer_free(m->input);
    *m->input = changed;
}

/* ---- Parts of a text ---- */

static bool is_in_word(char byte) {
    return isalnum((unsigned char)byte) || byte == '_';
}

/* The word, or else the byte, that holds this place. */
static hx_string word_at(hx_string text, size_t at) {
    size_t end = HX_MIN(at + 1, text.size);
    if (at < end && is_in_word(text.data[at])) {
        while (at && is_in_word(text.data[at - 1]))
            at--;
        while (end < text.size && is_in_word(text.data[end]))
            end++;
    }
    return (hx_string){text.data + at, end - at};
}

/* The first whole word from this place on whose first byte passes the test; else nothing, at the end. */
static hx_string word_after(hx_string text, size_t at, int (*starts)(int)) {
    while (at < text.size && (!starts((unsigned char)text.data[at]) || (at && is_in_word(text.data[at - 1]))))
        at++;
    return word_at(text, at);
}

/* From after the nearest of `starts` before this place, to the next of `ends` that is outside quotes and brackets. */
static hx_string item_at(hx_string text, size_t at, const char *starts, const char *ends) {
    while (at && !strchr(starts, text.data[at - 1]))
        at--;
    size_t end = at;
    for (size_t depth = 0, is_quoted = 0; end < text.size; end++) {
        char byte = text.data[end];
        is_quoted = byte == '"' ? !is_quoted : is_quoted && byte != '\n';
        if (is_quoted)
            continue;
        if (!depth && (strchr(ends, byte) || strchr(")]}", byte)))
            break;
        depth += strchr("([{", byte) ? 1 : strchr(")]}", byte) ? SIZE_MAX : 0;
    }
    return (hx_string){text.data + at, end - at};
}

/* Each kind of item has the bytes that it follows, and those that end it. */
static const char *const items[][2] = {{":=", ",\n"}, {",[{(", ","}, {" \n", " \n"}, {";\n", ";\n"}, {"\n", "\n"}};

/* ---- Changes ---- */

static hx_string other_number(const mutation *m, hx_string old, char room[32]) {
    int64_t value = 0;
    hx_parse_int(old, &value);
    value %= INT64_MAX / 2;
    const int64_t near[] = {0, 1, 2, 3, -1, -value, value - 1, value + 1, value * 2, value / 2, (int64_t)below(m, 70)};
    if (below(m, 3) == 0)
        return pick(m, "127 128 255 256 4096 32768 65535 65536 16777216 1073741824 2147483647 2147483648 -2147483648 "
                       "4294967295 4294967296 4611686018427387904 9223372036854775807 -9223372036854775808 "
                       "18446744073709551615 0.5 -0.0 1e-40 1e30 -1e30 1e308 1e999 NaN Infinity");
    return (hx_string){room, (size_t)snprintf(room, 32, "%" PRId64, near[below(m, HX_COUNT(near))])};
}

static void change_number(const mutation *m, size_t at) {
    char room[32];
    hx_string old = word_after(whole(m), at, isdigit);
    replace(m, old, other_number(m, old, room), 1);
}

/* Sizes must often agree with each other. */
static void change_number_everywhere(const mutation *m, size_t at) {
    char room[32];
    hx_string text = whole(m), old = word_after(text, at, isdigit), by = other_number(m, old, room);
    hx_buffer changed = {0};
    for (size_t next = 0; next < text.size;) {
        hx_string word = word_at(text, next);
        next += word.size;
        word = hx_string_equal(word, old) ? by : word;
        hx_buffer_append(&changed, word.data, word.size);
    }
    hx_buffer_free(m->input);
    *m->input = changed;
}

/* A place in the seeds that follows the same few bytes, if there is one. */
static size_t similar_place(const mutation *m, const char *place) {
    size_t size = below(m, 7), from = below(m, m->pool.size);
    size = HX_MIN(size, (size_t)(place - whole(m).data));
    const char *found = memmem(m->pool.data + from, m->pool.size - from, place - size, size);
    return found ? (size_t)(found - m->pool.data) + size : from;
}

static void change_word(const mutation *m, size_t at) {
    hx_string old = word_after(whole(m), at, isalpha);
    int (*starts)(int) = isupper((unsigned char)*old.data) ? isupper : isalpha;
    replace(m, old, word_after(m->pool, similar_place(m, old.data), starts), 1);
}

static void change_item(const mutation *m, size_t at) {
    const char *const *kind = items[below(m, HX_COUNT(items))];
    hx_string old = item_at(whole(m), at, kind[0], kind[1]);
    replace(m, old,
            below(m, 3)
                ? item_at(m->pool, similar_place(m, old.data), kind[0], kind[1])
                : pick(m, "null true false 0 -1 \"\" \"a\" \"\\u0000\" [] [[]] [null] [0] [\"\"] {} {\"\":{}} -"),
            1);
}

/* With the byte that ends it. */
static hx_string ended(hx_string text, hx_string item) {
    item.size += item.data + item.size < text.data + text.size;
    return item;
}

static void add_item(const mutation *m, size_t at) {
    const char *const *kind = items[below(m, HX_COUNT(items))];
    const char *place = item_at(whole(m), at, kind[0], kind[1]).data;
    hx_string added = item_at(m->pool, similar_place(m, place), kind[0], kind[1]);
    size_t offset = (size_t)(place - whole(m).data);
    replace(m, (hx_string){place, 0}, (hx_string){kind[1], 1}, 1);
    replace(m, (hx_string){whole(m).data + offset, 0}, added, 1);
}

static void drop_or_repeat_item(const mutation *m, size_t at) {
    static const size_t counts[] = {0, 0, 0, 0, 2, 2, 3, 9, 70};
    const char *const *kind = items[below(m, HX_COUNT(items))];
    hx_string item = ended(whole(m), item_at(whole(m), at, kind[0], kind[1]));
    size_t count = counts[below(m, HX_COUNT(counts))];
    replace(m, item, item, item.size < 100 ? count : HX_MIN(count, 2));
}

static void repeat_bytes(const mutation *m, size_t at) {
    hx_string part = {whole(m).data + at, 1 + below(m, 6)};
    part.size = HX_MIN(part.size, m->input->size - at);
    replace(m, part, part, (size_t)2 << below(m, 9));
}

static void change_byte(const mutation *m, size_t at) {
    static const uint8_t edges[] = {0, 1, 2, 8, '\n', '\r', '"', '\\', 0x7F, 0x80, 0xC3, 0xFF};
    if (at < m->input->size)
        m->input->data[at] = (char)(below(m, 2) ? edges[below(m, HX_COUNT(edges))] : below(m, 256));
}

void seeds_mutate(const fuzz_seeds *seeds, uint64_t *random, hx_buffer *input) {
    static void (*const changes[])(const mutation *, size_t) = {
        change_number, change_number, change_number, change_number_everywhere, change_word,  change_word,
        change_item,   change_item,   add_item,      drop_or_repeat_item,      repeat_bytes, change_byte};
    mutation m = {random, input, {seeds->all.data, seeds->all.size}};
    bool is_binary = memchr(whole(&m).data, 0, input->size);
    do
        (is_binary && below(&m, 8) ? change_byte : changes[below(&m, HX_COUNT(changes))])(&m, below(&m, input->size));
    while (below(&m, 3) == 0);
    CHECK(!input->failed);
}
