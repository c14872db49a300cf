#include "base/text.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"

hx_string hx_string_of(const char *text) {
    return text ? (hx_string){text, strlen(text)} : (hx_string){"", 0};
}

bool hx_string_equal(hx_string a, hx_string b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

bool hx_string_is(hx_string string, const char *text) {
    return hx_string_equal(string, hx_string_of(text));
}

static int lower_case(char byte) {
    return byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte;
}

bool hx_string_equal_any_case(hx_string a, hx_string b) {
    if (a.size != b.size)
        return false;
    for (size_t i = 0; i < a.size; i++)
        if (lower_case(a.data[i]) != lower_case(b.data[i]))
            return false;
    return true;
}

bool hx_string_starts_with(hx_string string, const char *prefix) {
    size_t size = strlen(prefix);
    return size == 0 || (size <= string.size && memcmp(string.data, prefix, size) == 0);
}

bool hx_string_ends_with(hx_string string, const char *suffix) {
    size_t size = strlen(suffix);
    return size == 0 || (size <= string.size && memcmp(string.data + string.size - size, suffix, size) == 0);
}

/* Rabin and Karp's rolling hash, for a text in which the needle nearly matches again and again. */
static size_t find_by_hash(hx_string string, hx_string needle, size_t start) {
    const uint64_t base = 0x01000193, modulus = 0x7FFFFFFF;
    uint64_t wanted = 0, window = 0, leaving_weight = 1;
    for (size_t i = 0; i < needle.size; i++) {
        wanted = (wanted * base + (uint8_t)needle.data[i]) % modulus;
        window = (window * base + (uint8_t)string.data[start + i]) % modulus;
        leaving_weight = leaving_weight * base % modulus;
    }
    for (size_t at = start;; at++) {
        if (window == wanted && memcmp(string.data + at, needle.data, needle.size) == 0)
            return at;
        if (at + needle.size == string.size)
            return SIZE_MAX;
        uint64_t leaving = (modulus - leaving_weight) * (uint8_t)string.data[at];
        window = (window * base + leaving + (uint8_t)string.data[at + needle.size]) % modulus;
    }
}

size_t hx_string_find(hx_string string, hx_string needle) {
    if (needle.size == 0)
        return 0;
    if (needle.size > string.size)
        return SIZE_MAX;
    size_t starts = string.size - needle.size + 1;
    uint64_t compared = 0;
    for (size_t at = 0; at < starts; at++) {
        const char *candidate = memchr(string.data + at, needle.data[0], starts - at);
        if (!candidate)
            break;
        at = (size_t)(candidate - string.data);
        if (memcmp(candidate, needle.data, needle.size) == 0)
            return at;
        compared += needle.size;
        if (compared / 64 > string.size)
            return find_by_hash(string, needle, at);
    }
    return SIZE_MAX;
}

hx_string hx_string_split(hx_string *rest, char separator) {
    hx_string first = *rest;
    size_t at = hx_string_find(*rest, (hx_string){&separator, 1});
    if (at == SIZE_MAX) {
        *rest = hx_string_of("");
        return first;
    }
    *rest = (hx_string){first.data + at + 1, first.size - at - 1};
    return (hx_string){first.data, at};
}

static bool is_space(char byte) {
    return byte == ' ' || byte == '\t' || byte == '\n' || byte == '\r';
}

hx_string hx_string_trim(hx_string string) {
    while (string.size && is_space(string.data[0]))
        string = (hx_string){string.data + 1, string.size - 1};
    while (string.size && is_space(string.data[string.size - 1]))
        string.size--;
    return string;
}

size_t hx_edit_distance(const char *a, const char *b) {
    enum { LONGEST = 64 };
    size_t a_size = HX_MIN(strlen(a), LONGEST), b_size = HX_MIN(strlen(b), LONGEST);
    size_t row[LONGEST + 1];
    for (size_t j = 0; j <= b_size; j++)
        row[j] = j;
    for (size_t i = 0; i < a_size; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b_size; j++) {
            size_t replaced = diagonal + (a[i] != b[j]), added = HX_MIN(row[j], row[j + 1]) + 1;
            diagonal = row[j + 1];
            row[j + 1] = HX_MIN(replaced, added);
        }
    }
    return row[b_size];
}

bool hx_buffer_reserve(hx_buffer *buffer, size_t extra) {
    size_t needed;
    if (buffer->failed || !hx_add(buffer->size + 1, extra, &needed) ||
        !HX_RESERVE(buffer->data, buffer->capacity, needed)) {
        buffer->failed = true;
        return false;
    }
    buffer->data[buffer->size] = '\0';
    return true;
}

void hx_buffer_append(hx_buffer *buffer, const void *data, size_t size) {
    if (size == 0 || !hx_buffer_reserve(buffer, size))
        return;
    memcpy(buffer->data + buffer->size, data, size);
    buffer->size += size;
    buffer->data[buffer->size] = '\0';
}

void hx_buffer_append_text(hx_buffer *buffer, const char *text) {
    hx_buffer_append(buffer, text, strlen(text));
}

void hx_buffer_append_byte(hx_buffer *buffer, char byte) {
    hx_buffer_append(buffer, &byte, 1);
}

void hx_buffer_vformat(hx_buffer *buffer, const char *format, va_list arguments) {
    char small[256];
    va_list again;
    va_copy(again, arguments);
    int size = vsnprintf(small, sizeof small, format, arguments);
    if (size < 0)
        buffer->failed = true;
    else if ((size_t)size < sizeof small)
        hx_buffer_append(buffer, small, (size_t)size);
    else if (hx_buffer_reserve(buffer, (size_t)size))
        buffer->size += (size_t)vsnprintf(buffer->data + buffer->size, (size_t)size + 1, format, again);
    va_end(again);
}

void hx_buffer_format(hx_buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    hx_buffer_vformat(buffer, format, arguments);
    va_end(arguments);
}

void hx_buffer_cut(hx_buffer *buffer, size_t size) {
    if (size < buffer->size) {
        buffer->size = size;
        buffer->data[size] = '\0';
    }
    if (size == 0)
        buffer->failed = false;
}

const char *hx_buffer_text(const hx_buffer *buffer) {
    return buffer->data ? buffer->data : "";
}

hearth_error *hx_buffer_check(const hx_buffer *buffer) {
    return buffer->failed ? hx_no_memory() : NULL;
}

hearth_error *hx_buffer_copy(hx_buffer *copy, const hx_buffer *buffer) {
    hx_buffer_cut(copy, 0);
    hx_buffer_append(copy, hx_buffer_text(buffer), buffer->size);
    return hx_buffer_check(copy);
}

hearth_error *hx_buffer_take(hx_buffer *buffer, char **text, size_t *size) {
    bool whole = hx_buffer_reserve(buffer, 0);
    if (!whole)
        hx_buffer_free(buffer);
    *text = buffer->data;
    if (size)
        *size = buffer->size;
    *buffer = (hx_buffer){0};
    return whole ? NULL : hx_no_memory();
}

void hx_buffer_free(hx_buffer *buffer) {
    hx_free(buffer->data);
    *buffer = (hx_buffer){0};
}
