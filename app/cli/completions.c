#include "cli/completions.h"

#include <string.h>

#include "base/memory.h"
#include "cli/arguments.h"
#include "cli/listing.h"
#include "cli/spelling.h"

/* ---- What there is to complete ---- */

typedef struct offer {
    const hx_command *command; /* NULL before one is typed */
    const char *negation;      /* "no-" or "" */
    hx_flag flag;
    const char *choices; /* separated by commas and spaces; or NULL */
} offer;

typedef void offer_writer(hx_buffer *script, const offer *item);

static void offer_flags(hx_buffer *script, const hx_command *command, const hx_flag *flags, offer_writer *write) {
    for (; flags && flags->name; flags++)
        write(script, &(offer){command, "", *flags, NULL});
}

static void offer_all(hx_buffer *script, const hx_command *command, offer_writer *write) {
    offer_flags(script, command, command->flags, write);
    offer_flags(script, command, hx_common_flags, write);
    const hearth_option_info *option;
    for (size_t i = 0; (option = hearth_option_at(i)); i++) {
        if (!hx_command_lists(command, option))
            continue;
        hx_buffer spelled = {0};
        hx_flag_name name = hx_flag_name_of(option->name);
        hx_flag flag = {name.text, hx_option_placeholder(option), hx_spell_flags(option->help, &spelled)};
        write(script, &(offer){command, "", flag, strcmp(option->type, "choice") == 0 ? option->range : NULL});
        if (!flag.value)
            write(script, &(offer){command, "no-", {flag.name, NULL, "Turn it off"}, NULL});
        hx_buffer_free(&spelled);
    }
}

static bool takes_path(const hx_flag *flag) {
    static const char *const marks[] = {"FILE", "PATH", "DIR", "OUT"};
    for (size_t i = 0; i < HX_COUNT(marks); i++)
        if (strstr(flag->value, marks[i]))
            return true;
    /* These name a model, or may. */
    return strcmp(flag->name, "draft") == 0 || strcmp(flag->name, "adapter") == 0;
}

static void append_choices(hx_buffer *script, const char *choices) {
    for (; *choices; choices++)
        if (*choices != ',')
            hx_buffer_append_byte(script, *choices);
}

static void append_command_names(hx_buffer *script, const char *separator) {
    for (const hx_command *const *command = hx_commands; *command; command++)
        hx_buffer_format(script, "%s%s", command == hx_commands ? "" : separator, (*command)->name);
}

/* The words that may follow a command. False if its operands are files or free text. */
static bool has_operand_words(const hx_command *command) {
    return command == &hx_command_help || command == &hx_command_cache || !command->max_operands;
}

static void append_operand_words(hx_buffer *script, const hx_command *command) {
    if (command == &hx_command_help)
        append_command_names(script, " ");
    else if (command == &hx_command_cache)
        hx_buffer_append_text(script, "clear");
}

/* For use between single quotes, with a backslash before each of `escaped`. */
static void append_quoted(hx_buffer *script, const char *text, const char *escaped) {
    for (; *text; text++) {
        if (*text == '\'')
            hx_buffer_append_text(script, "'\\''");
        else
            hx_buffer_format(script, "%s%c", strchr(escaped, *text) ? "\\" : "", *text);
    }
}

/* ---- bash ---- */

static void write_bash_flag(hx_buffer *script, const offer *item) {
    hx_buffer_format(script, " --%s%s", item->negation, item->flag.name);
}

static void write_bash_value(hx_buffer *script, const offer *item) {
    if (!item->flag.value)
        return;
    hx_buffer_format(script, "        --%s) ", item->flag.name);
    hx_buffer_append_text(script, takes_path(&item->flag) ? "words=files" : "words='");
    append_choices(script, item->choices ? item->choices : "");
    hx_buffer_append_text(script, takes_path(&item->flag) ? " ;;\n" : "' ;;\n");
}

void hx_append_bash_completions(hx_buffer *script) {
    hx_buffer_append_text(script, "_hearth() {\n"
                                  "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
                                  "    local command= flags= words= word\n"
                                  "    # bash splits --flag=value into three words.\n"
                                  "    if [[ $current == = ]]; then current=; fi\n"
                                  "    if [[ $previous == = ]]; then previous=${COMP_WORDS[COMP_CWORD - 2]}; fi\n"
                                  "    for word in \"${COMP_WORDS[@]:1:COMP_CWORD-1}\"; do\n"
                                  "        case $word in ");
    append_command_names(script, " | ");
    hx_buffer_append_text(script, ") command=$word && break ;; esac\n    done\n    case $command in\n    '') words='");
    append_command_names(script, " ");
    hx_buffer_append_text(script, "' flags='");
    offer_flags(script, NULL, hx_common_flags, write_bash_flag);
    hx_buffer_append_text(script, "' ;;\n");
    for (const hx_command *const *command = hx_commands; *command; command++) {
        hx_buffer_format(script, "    %s)\n        words='%s", (*command)->name,
                         has_operand_words(*command) ? "" : "files");
        append_operand_words(script, *command);
        hx_buffer_append_text(script, "' flags='");
        offer_all(script, *command, write_bash_flag);
        hx_buffer_append_text(script, "'\n        case $previous in\n");
        offer_all(script, *command, write_bash_value);
        hx_buffer_append_text(script, "        esac\n        ;;\n");
    }
    hx_buffer_append_text(script, "    esac\n"
                                  "    if [[ $current == -* ]]; then words=$flags; fi\n"
                                  "    COMPREPLY=()\n"
                                  "    [[ $words != files ]] || return 0\n"
                                  "    compopt +o default 2>/dev/null\n"
                                  "    COMPREPLY=($(compgen -W \"$words\" -- \"$current\"))\n"
                                  "    return 0\n"
                                  "}\n"
                                  "complete -o default -F _hearth hearth\n");
}

