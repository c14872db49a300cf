/* A command's declaration, and one parsed use of it. */
#ifndef HX_CLI_COMMAND_H
#define HX_CLI_COMMAND_H

#include "base/json_writer.h"

/* A flag of one command. The library's options, --json and --help are flags of every command. */
typedef struct hx_flag {
    const char *name;  /* without the dashes */
    const char *value; /* what help calls its value, such as "FILE"; NULL for a switch */
    const char *help;
} hx_flag;

typedef struct hx_given_flag {
    const char *name;
    const char *value; /* "" for a switch */
} hx_given_flag;

typedef struct hx_call {
    const struct hx_command *command;
    const char **operands; /* as many as the command allows, then NULL */
    size_t operand_count;
    hx_given_flag *flags; /* the command's own, in the order given */
    size_t flag_count;
    hearth_options *options; /* flags over HEARTH_CONFIG; notices go to stderr */
    bool json;
    /* With --json a command writes one value here and nothing to stdout. It is printed if the command succeeds. */
    hx_json_writer result;
    bool result_stands; /* it is printed even though the command fails, as when only some rows did */
    hx_arena arena;     /* freed after the command */
} hx_call;

typedef struct hx_command {
    const char *name;
    const char *usage;   /* what follows the name, such as "MODEL [PROMPT]" */
    const char *summary; /* one line */
    const char *details; /* whole lines for the command's help, or NULL */
    size_t min_operands, max_operands;
    const hx_flag *flags; /* ends with a NULL name; may be NULL */
    /* The library's options that the command's help lists. */
    bool lists_model_options, lists_call_options;
    const char *const *task_options; /* some call options instead of those for generating; ends with NULL */
    /* The caller reports the error, and turns its status into the exit code. */
    hearth_error *(*run)(hx_call *call);
} hx_command;

extern const hx_command hx_command_run, hx_command_tokenize, hx_command_template, hx_command_score, hx_command_pull,
    hx_command_list, hx_command_rm, hx_command_inspect, hx_command_devices, hx_command_bench, hx_command_cost,
    hx_command_cache, hx_command_help, hx_command_infer, hx_command_classify, hx_command_embed, hx_command_rerank,
    hx_command_convert, hx_command_serve;

/* In the order that help lists them, then NULL. */
extern const hx_command *const hx_commands[];

hearth_error *hx_command_find(const char *name, const hx_command **command);

/* The last value given, or NULL. */
const char *hx_flag_text(const hx_call *call, const char *name);
/* A whole number from `min` to `max`. Leaves `value` alone when the flag is absent. */
hearth_error *hx_flag_count(const hx_call *call, const char *name, size_t min, size_t max, size_t *value);

/* Makes the result an object with this one member. */
void hx_put_text_result(hx_call *call, const char *key, const char *text);

#endif
