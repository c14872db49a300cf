#include "cli/arguments.h"

#include <string.h>

#include "cli/input.h"
#include "cli/listing.h"
#include "cli/output.h"
#include "cli/spelling.h"

const hx_flag hx_common_flags[] = {{"json", NULL, "Make stdout one JSON value, on failure too"},
                                   {"help", NULL, "Show the help (also -h)"},
                                   {"version", NULL, "Show the release"},
                                   {0}};

/* A flag as it was typed. Commands that share a flag's name agree on whether it takes a value, so the line can be
 * split before its command is known. */
typedef struct typed_flag {
    const char *dashes, *name, *value;
    const hx_flag *own;      /* if it is a common flag or any command's */
    const hx_command *owner; /* the first such command */
    const hearth_option_info *option;
    bool negated;
} typed_flag;

static const char negation[] = "no-";

static bool is_negation(const char *name) {
    return hx_string_starts_with(hx_string_of(name), negation);
}

static const hx_flag *find_flag(const hx_flag *flags, const char *name) {
    for (; flags && flags->name; flags++)
        if (strcmp(flags->name, name) == 0)
            return flags;
    return NULL;
}

static const hearth_option_info *find_option(const char *name) {
    const hearth_option_info *option;
    for (size_t i = 0; (option = hearth_option_at(i)); i++)
        if (strcmp(hx_flag_name_of(option->name).text, name) == 0)
            return option;
    return NULL;
}

static void identify(typed_flag *flag) {
    flag->own = find_flag(hx_common_flags, flag->name);
    for (const hx_command *const *command = hx_commands; *command && !flag->own; command++)
        if ((flag->own = find_flag((*command)->flags, flag->name)))
            flag->owner = *command;
    flag->option = find_option(flag->name);
    if (!flag->option && is_negation(flag->name)) {
        const hearth_option_info *option = find_option(flag->name + strlen(negation));
        flag->negated = option && hx_option_is_switch(option);
        flag->option = flag->negated ? option : NULL;
    }
}

static bool takes_value(const typed_flag *flag) {
    return flag->own ? flag->own->value != NULL : flag->option && !hx_option_is_switch(flag->option);
}

/* Texts such as "-5", "- a list" and "--- a title" are operands. */
static bool looks_like_flag(const char *word) {
    size_t dashes = strspn(word, "-");
    char first = (char)(word[dashes] | 0x20);
    return (dashes == 1 || dashes == 2) && first >= 'a' && first <= 'z' && strcspn(word, "=") <= strcspn(word, " \n");
}

static hearth_error *read_flag(hx_arena *arena, const char *word, typed_flag *flag) {
    if (strcmp(word, "-h") == 0)
        word = "--help";
    *flag = (typed_flag){.dashes = word[1] == '-' ? "--" : "-"};
    word += strlen(flag->dashes);
    size_t size = strcspn(word, "=");
    if (!(flag->name = hx_arena_strndup(arena, word, size)))
        return hx_no_memory();
    flag->value = word[size] ? word + size + 1 : NULL;
    if (flag->dashes[1])
        identify(flag);
    return NULL;
}

/* In `--system --json` the value was forgotten, but `--stop --end` has one. */
static bool is_known_flag(const char *word) {
    if (strncmp(word, "--", 2) != 0)
        return false;
    typed_flag flag = {.name = word + 2};
    identify(&flag);
    return flag.own || flag.option;
}

static hearth_error *split(char *const *words, size_t count, hx_call *call, typed_flag *flags) {
    bool flags_ended = false;
    for (size_t i = 0; i < count; i++) {
        if (!flags_ended && strcmp(words[i], "--") == 0) {
            flags_ended = true;
        } else if (flags_ended || !looks_like_flag(words[i])) {
            call->operands[call->operand_count++] = words[i];
        } else {
            HX_TRY(read_flag(&call->arena, words[i], flags));
            if (takes_value(flags) && !flags->value && i + 1 < count && !is_known_flag(words[i + 1]))
                flags->value = words[++i];
            call->json |= flags->own && strcmp(flags->name, "json") == 0;
            flags++;
        }
    }
    return NULL;
}

typedef struct nearest_flag {
    hx_flag_name name;
    bool negated;
    size_t distance;
} nearest_flag;

static void consider(nearest_flag *nearest, const char *typed, const char *name, bool negated) {
    /* A name cut short, such as --temp, is nearer than its count of edits says. */
    size_t distance = hx_string_starts_with(hx_string_of(name), typed) ? 1 : hx_edit_distance(typed, name);
    if (distance < nearest->distance)
        *nearest = (nearest_flag){hx_flag_name_of(name), negated, distance};
}

static hearth_error *refuse_unknown(const hx_command *command, const typed_flag *typed) {
    nearest_flag nearest = {.distance = SIZE_MAX};
    for (const hx_flag *flag = command ? command->flags : NULL; flag && flag->name; flag++)
        consider(&nearest, typed->name, flag->name, false);
    for (const hx_flag *flag = hx_common_flags; flag->name; flag++)
        consider(&nearest, typed->name, flag->name, false);
    const hearth_option_info *option;
    for (size_t i = 0; (option = hearth_option_at(i)); i++) {
        consider(&nearest, typed->name, hx_flag_name_of(option->name).text, false);
        if (hx_option_is_switch(option) && is_negation(typed->name))
            consider(&nearest, typed->name + strlen(negation), hx_flag_name_of(option->name).text, true);
    }
    return hx_error(HEARTH_INVALID_INPUT, "unknown flag %s%s; the nearest is --%s%s ('hearth help%s%s' lists them)",
                    typed->dashes, typed->name, nearest.negated ? negation : "", nearest.name.text, command ? " " : "",
                    command ? command->name : "");
}

