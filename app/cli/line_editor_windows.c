#include "cli/line_editor.h"

#include "base/memory.h"
#include "cli/console_windows.h"
#include "cli/interrupt.h"
#include "cli/output.h"

struct hx_line_editor {
    hx_buffer message;
};

hearth_error *hx_line_editor_create(hx_line_editor **editor) {
    *editor = hx_alloc(1, sizeof **editor);
    return *editor ? NULL : hx_no_memory();
}

/* The console does not mark a paste, but its next line is waiting when one ends. */
static hx_line_end read_lines(hx_buffer *message) {
    for (;;) {
        hx_say("%s", message->size ? "... " : ">>> ");
        hx_line_end end = hx_console_read_line(message);
        bool is_continued = hx_string_ends_with(hx_string_of(hx_buffer_text(message)), "\\");
        if (end != HX_LINE_ENTERED || (!is_continued && !hx_console_has_input()))
            return end;
        if (is_continued)
            message->data[message->size - 1] = '\n';
        else
            hx_buffer_append_byte(message, '\n');
    }
}

hearth_error *hx_line_editor_read(hx_line_editor *editor, const char **message) {
    hx_buffer_cut(&editor->message, 0);
    hx_interrupt_catch(NULL);
    hx_line_end end = read_lines(&editor->message);
    if (end != HX_LINE_ENTERED) {
        *message = end == HX_LINE_DROPPED ? "" : NULL;
        hx_say("%s", *message ? "\n(/exit or Ctrl-D leaves)\n" : "\n");
        return NULL;
    }
    *message = hx_buffer_text(&editor->message);
    return hx_buffer_check(&editor->message);
}

void hx_line_editor_free(hx_line_editor *editor) {
    if (editor)
        hx_buffer_free(&editor->message);
    hx_free(editor);
}
