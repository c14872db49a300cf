#include "cli/rows/source.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/os/file.h"
#include "cli/input.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/rows/record.h"
#include "cli/system.h"

enum { PIECE_SIZE = 256 << 10, LONGEST_RECORD = 64 << 20, PATIENCE_MILLISECONDS = 1000 };

static hearth_error *read_bytes(hx_source *source, size_t wanted) {
    while (!source->has_ended && source->saved.size < wanted) {
        char bytes[1 << 16];
        size_t count;
        HX_TRY(hx_system_read(source->input, source->name, bytes, sizeof bytes, &count));
        hx_buffer_append(&source->saved, bytes, count);
        HX_TRY(hx_buffer_check(&source->saved));
        source->bytes_read += count;
        source->has_ended = count == 0;
    }
    return NULL;
}

static hearth_error *decode(hx_source *source) {
    size_t before = source->text.size;
    hearth_error *error =
        hx_saved_text_decode_piece(&source->decoder, &source->saved, source->has_ended, &source->text);
    source->decoded += source->text.size - before;
    return hx_error_context(error, "%s", source->name);
}

hearth_error *hx_source_open(hx_source *source, const char *path) {
    *source = (hx_source){hx_input_name(path), HX_STDIN, {.keeps_line_ends = true}, .line = 1};
    HX_TRY(hx_names_stdin(path) ? hx_claim_stdin() : hx_system_open_input(path, &source->input));
    hx_file_identity identity;
    hearth_error_free(hx_file_identify(hx_names_stdin(path) ? HX_STDIN_PATH : path, &identity));
    source->file_size = identity.size;
    if (source->input == HX_STDIN && !hx_system_await_input(PATIENCE_MILLISECONDS))
        hx_note("waiting for rows on stdin");
    HX_TRY(read_bytes(source, PIECE_SIZE));
    hx_string start = {hx_buffer_text(&source->saved), source->saved.size};
    if (hx_string_starts_with(start, "PK\3\4") || hx_string_starts_with(start, "\xD0\xCF\x11\xE0"))
        return hx_error(HEARTH_INVALID_INPUT, "%s is a workbook or an archive, not text; save the sheet as CSV", path);
    return decode(source);
}

hx_string hx_source_window(const hx_source *source) {
    return (hx_string){hx_buffer_text(&source->text) + source->start, source->text.size - source->start};
}

static hearth_error *check_size(const hx_source *source, size_t size) {
    if (size <= LONGEST_RECORD)
        return NULL;
    return hx_error(HEARTH_INVALID_INPUT, "%s: line %zu is longer than %s; check that this is the right file",
                    source->name, source->line, hx_format_bytes(LONGEST_RECORD).text);
}

/* The window at least doubles, so a long record is not scanned many times. */
static hearth_error *widen(hx_source *source) {
    hx_string window = hx_source_window(source);
    HX_TRY(check_size(source, window.size));
    if (source->start)
        memmove(source->text.data, window.data, window.size);
    hx_buffer_cut(&source->text, window.size);
    source->start = 0;
    HX_TRY(read_bytes(source, source->saved.size + 1 + window.size));
    return decode(source);
}

hearth_error *hx_source_take(hx_source *source, char delimiter, hx_string *record) {
    size_t size;
    while (!(size = hx_record_size(hx_source_window(source), delimiter, source->has_ended)) && !source->has_ended)
        HX_TRY(widen(source));
    HX_TRY(check_size(source, size));
    const char *text = hx_source_window(source).data;
    for (size_t i = 0; i < size; i++)
        source->line += text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n');
    *record = (hx_string){text, size};
    source->start += size;
    source->taken += size;
    return NULL;
}

void hx_source_show_progress(const hx_source *source, uint64_t offset, size_t rows) {
    char count[48];
    snprintf(count, sizeof count, "%zu rows done", rows);
    double bytes_per_text = (double)source->bytes_read / (double)HX_MAX(source->decoded, 1);
    hx_progress_show(source->file_size ? hx_path_name(source->name) : count,
                     (uint64_t)((double)offset * bytes_per_text), source->file_size, HX_PROGRESS_BYTES);
}

void hx_source_close(hx_source *source) {
    hx_system_close_input(source->input);
    hx_buffer_free(&source->saved);
    hx_buffer_free(&source->text);
}
