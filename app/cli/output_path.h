#ifndef HX_CLI_OUTPUT_PATH_H
#define HX_CLI_OUTPUT_PATH_H

#include "cli/command.h"

/* Checks, before any work, the file that --`flag` names, if given. The finished file replaces whatever has its name,
 * so that must not be the model, another flag's file, or `input`, which may be NULL or "-". */
hearth_error *hx_check_output_path(hx_call *call, const char *flag, const char *input);
/* `input` may be "-". */
bool hx_is_same_file(const char *path, const char *input);

#endif
