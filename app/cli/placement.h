/* What runs where in an open model, with the counts of a GPU's copies. */
#ifndef HX_CLI_PLACEMENT_H
#define HX_CLI_PLACEMENT_H

#include "cli/command.h"

/* A line on stderr, if a GPU has a share. */
void hx_say_placement(const hearth_model *model);
/* As the member "placement". */
void hx_put_placement(hx_json_writer *out, const hearth_model *model);

#endif
