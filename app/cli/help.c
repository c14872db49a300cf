#include "cli/help.h"

#include <string.h>

#include "cli/arguments.h"
#include "cli/output.h"
#include "cli/spelling.h"

enum { FLAG_COLUMNS = 26, PAGE_COLUMNS = 100 };

static const char introduction[] = "Hearth runs AI models on this device.\n"
                                   "\n"
                                   "Usage: hearth COMMAND [ARGUMENTS] [FLAGS]\n"
                                   "\n"
                                   "Commands:\n";

static const char closing[] =
    "\n"
    "A MODEL is a GGUF file, a Hugging Face folder, or a hub name (owner/repo[@revision][:choice]),\n"
    "which is downloaded once. To start a chat:\n"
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

static const char *placeholder(const hearth_option_info *option) {
    static const char *const names[][2] = {{"integer", "N"},
                                           {"number", "X"},
                                           {"bytes", "SIZE"},
                                           {"choice", "NAME"},
                                           {"path", "PATH"},
                                           {"json", "FILE"},
                                           {0}};
    for (size_t i = 0; names[i][0]; i++)
        if (strcmp(option->type, names[i][0]) == 0)
            return names[i][1];
    return "TEXT";
}

static void append_option(hx_buffer *page, const hearth_option_info *option) {
    size_t line_start = page->size;
    bool is_switch = hx_option_is_switch(option), has_range = !is_switch && *option->range;
    if (is_switch)
        hx_buffer_format(page, "  --[no-]%s", hx_flag_name_of(option->name).text);
    else
        hx_buffer_format(page, "  --%s %s", hx_flag_name_of(option->name).text, placeholder(option));

    /* The one default that the command changes. */
    const char *default_value = strcmp(option->name, "pack_cache") == 0 ? "$HEARTH_CACHE/packs" : option->default_value;
    hx_buffer text = {0}, spelled = {0};
    hx_buffer_format(&text, "%s (%s%sdefault: %s)", option->help, has_range ? option->range : "", has_range ? "; " : "",
                     default_value);
    append_description(page, line_start, hx_spell_flags(hx_buffer_text(&text), &spelled));
    page->failed |= text.failed;
    hx_buffer_free(&text);
    hx_buffer_free(&spelled);
}

static bool is_task_option(const hx_command *command, const char *name) {
    for (const char *const *listed = command->task_options; listed && *listed; listed++)
        if (strcmp(*listed, name) == 0)
            return true;
    return false;
}

/* Only `truncate` serves both the tasks and generating. */
static bool lists_option(const hx_command *command, const hearth_option_info *option) {
    if (option->scope == HEARTH_SCOPE_MODEL || strcmp(option->name, "truncate") == 0)
        return true;
    if (command->task_options)
        return is_task_option(command, option->name);
    for (const hx_command *const *other = hx_commands; *other; other++)
        if (is_task_option(*other, option->name))
            return false;
    return true;
}

static void append_options(hx_buffer *page, const hx_command *command, const char *title, hearth_option_scope scope) {
    hx_buffer_format(page, "\n%s:\n", title);
    const hearth_option_info *option;
    for (size_t i = 0; (option = hearth_option_at(i)); i++)
        if (option->scope == scope && lists_option(command, option))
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
    if (command->lists_call_options || command->task_options)
        append_options(page, command, command->task_options ? "Options" : "Generation options", HEARTH_SCOPE_CALL);
    if (command->lists_model_options)
        append_options(page, command, "Model options", HEARTH_SCOPE_MODEL);
}

hearth_error *hx_show_help(hx_call *call, const hx_command *command) {
    hx_buffer page = {0};
    if (command)
        append_command(&page, command);
    else
        append_overview(&page);
    hearth_error *error = hx_buffer_check(&page);
    if (!error && call->json)
        hx_put_text_result(call, "help", page.data);
    else if (!error)
        hx_print("%s", page.data);
    hx_buffer_free(&page);
    return error;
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

static hearth_error *help(hx_call *call) {
    const hx_command *command = NULL;
    if (call->operand_count)
        HX_TRY(hx_command_find(call->operands[0], &command));
    return hx_show_help(call, command);
}

const hx_command hx_command_help = {.name = "help",
                                    .usage = "[COMMAND]",
                                    .summary = "Show the commands, or one's flags",
                                    .max_operands = 1,
                                    .run = help};
