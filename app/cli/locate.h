/* From a MODEL operand to files on this machine. */
#ifndef HX_CLI_LOCATE_H
#define HX_CLI_LOCATE_H

#include "cli/command.h"
#include "cli/profile.h"
#include "hearth_net.h"

/* hearth_hub_resolve, with the progress bar, notices and Ctrl-C. */
hearth_error *hx_locate(const char *name, uint32_t flags, hearth_hub_model **model);
/* Likewise hearth_hub_inspect, of the first operand. */
hearth_error *hx_inspect_model(hx_call *call, const char *format, char **text);
/* The path, in the call's arena, that the first operand means. */
hearth_error *hx_locate_model(hx_call *call, uint32_t flags, const char **path);
/* Turns a `draft` that names a model into its path. */
hearth_error *hx_locate_draft(hearth_options *options);

/* These open what the first operand means. `seconds`, which may be NULL, leaves any download out. */
hearth_error *hx_open_model(hx_call *call, hearth_model **model, double *seconds);
hearth_error *hx_open_tokenizer(hx_call *call, hearth_tokenizer **tokenizer);
/* Frees the model, which may be NULL, and passes on the `error` of the work done with it. Without one, it first
 * reports the profile. */
hearth_error *hx_close_model(hx_call *call, hearth_model *model, hearth_error *error);

/* A count that hearth_model_describe gives, such as "context_length". */
hearth_error *hx_model_count(const hearth_model *model, const char *key, size_t *count);

#endif
