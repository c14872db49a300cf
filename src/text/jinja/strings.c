#include "text/jinja/strings.h"

#include <string.h>

#include "base/memory.h"
#include "base/utf8.h"

static char *bytes_of(jinja_block *block) {
    return (char *)block->items;
}

static void copy_piece(jinja_block *block, size_t offset, jinja_value piece) {
    if (!piece.block)
        return;
    const char *bytes = jinja_bytes(piece).data;
    memcpy(bytes_of(block) + offset, bytes, piece.size);
    memcpy(bytes_of(block) + block->capacity + offset, bytes + piece.block->capacity, piece.size);
}

static bool can_grow(hx_jinja *jinja, size_t size, uint64_t extra) {
    if (extra > JINJA_MAX_TEXT - size)
        hx_jinja_stop(jinja, JINJA_OVER_LIMIT, "it makes a text of over %d MiB", JINJA_MAX_TEXT >> 20);
    return jinja_ok(jinja);
}

/* Lengthens the text by `extra` bytes, for the caller to write. */
static bool extend(hx_jinja *jinja, jinja_value *text, size_t extra) {
    if (!can_grow(jinja, text->size, extra) || !jinja_spend(jinja, 1 + extra / JINJA_BYTES_PER_STEP))
        return false;
    jinja_block *block = text->block;
    if (!block || text->start + text->size != block->end || extra > block->capacity - block->end) {
        /* A string that has grown once is likely to grow again, at either end. */
        size_t size = text->size + extra, room = text->size > 0 ? size / 2 + 16 : 0;
        jinja_spend(jinja, text->size / JINJA_BYTES_PER_STEP);
        block = hx_jinja_new_block(jinja, true, size + 2 * room);
        if (!block)
            return false;
        copy_piece(block, room, *text);
        block->first = text->start = (uint32_t)room;
        text->block = block;
    }
    text->size += (uint32_t)extra;
    block->end = text->start + text->size;
    return true;
}

void hx_jinja_append(hx_jinja *jinja, jinja_value *text, jinja_value piece) {
    if (piece.size == 0)
        return;
    bool fits_before = text->size < piece.size && piece.start == piece.block->first && text->size <= piece.start;
    if (text->size == 0 || fits_before) {
        if (!can_grow(jinja, text->size, piece.size) || !jinja_spend(jinja, 1 + text->size / JINJA_BYTES_PER_STEP))
            return;
        copy_piece(piece.block, piece.start - text->size, *text);
        piece.block->first -= text->size;
        text->block = piece.block;
        text->start = piece.start - text->size;
        text->size += piece.size;
    } else if (extend(jinja, text, piece.size)) {
        copy_piece(text->block, text->block->end - piece.size, piece);
    }
}

void hx_jinja_append_bytes(hx_jinja *jinja, jinja_value *text, hx_string bytes, jinja_origin origin) {
    if (bytes.size == 0 || !extend(jinja, text, bytes.size))
        return;
    char *place = bytes_of(text->block) + text->block->end - bytes.size;
    memcpy(place, bytes.data, bytes.size);
    memset(place + text->block->capacity, origin, bytes.size);
}

void hx_jinja_append_literal(hx_jinja *jinja, jinja_value *text, const char *literal) {
    hx_jinja_append_bytes(jinja, text, hx_string_of(literal), JINJA_FROM_TEMPLATE);
}

void hx_jinja_append_character(hx_jinja *jinja, jinja_value *text, uint32_t character, jinja_origin origin) {
    char bytes[4];
    size_t size = hx_utf8_encode(character, bytes);
    hx_jinja_append_bytes(jinja, text, (hx_string){bytes, size}, origin);
}

void hx_jinja_append_repeated(hx_jinja *jinja, jinja_value *text, jinja_value piece, int64_t count) {
    if (count > 0)
        can_grow(jinja, text->size, (uint64_t)HX_MIN(count, INT32_MAX) * piece.size);
    for (; count > 0 && piece.size > 0 && jinja_ok(jinja); count /= 2) {
        if (count % 2 == 1)
            hx_jinja_append(jinja, text, piece);
        if (count > 1)
            hx_jinja_append(jinja, &piece, piece);
    }
}

jinja_value hx_jinja_string(hx_jinja *jinja, hx_string bytes, jinja_origin origin) {
    jinja_value text = jinja_empty(JINJA_STRING);
    hx_jinja_append_bytes(jinja, &text, bytes, origin);
    return text;
}

jinja_value hx_jinja_literal(hx_jinja *jinja, const char *text) {
    return hx_jinja_string(jinja, hx_string_of(text), JINJA_FROM_TEMPLATE);
}

jinja_value hx_jinja_pad(hx_jinja *jinja, jinja_value text, int64_t width, char alignment, jinja_value fill) {
    int64_t length = (int64_t)hx_jinja_count_characters(jinja, text);
    if (width <= length)
        return text;
    int64_t missing = width - length;
    int64_t before = alignment == '<' ? 0 : alignment == '>' ? missing : missing / 2;
    jinja_value padded = jinja_part(text, 0, 0);
    hx_jinja_append_repeated(jinja, &padded, fill, before);
    hx_jinja_append(jinja, &padded, text);
    hx_jinja_append_repeated(jinja, &padded, fill, missing - before);
    return padded;
}
