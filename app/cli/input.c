#include "cli/input.h"

#include <string.h>

#include "base/number.h"
#include "base/saved_text.h"
#include "cli/output.h"
#include "cli/system.h"

enum { PATIENCE_MILLISECONDS = 1000 };

static bool stdin_is_claimed;

bool hx_names_stdin(const char *path) {
    return path && strcmp(path, "-") == 0;
}

const char *hx_input_name(const char *path) {
    return hx_names_stdin(path) ? "stdin" : path;
}

hearth_error *hx_claim_stdin(void) {
    if (stdin_is_claimed)
        return hx_error(HEARTH_INVALID_INPUT, "two inputs are both to come from stdin; give one of them another way");
    stdin_is_claimed = true;
    return NULL;
}

bool hx_stdin_is_claimed(void) {
    return stdin_is_claimed;
}

static hearth_error *read_stdin(hx_buffer *content) {
    HX_TRY(hx_claim_stdin());
    bool said_so = false;
    for (size_t count = 1; count;) {
        if (!said_so && !hx_system_await_input(PATIENCE_MILLISECONDS)) {
            hx_note("waiting for stdin to end (%s)", hx_system_is_terminal(HX_STDIN)
                                                         ? "Ctrl-D ends it"
                                                         : "if nothing is to come, add <" HX_EMPTY_INPUT_PATH);
            said_so = true;
        }
        char bytes[1 << 16];
        HX_TRY(hx_system_read(HX_STDIN, "stdin", bytes, sizeof bytes, &count));
        hx_buffer_append(content, bytes, count);
        HX_TRY(hx_buffer_check(content));
        if (content->size > HX_MOST_INPUT_BYTES)
            return hx_error(HEARTH_INVALID_INPUT, "stdin holds over %s; send less",
                            hx_format_bytes(HX_MOST_INPUT_BYTES).text);
    }
    return NULL;
}

/* Frees `content`, and passes the reading's error on. */
static hearth_error *keep(hx_arena *arena, hearth_error *error, hx_buffer *content, hx_string *kept) {
    if (!error) {
        *kept = (hx_string){hx_arena_strndup(arena, hx_buffer_text(content), content->size), content->size};
        error = kept->data ? NULL : hx_no_memory();
    }
    hx_buffer_free(content);
    return error;
}

hearth_error *hx_read_stdin_bytes(hx_arena *arena, hx_string *bytes) {
    hx_buffer content = {0};
    return keep(arena, read_stdin(&content), &content, bytes);
}

static hearth_error *read_text(const char *path, hx_buffer *content) {
    if (!hx_names_stdin(path))
        return hx_saved_text_read(path, HX_MOST_INPUT_BYTES, content);
    HX_TRY(read_stdin(content));
    return hx_error_context(hx_saved_text_decode(content), "stdin");
}

hearth_error *hx_read_text(hx_arena *arena, const char *path, hx_string *text) {
    hx_buffer content = {0};
    return keep(arena, read_text(path, &content), &content, text);
}

hearth_error *hx_read_json(hx_arena *arena, const char *path, const hx_json **root) {
    hx_string text;
    HX_TRY(hx_read_text(arena, path, &text));
    return hx_error_context(hx_json_parse(arena, text.data, text.size, root), "%s", hx_input_name(path));
}
