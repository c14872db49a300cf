#include "server/openai/completion_rows.h"

#include <string.h>

#include "base/memory.h"
#include "server/logprobs.h"

size_t hx_count_characters(hx_string text) {
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += ((uint8_t)text.data[i] & 0xC0) != 0x80;
    return count;
}

static hearth_error *add_row(hx_completion_rows *rows, hx_completion_row row) {
    if (!HX_RESERVE(rows->items, rows->capacity, rows->count + 1))
        return hx_no_memory();
    rows->items[rows->count++] = row;
    return NULL;
}

static bool starts_with(hx_string text, hx_string start) {
    return text.size >= start.size && memcmp(text.data, start.data, start.size) == 0;
}

/* How much of the text a token stands for. A tokenizer may add BOS, and may add or drop white space. */
static size_t size_in_text(hx_string text, hx_string piece) {
    if (starts_with(text, piece))
        return piece.size;
    hx_string rest = hx_string_trim(text), word = hx_string_trim(piece);
    return word.size && starts_with(rest, word) ? (size_t)(rest.data - text.data) + word.size : 0;
}

hearth_error *hx_completion_rows_add_prompt(hx_completion_rows *rows, const hx_answers *answers, hx_string text,
                                            const hearth_logprob *scores, size_t count, size_t width) {
    for (size_t i = 0, offset = 0; i < count; i++) {
        HX_TRY(add_row(rows, (hx_completion_row){scores + i * width, i > 0 ? width : 0, offset}));
        size_t size = size_in_text(text, hx_logprob_piece(answers, scores[i * width].token));
        offset += hx_count_characters((hx_string){text.data, size});
        text = (hx_string){text.data + size, text.size - size};
    }
    return NULL;
}

hearth_error *hx_completion_rows_add_answer(hx_completion_rows *rows, const hx_answers *answers,
                                            const hearth_answer *answer, size_t first, size_t *offset) {
    size_t width = answer->logprobs_per_token;
    for (size_t i = first; width > 0 && i < answer->token_count; i++) {
        HX_TRY(add_row(rows, (hx_completion_row){answer->logprobs + i * width, width, *offset}));
        *offset += hx_count_characters(hx_logprob_piece(answers, answer->tokens[i]));
    }
    return answer->end_logprobs ? add_row(rows, (hx_completion_row){answer->end_logprobs, width, *offset}) : NULL;
}

typedef struct speller {
    const hx_answers *answers;
    hx_json_writer *out;
    hx_buffer text;
} speller;

static hx_string spell(speller *self, hx_string piece) {
    hx_logprob_spell(&self->text, piece, "bytes:");
    self->out->buffer.failed |= self->text.failed;
    return (hx_string){hx_buffer_text(&self->text), self->text.size};
}

/* The likeliest, and then the chosen token if it is not among them. Of two that read the same, the first stays. */
static void put_alternatives(speller *self, const hx_completion_row *row) {
    hx_json_begin_object(self->out, NULL);
    for (size_t rank = 1; rank <= row->width; rank++) {
        hearth_logprob entry = row->logprobs[rank % row->width];
        if (entry.token == HEARTH_NO_TOKEN)
            continue;
        hx_string piece = hx_logprob_piece(self->answers, entry.token);
        bool is_new = true;
        for (size_t i = 1; i < rank && is_new; i++)
            is_new = !hx_string_equal(piece, hx_logprob_piece(self->answers, row->logprobs[i].token));
        if (is_new)
            hx_logprob_put_value(self->out, spell(self, piece).data, entry.logprob);
    }
    hx_json_end_object(self->out);
}

void hx_completion_rows_put(hx_completion_rows *rows, const hx_answers *answers, hx_json_writer *out, const char *key) {
    speller self = {.answers = answers, .out = out};
    hx_json_begin_object(out, key);
    hx_json_begin_array(out, "tokens");
    for (size_t i = 0; i < rows->count; i++)
        hx_json_put_string(out, NULL, spell(&self, hx_logprob_piece(answers, rows->items[i].logprobs[0].token)));
    hx_json_end_array(out);
    hx_json_begin_array(out, "token_logprobs");
    for (size_t i = 0; i < rows->count; i++)
        if (rows->items[i].width)
            hx_logprob_put_value(out, NULL, rows->items[i].logprobs[0].logprob);
        else
            hx_json_put_text(out, NULL, NULL);
    hx_json_end_array(out);
    hx_json_begin_array(out, "top_logprobs");
    for (size_t i = 0; i < rows->count; i++)
        if (rows->items[i].width)
            put_alternatives(&self, &rows->items[i]);
        else
            hx_json_put_text(out, NULL, NULL);
    hx_json_end_array(out);
    hx_json_begin_array(out, "text_offset");
    for (size_t i = 0; i < rows->count; i++)
        hx_json_put_uint(out, NULL, rows->items[i].offset);
    hx_json_end_array(out);
    hx_json_end_object(out);
    hx_buffer_free(&self.text);
    rows->count = 0;
}