/* ---- zsh ---- */

static void write_zsh_flag(hx_buffer *script, const offer *item) {
    hx_buffer_format(script, " \\\n    '*--%s%s%s[", item->negation, item->flag.name, item->flag.value ? "=" : "");
    append_quoted(script, item->flag.help, "\\[]");
    hx_buffer_append_byte(script, ']');
    if (item->choices) {
        hx_buffer_format(script, ":%s:(", item->flag.value);
        append_choices(script, item->choices);
        hx_buffer_append_byte(script, ')');
    } else if (item->flag.value) {
        hx_buffer_format(script, ":%s:%s", item->flag.value, takes_path(&item->flag) ? "_files" : " ");
    }
    hx_buffer_append_byte(script, '\'');
}

void hx_append_zsh_completions(hx_buffer *script) {
    hx_buffer_append_text(script, "#compdef hearth\n"
                                  "local context state state_descr line\n"
                                  "local -A opt_args\n"
                                  "local -a commands=(\n");
    for (const hx_command *const *command = hx_commands; *command; command++) {
        hx_buffer_format(script, "  '%s:", (*command)->name);
        append_quoted(script, (*command)->summary, "");
        hx_buffer_append_text(script, "'\n");
    }
    hx_buffer_append_text(script, ")\n_arguments '1: :{_describe command commands}' '*:: :->operands'");
    offer_flags(script, NULL, hx_common_flags, write_zsh_flag);
    hx_buffer_append_text(script, " && return\n[[ $state == operands ]] || return\ncase $words[1] in\n");
    for (const hx_command *const *command = hx_commands; *command; command++) {
        bool has_words = has_operand_words(*command);
        hx_buffer_format(script, "%s)\n  _arguments -S '%s", (*command)->name, has_words ? "1: :(" : "*: :_files");
        append_operand_words(script, *command);
        hx_buffer_append_text(script, has_words ? ")'" : "'");
        offer_all(script, *command, write_zsh_flag);
        hx_buffer_append_text(script, "\n  ;;\n");
    }
    hx_buffer_append_text(script, "esac\n");
}

/* ---- fish ---- */

static void begin_fish_line(hx_buffer *script, const hx_command *command) {
    hx_buffer_format(script, "complete -c hearth -n '__hearth_command_is %s'", command ? command->name : "none");
}

static void end_fish_line(hx_buffer *script, const char *help) {
    hx_buffer_append_text(script, " -d '");
    append_quoted(script, help, "\\");
    hx_buffer_append_text(script, "'\n");
}

static void write_fish_flag(hx_buffer *script, const offer *item) {
    begin_fish_line(script, item->command);
    hx_buffer_format(script, " -l %s%s", item->negation, item->flag.name);
    if (item->flag.value)
        hx_buffer_append_text(script, takes_path(&item->flag) ? " -r -F" : " -x");
    if (item->choices) {
        hx_buffer_append_text(script, " -a '");
        append_choices(script, item->choices);
        hx_buffer_append_byte(script, '\'');
    }
    end_fish_line(script, item->flag.help);
}

void hx_append_fish_completions(hx_buffer *script) {
    hx_buffer_append_text(script, "function __hearth_command_is\n"
                                  "    for word in (commandline -opc) none\n"
                                  "        if contains -- $word none ");
    append_command_names(script, " ");
    hx_buffer_append_text(script, "\n"
                                  "            test $word = $argv[1]\n"
                                  "            return\n"
                                  "        end\n"
                                  "    end\n"
                                  "end\n");
    offer_flags(script, NULL, hx_common_flags, write_fish_flag);
    for (const hx_command *const *command = hx_commands; *command; command++) {
        begin_fish_line(script, NULL);
        hx_buffer_format(script, " -f -a %s", (*command)->name);
        end_fish_line(script, (*command)->summary);
        if (has_operand_words(*command)) {
            begin_fish_line(script, *command);
            hx_buffer_append_text(script, " -f -a '");
            append_operand_words(script, *command);
            hx_buffer_append_text(script, "'\n");
        }
        offer_all(script, *command, write_fish_flag);
    }
}
