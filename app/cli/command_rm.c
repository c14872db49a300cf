#include "base/number.h"
#include "cli/command.h"
#include "cli/hub_model.h"
#include "cli/output.h"

static hearth_error *remove_model(hx_call *call) {
    hearth_hub_settings settings = {.size = sizeof settings, .on_notice = hx_note_callback};
    hearth_hub_model *model;
    HX_TRY(hearth_hub_remove(call->operands[0], &settings, &model));
    if (call->json) {
        hx_begin_hub_model(&call->result, model);
        hx_json_end_object(&call->result);
    } else {
        hx_print("Removed %s, which freed %s\n", model->name, hx_format_bytes(model->bytes).text);
    }
    hearth_free(model);
    return NULL;
}

const hx_command hx_command_rm = {
    .name = "rm",
    .usage = "MODEL",
    .summary = "Remove a downloaded model",
    .details = "Removes one variant, or its unfinished download, and keeps the files that others use. MODEL is a\n"
               "name as 'hearth list' shows it, never a path or an Ollama model.\n",
    .min_operands = 1,
    .max_operands = 1,
    .run = remove_model};
