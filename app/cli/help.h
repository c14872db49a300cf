#ifndef HX_CLI_HELP_H
#define HX_CLI_HELP_H

#include "cli/command.h"

/* The help of one command, or for NULL the overview. */
hearth_error *hx_show_help(hx_call *call, const hx_command *command);
void hx_show_version(hx_call *call);
/* Shows the overview on stderr, and fails. */
hearth_error *hx_refuse_no_command(void);

#endif
