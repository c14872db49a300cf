/* From the command line to a call. */
#ifndef HX_CLI_ARGUMENTS_H
#define HX_CLI_ARGUMENTS_H

#include "cli/command.h"

/* The flags of every command. */
extern const hx_flag hx_common_flags[];

/* Fills a zeroed call from the words after the program's name. Its `json` is right on failure too. Its `command` is
 * NULL if they name none. */
hearth_error *hx_arguments_parse(char *const *words, size_t count, hx_call *call);

#endif
