/* How the help, the man page and the completions show the library's options. */
#ifndef HX_CLI_LISTING_H
#define HX_CLI_LISTING_H

#include "cli/command.h"

/* What its value is called, such as "N"; NULL for a switch. */
const char *hx_option_placeholder(const hearth_option_info *option);
/* Appends its help line with its range and default, spelling options as flags. */
void hx_append_option_help(hx_buffer *page, const hearth_option_info *option);
bool hx_command_lists(const hx_command *command, const hearth_option_info *option);

#endif
