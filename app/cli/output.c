#include "cli/output.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>

#include "base/memory.h"
#include "base/utf8.h"
#include "cli/spelling.h"
#include "cli/system.h"

/* Threads that answer rows may give notices. */
static atomic_int stdout_failure;
static atomic_bool status_is_shown;

void hx_terminal_control(const char *sequence) {
    if (hx_system_takes_escapes())
        hx_system_write(HX_STDERR, hx_string_of(sequence));
}

static void clear_status(void) {
    if (status_is_shown)
        hx_terminal_control("\r\033[K");
    status_is_shown = false;
}

/* A control character becomes its picture, such as U+241B for escape. */
static void append_printable(hx_buffer *printable, hx_string text) {
    enum { PICTURES = 0x2400, REPLACEMENT = 0xFFFD };
    for (size_t at = 0; at < text.size;) {
        uint32_t character;
        size_t size = hx_utf8_decode(text.data + at, text.size - at, &character);
        at += size ? size : 1;
        if (!size || (character >= 0x7F && character < 0xA0))
            character = REPLACEMENT;
        else if (character == '\r')
            continue;
        else if (character < ' ' && character != '\n' && character != '\t')
            character += PICTURES;
        char bytes[4];
        hx_buffer_append(printable, bytes, hx_utf8_encode(character, bytes));
    }
}

static int write_text(hx_stream stream, hx_string text) {
    if (!hx_system_is_terminal(stream))
        return hx_system_write(stream, text);
    hx_buffer printable = {0};
    append_printable(&printable, text);
    clear_status();
    int failure = printable.failed ? ENOMEM : hx_system_write(stream, (hx_string){printable.data, printable.size});
    hx_buffer_free(&printable);
    return failure;
}

void hx_print_string(hx_string text) {
    if (!stdout_failure)
        stdout_failure = write_text(HX_STDOUT, text);
}

void hx_print(const char *format, ...) {
    hx_buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    hx_buffer_vformat(&text, format, arguments);
    va_end(arguments);
    if (text.failed)
        stdout_failure = ENOMEM;
    hx_print_string((hx_string){text.data, text.size});
    hx_buffer_free(&text);
}

void hx_print_exactly(hx_string text) {
    hx_print_string(text);
    if (hx_system_is_terminal(HX_STDOUT) && !hx_string_ends_with(text, "\n"))
        hx_print("\n");
}

static size_t count_characters(const char *text) {
    size_t count = 0;
    for (; *text; text++)
        count += (*text & 0xC0) != 0x80;
    return count;
}

void hx_print_table(const char *const *cells, size_t rows, size_t columns) {
    size_t *widths = hx_alloc(columns, sizeof *widths);
    if (!widths) {
        stdout_failure = ENOMEM;
        return;
    }
    for (size_t i = 0; i < rows * columns; i++)
        widths[i % columns] = HX_MAX(widths[i % columns], count_characters(cells[i]));
    for (size_t i = 0; i < rows * columns; i++) {
        if (i % columns == columns - 1)
            hx_print("%s\n", cells[i]);
        else
            hx_print("%s%*s", cells[i], (int)(widths[i % columns] - count_characters(cells[i]) + 2), "");
    }
    hx_free(widths);
}

bool hx_print_failed(void) {
    return stdout_failure != 0;
}

hearth_error *hx_print_error(void) {
    if (!stdout_failure || stdout_failure == EPIPE)
        return NULL;
    return hx_error(HEARTH_SYSTEM, "cannot write to stdout: %s", strerror(stdout_failure));
}

void hx_say(const char *format, ...) {
    hx_buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    hx_buffer_vformat(&text, format, arguments);
    va_end(arguments);
    write_text(HX_STDERR, (hx_string){text.data, text.size});
    hx_buffer_free(&text);
}

static void say_message(const char *prefix, const char *message) {
    hx_buffer spelled = {0};
    hx_say("%s%s\n", prefix, hx_spell_flags(message, &spelled));
    hx_buffer_free(&spelled);
}

void hx_note(const char *format, ...) {
    hx_buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    hx_buffer_vformat(&text, format, arguments);
    va_end(arguments);
    hx_note_callback(hx_buffer_text(&text), NULL);
    hx_buffer_free(&text);
}

void hx_note_callback(const char *message, void *user) {
    (void)user;
    say_message("hearth: ", message);
}

void hx_note_error(const hearth_error *error) {
    bool in_colour = hx_system_takes_escapes() && !hx_system_variable("NO_COLOR");
    clear_status();
    hx_system_write(HX_STDERR, hx_string_of(in_colour ? "hearth: \033[1;31merror:\033[0m " : "hearth: error: "));
    say_message("", hearth_error_message(error));
}

void hx_show_status(const char *text) {
    clear_status();
    if (*text && hx_system_takes_escapes())
        status_is_shown = write_text(HX_STDERR, hx_string_of(text)) == 0;
}
