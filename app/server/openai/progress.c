#include "server/openai/progress.h"

#include <string.h>

#include "base/memory.h"
#include "server/logprobs.h"

static hx_string piece_at(const hx_answers *answers, const hearth_answer *answer, size_t index) {
    return hx_logprob_piece(answers, answer->tokens[index]);
}

static size_t find_last(hx_string string, hx_string needle) {
    for (size_t end = string.size; end >= needle.size; end--)
        if (memcmp(string.data + end - needle.size, needle.data, needle.size) == 0)
            return end - needle.size;
    return SIZE_MAX;
}

/* Takes the tokens that touch the bytes from `start` to `end`, counted from the start of `next_token`. */
static hearth_error *take_rows(hx_progress *progress, const hx_answers *answers, const hearth_answer *answer,
                               size_t start, size_t end) {
    for (size_t at = 0; progress->next_token < answer->token_count && at < end; progress->next_token++) {
        size_t token = progress->next_token, size = piece_at(answers, answer, token).size;
        bool is_taken = progress->row_count && progress->rows[progress->row_count - 1] == token;
        if (at + size > start && !is_taken) {
            if (!HX_RESERVE(progress->rows, progress->row_capacity, progress->row_count + 1))
                return hx_no_memory();
            progress->rows[progress->row_count++] = token;
        }
        progress->next_byte = size > end - at ? end - at : 0;
        if (progress->next_byte)
            break;
        at += size;
    }
    return NULL;
}

/* Looks for the new text in the tokens since the last. If it is not there, as when a stray byte was replaced, they all
 * count. A remote's tokens are those of its text alone. */
static hearth_error *find_rows(hx_progress *progress, const hx_answers *answers, const hearth_answer *answer,
                               hx_string text) {
    if (strcmp(answers->source, "local") != 0)
        return take_rows(progress, answers, answer, 0, SIZE_MAX);
    if (text.size == 0)
        return NULL;
    hx_buffer spelled = {0};
    for (size_t i = progress->next_token; i < answer->token_count; i++) {
        hx_string piece = piece_at(answers, answer, i);
        hx_buffer_append(&spelled, piece.data, piece.size);
    }
    hearth_error *error = hx_buffer_check(&spelled);
    if (!error) {
        size_t skipped = progress->next_byte;
        hx_string rest = {hx_buffer_text(&spelled) + skipped, spelled.size - skipped};
        bool follows_markup = answer->tool_call_count > 0 || (answer->reasoning.size > 0 && progress->text_size == 0);
        size_t at = follows_markup ? find_last(rest, text) : hx_string_find(rest, text);
        error = at == SIZE_MAX ? take_rows(progress, answers, answer, 0, SIZE_MAX)
                               : take_rows(progress, answers, answer, skipped + at, skipped + at + text.size);
    }
    hx_buffer_free(&spelled);
    return error;
}

static hx_string after(hearth_string whole, size_t size) {
    return (hx_string){whole.size > size ? whole.data + size : "", whole.size - size};
}

hearth_error *hx_progress_update(hx_progress *progress, const hx_answers *answers, const hearth_answer *answer,
                                 hx_news *news) {
    *news = (hx_news){after(answer->text, progress->text_size), after(answer->reasoning, progress->reasoning_size),
                      progress->call_count, progress->row_count, answer->finish_reason && !progress->is_finished};
    if (answer->logprobs_per_token)
        HX_TRY(find_rows(progress, answers, answer, news->text));
    if (news->reasoning.size && !news->text.size)
        progress->reasoning_tokens = answer->token_count;
    progress->text_size = answer->text.size;
    progress->reasoning_size = answer->reasoning.size;
    progress->call_count = answer->tool_call_count;
    progress->is_finished = answer->finish_reason != NULL;
    return NULL;
}

void hx_progress_free(hx_progress *progress) {
    hx_free(progress->rows);
    *progress = (hx_progress){0};
}
