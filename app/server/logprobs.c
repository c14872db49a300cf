#include "server/logprobs.h"

#include <math.h>

#include "base/utf8.h"

hx_string hx_logprob_piece(const hx_answers *answers, int32_t token) {
    hx_string piece;
    bool is_known = hx_error_ignore(hearth_request_piece(answers->request, token, &piece.data, &piece.size));
    return is_known ? piece : hx_string_of("");
}

void hx_logprob_spell(hx_buffer *text, hx_string piece, const char *prefix) {
    hx_buffer_cut(text, 0);
    if (hx_is_utf8(piece)) {
        hx_buffer_append(text, piece.data, piece.size);
        return;
    }
    hx_buffer_append_text(text, prefix);
    for (size_t i = 0; i < piece.size; i++)
        hx_buffer_format(text, "\\x%02x", (uint8_t)piece.data[i]);
}

void hx_logprob_put_value(hx_json_writer *out, const char *key, float logprob) {
    hx_json_put_float(out, key, isfinite(logprob) ? logprob : -9999);
}

static void put_token(hx_json_writer *out, const hx_answers *answers, hearth_logprob entry, hx_buffer *scratch) {
    hx_string piece = hx_logprob_piece(answers, entry.token);
    hx_logprob_spell(scratch, piece, "");
    out->buffer.failed |= scratch->failed;
    hx_json_put_string(out, "token", (hx_string){hx_buffer_text(scratch), scratch->size});
    hx_logprob_put_value(out, "logprob", entry.logprob);
    hx_json_begin_array(out, "bytes");
    for (size_t i = 0; i < piece.size; i++)
        hx_json_put_uint(out, NULL, (uint8_t)piece.data[i]);
    hx_json_end_array(out);
}

void hx_logprob_put_rows(hx_json_writer *out, const char *key, const hx_answers *answers, const hearth_answer *answer,
                         const size_t *rows, size_t first, size_t end) {
    hx_buffer scratch = {0};
    hx_json_begin_array(out, key);
    for (size_t i = first; i < end; i++) {
        const hearth_logprob *row = answer->logprobs + rows[i] * answer->logprobs_per_token;
        hx_json_begin_object(out, NULL);
        put_token(out, answers, row[0], &scratch);
        hx_json_begin_array(out, "top_logprobs");
        for (size_t rank = 1; rank < answer->logprobs_per_token && row[rank].token != HEARTH_NO_TOKEN; rank++) {
            hx_json_begin_object(out, NULL);
            put_token(out, answers, row[rank], &scratch);
            hx_json_end_object(out);
        }
        hx_json_end_array(out);
        hx_json_end_object(out);
    }
    hx_json_end_array(out);
    hx_buffer_free(&scratch);
}
