/* Text as editors and shells save it: UTF-8, UTF-16 or Windows-1252, with or without a byte-order mark, with any line
 * ends. It comes out as UTF-8 with "\n". */
#ifndef HX_BASE_SAVED_TEXT_H
#define HX_BASE_SAVED_TEXT_H

#include "base/text.h"

/* Converts in place. Binary data is HEARTH_INVALID_INPUT, and the message leaves naming the file to the caller. */
hearth_error *hx_saved_text_decode(hx_buffer *text);
/* Reads and converts a file that the user named. A missing one is HEARTH_INVALID_INPUT. */
hearth_error *hx_saved_text_read(const char *path, size_t limit, hx_buffer *text);

/* For a text that comes in pieces. A zeroed decoder is ready, and its first piece decides the encoding. */
typedef struct hx_saved_text_decoder {
    bool keeps_line_ends;
    bool saw_other_than_plain_utf8; /* a mark, or another encoding */
    int encoding;
    uint32_t previous;
} hx_saved_text_decoder;

/* Appends what it can to `text`, and leaves in `saved` a tail that the next piece may complete. */
hearth_error *hx_saved_text_decode_piece(hx_saved_text_decoder *decoder, hx_buffer *saved, bool is_last,
                                         hx_buffer *text);

#endif
