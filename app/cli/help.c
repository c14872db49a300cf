#include "cli/help.h"

#include <string.h>

#include "base/memory.h"
#include "cli/arguments.h"
#include "cli/completions.h"
#include "cli/listing.h"
#include "cli/man_page.h"
#include "cli/output.h"
#include "cli/spelling.h"

enum { FLAG_COLUMNS = 26, PAGE_COLUMNS = 100 };

static const char introduction[] = "Hearth runs AI models on this device.\n"
                                   "\n"
                                   "Usage: hearth COMMAND [ARGUMENTS] [FLAGS]\n"
                                   "\n"
                                   "Commands:\n";

static const char closing[] = "\n"
                              "A MODEL is a GGUF or ONNX file, a model's folder, ollama:name[:tag], or a hub name\n"
                              "(owner/repo[@revision][:choice]), which is downloaded once. To start a chat:\n"
                              "\n"
                              "  hearth run HuggingFaceTB/SmolLM2-135M-Instruct\n"
                              "\n"
                              "'hearth help COMMAND' shows a command's flags and options.\n";

/* Ends the line that began at `line_start` with `text` in the second column, wrapped between words. */
static void append_description(hx_buffer *page, size_t line_start, const char *text) {
    size_t column = page->size - line_start;
    for (; *text; text += strspn(text, " ")) {
        size_t size = strcspn(text, " ");
        if (column + 1 + size > PAGE_COLUMNS) {
            hx_buffer_append_byte(page, '\n');
            column = 0;
        }
        size_t gap = column < FLAG_COLUMNS ? FLAG_COLUMNS - column : 1;
        hx_buffer_format(page, "%*s%.*s", (int)gap, "", (int)size, text);
        column += gap + size;
        text += size;
    }
    hx_buffer_append_byte(page, '\n');
}

static void append_flags(hx_buffer *page, const hx_flag *flags) {
    for (; flags && flags->name; flags++) {
        size_t line_start = page->size;
        hx_buffer_format(page, "  --%s %s", flags->name, flags->value ? flags->value : "");
        append_description(page, line_start, flags->help);
    }
}

static void append_option(hx_buffer *page, const hearth_option_info *option) {
    size_t line_start = page->size;
    if (hx_option_is_switch(option))
        hx_buffer_format(page, "  --[no-]%s", hx_flag_name_of(option->name).text);
    else
        hx_buffer_format(page, "  --%s %s", hx_flag_name_of(option->name).text, hx_option_placeholder(option));
    hx_buffer text = {0};
    hx_append_option_help(&text, option);
    append_description(page, line_start, hx_buffer_text(&text));
    page->failed |= text.failed;
    hx_buffer_free(&text);
}

static void append_options(hx_buffer *page, const hx_command *command, const char *title, hearth_option_scope scope) {
    hx_buffer_format(page, "\n%s:\n", title);
    const hearth_option_info *option;
    for (size_t i = 0; (option = hearth_option_at(i)); i++)
        if (option->scope == scope && hx_command_lists(command, option))
            append_option(page, option);
}

static void append_overview(hx_buffer *page) {
    hx_buffer_append_text(page, introduction);
    for (const hx_command *const *command = hx_commands; *command; command++)
        hx_buffer_format(page, "  %-10s%s\n", (*command)->name, (*command)->summary);
    hx_buffer_append_text(page, "\nFlags of every command:\n");
    append_flags(page, hx_common_flags);
    hx_buffer_append_text(page, closing);
}

static void append_command(hx_buffer *page, const hx_command *command) {
    hx_buffer_format(page, "Usage: hearth %s%s%s [FLAGS]\n\n%s.\n%s\nFlags:\n", command->name,
                     *command->usage ? " " : "", command->usage, command->summary,
                     command->details ? command->details : "");
    append_flags(page, command->flags);
    append_flags(page, hx_common_flags);
    if (!command->lists_model_options)
        return;
    append_options(page, command, command->lists_call_options ? "Generation options" : "Options", HEARTH_SCOPE_CALL);
    append_options(page, command, "Model options", HEARTH_SCOPE_MODEL);
}

/* Frees the page. */
static hearth_error *show(hx_call *call, hx_buffer *page) {
    hearth_error *error = hx_buffer_check(page);
    if (!error && call->json)
        hx_put_text_result(call, "help", page->data);
    else if (!error)
        hx_print("%s", page->data);
    hx_buffer_free(page);
    return error;
}

hearth_error *hx_show_help(hx_call *call, const hx_command *command) {
    hx_buffer page = {0};
    if (command)
        append_command(&page, command);
    else
        append_overview(&page);
    return show(call, &page);
}

void hx_show_version(hx_call *call) {
    if (call->json)
        hx_put_text_result(call, "version", hearth_version());
    else
        hx_print("hearth %s\n", hearth_version());
}

hearth_error *hx_refuse_no_command(void) {
    hx_buffer page = {0};
    append_overview(&page);
    hx_say("%s\n", hx_buffer_text(&page));
    hx_buffer_free(&page);
    return hx_error(HEARTH_INVALID_INPUT, "no command was given; 'hearth help' lists them");
}

static hearth_error *show_in_format(hx_call *call, const char *format) {
    static const struct {
        const char *name;
        void (*append)(hx_buffer *page);
    } formats[] = {{"man", hx_append_man_page},
                   {"bash", hx_append_bash_completions},
                   {"zsh", hx_append_zsh_completions},
                   {"fish", hx_append_fish_completions}};
    if (call->operand_count)
        return hx_error(HEARTH_INVALID_INPUT, "--format covers every command; drop '%s'", call->operands[0]);
    for (size_t i = 0; i < HX_COUNT(formats); i++)
        if (strcmp(format, formats[i].name) == 0) {
            hx_buffer page = {0};
            formats[i].append(&page);
            return show(call, &page);
        }
    return hx_error(HEARTH_INVALID_INPUT, "--format must be man, bash, zsh or fish, not '%s'", format);
}

static hearth_error *help(hx_call *call) {
    const char *format = hx_flag_text(call, "format");
    if (format)
        return show_in_format(call, format);
    const hx_command *command = NULL;
    if (call->operand_count)
        HX_TRY(hx_command_find(call->operands[0], &command));
    return hx_show_help(call, command);
}

static const hx_flag flags[] = {
    {"format", "NAME", "Print the man page (man), or a shell's completions (bash, zsh, fish)"}, {0}};

const hx_command hx_command_help = {.name = "help",
                                    .usage = "[COMMAND]",
                                    .summary = "Show the commands, or one's flags",
                                    .max_operands = 1,
                                    .flags = flags,
                                    .run = help};
