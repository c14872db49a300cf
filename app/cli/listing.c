#include "cli/listing.h"

#include <string.h>

#include "cli/spelling.h"

const char *hx_option_placeholder(const hearth_option_info *option) {
    static const char *const names[][2] = {{"boolean", NULL},  {"integer", "N"}, {"number", "X"},  {"bytes", "SIZE"},
                                           {"choice", "NAME"}, {"path", "PATH"}, {"json", "FILE"}, {0}};
    for (size_t i = 0; names[i][0]; i++)
        if (strcmp(option->type, names[i][0]) == 0)
            return names[i][1];
    return "TEXT";
}

void hx_append_option_help(hx_buffer *page, const hearth_option_info *option) {
    bool has_range = !hx_option_is_switch(option) && *option->range;
    /* The one default that the command changes. */
    const char *default_value = strcmp(option->name, "pack_cache") == 0 ? "$HEARTH_CACHE/packs" : option->default_value;
    hx_buffer text = {0}, spelled = {0};
    hx_buffer_format(&text, "%s (%s%s%sdefault: %s)", option->help,
                     strcmp(option->type, "list") == 0 ? "repeatable; " : "", has_range ? option->range : "",
                     has_range ? "; " : "", default_value);
    hx_buffer_append_text(page, hx_spell_flags(hx_buffer_text(&text), &spelled));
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

bool hx_command_lists(const hx_command *command, const hearth_option_info *option) {
    /* Whatever loads an adapter can apply it. */
    if (option->scope == HEARTH_SCOPE_MODEL || strcmp(option->name, "use_adapter") == 0)
        return command->lists_model_options;
    if (!command->lists_call_options && !command->task_options)
        return false;
    /* It alone serves both the tasks and generating. */
    if (strcmp(option->name, "truncate") == 0)
        return true;
    if (command->task_options)
        return is_task_option(command, option->name);
    for (const hx_command *const *other = hx_commands; *other; other++)
        if (is_task_option(*other, option->name))
            return false;
    return true;
}
