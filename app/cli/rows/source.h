/* A file or pipe as UTF-8 text, held a window at a time. */
#ifndef HX_CLI_ROWS_SOURCE_H
#define HX_CLI_ROWS_SOURCE_H

#include "base/saved_text.h"

typedef struct hx_source {
    const char *name;
    int input;
    hx_saved_text_decoder decoder;
    hx_buffer saved, text;
    size_t start; /* of what `text` has not yet given */
    bool has_ended;
    size_t line;    /* on which the next record starts */
    uint64_t taken; /* bytes of text given */
    uint64_t decoded, bytes_read;
    uint64_t file_size; /* 0 if unknown */
} hx_source;

/* Reads enough of the start to tell the file's layout. Close it on failure too. */
hearth_error *hx_source_open(hx_source *source, const char *path);
hx_string hx_source_window(const hx_source *source);
/* The next record with its line end, until the next call. It is empty at the end. */
hearth_error *hx_source_take(hx_source *source, char delimiter, hx_string *record);
/* Draws the progress bar for when the text is done up to `offset`. */
void hx_source_show_progress(const hx_source *source, uint64_t offset, size_t rows);
void hx_source_close(hx_source *source);

#endif
