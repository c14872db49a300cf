/* From a MODEL operand to files on this machine. */
#ifndef HX_CLI_LOCATE_H
#define HX_CLI_LOCATE_H

#include "cli/command.h"

/* The path, in the call's arena, that the first operand means. A hub model is downloaded if need be. */
hearth_error *hx_locate_model(hx_call *call, const char **path);

#endif