/* The library's refusal begins with the option's name, which the user typed as a flag. */
static hearth_error *set_option(hearth_options *options, const typed_flag *flag) {
    const char *name = flag->option->name, *state = flag->negated ? "false" : "true";
    hearth_error *error = hearth_options_set(options, name, flag->value ? flag->value : state);
    if (!error || !hx_string_starts_with(hx_string_of(hearth_error_message(error)), name))
        return error;
    hearth_error *respelled =
        hx_error(hearth_error_status(error), "--%s%s", flag->name, hearth_error_message(error) + strlen(name));
    hearth_error_free(error);
    return respelled;
}

/* The value names a file, unless it is a JSON object itself. */
static hearth_error *set_json_option(hx_call *call, typed_flag flag) {
    hx_string text = hx_string_trim(hx_string_of(flag.value));
    if (!hx_string_starts_with(text, "{"))
        HX_TRY(hx_error_context(hx_read_text(&call->arena, flag.value, &text), "--%s", flag.name));
    const hx_json *checked;
    HX_TRY(hx_error_context(hx_json_parse(&call->arena, text.data, text.size, &checked), "--%s", flag.name));
    flag.value = text.data;
    return set_option(call->options, &flag);
}

static hearth_error *apply_flag(hx_call *call, const typed_flag *flag) {
    if (!flag->own && !flag->option)
        return refuse_unknown(call->command, flag);
    if (flag->owner && call->command && !find_flag(call->command->flags, flag->name))
        return hx_error(HEARTH_INVALID_INPUT, "--%s is a flag of %s, not of %s; see 'hearth help %s'", flag->name,
                        flag->owner->name, call->command->name, call->command->name);
    if (takes_value(flag) && !flag->value)
        return hx_error(HEARTH_INVALID_INPUT, "--%s needs a value after it", flag->name);
    if (!takes_value(flag) && flag->value && (flag->own || flag->negated))
        return hx_error(HEARTH_INVALID_INPUT, "--%s takes no value", flag->name);
    if (flag->own) {
        call->flags[call->flag_count++] = (hx_given_flag){flag->name, flag->value ? flag->value : ""};
        return NULL;
    }
    return strcmp(flag->option->type, "json") == 0 ? set_json_option(call, *flag) : set_option(call->options, flag);
}

static hearth_error *check_operands(const hx_call *call) {
    const hx_command *command = call->command;
    if (call->operand_count < command->min_operands)
        return hx_error(HEARTH_INVALID_INPUT, "too few arguments; usage: hearth %s %s", command->name, command->usage);
    if (call->operand_count > command->max_operands)
        return hx_error(HEARTH_INVALID_INPUT, "unexpected argument '%.*s'%s; usage: hearth %s%s%s",
                        HX_QUOTE(hx_string_of(call->operands[command->max_operands])),
                        command->max_operands > 1 ? " (put a text of several words in quotes)" : "", command->name,
                        *command->usage ? " " : "", command->usage);
    return NULL;
}

/* A server lists no call options, but takes any as a default or a limit for its requests. */
static void note_idle_options(const hx_command *command, const typed_flag *flags) {
    for (const typed_flag *flag = flags; flag->name && command != &hx_command_serve; flag++)
        if (!flag->own && flag->option->scope == HEARTH_SCOPE_CALL && !hx_command_lists(command, flag->option))
            hx_note("--%s is not for %s; 'hearth help %s' lists what is", flag->name, command->name, command->name);
}

hearth_error *hx_arguments_parse(char *const *words, size_t count, hx_call *call) {
    typed_flag *flags = hx_arena_alloc(&call->arena, count + 1, sizeof *flags);
    call->flags = hx_arena_alloc(&call->arena, count + 1, sizeof *call->flags);
    call->operands = hx_arena_alloc(&call->arena, count + 1, sizeof *call->operands);
    if (!flags || !call->flags || !call->operands)
        return hx_no_memory();
    HX_TRY(split(words, count, call, flags));

    hearth_error *unknown_command = NULL;
    if (call->operand_count) {
        unknown_command = hx_command_find(*call->operands++, &call->command);
        call->operand_count--;
    }
    /* The value of a mistyped flag can pass for a command, so a flag before it is blamed first. */
    if (unknown_command && !looks_like_flag(words[0]))
        return unknown_command;
    hearth_error *error = hearth_options_create(&call->options);
    for (const typed_flag *flag = flags; flag->name && !error; flag++)
        error = apply_flag(call, flag);
    if (error) {
        hearth_error_free(unknown_command);
        return error;
    }
    HX_TRY(unknown_command);
    if (!call->command || hx_flag_text(call, "help") || hx_flag_text(call, "version"))
        return NULL;
    HX_TRY(check_operands(call));
    note_idle_options(call->command, flags);
    return NULL;
}
