/* From the arguments of `hearth serve` to a running server. */
#ifndef HX_CLI_SERVING_H
#define HX_CLI_SERVING_H

#include "cli/command.h"

hearth_error *hx_run_server(hx_call *call);

#endif
