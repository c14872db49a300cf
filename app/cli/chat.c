#include "cli/chat.h"

#include <string.h>

#include "cli/interrupt.h"
#include "cli/line_editor.h"
#include "cli/output.h"
#include "cli/sequences.h"

static const char help[] =
    "  /clear   Forget the conversation\n"
    "  /exit    Leave (also Ctrl-D)\n"
    "  /help    Show this\n"
    "Ctrl-C stops an answer. The up arrow recalls a message. End a line with \\ to add another.\n";

/* A turn that fails is forgotten and the chat goes on. One that the user stops keeps what was said. */
static hearth_error *take_turn(hx_answerer *answerer, hx_string message) {
    hx_conversation *conversation = &answerer->conversation;
    size_t earlier_count = conversation->count;
    hx_interrupt_catch(answerer->request);
    hearth_error *error = hx_answer(answerer, message);
    hearth_status status = error ? hearth_error_status(error) : HEARTH_OK;
    if (error && status != HEARTH_CANCELLED)
        hx_note_error(error);
    if (status == HEARTH_CONTEXT_EXCEEDED && earlier_count)
        hx_note("that message was not kept; /clear makes room");
    hearth_error_free(error);
    hx_say("\n");

    if (status != HEARTH_OK && !(status == HEARTH_CANCELLED && answerer->text.size)) {
        conversation->count = earlier_count;
    } else if (!answerer->raw) {
        hx_string answer = {hx_buffer_text(&answerer->text), answerer->text.size};
        const hearth_answer *whole = status == HEARTH_OK ? hx_next_best(answerer->request, NULL) : NULL;
        HX_TRY(hx_conversation_add_answer(conversation, answer, whole));
    }
    /* A cancelled request stays so. Any other is kept, for the work that it holds. */
    return hx_interrupt_detach() || status == HEARTH_CANCELLED ? hx_answerer_renew(answerer) : NULL;
}

/* One word after a slash, so that a message may still begin with a path. */
static bool is_command(hx_string word) {
    return word.data[0] == '/' && word.size > 1 &&
           strspn(word.data + 1, "abcdefghijklmnopqrstuvwxyz?") == word.size - 1;
}

static hearth_error *converse(hx_answerer *answerer, hx_line_editor *editor) {
    size_t opening_count = answerer->conversation.count;
    while (!hx_print_failed()) {
        const char *message;
        HX_TRY(hx_line_editor_read(editor, &message));
        hx_string word = hx_string_trim(hx_string_of(message ? message : "/exit"));
        if (hx_string_is(word, "/exit"))
            break;
        if (hx_string_is(word, "/clear")) {
            answerer->conversation.count = opening_count;
            hx_say("The conversation is forgotten.\n");
        } else if (hx_string_is(word, "/help")) {
            hx_say("%s", help);
        } else if (is_command(word)) {
            hx_say("There is no command %.*s.\n%s", HX_QUOTE(word), help);
        } else if (word.size) {
            HX_TRY(take_turn(answerer, hx_string_of(message)));
        }
    }
    return NULL;
}

hearth_error *hx_chat_in_terminal(hx_answerer *answerer) {
    HX_TRY(hx_answerer_open(answerer));
    answerer->catches_interrupt = true;
    hx_line_editor *editor;
    HX_TRY(hx_line_editor_create(&editor));
    hx_say("Type a message. /help lists the commands, and Ctrl-D leaves.\n");
    hearth_error *error = converse(answerer, editor);
    /* The request is about to go. */
    hx_interrupt_catch(NULL);
    hx_line_editor_free(editor);
    return error;
}
