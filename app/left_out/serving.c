/* In place of cli/serving.c, in a build without the server. */
#include "cli/serving.h"

hearth_error *hx_run_server(hx_call *call) {
    (void)call;
    return hx_error(HEARTH_INVALID_INPUT,
                    "the server was left out of this build of Hearth; use a build with HEARTH_SERVER on");
}
