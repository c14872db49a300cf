#include "base/saved_text.h"

#include <string.h>

#include "base/os/file.h"
#include "base/utf8.h"

typedef enum encoding { UNDECIDED, BYTES, UTF16_LITTLE, UTF16_BIG } encoding;

enum { BYTE_ORDER_MARK = 0xFEFF, REPLACEMENT = 0xFFFD };

/* Bytes 0x80 to 0x9F; the rest equal their code points. */
static const uint16_t windows_1252[32] = {0x20AC, 0xFFFD, 0x201A, 0x0192, 0x201E, 0x2026, 0x2020, 0x2021,
                                          0x02C6, 0x2030, 0x0160, 0x2039, 0x0152, 0xFFFD, 0x017D, 0xFFFD,
                                          0xFFFD, 0x2018, 0x2019, 0x201C, 0x201D, 0x2022, 0x2013, 0x2014,
                                          0x02DC, 0x2122, 0x0161, 0x203A, 0x0153, 0xFFFD, 0x017E, 0x0178};

/* Without a mark, UTF-16 shows in the zero byte of each ASCII character, always on one side. */
static encoding detect(const uint8_t *bytes, size_t size) {
    if (size >= 2 && bytes[0] == 0xFF && bytes[1] == 0xFE)
        return UTF16_LITTLE;
    if (size >= 2 && bytes[0] == 0xFE && bytes[1] == 0xFF)
        return UTF16_BIG;
    size_t zeros[2] = {0, 0};
    for (size_t i = 0; i < size; i++)
        zeros[i % 2] += bytes[i] == 0;
    if (size % 2 == 0 && zeros[1] > size / 8 && zeros[1] > 8 * zeros[0])
        return UTF16_LITTLE;
    if (size % 2 == 0 && zeros[0] > size / 8 && zeros[0] > 8 * zeros[1])
        return UTF16_BIG;
    return BYTES;
}

/* Deciding byte by byte keeps the UTF-8 parts of a mixed or cut file right. */
static size_t read_byte_character(const uint8_t *bytes, size_t size, uint32_t *character) {
    size_t used = hx_utf8_decode((const char *)bytes, size, character);
    if (used)
        return used;
    *character = bytes[0] < 0xA0 ? windows_1252[bytes[0] % 32] : bytes[0];
    return 1;
}

static uint32_t utf16_unit(const uint8_t *bytes, encoding order) {
    return order == UTF16_BIG ? (uint32_t)bytes[0] << 8 | bytes[1] : (uint32_t)bytes[1] << 8 | bytes[0];
}

static size_t read_utf16_character(const uint8_t *bytes, size_t size, encoding order, uint32_t *character) {
    *character = REPLACEMENT;
    if (size < 2)
        return size;
    uint32_t first = utf16_unit(bytes, order), second = size >= 4 ? utf16_unit(bytes + 2, order) : 0;
    if ((first & 0xFC00) == 0xD800 && (second & 0xFC00) == 0xDC00) {
        *character = 0x10000 + ((first & 0x3FF) << 10 | (second & 0x3FF));
        return 4;
    }
    if ((first & 0xF800) != 0xD800)
        *character = first;
    return 2;
}

static size_t count_plain_ascii(const uint8_t *bytes, size_t size) {
    size_t count = 0;
    while (count < size && bytes[count] >= ' ' && bytes[count] < 0x80)
        count++;
    return count;
}

static void append_character(hx_saved_text_decoder *decoder, uint32_t character, hx_buffer *text) {
    bool is_mark = character == BYTE_ORDER_MARK && decoder->previous == 0, unifies = !decoder->keeps_line_ends;
    char encoded[4];
    if (!is_mark && !(unifies && character == '\n' && decoder->previous == '\r'))
        hx_buffer_append(text, encoded, hx_utf8_encode(unifies && character == '\r' ? '\n' : character, encoded));
    decoder->saw_other_than_plain_utf8 |= is_mark;
    decoder->previous = character;
}

hearth_error *hx_saved_text_decode_piece(hx_saved_text_decoder *decoder, hx_buffer *saved, bool is_last,
                                         hx_buffer *text) {
    enum { LONGEST_CHARACTER = 4 };
    const uint8_t *bytes = (const uint8_t *)hx_buffer_text(saved);
    size_t size = saved->size, at = 0;
    if (decoder->encoding == UNDECIDED)
        decoder->encoding = (int)detect(bytes, is_last ? size : size - size % 2);
    encoding found = (encoding)decoder->encoding;
    while (size - at >= (is_last ? 1 : LONGEST_CHARACTER)) {
        size_t used = found == BYTES ? count_plain_ascii(bytes + at, size - at) : 0;
        if (used) {
            hx_buffer_append(text, bytes + at, used);
            decoder->previous = bytes[at + used - 1];
        } else {
            uint32_t character;
            used = found == BYTES ? read_byte_character(bytes + at, size - at, &character)
                                  : read_utf16_character(bytes + at, size - at, found, &character);
            if (character == 0)
                return hx_error(HEARTH_INVALID_INPUT, "this is not text: it holds zero bytes; save it as UTF-8 text");
            decoder->saw_other_than_plain_utf8 |= found != BYTES || (used == 1 && character >= 0x80);
            append_character(decoder, character, text);
        }
        at += used;
    }
    if (at)
        memmove(saved->data, saved->data + at, size - at);
    hx_buffer_cut(saved, size - at);
    return hx_buffer_check(text);
}

hearth_error *hx_saved_text_decode(hx_buffer *text) {
    hx_buffer saved = *text;
    *text = (hx_buffer){0};
    hearth_error *error = hx_saved_text_decode_piece(&(hx_saved_text_decoder){0}, &saved, true, text);
    hx_buffer_free(&saved);
    return error;
}

hearth_error *hx_saved_text_read(const char *path, size_t limit, hx_buffer *text) {
    HX_TRY(hx_error_as(hx_file_read(path, limit, text), HEARTH_INVALID_INPUT));
    return hx_error_context(hx_saved_text_decode(text), "%s", path);
}
