/* The options that lie under the flags. */
#ifndef HX_CLI_SETTINGS_H
#define HX_CLI_SETTINGS_H

#include "cli/command.h"

/* Puts HEARTH_CONFIG, and under that the command's own defaults, beneath the call's options. */
hearth_error *hx_settings_apply(hx_call *call);

#endif
