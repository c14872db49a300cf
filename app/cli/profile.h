/* --profile and --trace. */
#ifndef HX_CLI_PROFILE_H
#define HX_CLI_PROFILE_H

#include "cli/command.h"

#define HX_TRACE_FLAG \
    { "trace", "FILE", "Profile, and save each operator's calls as a trace that Perfetto opens" }

/* Before the command runs: checks --trace, which turns the `profile` option on. */
hearth_error *hx_prepare_profile(hx_call *call);
/* Shows the table on stderr and saves the trace, where those were asked for. */
hearth_error *hx_report_profile(hx_call *call, const hearth_model *model);

#endif
