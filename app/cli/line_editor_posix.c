#include "cli/line_editor.h"

#include <histedit.h>
#include <locale.h>
#include <termios.h>
#include <unistd.h>

#include "base/memory.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "cli/system.h"

enum { HISTORY_SIZE = 1000 };

/* When asked to, a terminal puts these around pasted text. */
static const char paste_start[] = "\033[200~";
static const wchar_t paste_end[] = L"\033[201~";

struct hx_line_editor {
    EditLine *line;
    History *history;
    hx_buffer message;
    bool dropped; /* by Ctrl-C */
};

static hx_line_editor *owner(EditLine *line) {
    hx_line_editor *editor;
    el_get(line, EL_CLIENTDATA, &editor);
    return editor;
}

static char *prompt(EditLine *line) {
    return owner(line)->message.size ? "... " : ">>> ";
}

static unsigned char drop_message(EditLine *line, wint_t key) {
    (void)key;
    owner(line)->dropped = true;
    return CC_EOF;
}

/* A pasted line end joins the message instead of sending it, and no pasted character acts as a key. */
static unsigned char insert_paste(EditLine *line, wint_t key) {
    (void)key;
    wchar_t text[2] = {0};
    for (size_t matched = 0; paste_end[matched] && el_wgetc(line, text) == 1;) {
        matched = text[0] == paste_end[matched] ? matched + 1 : text[0] == paste_end[0];
        if (text[0] == L'\r')
            text[0] = L'\n';
        if (!matched)
            el_winsertstr(line, text);
    }
    return CC_REFRESH;
}

static void configure(hx_line_editor *editor) {
    static const char *const bindings[][2] = {{paste_start, "insert-paste"},      {"^C", "drop-message"},
                                              {"^W", "ed-delete-prev-word"},      {"^R", "em-inc-search-prev"},
                                              {"\033[3~", "ed-delete-next-char"}, {"\033[1~", "ed-move-to-beg"},
                                              {"\033[4~", "ed-move-to-end"},      {"\033[1;5C", "em-next-word"},
                                              {"\033[1;5D", "ed-prev-word"}};
    HistEvent event;
    history(editor->history, &event, H_SETSIZE, HISTORY_SIZE);
    history(editor->history, &event, H_SETUNIQUE, 1);
    el_set(editor->line, EL_CLIENTDATA, editor);
    el_set(editor->line, EL_PROMPT, prompt);
    el_set(editor->line, EL_HIST, history, editor->history);
    el_set(editor->line, EL_EDITOR, "emacs");
    el_set(editor->line, EL_SIGNAL, 1);
    /* The narrow call would leak its copies of these names. */
    el_wset(editor->line, EL_ADDFN, L"drop-message", L"Drop the message", drop_message);
    el_wset(editor->line, EL_ADDFN, L"insert-paste", L"Insert pasted text", insert_paste);
    for (size_t i = 0; i < HX_COUNT(bindings); i++)
        el_set(editor->line, EL_BIND, bindings[i][0], bindings[i][1], NULL);
}

hearth_error *hx_line_editor_create(hx_line_editor **editor) {
    /* libedit reads and returns the locale's encoding, and in "C" it drops all but ASCII. */
    if (!setlocale(LC_CTYPE, "C.UTF-8"))
        setlocale(LC_CTYPE, "");
    hx_line_editor *made = hx_alloc(1, sizeof *made);
    if (made) {
        made->line = el_init("hearth", stdin, stderr, stderr);
        made->history = history_init();
    }
    if (!made || !made->line || !made->history) {
        hx_line_editor_free(made);
        return hx_no_memory();
    }
    configure(made);
    *editor = made;
    return NULL;
}

static void read_ctrl_c_as_key(void) {
    struct termios settings;
    if (tcgetattr(HX_STDIN, &settings) != 0)
        return;
    settings.c_cc[VINTR] = _POSIX_VDISABLE;
    tcsetattr(HX_STDIN, TCSANOW, &settings);
}

/* False at the end of input, and after Ctrl-C. */
static bool read_lines(hx_line_editor *editor) {
    for (bool continues = true; continues;) {
        /* libedit would show the prompt first, and keys typed at once would miss the editor. */
        el_set(editor->line, EL_PREP_TERM, 1);
        /* As a signal, it would go unnoticed between two reads. libedit restores the terminal after the line. */
        read_ctrl_c_as_key();
        int size;
        const char *text = el_gets(editor->line, &size);
        if (!text)
            return false;
        hx_string line = hx_string_of(text);
        line.size -= hx_string_ends_with(line, "\n");
        continues = hx_string_ends_with(line, "\\");
        hx_buffer_append(&editor->message, line.data, line.size - continues);
        if (continues)
            hx_buffer_append_byte(&editor->message, '\n');
    }
    return true;
}

hearth_error *hx_line_editor_read(hx_line_editor *editor, const char **message) {
    hx_buffer_cut(&editor->message, 0);
    editor->dropped = false;
    hx_interrupt_catch(NULL);
    hx_terminal_control("\033[?2004h");
    bool is_whole = read_lines(editor);
    hx_terminal_control("\033[?2004l");
    if (!is_whole) {
        *message = editor->dropped || hx_interrupted() ? "" : NULL;
        hx_say("%s", *message ? "\n(/exit or Ctrl-D leaves)\n" : "\n");
        return NULL;
    }
    HistEvent event;
    if (editor->message.size)
        history(editor->history, &event, H_ENTER, editor->message.data);
    *message = hx_buffer_text(&editor->message);
    return hx_buffer_check(&editor->message);
}

void hx_line_editor_free(hx_line_editor *editor) {
    if (!editor)
        return;
    if (editor->line)
        el_end(editor->line);
    if (editor->history)
        history_end(editor->history);
    hx_buffer_free(&editor->message);
    hx_free(editor);
}
